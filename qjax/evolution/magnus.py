"""Magnus integrators, with the coefficients of Blanes, Casas, Oteo and Ros (2009)."""

import math
from dataclasses import dataclass

from jax import Array

from qjax.evolution.algebra import commutator
from qjax.evolution.method import Constant, Hamiltonian
from qjax.evolution.tableau import Tableau


@dataclass(frozen=True)
class Magnus:
    """The Magnus series Ω from H at the Gauss points, then a Padé approximant of exp(Ω).

    The approximant is the stability function of `gauss`, a Gauss–Legendre method of order 4 or 6.
    Ω is skew-Hermitian, so the step is unitary. It solves a d × d system where `gauss` itself
    would solve one two or three times as large.
    """

    gauss: Tableau
    unitary = True

    @property
    def order(self) -> int:
        """4 or 6."""
        return self.gauss.order

    @property
    def name(self) -> str:
        """Such as "magnus6"."""
        return f"magnus{self.order}"

    def increment(self, hamiltonian: Hamiltonian, columns: Array, t: Array, h: Array) -> Array:
        """See `Method.increment`."""
        if isinstance(hamiltonian, Constant):
            return self.gauss.increment(hamiltonian, columns, t, h)
        samples = [-1j * h * hamiltonian(t + node * h) for node in self.gauss.c]
        omega = _fourth_order(*samples) if self.order == 4 else _sixth_order(*samples)
        return self.gauss.apply_stability_function(omega, columns)


def _fourth_order(early: Array, late: Array) -> Array:
    return (early + late) / 2 - math.sqrt(3) / 12 * commutator(early, late)


def _sixth_order(early: Array, middle: Array, late: Array) -> Array:
    slope = math.sqrt(15) / 3 * (late - early)
    curvature = 10 / 3 * (late - 2 * middle + early)
    first = commutator(middle, slope)
    second = -commutator(middle, 2 * curvature + first) / 60
    third = commutator(first - 20 * middle - curvature, slope + second)
    return middle + curvature / 12 + third / 240
