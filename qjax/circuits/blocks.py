"""The general simulator: a scan over the steps of a `Schedule`, in real arithmetic.

States are the columns of a real array `(rows, batch)`, so that a gather copies whole rows. The
real parts lie above the imaginary ones, which are left out if state and circuit are both real.
Each block acts on the axis of parts together with its own wires, and moves that axis past them, so
that it is next to the following block. The gather puts it back on top.
"""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from qjax.circuits import bits
from qjax.circuits.ansatz import Ansatz
from qjax.circuits.schedule import Schedule, schedule

_Pair = tuple[Array, Array]

_SMALLEST_WIDE_BATCH = 8
_matmul = functools.partial(jnp.matmul, precision="highest")


def apply(states: Array, weights: Array, ansatz: Ansatz, *, adjoint: bool) -> Array:
    """Apply any ansatz to states `(batch, 2**n)`."""
    plan = schedule(ansatz, len(weights), several_blocks=len(states) >= _SMALLEST_WIDE_BATCH)
    slots = _slot_matrices(plan, weights)
    if len(plan.blocks) == plan.trailing_size == 1:
        return _apply_one_block(plan, states, slots)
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
    product, *later = jnp.unstack(gates, axis=2)
    for gate in later:
        product = jnp.sum(gate[..., None] * product[:, :, None], axis=-2)
    return product


def _block_matrices(plan: Schedule, num_parts: int, slots: Array) -> list[Array]:
    """Return one step's real matrices, each from (part, wires) to (wires, part)."""
    factors, matrices = jnp.unstack(slots), []
    for start, stop in itertools.pairwise(itertools.accumulate(plan.blocks, initial=0)):
        matrix = functools.reduce(jnp.kron, factors[start:stop])
        if num_parts == 2:
            rows = jnp.concatenate([matrix.real, -matrix.imag, matrix.imag, matrix.real], axis=1)
            matrix = rows.reshape(2 * len(matrix), -1)
        matrices.append(matrix)
    return matrices


def _leading_sizes(matrices: list[Array], num_parts: int) -> list[int]:
    """Return the dimension of the wires before each block."""
    sizes = [len(matrix) // num_parts for matrix in matrices[:-1]]
    return list(itertools.accumulate(sizes, int.__mul__, initial=1))


def _multiply(matrix: Array, columns: Array, leading: int) -> Array:
    # A batched product leaves the axes in place, where a shared one would transpose them.
    batch = (leading,) if leading > 1 else ()
    matrices = jnp.broadcast_to(matrix, (*batch, *matrix.shape))
    return _matmul(matrices, columns.reshape(*batch, len(matrix), -1)).reshape(columns.shape)


def _outer(left: Array, right: Array, size: int, leading: int) -> Array:
    """Return the gradient in `_multiply`'s matrix, from its cotangent and its input."""
    shape = (leading, size, -1) if leading > 1 else (size, -1)
    return _matmul(left.reshape(shape), right.reshape(shape).mT).reshape(-1, size, size).sum(axis=0)


def _gather(plan: Schedule, columns: Array, which: Array, *, undo: bool = False) -> Array:
    """Apply one of the plan's gathers, or its inverse."""
    gathers, size, trailing = (
        plan.backward if undo else plan.forward,
        2**plan.num_qubits,
        plan.trailing_size,
    )
    num_parts = len(columns) // size
    part = jnp.arange(num_parts, dtype=jnp.int32)[:, None]

    def table(halves: NDArray[np.int32]) -> Array:
        return bits.full_table(jnp.asarray(halves)[which], plan.num_qubits).reshape(shape)

    shape = (-1, 1, trailing) if undo else (size,)
    source = table(gathers.source)
    if undo:
        rows = part * size + source
    else:
        low = source & (trailing - 1)
        rows = (source - low) * num_parts + part * trailing + low
    columns = bits.take_rows(columns, rows.ravel())
    if gathers.signs is None:
        return columns
    index = jnp.arange(size, dtype=jnp.int32).reshape(shape)
    odd = lax.population_count(table(gathers.signs) & index) & 1 == 1
    return jnp.where(jnp.broadcast_to(odd, rows.shape).reshape(-1, 1), -columns, columns)


def _apply_one_block(plan: Schedule, states: Array, slots: Array) -> Array:
    """On so few wires each operation's overhead dominates, so the gathers join the matrices."""

    def whole(slots: Array, which: Array) -> Array:
        return _gather(plan, _block_matrices(plan, 1, slots)[0], which)

    def through(columns: Array, matrices: Array) -> Array:
        return lax.scan(lambda x, matrix: (_matmul(matrix, x), None), columns, matrices)[0]

    matrices = jax.vmap(whole)(slots, jnp.asarray(plan.gather))
    if len(states) < states.shape[1]:
        return through(states.T.astype(jnp.result_type(states, slots)), matrices).T
    operator = through(matrices[0], matrices[1:]).T
    if jnp.iscomplexobj(operator) and not jnp.iscomplexobj(states):
        return lax.complex(_matmul(states, operator.real), _matmul(states, operator.imag))
    return _matmul(states, operator)


def _run(plan: Schedule, columns: Array, slots: Array) -> Array:
    num_parts = len(columns) >> plan.num_qubits

    def step(columns: Array, inputs: _Pair) -> tuple[Array, None]:
        matrices = _block_matrices(plan, num_parts, inputs[0])
        for matrix, leading in zip(matrices, _leading_sizes(matrices, num_parts), strict=True):
            columns = _multiply(matrix, columns, leading)
        return _gather(plan, columns, inputs[1]), None

    return lax.scan(step, columns, (slots, jnp.asarray(plan.gather)))[0]


def _run_forward(plan: Schedule, columns: Array, slots: Array) -> tuple[Array, _Pair]:
    final = _run(plan, columns, slots)
    return final, (final, slots)


def _run_backward(plan: Schedule, saved: _Pair, cotangent: Array) -> _Pair:
    """Each step is orthogonal, so its transpose both recovers the state and pulls back."""
    final, slots = saved
    num_parts = len(final) >> plan.num_qubits

    def ungather(state: Array, cotangent: Array, which: Array) -> _Pair:
        return _gather(plan, state, which, undo=True), _gather(plan, cotangent, which, undo=True)

    # XLA vectorises a gather only when it ends the loop body, so each pass undoes its own
    # matrices and then the gather of the step before.
    def unstep(carry: _Pair, inputs: _Pair) -> tuple[_Pair, Array]:
        (state, cotangent), (slots, earlier) = carry, inputs
        matrices, pull_back = jax.vjp(functools.partial(_block_matrices, plan, num_parts), slots)
        blocks = list(zip(matrices, _leading_sizes(matrices, num_parts), strict=True))
        gradients: list[Array] = []
        for matrix, leading in reversed(blocks):
            state = _multiply(matrix.T, state, leading)
            gradients.insert(0, _outer(cotangent, state, len(matrix), leading))
            cotangent = _multiply(matrix.T, cotangent, leading)
        return ungather(state, cotangent, earlier), pull_back(gradients)[0]

    start = ungather(final, cotangent, jnp.asarray(plan.gather[-1]))
    earlier = jnp.asarray([0, *plan.gather[:-1]], jnp.int32)
    (_, cotangent), gradients = lax.scan(unstep, start, (slots, earlier), reverse=True)
    # Gather 0 moves no wire, but undoing it took the axis of parts off the top.
    by_part = cotangent.reshape(-1, num_parts, plan.trailing_size, final.shape[1]).swapaxes(0, 1)
    return by_part.reshape(final.shape), gradients


_run_with_adjoint = jax.custom_vjp(_run, nondiff_argnums=(0,))
_run_with_adjoint.defvjp(_run_forward, _run_backward)
