"""Matrix products whose factors are rounded to bfloat16, in the gradient too."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax

Product = Callable[[Array, Array], Array]


def choose_products(precision: str | None) -> tuple[Product, Product]:
    """Return the product for weights and the one for attention; None rounds on accelerators."""
    on_cpu = jax.default_backend() == "cpu"
    if precision == "float32" or (precision is None and on_cpu):
        return jnp.matmul, jnp.matmul
    # XLA has no bfloat16 kernel on CPU for some of attention's layouts.
    return rounded_product, jnp.matmul if on_cpu else rounded_product


@jax.custom_vjp
def rounded_product(a: Array, b: Array) -> Array:
    """Return `a @ b` for equal batch axes, with bfloat16 factors and single-precision sums.

    JAX's own derivative would multiply by an unrounded cotangent, which leaves two of a training
    step's three products at the speed of single precision.
    """
    return _forward(a, b)[0]


def _forward(a: Array, b: Array) -> tuple[Array, tuple[Array, Array]]:
    factors = a.astype(jnp.bfloat16), b.astype(jnp.bfloat16)
    return _summed("...ij,...jk->...ik", *factors), factors


def _backward(factors: tuple[Array, Array], cotangent: Array) -> tuple[Array, Array]:
    a, b = factors
    cotangent, transposed = cotangent.astype(jnp.bfloat16), a.mT
    if jax.default_backend() == "cpu":
        # XLA widens a transposed left factor to float32, unless it is first written out.
        transposed = lax.optimization_barrier(transposed.ravel()).reshape(transposed.shape)
    return (
        _summed("...ik,...jk->...ij", cotangent, b),
        _summed("...ji,...ik->...jk", transposed, cotangent),
    )


def _summed(subscripts: str, a: Array, b: Array) -> Array:
    return jnp.einsum(subscripts, a, b, preferred_element_type=jnp.float32)


rounded_product.defvjp(_forward, _backward)
