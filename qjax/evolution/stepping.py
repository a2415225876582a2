"""Many steps of one method, by the route that is cheapest for the shapes."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax

from qjax.evolution.algebra import product
from qjax.evolution.method import Constant, Hamiltonian, Method
from qjax.evolution.tableau import Tableau, Taylor

Rescale = Callable[[Array], Array]

_STORED_VALUES = 2**16
"""Steps times d², past which recomputing steps for the gradient is faster than storing them."""
_MATRIX_SPEEDUP = 8
"""A product with fewer columns than this costs about as much, being bound by memory."""


def advance(
    hamiltonian: Hamiltonian,
    columns: Array | None,
    start: Array,
    end: Array,
    *,
    size: int,
    method: Method,
    num_steps: int,
    rescale: Rescale | None = None,
) -> Array:
    """Evolve `columns`, `(d, k)`; None stands for the identity and gives the propagator.

    `rescale` is applied after every step, so that a growing norm cannot overflow.
    """
    identity = jnp.eye(size, dtype=jnp.result_type(start, 1j))
    states = identity if columns is None else columns
    count, h = states.shape[1], (end - start) / num_steps
    step: Callable[[Array, Array], Array] = functools.partial(method.increment, hamiltonian, h=h)
    on_propagator = rescale is None and (columns is None or count > size)

    constant = isinstance(hamiltonian, Constant)
    if constant and _worth_building(method, num_steps, count, size):
        change = step(identity, start)
        squarings = 1.5 * (num_steps.bit_length() - 1) * size
        if rescale is None and squarings + count <= num_steps * max(count, _MATRIX_SPEEDUP):
            total = _power(change, num_steps)
            return identity + total if columns is None else columns + product(total, columns)
        step, on_propagator = (lambda v, _: product(change, v)), False

    origin = identity if on_propagator else states
    times = start + h * jnp.arange(num_steps, dtype=h.dtype)
    if num_steps * size**2 > _STORED_VALUES and not constant:
        step = jax.checkpoint(step)
    final = _repeat(step, origin, times, rescale)
    return product(final, columns) if on_propagator and columns is not None else final


def _worth_building(method: Method, num_steps: int, count: int, size: int) -> bool:
    """Tell whether to build the d × d step once, where one could apply H to the states."""
    explicit = isinstance(method, Taylor) or (isinstance(method, Tableau) and method.explicit)
    if explicit or method.order is None:
        return num_steps * max(count, _MATRIX_SPEEDUP) >= size
    return True


def _power(change: Array, exponent: int) -> Array:
    """Return (1 + change)^exponent − 1 by squaring, never forming 1 + change."""
    total = change
    for bit in f"{exponent:b}"[1:]:
        total = 2 * total + product(total, total)
        if bit == "1":
            total = total + change + product(total, change)
    return total


def _repeat(
    step: Callable[[Array, Array], Array], origin: Array, times: Array, rescale: Rescale | None
) -> Array:
    if rescale is not None:
        return lax.scan(lambda v, t: (rescale(v + step(v, t)), None), origin, times)[0]
    # Summing the changes apart from the state keeps those too small to move it one by one.
    summed, _ = lax.scan(
        lambda d, t: (d + step(origin + d, t), None), jnp.zeros_like(origin), times
    )
    return origin + summed
