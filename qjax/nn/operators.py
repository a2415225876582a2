"""Trained complex matrices that stand where a `HamiltonianLayer` can: each has a `propagator`."""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array, lax

from qjax.evolution.algebra import product, side_by_side
from qjax.nn.hamiltonian import HamiltonianLayer
from qjax.nn.layers import Named, host_rng, weight


class UnitaryMatrix(nnx.Module):
    """A unitary that starts at the identity. `qjax.optim.Recipe` keeps it unitary."""

    def __init__(self, size: int) -> None:
        self.unitary = nnx.Param(jax.device_put(np.eye(size, dtype=np.complex64)))

    def propagator(self) -> Array:
        """Return the matrix."""
        return self.unitary[...]

    def named(self) -> Named:
        """The weights, by their saved names."""
        return {"unitary": self.unitary}


class DenseMatrix(nnx.Module):
    """An unconstrained complex W, or W₂W₁ through `hidden_size` values; Glorot-normal at first."""

    def __init__(self, size: int, hidden_size: int | None = None, *, rngs: nnx.Rngs) -> None:
        rng, sizes = host_rng(rngs), [size, hidden_size, size] if hidden_size else [size, size]
        self.kernel = nnx.List(
            weight(rng.normal(scale=(2 / (m + n)) ** 0.5, size=(2, m, n)))
            for n, m in itertools.pairwise(sizes)
        )

    def propagator(self) -> Array:
        """Return the product of the layers."""
        factors = [lax.complex(*pair[...]) for pair in self.kernel]
        return functools.reduce(lambda total, factor: product(factor, total), factors)

    def named(self) -> Named:
        """The weights, by their saved names."""
        return {f"layer{number}": pair for number, pair in enumerate(self.kernel, 1)}


Operator = UnitaryMatrix | DenseMatrix | HamiltonianLayer


def squared_overlaps(states: Array, rows: Array) -> Array:
    """Return |Σₖ rows[j, k]·states[i, k]|² at `(i, j)`, in real arithmetic."""
    parts = side_by_side(states)
    real = jnp.matmul(parts, side_by_side(rows.conj()).T, precision="highest")
    imag = jnp.matmul(parts, side_by_side(1j * rows.conj()).T, precision="highest")
    return real**2 + imag**2
