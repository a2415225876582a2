"""Adaptive steps, through diffrax."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array, lax

from qjax.evolution.algebra import product
from qjax.evolution.method import Hamiltonian


@dataclass(frozen=True)
class Adaptive:
    """Steps chosen to meet a tolerance: by Dopri8 in double precision, and Tsit5 in single.

    Args:
        tolerance: The relative and absolute error of each step. By default 1e-10 in double
            precision and 1e-6 in single.
        max_steps: The number of steps after which diffrax raises an error.
    """

    tolerance: float | None = None
    max_steps: int = 16_384

    name = "adaptive"
    order = None
    unitary = False

    def increment(self, hamiltonian: Hamiltonian, columns: Array, t: Array, h: Array) -> Array:
        """See `Method.increment`."""
        import diffrax

        # Tolerances are absolute, so they are applied to states of a standard size.
        peak = lax.stop_gradient(jnp.max(jnp.abs(columns), axis=0))
        scale = jnp.where(peak > 0, peak, 1)

        # Time runs from 0 to 1, so h is an ordinary parameter and may be zero or negative.
        # The parts are real because diffrax calls its complex support unfinished.
        def slope(fraction: Array, parts: Array, _: None) -> Array:
            matrix = hamiltonian(t + fraction.astype(h.dtype) * h)
            rate = -1j * h * product(matrix, columns / scale + lax.complex(*parts))
            return jnp.stack([rate.real, rate.imag])

        double = h.dtype == jnp.float64
        tolerance = self.tolerance or (1e-10 if double else 1e-6)
        solution = diffrax.diffeqsolve(
            diffrax.ODETerm(slope),  # type: ignore[arg-type]
            diffrax.Dopri8() if double else diffrax.Tsit5(),
            t0=0.0,
            t1=1.0,
            dt0=None,
            y0=jnp.zeros((2, *columns.shape), h.dtype),
            stepsize_controller=diffrax.PIDController(rtol=tolerance, atol=tolerance),
            max_steps=self.max_steps,
        )
        return scale * lax.complex(*jnp.asarray(solution.ys)[0])
