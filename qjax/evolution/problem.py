"""Checking the arguments of the evolution functions, and settling their precision."""

import operator
from collections.abc import Callable
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from qjax.evolution.method import Constant, Hamiltonian, Method
from qjax.evolution.registry import get_method

HamiltonianLike = ArrayLike | Callable[[Array], ArrayLike]


class Problem(NamedTuple):
    """A checked equation. H and the times have the precision of the complex `dtype`."""

    hamiltonian: Hamiltonian
    start: Array
    end: Array
    size: int
    method: Method
    num_steps: int
    dtype: np.dtype[np.complexfloating]

    @classmethod
    def of(
        cls,
        hamiltonian: HamiltonianLike,
        state: Array | None,
        t0: ArrayLike,
        t: ArrayLike,
        method: str | Method,
        num_steps: int | None,
        *,
        time_rank: int = 0,
    ) -> Self:
        """Check the arguments, of which `t` has `time_rank` axes."""
        method, start, end = get_method(method), jnp.asarray(t0), jnp.asarray(t)
        if start.ndim or end.ndim != time_rank or jnp.iscomplexobj(start) or jnp.iscomplexobj(end):
            raise ValueError(
                f"Times must be real, and have shapes {start.shape} and {end.shape}. trajectory "
                "takes a list of times; the other functions take one."
            )
        given = hamiltonian(1.0 * start) if callable(hamiltonian) else hamiltonian
        sample = jnp.asarray(given)
        size = _check_shapes(sample, state)
        dtype = jnp.result_type(sample, jnp.complex64, *([] if state is None else [state]))
        real = jnp.finfo(dtype).dtype
        start, end = start.astype(real), end.astype(real)
        kept = dtype if jnp.iscomplexobj(sample) else real

        def at(time: Array) -> Array:
            return jnp.asarray(hamiltonian(time) if callable(hamiltonian) else sample, kept)

        if method.unitary:
            _check_hermitian(given, method)
            if callable(hamiltonian) and end.size:
                # A drive such as sin(t) vanishes at the start, so look at an arbitrary later time.
                _check_hermitian(at(start + 0.618 * (end.ravel()[-1] - start)), method)
        wrapped = at if callable(hamiltonian) else Constant(at(start))
        return cls(wrapped, start, end, size, method, _check_steps(num_steps, method), dtype)


def _check_shapes(matrix: Array, state: Array | None) -> int:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.size == 0:
        raise ValueError(
            f"hamiltonian has shape {matrix.shape}; give one square (d, d) matrix, and use "
            "jax.vmap for a batch of them."
        )
    if state is not None and state.shape[-1:] != matrix.shape[:1]:
        raise ValueError(
            f"state has shape {state.shape} but hamiltonian is {matrix.shape}; put the "
            f"{len(matrix)} amplitudes on the state's last axis."
        )
    return len(matrix)


def _check_hermitian(matrix: ArrayLike, method: Method) -> None:
    if any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(matrix)):
        return
    values = np.asarray(matrix) * 1.0
    skew = np.abs(values - values.conj().T).max()
    # Loose enough for a matrix that was built in single precision and then widened.
    if skew > 1e-5 * np.abs(values).max():
        raise ValueError(
            f"Method {method.name!r} assumes a Hermitian H, but H − H† reaches {skew:.2g}; pass "
            "(H + H.conj().T) / 2, or use method='rk4' or 'adaptive', which take any matrix."
        )


def _check_steps(num_steps: int | None, method: Method) -> int:
    if method.order is None:
        return 1
    if num_steps is None:
        raise ValueError(f"Method {method.name!r} takes fixed steps; pass num_steps.")
    if not isinstance(num_steps, int | np.integer) or num_steps < 1:
        raise ValueError(
            f"num_steps is {num_steps}; give a Python integer of 1 or more, static under jit."
        )
    return operator.index(num_steps)
