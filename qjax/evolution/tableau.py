"""Runge–Kutta methods as data, and the explicit and implicit steppers that read them."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.polynomial import Polynomial, legendre

from qjax.evolution.algebra import SERIES_DEGREE, polynomial_increment, product, rational_change
from qjax.evolution.method import Constant, Hamiltonian, constant_matrix


@dataclass(frozen=True, init=False)
class Tableau:
    """A Butcher tableau, explicit or implicit.

    Args:
        a: The stage coefficients. Short rows are completed with zeros.
        b: The weights, which sum to 1.
        order: The order that the method claims; `measure_method` checks it.
        c: The stages' times, as fractions of the step. By default the row sums of `a`.
        name: A name for messages and reports.
        alphas_per_step: How many of Fan et al.'s α make one step.

    >>> heun = Tableau(a=[[], [1]], b=[0.5, 0.5], order=2)
    >>> heun.explicit, heun.unitary
    (True, False)
    """

    a: tuple[tuple[float, ...], ...]
    b: tuple[float, ...]
    order: int
    c: tuple[float, ...]
    name: str
    alphas_per_step: int

    def __init__(
        self,
        a: Sequence[Sequence[float]],
        b: Sequence[float],
        order: int,
        c: Sequence[float] | None = None,
        name: str = "tableau",
        alphas_per_step: int = 1,
    ) -> None:
        stages = len(b)
        rows = tuple((*map(float, row), *[0.0] * (stages - len(row))) for row in a)
        nodes = tuple(map(math.fsum, rows) if c is None else map(float, c))
        if {len(rows), len(nodes), *map(len, rows)} != {stages}:
            raise ValueError(
                f"b has {stages} weights, so a needs {stages} rows of at most "
                f"{stages} values, and c {stages} values."
            )
        if not math.isclose(math.fsum(b), 1, abs_tol=1e-6):
            raise ValueError(f"The weights b sum to {math.fsum(b)}; scale them to sum to 1.")
        vars(self).update(
            a=rows,
            b=tuple(map(float, b)),
            order=order,
            c=nodes,
            name=name,
            alphas_per_step=alphas_per_step,
        )

    @functools.cached_property
    def explicit(self) -> bool:
        """Whether each stage needs only earlier ones."""
        return not np.triu(self.a).any()

    @functools.cached_property
    def unitary(self) -> bool:
        """Whether bᵢaᵢⱼ + bⱼaⱼᵢ = bᵢbⱼ, the condition for keeping every quadratic invariant."""
        weighted = np.diag(self.b) @ self.a
        return np.allclose(weighted + weighted.T, np.outer(self.b, self.b), rtol=0, atol=1e-14)

    def increment(self, hamiltonian: Hamiltonian, columns: Array, t: Array, h: Array) -> Array:
        """See `Method.increment`."""
        if not isinstance(hamiltonian, Constant):
            stepper = self._explicit_step if self.explicit else self._implicit_step
            return stepper([hamiltonian(t + node * h) for node in self.c], -1j * h, columns)
        if self.explicit:
            return polynomial_increment(self._series, hamiltonian.matrix, -1j * h, columns)
        return self.apply_stability_function(-1j * h * hamiltonian.matrix, columns)

    def apply_stability_function(self, z: Array, columns: Array) -> Array:
        """Return (R(z) − 1)·columns, where R(−ihH) is the step for a constant H."""
        # R's denominator is det(1 − za), so its poles are the inverse eigenvalues of a.
        roots = np.linalg.eigvals(self.a)
        radius = 1 / max(float(np.abs(roots).max()), 1e-3)
        return product(
            rational_change(self._series, np.poly(roots).real.tolist(), radius, z), columns
        )

    @functools.cached_property
    def _series(self) -> list[float]:
        """The Taylor coefficients b·aᵏ·1 of R, from the first power of z."""
        a, row, series = np.array(self.a), np.array(self.b), []
        for _ in range(max(len(self.b), 0 if self.explicit else SERIES_DEGREE)):
            series.append(float(row.sum()))
            row = row @ a
        return series

    def _explicit_step(self, matrices: list[Array], scale: Array, columns: Array) -> Array:
        # Each stage's input is an update of the last, so n Euler substeps cost n terms, not n².
        updates = np.diff([*self.a, self.b], axis=0).tolist()
        slopes, offset = [], jnp.zeros_like(columns)
        for matrix, update in zip(matrices, updates, strict=True):
            slopes.append(scale * product(matrix, columns + offset))
            offset += sum(w * slope for w, slope in zip(update, slopes, strict=False) if w)
        return offset

    def _implicit_step(self, matrices: list[Array], scale: Array, columns: Array) -> Array:
        # The equation is linear, so the slopes kᵢ = zᵢ(v + Σⱼ aᵢⱼkⱼ) come from one linear solve.
        z = [scale * matrix for matrix in matrices]
        coupling = jnp.block([[w * z[i] for w in row] for i, row in enumerate(self.a)])
        system = jnp.eye(len(coupling), dtype=coupling.dtype) - coupling
        slopes = jnp.split(jnp.linalg.solve(system, product(jnp.concatenate(z), columns)), len(z))
        return functools.reduce(jnp.add, (w * k for w, k in zip(self.b, slopes, strict=True)))


@dataclass(frozen=True)
class Taylor:
    """The Taylor polynomial of exp(−ihH), for constant H. It needs only products with the state."""

    order: int
    unitary = False

    @property
    def name(self) -> str:
        """Such as "taylor16"."""
        return f"taylor{self.order}"

    def increment(self, hamiltonian: Hamiltonian, columns: Array, t: Array, h: Array) -> Array:
        """See `Method.increment`."""
        series = [1 / math.factorial(k) for k in range(1, self.order + 1)]
        return polynomial_increment(
            series, constant_matrix(hamiltonian, self.name), -1j * h, columns
        )


def gauss_legendre(stages: int, name: str) -> Tableau:
    """Collocation at the Gauss points: of order 2·stages, and unitary."""
    points, weights = legendre.leggauss(stages)
    nodes = (points + 1) / 2
    lagrange = np.linalg.inv(np.vander(nodes, increasing=True)).T
    a = np.array([Polynomial(basis).integ()(nodes) for basis in lagrange]).T
    return Tableau(a.tolist(), (weights / 2).tolist(), 2 * stages, nodes.tolist(), name)


def quantum_like(stages: int, *, chain: bool) -> Tableau:
    """Fan et al.'s QRK, whose α is step/stages. It is of first order for any number of stages.

    In their Eq. 7 a stage starts from all earlier slopes, which makes it that many Euler steps.
    In Eq. 11 (`chain`) it starts from the previous slope alone.
    """
    starts = np.eye(stages, k=-1) if chain else np.tri(stages, k=-1)
    name = f"qrk{stages}{'-chain' * chain}"
    return Tableau(
        (starts / stages).tolist(), [1 / stages] * stages, 1, name=name, alphas_per_step=stages
    )
