"""⟨Z⟩ as a device finds it: from finite shots, with gradients by the parameter-shift rule."""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from qjax.circuits.ansatz import Ansatz, Operation
from qjax.circuits.gates import ROTATIONS
from qjax.circuits.measurement import expect_z, probabilities
from qjax.circuits.simulator import apply_ansatz
from qjax.circuits.states import as_inexact, count_qubits

MAX_SHOTS = 2**24 - 1
"""Counts are exact in single precision up to here."""

_AMPLITUDES_AT_ONCE = 2**20


def sample_z(state: ArrayLike, shots: ArrayLike, key: Array) -> Array:
    """Estimate each wire's ⟨Z⟩, `(..., n)`, from `shots` measurements of all the wires together.

    The estimate has variance (1 − ⟨Z⟩²)/shots. It takes the same time for any number of shots.
    """
    return _sample_z(lax.stop_gradient(probabilities(state)), jnp.asarray(shots), key)


def measure_z(
    state: ArrayLike,
    weights: ArrayLike,
    ansatz: Ansatz,
    *,
    shots: int | None = None,
    key: Array | None = None,
) -> Array:
    """Return ⟨Z⟩ `(..., n)` after the circuit, with its gradient in `weights` by parameter shift.

    Each gate's derivative comes from running the circuit with that angle shifted: twice, or four
    times for a controlled rotation. With `shots` and a `key`, every run is sampled afresh. The
    gradient in `state` is the simulator's exact one. `weights` is one set for the whole batch.
    """
    states, angles = as_inexact(state), as_inexact(weights)
    if shots is not None and (key is None or not 1 <= shots <= MAX_SHOTS):
        raise ValueError(f"shots must be from 1 to {MAX_SHOTS}, and needs a key.")
    if angles.shape[1:] != ansatz.layer_shape:
        raise ValueError(f"weights has shape {angles.shape}, not (layers, *{ansatz.layer_shape}).")
    return _measure(states, angles, key, ansatz, shots)


@jax.jit
def _sample_z(weights: Array, shots: Array, key: Array) -> Array:
    """Deal the shots down the tree of outcomes, one wire at a time."""
    batch, dtype = weights.shape[:-1], weights.dtype
    counts, estimates = jnp.broadcast_to(shots, batch).astype(dtype)[..., None], []
    for wire, wire_key in enumerate(jax.random.split(key, count_qubits(weights))):
        halves = weights.reshape(*batch, 2**wire, 2, -1).sum(axis=-1)
        chance = halves[..., 1] / jnp.maximum(halves.sum(axis=-1), jnp.finfo(dtype).tiny)
        ones = jax.random.binomial(wire_key, counts, jnp.clip(chance, 0, 1), dtype=dtype)
        estimates.append(1 - 2 * ones.sum(axis=-1) / jnp.maximum(shots, 1))
        counts = jnp.stack([counts - ones, ones], axis=-1).reshape(*batch, -1)
    return jnp.stack(estimates, axis=-1)


def _estimate(
    state: Array, weights: Array, key: Array | None, ansatz: Ansatz, shots: int | None
) -> Array:
    final = apply_ansatz(state, weights, ansatz)
    return expect_z(final) if shots is None or key is None else sample_z(final, shots, key)


_measure = jax.custom_vjp(_estimate, nondiff_argnums=(3, 4))
_Saved = tuple[Array, Array, Array | None]


def _forward(
    state: Array, weights: Array, key: Array | None, ansatz: Ansatz, shots: int | None
) -> tuple[Array, _Saved]:
    return _estimate(state, weights, key, ansatz, shots), (state, weights, key)


def _backward(
    ansatz: Ansatz, shots: int | None, saved: _Saved, cotangent: Array
) -> tuple[Array, Array, None]:
    state, weights, key = saved
    exact = functools.partial(_estimate, weights=weights, key=None, ansatz=ansatz, shots=None)
    (state_gradient,) = jax.vjp(exact, state)[1](cotangent)
    trained = [op for op in ansatz.operations(len(weights)) if op.weight is not None]
    if not trained:
        return state_gradient, jnp.zeros_like(weights), None
    owners = np.array([op.weight for op in trained])
    places, angles = owners, weights
    if len(set(owners)) < len(owners):
        # Gates that share an angle must be shifted one at a time.
        ansatz = Ansatz.from_operations(ansatz.num_qubits, ansatz.operations(len(weights)))
        places, angles = np.arange(len(owners)), weights.ravel()[owners][None]
    terms = [(k, *term) for k, op in enumerate(trained) for term in _shift_rule(op)]
    gates, shifts, factors = map(np.array, zip(*terms, strict=True))

    def run(term: tuple[Array, Array, Array]) -> Array:
        number, place, shift = term
        moved = angles.ravel().at[place].add(shift.astype(angles.dtype)).reshape(angles.shape)
        own_key = None if key is None else jax.random.fold_in(key, number)
        return jnp.sum(cotangent * _estimate(state, moved, own_key, ansatz, shots))

    at_once = max(1, min(len(terms), _AMPLITUDES_AT_ONCE // max(state.size, 1)))
    values = lax.map(run, (1 + np.arange(len(terms)), places[gates], shifts), batch_size=at_once)
    gradient = jnp.zeros(weights.size, weights.dtype)
    gradient = gradient.at[owners[gates]].add((factors * values).astype(weights.dtype))
    return state_gradient, gradient.reshape(weights.shape), None


_measure.defvjp(_forward, _backward)


def _shift_rule(operation: Operation) -> list[tuple[float, float]]:
    """Return pairs (s, c) such that f′(θ) = Σ c·f(θ + s)."""
    levels = len(np.unique(np.linalg.eigvalsh(ROTATIONS[operation.name].generator).round()))
    if levels == 2:
        half = [(math.pi / 2, 0.5)]
    else:
        # Eigenvalues −1, 0 and 1 give f the frequencies ½ and 1.
        root = math.sqrt(2)
        half = [(math.pi / 2, (root + 1) / (4 * root)), (3 * math.pi / 2, (1 - root) / (4 * root))]
    return half + [(-shift, -factor) for shift, factor in half]
