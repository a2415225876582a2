"""Exact probabilities and expectation values. Wire 0 is the most significant bit."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from qjax.circuits.states import as_inexact, basis_bits, count_qubits

_WIRES_PER_TABLE = 10


def squared_modulus(x: Array) -> Array:
    """Return |x|², which unlike `abs(x)**2` is smooth at zero."""
    return x.real**2 + x.imag**2 if jnp.iscomplexobj(x) else x**2


def probabilities(state: ArrayLike) -> Array:
    """Return |⟨i|ψ⟩|² for each basis state i, in the shape `(..., 2**n)` of the state."""
    amplitudes = as_inexact(state)
    count_qubits(amplitudes)
    return squared_modulus(amplitudes)


def expect_z(state: ArrayLike) -> Array:
    """Return ⟨ψ|Z_k|ψ⟩ for each wire k, giving `(..., n)` from `(..., 2**n)`.

    >>> expect_z([0, 1, 0, 0]).tolist()
    [1.0, -1.0]
    """
    return _expect_z(as_inexact(state))


def expect_pauli(state: ArrayLike, words: str | Sequence[str]) -> Array:
    """Return ⟨ψ|P|ψ⟩ for Pauli words such as "XIZ", which have one letter a wire.

    One word gives shape `(...)`, and a sequence of k words gives `(..., k)`.

    >>> expect_pauli([0.5, 0.5, 0.5, 0.5], ["XX", "ZI"]).tolist()
    [1.0, 0.0]
    """
    amplitudes = as_inexact(state)
    num_qubits = count_qubits(amplitudes)
    listed = (words,) if isinstance(words, str) else tuple(words)
    for word in listed:
        if len(word) != num_qubits or set(word) - set("IXYZ"):
            raise ValueError(f"Pauli word {word!r} must be {num_qubits} letters from I, X, Y, Z.")
    values = _expect_pauli(amplitudes, listed)
    return values[..., 0] if isinstance(words, str) else values


@jax.jit
def _expect_z(state: Array) -> Array:
    return _signed_sums(probabilities(state))


def _signed_sums(weights: Array) -> Array:
    num_qubits = count_qubits(weights)
    if num_qubits > _WIRES_PER_TABLE:
        # Marginals of the two halves avoid a 2**n by n table of signs.
        high = 2 ** (num_qubits // 2)
        grid = weights.reshape(*weights.shape[:-1], high, weights.shape[-1] // high)
        return jnp.concatenate([_signed_sums(grid.sum(-1)), _signed_sums(grid.sum(-2))], axis=-1)
    signs = 1 - 2 * basis_bits(num_qubits)
    return jnp.matmul(weights, signs.astype(weights.dtype), precision="highest")


@functools.partial(jax.jit, static_argnums=1)
def _expect_pauli(state: Array, words: tuple[str, ...]) -> Array:
    def masks(letters: str) -> Array:
        bits = ["".join("01"[letter in letters] for letter in word) for word in words]
        return jnp.array([int(pattern, 2) for pattern in bits], jnp.int32)

    index = jnp.arange(state.shape[-1], dtype=jnp.int32)

    @jax.checkpoint
    def overlap(flip_and_sign: tuple[Array, Array]) -> Array:
        flip, sign = flip_and_sign
        signs = (1 - 2 * (lax.population_count(index & sign) & 1)).astype(state.dtype)
        return jnp.sum(state[..., index ^ flip].conj() * signs * state, axis=-1)

    # Y = iXZ, so each Y flips a bit, reads its sign and contributes a factor i.
    phases = np.array([1j ** word.count("Y") for word in words], np.complex64)
    overlaps = jnp.moveaxis(lax.map(overlap, (masks("XY"), masks("YZ"))), 0, -1)
    return (overlaps * phases).real
