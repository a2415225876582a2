"""Complex products and rational functions of a matrix."""

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array, lax


def product(a: Array, b: Array) -> Array:
    """Return the matrix product a·b, at full precision on every device."""
    return jnp.matmul(a, b, precision="highest")


def commutator(a: Array, b: Array) -> Array:
    """Return ab − ba for skew-Hermitian matrices, where ba = (ab)† saves a product."""
    forward = product(a, b)
    return forward - forward.conj().T


def polynomial_increment(
    coefficients: Sequence[float], matrix: Array, scale: Array, columns: Array
) -> Array:
    """Return (c₁z + c₂z² + …)·columns for z = scale·matrix, by Horner's rule."""

    def fold(total: Array, coefficient: Array) -> tuple[Array, None]:
        return scale * product(matrix, total + coefficient * columns), None

    descending = jnp.asarray(coefficients[::-1], columns.real.dtype)
    return lax.scan(fold, jnp.zeros_like(columns), descending, unroll=len(coefficients) <= 4)[0]


def rational_increment(
    numerator: Sequence[float], denominator: Sequence[float], z: Array, columns: Array
) -> Array:
    """Return (1 + q₁z + q₂z² + …)⁻¹·(p₁z + p₂z² + …)·columns, for equally many p and q."""
    powers = [z]
    while len(powers) < len(numerator):
        powers.append(product(powers[-1], z))
    above = sum(p * power for p, power in zip(numerator, powers, strict=True))
    below = sum(q * power for q, power in zip(denominator, powers, strict=True))
    return jnp.linalg.solve(below + jnp.eye(len(z), dtype=z.dtype), product(above, columns))
