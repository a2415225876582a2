"""exp(−iHt) by diagonalisation, with a derivative that is finite at repeated eigenvalues."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from qjax.evolution.algebra import product
from qjax.evolution.method import Hamiltonian, constant_matrix


@dataclass(frozen=True)
class Exact:
    """The matrix exponential of a constant Hermitian H."""

    name = "exact"
    order = None
    unitary = True

    def increment(self, hamiltonian: Hamiltonian, columns: Array, t: Array, h: Array) -> Array:
        """See `Method.increment`."""
        return _increment(constant_matrix(hamiltonian, self.name), h, columns)


def _apply_in_basis(basis: Array, diagonal: Array, columns: Array) -> Array:
    return product(basis, diagonal[:, None] * product(basis.conj().T, columns))


def _phase_change(angles: Array) -> Array:
    """Return exp(−i·angles) − 1, without cancellation at small angles."""
    return jax.lax.complex(-2 * jnp.sin(angles / 2) ** 2, -jnp.sin(angles))


@jax.custom_jvp
def _increment(matrix: Array, t: Array, columns: Array) -> Array:
    energies, basis = jnp.linalg.eigh(matrix)
    return _apply_in_basis(basis, _phase_change(t * energies), columns)


@_increment.defjvp
def _increment_jvp(primals: tuple[Array, ...], tangents: tuple[Array, ...]) -> tuple[Array, Array]:
    """In the eigenbasis, entry (j, k) of d(tH) is scaled by the divided difference of exp(−ix)."""
    (matrix, t, columns), (d_matrix, d_t, d_columns) = primals, tangents
    energies, basis = jnp.linalg.eigh(matrix)
    half = t * energies / 2
    phases = jnp.exp(-1j * half)
    differences = -1j * jnp.outer(phases, phases) * jnp.sinc((half[:, None] - half) / jnp.pi)
    # t commutes with H; keeping it apart avoids rounding in a large H·dt.
    exponent = t * product(basis.conj().T, product(d_matrix, basis)) + jnp.diag(d_t * energies)
    inner = product(differences * exponent, product(basis.conj().T, columns))
    change = _phase_change(t * energies)
    tangent = product(basis, inner) + _apply_in_basis(basis, change, d_columns)
    return _apply_in_basis(basis, change, columns), tangent
