"""QMNN's recurrent cell and measurement (Li et al., 2021), for utterances laid end to end.

With ρₜ = Σₘ ψₜᵐψₜᵐ† and h₋₁ = 1/d, the cell is hₜ = λ·Uₓρₜ Uₓ† + (1−λ)·Uₕhₜ₋₁Uₕ†, and the
outcome is pₜ = diag(V hₜ V†) divided by its sum. That sum is 1 already if the U are unitary.
"""

import functools

import jax
import jax.numpy as jnp
from jax import Array, lax

from qjax.circuits.measurement import squared_modulus
from qjax.evolution.algebra import product
from qjax.nn.operators import squared_overlaps

LONGEST_FOR_VECTORS = 64
"""The vector form's cost grows with the square of a dialogue's length; the other's is linear."""


def measure_dialogues(
    states: Array, positions: Array, longest: int, u_x: Array, u_h: Array, v: Array, logit: Array
) -> Array:
    """Return the probabilities p, `(utterances, d)`.

    Args:
        states: `(utterances, modalities, d)`, each scaled by the root of its mixture weight.
        positions: Each utterance's place in its dialogue, from 0.
        longest: A bound on the length of the dialogues.
        u_x: The `(d, d)` map on inputs.
        u_h: The `(d, d)` map on the memory.
        v: The `(d, d)` measurement.
        logit: λ = σ(logit).
    """
    inputs = product(states, u_x.T)
    log_new, log_old = jax.nn.log_sigmoid(logit), jax.nn.log_sigmoid(-logit)
    if longest <= LONGEST_FOR_VECTORS:
        outcomes = _with_vectors(inputs, positions, longest, u_h, v, log_new, log_old)
    else:
        outcomes = _with_densities(inputs, positions, u_h, v, log_new, log_old)
    return outcomes / jnp.sum(outcomes, axis=-1, keepdims=True)


def _with_vectors(
    inputs: Array,
    positions: Array,
    longest: int,
    u_h: Array,
    v: Array,
    log_new: Array,
    log_old: Array,
) -> Array:
    """The cell is linear, so pₜ = λ Σₖ (1−λ)ᵏ Σₘ |VUₕᵏ·Uₓψₜ₋ₖᵐ|², plus the initial state's term."""
    count, num_modalities, size = inputs.shape

    # Each VUₕᵏ is held at a fixed size, with the logarithm of its true gain beside it.
    def lengthen(
        carry: tuple[Array, Array], _: None
    ) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
        view = product(carry[0], u_h)
        gain = lax.stop_gradient(jnp.sum(squared_modulus(view)) / size)
        return (view * lax.rsqrt(gain), carry[1] + log_old + jnp.log(gain)), carry

    _, (views, log_gains) = lax.scan(lengthen, (v, jnp.zeros_like(log_old)), length=longest + 1)
    lags = jnp.arange(longest)
    by_lag = jnp.where(lags <= lags[:, None], log_new + log_gains[:-1], -jnp.inf)
    shares = jax.nn.softmax(jnp.column_stack([by_lag, log_gains[1:]]))[positions]

    echoes = squared_overlaps(inputs.reshape(-1, size), views[:-1].reshape(-1, size))
    echoes = echoes.reshape(count, num_modalities, longest, size)
    echoes = functools.reduce(jnp.add, jnp.unstack(echoes, axis=1))
    sources = jnp.maximum(jnp.arange(count)[:, None] - lags, 0)
    heard = echoes.reshape(-1, size)[sources * longest + lags]
    initial = jnp.mean(squared_modulus(views[1:]), axis=-1)[positions]
    return (
        jnp.einsum("tk,tkd->td", shares[:, :-1], heard, precision="highest")
        + shares[:, -1:] * initial
    )


def _with_densities(
    inputs: Array, positions: Array, u_h: Array, v: Array, log_new: Array, log_old: Array
) -> Array:
    """Carry h/tr h and log tr h, since the trace itself can overflow."""
    size = inputs.shape[-1]
    start = (jnp.eye(size, dtype=inputs.dtype) / size, jnp.zeros_like(log_old))

    @jax.checkpoint
    def step(
        carry: tuple[Array, Array], utterance: tuple[Array, Array]
    ) -> tuple[tuple[Array, Array], Array]:
        states, position = utterance
        memory, log_trace = jax.tree.map(lambda a, b: jnp.where(position == 0, a, b), start, carry)
        shift = lax.stop_gradient(jnp.maximum(log_new, log_old + log_trace))
        memory = jnp.exp(log_old + log_trace - shift) * product(product(u_h, memory), u_h.conj().T)
        memory += jnp.exp(log_new - shift) * product(states.T, states.conj())
        trace = lax.stop_gradient(jnp.trace(memory).real)
        outcomes = jnp.sum(product(v, memory) * v.conj(), axis=-1).real
        return (memory / trace, shift + jnp.log(trace)), jnp.maximum(outcomes, 0)

    return lax.scan(step, start, (inputs, positions))[1]
