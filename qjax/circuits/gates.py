"""The gate set, under PennyLane's names and conventions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Matrix = NDArray[Any]

_X = np.array([[0, 1], [1, 0]])
_Y = np.array([[0, -1j], [1j, 0]])
_Z = np.diag([1, -1])
_ONE = np.diag([0, 1])


class Rotation(NamedTuple):
    """The gate exp(−i·rate·θ·G), for a Hermitian generator with G³ = G."""

    generator: Matrix
    rate: float = 0.5


ROTATIONS = {
    "RX": Rotation(_X),
    "RY": Rotation(_Y),
    "RZ": Rotation(_Z),
    "PhaseShift": Rotation(_ONE, -1.0),
    "CRX": Rotation(np.kron(_ONE, _X)),
    "CRY": Rotation(np.kron(_ONE, _Y)),
    "CRZ": Rotation(np.kron(_ONE, _Z)),
    "ControlledPhaseShift": Rotation(np.kron(_ONE, _ONE), -1.0),
    "IsingXX": Rotation(np.kron(_X, _X)),
    "IsingYY": Rotation(np.kron(_Y, _Y)),
    "IsingZZ": Rotation(np.kron(_Z, _Z)),
}
FIXED: dict[str, Matrix] = {
    "H": (_X + _Z) / np.sqrt(2),
    "X": _X,
    "Y": _Y,
    "Z": _Z,
    "S": np.diag([1, 1j]),
    "T": np.diag([1, np.exp(0.25j * np.pi)]),
    "SX": ((1 + 1j) * np.eye(2) + (1 - 1j) * _X) / 2,
}
SHUFFLES: dict[str, Matrix] = {
    "CNOT": np.eye(4)[[0, 1, 3, 2]],
    "CZ": np.diag([1, 1, 1, -1]),
    "SWAP": np.eye(4)[[0, 2, 1, 3]],
}
"""Gates that only reorder amplitudes and change their signs."""

_SEQUENCES = {"Rot": ("RZ", "RY", "RZ")}
GATE_NAMES = (*ROTATIONS, *_SEQUENCES, *FIXED, *SHUFFLES, "Unitary")


def rotation_name(axis: str) -> str:
    """Return "RX" for "X", and so on."""
    if axis not in ("X", "Y", "Z"):
        raise ValueError(f"rotation is {axis!r}; use 'X', 'Y' or 'Z'.")
    return f"R{axis}"


@dataclass(frozen=True, init=False)
class Gate:
    """One gate in a layer of an `Ansatz`.

    Args:
        name: One of `GATE_NAMES`.
        wires: A wire, or two with the control first.
        weights: Where the gate's angles are in the layer's flattened weights. By default it takes
            the next unused ones. Gates that name the same position share an angle.
        angles: Fixed angles in radians, in place of weights.
        matrix: The 2 × 2 or 4 × 4 matrix of a "Unitary" gate.
    """

    name: str
    wires: tuple[int, ...]
    weights: tuple[int, ...] | None
    angles: tuple[float, ...] | None
    matrix: tuple[tuple[complex, ...], ...] | None

    def __init__(
        self,
        name: str,
        wires: int | Sequence[int],
        *,
        weights: int | Sequence[int] | None = None,
        angles: float | Sequence[float] | None = None,
        matrix: ArrayLike | None = None,
    ) -> None:
        rows = None if matrix is None else np.atleast_2d(np.asarray(matrix, complex)).tolist()
        vars(self).update(
            name=name,
            wires=_as_tuple(wires),
            weights=_as_tuple(weights),
            angles=_as_tuple(angles),
            matrix=rows and tuple(map(tuple, rows)),
        )
        self._check()

    @property
    def rotations(self) -> tuple[str, ...]:
        """The one-angle rotations that the gate consists of, in the order applied."""
        return _SEQUENCES.get(self.name, (self.name,) if self.name in ROTATIONS else ())

    def _check(self) -> None:
        if self.name not in GATE_NAMES:
            raise ValueError(f"Unknown gate {self.name!r}; use one of {', '.join(GATE_NAMES)}.")
        if (self.name == "Unitary") != (self.matrix is not None):
            raise ValueError("A 'Unitary' gate needs matrix=, and no other gate takes it.")
        if self.matrix is not None:
            matrix = np.array(self.matrix)
            if matrix.shape not in ((2, 2), (4, 4)) or not np.allclose(
                matrix.conj().T @ matrix, np.eye(len(matrix)), rtol=0, atol=1e-6
            ):
                raise ValueError("matrix must be a 2 × 2 or 4 × 4 unitary.")
        width = self._num_wires()
        if len(self.wires) != width or len(set(self.wires)) != width or not _indices(self.wires):
            raise ValueError(f"{self.name} acts on {width} distinct wire(s), not {self.wires}.")
        if self.weights is not None and self.angles is not None:
            raise ValueError(f"{self.name} has both weights and fixed angles; give one of them.")
        given = self.angles if self.weights is None else self.weights
        if given is not None and len(given) != len(self.rotations):
            raise ValueError(f"{self.name} takes {len(self.rotations)} angle(s), not {given}.")
        if not _indices(self.weights or ()):
            raise ValueError(f"weights are positions from 0, not {self.weights}; see angles=.")

    def _num_wires(self) -> int:
        if self.name in SHUFFLES:
            return 2
        if self.rotations:
            return len(ROTATIONS[self.rotations[0]].generator) // 2
        return len(self.matrix or FIXED[self.name]) // 2


def _as_tuple(values: ArrayLike | None) -> tuple[Any, ...] | None:
    return None if values is None else tuple(np.ravel(values).tolist())


def _indices(values: tuple[Any, ...]) -> bool:
    return all(isinstance(value, int) and value >= 0 for value in values)
