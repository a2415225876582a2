"""The general simulator: a scan over the steps of a `Schedule`, in real arithmetic.

States are the columns of a real array `(rows, batch)`, so that a gather copies whole rows. The
real parts lie above the imaginary ones, which are left out if state and circuit are both real.
"""

import functools

import jax
import jax.numpy as jnp
from jax import Array, lax

from qjax.circuits import bits
from qjax.circuits.ansatz import Ansatz
from qjax.circuits.schedule import Gathers, Schedule, schedule

_Pair = tuple[Array, Array]


def apply(states: Array, weights: Array, ansatz: Ansatz, *, adjoint: bool) -> Array:
    """Apply any ansatz to states `(batch, 2**n)`."""
    plan = schedule(ansatz, len(weights))
    slots = _slot_matrices(plan, weights)
    run = _run_with_adjoint if adjoint else _run
    if not jnp.iscomplexobj(states) and not jnp.iscomplexobj(slots):
        return run(plan, states.T, slots).T
    columns = jnp.concatenate([states.real.T, states.imag.T])
    return lax.complex(*jnp.split(run(plan, columns, slots), 2)).T


def _slot_matrices(plan: Schedule, weights: Array) -> Array:
    """Multiply out the gates of every slot, giving `(steps, slots, size, size)`."""
    flat = weights.ravel() if weights.size else jnp.zeros(1, weights.dtype)
    angles = (flat[plan.weight] * plan.rate.astype(weights.dtype))[..., None, None]
    dtype = jnp.result_type(weights, 1j) if plan.terms.dtype == complex else weights.dtype
    fixed, cos, sin = jnp.asarray(plan.terms, dtype)[:, plan.kind]
    gates = fixed + jnp.cos(angles) * cos + jnp.sin(angles) * sin
    product = gates[:, :, 0]
    for index in range(1, gates.shape[2]):
        product = jnp.sum(gates[:, :, index, :, :, None] * product[:, :, None], axis=-2)
    return product


def _step_matrix(slots: Array, stacked: bool) -> Array:
    matrix = functools.reduce(jnp.kron, list(slots))
    if not stacked:
        return matrix
    return jnp.block([[matrix.real, -matrix.imag], [matrix.imag, matrix.real]])


def _multiply(matrix: Array, columns: Array) -> Array:
    product = jnp.matmul(matrix, columns.reshape(len(matrix), -1), precision="highest")
    return product.reshape(columns.shape)


def _gather(columns: Array, gathers: Gathers, which: Array, num_qubits: int) -> Array:
    source = bits.full_table(jnp.asarray(gathers.source)[which], num_qubits)
    parts = jnp.arange(0, len(columns), len(source), dtype=source.dtype)
    columns = bits.take_rows(columns, (parts[:, None] + source).ravel())
    if gathers.signs is None:
        return columns
    signs = bits.full_table(jnp.asarray(gathers.signs)[which], num_qubits)
    odd = lax.population_count(signs & jnp.arange(len(signs), dtype=signs.dtype)) & 1
    return jnp.where(jnp.tile(odd, len(parts))[:, None] == 1, -columns, columns)


def _run(plan: Schedule, columns: Array, slots: Array) -> Array:
    stacked = len(columns) > 2**plan.num_qubits

    def step(columns: Array, inputs: _Pair) -> tuple[Array, None]:
        slots, which = inputs
        columns = _multiply(_step_matrix(slots, stacked), columns)
        return _gather(columns, plan.forward, which, plan.num_qubits), None

    return lax.scan(step, columns, (slots, jnp.asarray(plan.gather)))[0]


def _run_forward(plan: Schedule, columns: Array, slots: Array) -> tuple[Array, _Pair]:
    final = _run(plan, columns, slots)
    return final, (final, slots)


def _run_backward(plan: Schedule, saved: _Pair, cotangent: Array) -> _Pair:
    """Each step is orthogonal, so its transpose both recovers the state and pulls back."""
    final, slots = saved
    build = functools.partial(_step_matrix, stacked=len(final) > 2**plan.num_qubits)

    def ungather(state: Array, cotangent: Array, which: Array) -> _Pair:
        undo = functools.partial(_gather, gathers=plan.backward, num_qubits=plan.num_qubits)
        return undo(state, which=which), undo(cotangent, which=which)

    # XLA vectorises a gather only when it ends the loop body, so each pass undoes its own
    # matrix and then the gather of the step before.
    def unstep(carry: _Pair, inputs: _Pair) -> tuple[_Pair, Array]:
        (state, cotangent), (slots, earlier) = carry, inputs
        matrix, pull_back = jax.vjp(build, slots)
        state = _multiply(matrix.T, state)
        rows = (len(matrix), -1)
        outer = jnp.matmul(cotangent.reshape(rows), state.reshape(rows).T, precision="highest")
        return ungather(state, _multiply(matrix.T, cotangent), earlier), pull_back(outer)[0]

    start = ungather(final, cotangent, jnp.asarray(plan.gather[-1]))
    earlier = jnp.asarray([0, *plan.gather[:-1]], jnp.int32)
    (_, cotangent), gradients = lax.scan(unstep, start, (slots, earlier), reverse=True)
    return cotangent, gradients


_run_with_adjoint = jax.custom_vjp(_run, nondiff_argnums=(0,))
_run_with_adjoint.defvjp(_run_forward, _run_backward)
