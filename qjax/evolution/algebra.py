"""Complex products and rational functions of a matrix."""

import functools
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

SERIES_DEGREE = 16
_SMALLEST_REAL_PRODUCT = 16


def product(a: Array, b: Array) -> Array:
    """Return a·b for a matrix b, at full precision on every device."""
    if min(a.size // len(b), *b.shape) < _SMALLEST_REAL_PRODUCT or not jnp.iscomplexobj(b):
        return jnp.matmul(a, b, precision="highest")
    # On CPU, one real product of twice the size is about twice as fast as a complex one.
    real_form = jnp.block([[b.real, b.imag], [-b.imag, b.real]])
    parts = jnp.matmul(side_by_side(a), real_form, precision="highest")
    return lax.complex(*jnp.split(parts, 2, axis=-1))


def side_by_side(x: Array) -> Array:
    """Return the real parts, then the imaginary ones, along the last axis."""
    return jnp.concatenate([x.real, x.imag], axis=-1)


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


def rational_change(
    series: Sequence[float], denominator: Sequence[float], radius: float, z: Array
) -> Array:
    """Return R(z) − 1 for a rational R whose numerator has no higher degree than its denominator.

    Args:
        series: The Taylor coefficients of R from z¹, at least `SERIES_DEGREE` of them.
        denominator: Its coefficients from z⁰, which is 1.
        radius: The distance from 0 to the nearest pole.
        z: A square matrix.
    """
    powers = [jnp.eye(len(z), dtype=z.dtype), z]
    while len(powers) < max(5, len(denominator)):
        powers.append(product(powers[-1], z))

    def combine(coefficients: Sequence[float], first: int) -> Array:
        terms = zip(coefficients, powers[first:], strict=False)
        return functools.reduce(jnp.add, (c * power for c, power in terms))

    def by_solving() -> Array:
        numerator = np.convolve(denominator, series)[: len(denominator) - 1].tolist()
        return jnp.linalg.solve(combine(denominator, 0), combine(numerator, 1))

    def by_series() -> Array:
        groups = [combine(series[k : k + 4], 1) for k in range(0, SERIES_DEGREE, 4)]
        return functools.reduce(
            lambda total, group: group + product(total, powers[4]), groups[::-1]
        )

    # For a small z the series is exact to rounding, and its products beat a linear solve.
    tail = (jnp.linalg.norm(lax.stop_gradient(powers[4])) / radius**4) ** (SERIES_DEGREE / 4)
    return lax.cond(tail < jnp.finfo(z.dtype).eps, by_series, by_solving)
