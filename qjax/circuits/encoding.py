"""Classical features to quantum states."""

import functools

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from qjax.circuits.gates import rotation_name
from qjax.circuits.measurement import squared_modulus
from qjax.circuits.states import as_inexact, check_memory


def qubits_for(num_features: int) -> int:
    """Return the fewest qubits whose amplitudes hold that many features."""
    return max(1, (num_features - 1).bit_length())


def normalize(x: Array) -> Array:
    """Scale the last axis to unit length. A zero vector becomes |0…0⟩, with zero gradient."""
    # Dividing by the peak keeps the squares in range, and the result does not depend on it.
    peak = lax.stop_gradient(jnp.max(jnp.abs(x), axis=-1, keepdims=True))
    is_zero = peak == 0
    first = (jnp.arange(x.shape[-1]) == 0).astype(x.dtype)
    # XLA divides by multiplying with the reciprocal, which must not underflow.
    divisor = jnp.where(is_zero, 1, jnp.minimum(peak, jnp.finfo(peak.dtype).max / 16))
    scaled = jnp.where(is_zero, first, x / divisor)
    return scaled * lax.rsqrt(jnp.sum(squared_modulus(scaled), axis=-1, keepdims=True))


def amplitude_encode(
    x: ArrayLike, num_qubits: int | None = None, *, pad_with: ArrayLike = 0.0
) -> Array:
    """Pad features `(..., d)` to `(..., 2**num_qubits)`, then normalise them.

    `num_qubits` defaults to the fewest that hold d values. Real input stays real. A vector of
    zeros encodes to |0…0⟩ and has zero gradient.

    >>> amplitude_encode([1, 2, 2], pad_with=4).round(3)
    Array([0.2, 0.4, 0.4, 0.8], dtype=float32)
    """
    features = _as_features(x)
    size, fewest = features.shape[-1], qubits_for(features.shape[-1])
    num_qubits = fewest if num_qubits is None else num_qubits
    if num_qubits < fewest:
        raise ValueError(
            f"x has {size} features, which {num_qubits} qubit(s) cannot hold; "
            f"use num_qubits >= {fewest}."
        )
    check_memory(num_qubits, features.shape[:-1])
    return _pad_and_normalize(features, pad_with, 2**num_qubits)


def angle_encode(x: ArrayLike, *, rotation: str = "X") -> Array:
    """Rotate wire k of |0…0⟩ by `x[..., k]` radians, giving `(..., 2**n)` from `(..., n)`.

    The state is real for `rotation="Y"` and complex for "X" and "Z".
    """
    angles = _as_features(x)
    if jnp.iscomplexobj(angles):
        raise ValueError("x is complex, but angles must be real; use amplitude_encode.")
    check_memory(angles.shape[-1], angles.shape[:-1])
    return _product_state(angles, rotation_name(rotation))


def _as_features(x: ArrayLike) -> Array:
    features = as_inexact(x)
    if features.ndim == 0 or features.shape[-1] == 0:
        raise ValueError(f"x has shape {features.shape}; its last axis must hold the features.")
    return features


@functools.partial(jax.jit, static_argnums=2)
def _pad_and_normalize(x: Array, pad_with: ArrayLike, size: int) -> Array:
    dtype = jnp.promote_types(x.dtype, jnp.complex64) if jnp.iscomplexobj(pad_with) else x.dtype
    padding = jnp.full((*x.shape[:-1], size - x.shape[-1]), pad_with, dtype)
    return normalize(jnp.concatenate([x, padding], axis=-1))


@functools.partial(jax.jit, static_argnums=1)
def _product_state(angles: Array, gate: str) -> Array:
    cos, sin = jnp.cos(angles / 2), jnp.sin(angles / 2)
    amplitudes = {"RX": (cos, -1j * sin), "RY": (cos, sin), "RZ": (cos - 1j * sin, 0 * sin)}
    wires = jnp.stack(amplitudes[gate], axis=-1)

    def product(first: int, last: int) -> Array:
        if last - first == 1:
            return wires[..., first, :]
        middle = (first + last) // 2
        outer = product(first, middle)[..., :, None] * product(middle, last)[..., None, :]
        return outer.reshape(*angles.shape[:-1], 2 ** (last - first))

    return product(0, angles.shape[-1])
