"""States, density matrices and propagators under dv/dt = −iHv."""

import functools

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from qjax.evolution.exact import Exact
from qjax.evolution.method import Constant, Hamiltonian, Method
from qjax.evolution.problem import HamiltonianLike, Problem
from qjax.evolution.stepping import Rescale, advance


def evolve(
    hamiltonian: HamiltonianLike,
    state: ArrayLike,
    t: ArrayLike,
    *,
    method: str | Method = "exact",
    num_steps: int | None = None,
    t0: ArrayLike = 0.0,
    normalize: bool = False,
) -> Array:
    """Return the state at time `t`, given the state at `t0`.

    Args:
        hamiltonian: A `(d, d)` matrix, or a function from time to one. The whole batch shares it.
        state: Amplitudes `(..., d)`, real or complex.
        t: The final time, which may come before `t0`.
        method: A name from `METHOD_NAMES`, a `Tableau`, or any other `Method`.
        num_steps: The number of equal steps. Only "exact" and "adaptive" do without it.
        t0: The initial time.
        normalize: Scale each state to unit length after every step, hiding any drift.

    Returns:
        Complex amplitudes `(..., d)`, in the wider precision of H and the state.

    >>> final = evolve([[0, 1], [1, 0]], [1, 0], 1.0, method="gauss6", num_steps=4)
    >>> print(abs(final).round(3))
    [0.54  0.841]
    """
    states = jnp.asarray(state)
    problem = Problem.of(hamiltonian, states, t0, t, method, num_steps)
    return _solve(problem, states, _unit_columns if normalize else None)


def trajectory(
    hamiltonian: HamiltonianLike,
    state: ArrayLike,
    times: ArrayLike,
    *,
    method: str | Method = "exact",
    num_steps: int | None = None,
    t0: ArrayLike = 0.0,
    normalize: bool = False,
) -> Array:
    """Return the states `(len(times), ..., d)` at each of `times`, given the state at `t0`.

    `num_steps` steps lead from each time to the next. The other arguments are those of `evolve`.
    """
    states = jnp.asarray(state)
    problem = Problem.of(hamiltonian, states, t0, times, method, num_steps, time_rank=1)
    return _solve(problem, states, _unit_columns if normalize else None)


def propagator(
    hamiltonian: HamiltonianLike,
    t: ArrayLike,
    *,
    method: str | Method = "exact",
    num_steps: int | None = None,
    t0: ArrayLike = 0.0,
) -> Array:
    """Return the `(d, d)` matrix U for which v(t) = U·v(t0); see `evolve`."""
    return _solve(Problem.of(hamiltonian, None, t0, t, method, num_steps), None, None)


def evolve_density(
    hamiltonian: HamiltonianLike,
    rho: ArrayLike,
    t: ArrayLike,
    *,
    method: str | Method = "exact",
    num_steps: int | None = None,
    t0: ArrayLike = 0.0,
    normalize: bool = False,
) -> Array:
    """Return UρU† for density matrices `(..., d, d)`, with U the method's `propagator`.

    The result is Hermitian and positive for every method. `normalize` makes its trace 1.
    """
    matrices = jnp.asarray(rho)
    if matrices.ndim < 2 or matrices.shape[-1] != matrices.shape[-2]:
        raise ValueError(f"rho has shape {matrices.shape}, not (..., d, d); use evolve for states.")
    problem = Problem.of(hamiltonian, matrices, t0, t, method, num_steps)
    unitary = _solve(problem, None, _unit_matrix if normalize else None)
    result = jnp.einsum(
        "ij,...jk,lk->...il", unitary, matrices, unitary.conj(), precision="highest"
    )
    if not normalize:
        return result
    trace = jnp.trace(result, axis1=-2, axis2=-1).real[..., None, None]
    return result / jnp.where(trace == 0, 1, trace)


def _unit_columns(columns: Array) -> Array:
    peak = lax.stop_gradient(jnp.max(jnp.abs(columns), axis=0))
    scaled = columns / jnp.where(peak == 0, 1, peak)
    return scaled * lax.rsqrt(
        jnp.where(peak == 0, 1, jnp.sum((scaled * scaled.conj()).real, axis=0))
    )


def _unit_matrix(matrix: Array) -> Array:
    return _unit_columns(matrix.reshape(-1, 1)).reshape(matrix.shape)


def _solve(problem: Problem, states: Array | None, rescale: Rescale | None) -> Array:
    # A function of time is not compiled here: a cache could not tell when its closure changes.
    run = _run_compiled if isinstance(problem.hamiltonian, Constant) else _run
    hamiltonian, start, end, size, method, num_steps, _ = problem
    return run(hamiltonian, states, start, end, size, method, num_steps, rescale)


def _run(
    hamiltonian: Hamiltonian,
    states: Array | None,
    start: Array,
    end: Array,
    size: int,
    method: Method,
    num_steps: int,
    rescale: Rescale | None,
) -> Array:
    go = functools.partial(
        advance, hamiltonian, size=size, method=method, num_steps=num_steps, rescale=rescale
    )
    if states is None:
        return go(None, start, end)
    columns = states.reshape(-1, size).T.astype(jnp.result_type(start, 1j))

    def leg(carry: tuple[Array, Array], time: Array) -> tuple[tuple[Array, Array], Array]:
        reached = go(*carry, time)
        return (reached, time), reached

    if end.ndim == 0:
        final = go(columns, start, end)
    elif isinstance(method, Exact):
        # Under vmap, all the times share one diagonalisation.
        final = jax.vmap(lambda time: go(columns, start, time))(end)
    else:
        final = lax.scan(leg, (columns, start), end)[1]
    return final.mT.reshape(*end.shape, *states.shape)


_run_compiled = jax.jit(_run, static_argnums=(4, 5, 6, 7))
