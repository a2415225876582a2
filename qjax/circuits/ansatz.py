"""`Ansatz`, the one description of a circuit that everything else reads."""

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from qjax.circuits.gates import FIXED, ROTATIONS, SHUFFLES, Gate, Matrix, rotation_name
from qjax.circuits.states import check_memory


class Operation(NamedTuple):
    """A gate with at most one angle: `weights.ravel()[weight]`, or `angle` if there is none."""

    name: str
    wires: tuple[int, ...]
    weight: int | None = None
    angle: float = 0.0
    matrix: tuple[tuple[complex, ...], ...] | None = None

    def angle_in(self, weights: ArrayLike) -> float:
        """Return the angle, given the circuit's weights."""
        return self.angle if self.weight is None else float(np.ravel(weights)[self.weight])

    def unitary(self, weights: ArrayLike) -> Matrix:
        """Return the gate's matrix on its own wires."""
        if self.name not in ROTATIONS:
            return np.array(self.matrix or (FIXED | SHUFFLES)[self.name])
        generator, rate = ROTATIONS[self.name]
        turn = rate * self.angle_in(weights)
        even = np.eye(len(generator)) + (np.cos(turn) - 1) * generator @ generator
        return np.asarray(even - 1j * np.sin(turn) * generator)


@dataclass(frozen=True, init=False)
class Ansatz:
    """A layered circuit. Its depth is set by the weights, `(depth, *layer_shape)`.

    Args:
        num_qubits: The number of wires.
        layers: The gates of the layer to repeat, or several such lists to cycle through.
        layer_shape: The shape of one layer's weights; flat by default.

    >>> layer = [Gate("RY", 0), Gate("RY", 1), Gate("CZ", (0, 1)), Gate("IsingZZ", (0, 1))]
    >>> Ansatz(2, layer).weight_shape(depth=5)
    (5, 3)
    """

    num_qubits: int
    layers: tuple[tuple[Gate, ...], ...]
    layer_shape: tuple[int, ...]

    def __init__(
        self,
        num_qubits: int,
        layers: Sequence[Gate] | Sequence[Sequence[Gate]],
        layer_shape: Sequence[int] | None = None,
    ) -> None:
        _check_num_qubits(num_qubits)
        nested = [layers] if all(isinstance(item, Gate) for item in layers) else layers
        cycle = tuple(_number_weights(cast(Sequence[Gate], layer)) for layer in nested)
        gates = [gate for layer in cycle for gate in layer]
        for gate in gates:
            if max(gate.wires) >= num_qubits:
                raise ValueError(
                    f"{gate.name} acts on wires {gate.wires}, but {num_qubits} qubit(s) have "
                    f"wires 0 to {num_qubits - 1}."
                )
        needed = 1 + max((index for gate in gates for index in gate.weights or ()), default=-1)
        shape = (needed,) if layer_shape is None else tuple(layer_shape)
        if math.prod(shape) < needed:
            raise ValueError(f"layer_shape {shape} is too small for a layer's {needed} weights.")
        vars(self).update(num_qubits=int(num_qubits), layers=cycle, layer_shape=shape)

    def __hash__(self) -> int:
        # Every jitted call hashes the ansatz, so the gates are left to the equality test.
        return hash((self.num_qubits, self.layer_shape, *map(len, self.layers)))

    def weight_shape(self, depth: int) -> tuple[int, ...]:
        """Return the shape of the weights for that many layers."""
        return (depth, *self.layer_shape)

    def operations(self, depth: int) -> Iterator[Operation]:
        """Yield the whole circuit in order, with `Rot` split into its three rotations."""
        layer_size = math.prod(self.layer_shape)
        for layer in range(depth):
            for gate in self.layers[layer % len(self.layers)]:
                if gate.weights:
                    for name, index in zip(gate.rotations, gate.weights, strict=True):
                        yield Operation(name, gate.wires, layer * layer_size + index)
                elif gate.angles:
                    for name, angle in zip(gate.rotations, gate.angles, strict=True):
                        yield Operation(name, gate.wires, angle=angle)
                else:
                    yield Operation(gate.name, gate.wires, matrix=gate.matrix)

    @classmethod
    def from_operations(cls, num_qubits: int, operations: Iterable[Operation]) -> Self:
        """Return one layer in which every trained operation has its own weight, in order."""
        gates = [
            Gate(
                op.name,
                op.wires,
                matrix=op.matrix,
                angles=op.angle if op.name in ROTATIONS and op.weight is None else None,
            )
            for op in operations
        ]
        return cls(num_qubits, gates)

    def without_entanglers(self) -> Self:
        """Return the circuit less its two-qubit gates, taking weights of the same shape."""
        layers = [[gate for gate in layer if len(gate.wires) == 1] for layer in self.layers]
        return replace(self, layers=tuple(map(tuple, layers)))

    def to_dict(self) -> dict[str, Any]:
        """Return the ansatz as JSON data, which `from_dict` reads."""

        def describe(gate: Gate) -> dict[str, Any]:
            matrix = gate.matrix and [[str(entry) for entry in row] for row in gate.matrix]
            fields = vars(gate) | {"matrix": matrix}
            return {key: np.array(value).tolist() for key, value in fields.items() if value}

        return {
            "num_qubits": self.num_qubits,
            "layers": [[describe(gate) for gate in layer] for layer in self.layers],
            "layer_shape": list(self.layer_shape),
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        """Rebuild an ansatz from the result of `to_dict`."""
        layers = [[Gate(**gate) for gate in layer] for layer in data["layers"]]
        return cls(data["num_qubits"], layers, data["layer_shape"])


@functools.lru_cache(maxsize=128)
def basic_ansatz(num_qubits: int, rotation: str = "X") -> Ansatz:
    """PennyLane's `BasicEntanglerLayers`: a rotation on each wire, then a ring of CNOTs.

    On two wires the ring is a single CNOT, and on one wire it is empty.
    """
    _check_num_qubits(num_qubits)
    rotations = [Gate(rotation_name(rotation), wire) for wire in range(num_qubits)]
    ring = _ring(num_qubits, 1)
    return Ansatz(num_qubits, rotations + (ring[:1] if num_qubits == 2 else ring))


@functools.lru_cache(maxsize=128)
def strong_ansatz(num_qubits: int, ranges: tuple[int, ...] | None = None) -> Ansatz:
    """PennyLane's `StronglyEntanglingLayers`: `Rot` on each wire, then CNOTs k → k + r.

    Layers cycle through the `ranges` r, which default to 1, 2, …, n − 1.
    """
    _check_num_qubits(num_qubits)
    ranges = ranges or tuple(range(1, max(2, num_qubits)))
    if num_qubits > 1 and any(reach % num_qubits == 0 for reach in ranges):
        raise ValueError(f"ranges is {ranges}, but none may be a multiple of {num_qubits} qubits.")
    rotations = [Gate("Rot", k, weights=range(3 * k, 3 * k + 3)) for k in range(num_qubits)]
    layers = [rotations + _ring(num_qubits, reach) for reach in ranges]
    return Ansatz(num_qubits, layers, (num_qubits, 3))


def _check_num_qubits(num_qubits: int) -> None:
    if num_qubits < 1:
        raise ValueError(f"num_qubits is {num_qubits}; a circuit needs at least one.")
    check_memory(num_qubits)


def _ring(num_qubits: int, reach: int) -> list[Gate]:
    wires = range(num_qubits if num_qubits > 1 else 0)
    return [Gate("CNOT", (wire, (wire + reach) % num_qubits)) for wire in wires]


def _number_weights(layer: Sequence[Gate]) -> tuple[Gate, ...]:
    numbered, unused = [], 0
    for gate in layer:
        if gate.rotations and gate.weights is None and gate.angles is None:
            gate = replace(gate, weights=tuple(range(unused, unused + len(gate.rotations))))
        unused = max(unused, 1 + max(gate.weights or (-1,)))
        numbered.append(gate)
    return tuple(numbered)
