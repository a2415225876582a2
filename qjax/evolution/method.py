"""What a method is, and how it sees the Hamiltonian."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import jax
from jax import Array

Hamiltonian = Callable[[Array], Array]


@runtime_checkable
class Method(Protocol):
    """A hashable rule for one step. It must be linear in the state."""

    @property
    def name(self) -> str:
        """A name for messages and reports."""

    @property
    def order(self) -> int | None:
        """The order of the global error, or None if one step covers any interval."""

    @property
    def unitary(self) -> bool:
        """Whether it keeps inner products. Such a method is given only a Hermitian H."""

    def increment(self, hamiltonian: Hamiltonian, columns: Array, t: Array, h: Array) -> Array:
        """Return v(t + h) − v(t) for the complex states v in `columns`, `(d, k)`.

        Returning the change, not the new state, keeps tiny steps from being rounded away.
        """


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Constant:
    """A Hamiltonian that does not depend on time, for which methods may take shortcuts."""

    matrix: Array

    def __call__(self, t: Array) -> Array:
        """Return the matrix."""
        return self.matrix


def constant_matrix(hamiltonian: Hamiltonian, name: str) -> Array:
    """Return H for a method that cannot follow a changing one."""
    if not isinstance(hamiltonian, Constant):
        raise ValueError(
            f"Method {name!r} needs a constant H, but hamiltonian is a function of time; use "
            "method='magnus6' with num_steps, or method='adaptive'."
        )
    return hamiltonian.matrix
