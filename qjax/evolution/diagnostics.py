"""Measuring a method's true order and its drift in norm."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from qjax.evolution.method import Method
from qjax.evolution.problem import HamiltonianLike, Problem

_ROUNDING_FLOOR = 2e-11
_FITTED_POINTS = 3


class MethodReport(NamedTuple):
    """The result of `measure_method`. Each array has one entry for each step size."""

    order: float
    """The slope of log error against log step, at the three smallest steps above rounding."""
    step_sizes: NDArray[np.float64]
    errors: NDArray[np.float64]
    """The spectral norm of the propagator's error."""
    norm_drifts: NDArray[np.float64]
    """The largest change in the length of any unit state."""


def measure_method(
    method: str | Method, hamiltonian: HamiltonianLike | None = None, t: float = 2.0
) -> MethodReport:
    """Evolve from 0 to `t` in 1 to 1,024 steps, in double precision, and compare with SciPy.

    The default H is a fixed random 4 × 4 matrix of norm 1. Pass a function of time to measure the
    order on driven problems, which can be lower. The order is NaN if the error is at rounding.

    >>> round(measure_method("rk4").order), round(measure_method("qrk4").order)
    (4, 1)
    """
    with jax.enable_x64(True):
        hamiltonian = _example() if hamiltonian is None else hamiltonian
        size = jnp.shape(
            hamiltonian(jnp.zeros(())) if callable(hamiltonian) else np.asarray(hamiltonian)
        )[-1]
        identity = jnp.eye(size, dtype=jnp.complex128)
        problem = Problem.of(hamiltonian, identity, 0.0, t, method, num_steps=1)

        # A loop with a traced count is compiled once for all the step sizes.
        @jax.jit
        def run(count: int) -> Array:
            h = problem.end / count
            step = problem.method.increment
            return lax.fori_loop(
                0, count, lambda k, u: u + step(problem.hamiltonian, u, k * h, h), identity
            )

        counts = np.unique(np.round(2 ** np.arange(0, 10.1, 0.5))).astype(int)
        counts = counts if problem.method.order else counts[:1]
        results = np.array([run(count) for count in counts])
        reference = _reference(jax.jit(problem.hamiltonian), size, t)

    finite = np.isfinite(results).all(axis=(1, 2))
    results, steps = results[finite], abs(t) / counts[finite]
    errors = np.linalg.norm(results - reference, 2, axis=(1, 2))
    drifts = np.abs(np.linalg.svd(results, compute_uv=False) - 1).max(axis=1)
    fitted = np.flatnonzero(errors > _ROUNDING_FLOOR)[-_FITTED_POINTS:]
    slope = (
        np.polyfit(np.log(steps[fitted]), np.log(errors[fitted]), 1)[0]
        if len(fitted) > 1
        else np.nan
    )
    return MethodReport(float(slope), steps, errors, drifts)


def _example() -> NDArray[np.complex128]:
    square = np.random.default_rng(0).normal(size=(4, 4, 2)) @ [1, 1j]
    hermitian = square + square.conj().T
    return np.asarray(hermitian / np.linalg.norm(hermitian, 2))


def _reference(hamiltonian: Callable[[Any], Array], size: int, t: float) -> NDArray[np.complex128]:
    from scipy.integrate import solve_ivp

    def slope(time: float, flat: NDArray[Any]) -> NDArray[Any]:
        return (-1j * np.asarray(hamiltonian(float(time))) @ flat.reshape(size, size)).ravel()

    start = np.eye(size, dtype=complex).ravel()
    solution = solve_ivp(slope, (0, t), start, "DOP853", rtol=3e-14, atol=1e-15)
    return np.asarray(solution.y[:, -1].reshape(size, size))
