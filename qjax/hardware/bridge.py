"""An `Ansatz` as PennyLane operations, and back. PennyLane is imported only when it is needed."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qjax.circuits import GATE_NAMES, Ansatz, Gate, Operation
from qjax.circuits.gates import ROTATIONS

_THEIR_NAMES = {
    "H": "Hadamard",
    "X": "PauliX",
    "Y": "PauliY",
    "Z": "PauliZ",
    "Unitary": "QubitUnitary",
}
_OUR_NAMES = {_THEIR_NAMES.get(name, name): name for name in GATE_NAMES}
_NO_EFFECT = ("Identity", "Barrier", "GlobalPhase", "Snapshot")


def to_pennylane(ansatz: Ansatz, weights: ArrayLike) -> list[Any]:
    """Return the circuit as PennyLane operations. Within a QNode, calling this applies them."""
    angles = np.asarray(weights, float)
    return pennylane_operations(ansatz.operations(len(angles)), angles)


def pennylane_operations(operations: Iterable[Operation], weights: ArrayLike = ()) -> list[Any]:
    """Translate operations, whose trained angles are in `weights`."""
    import pennylane as qml

    def translate(operation: Operation) -> Any:
        arguments: list[Any] = [np.array(operation.matrix)] if operation.matrix else []
        if operation.name in ROTATIONS:
            arguments = [operation.angle_in(weights)]
        return getattr(qml, _THEIR_NAMES.get(operation.name, operation.name))(
            *arguments, wires=operation.wires
        )

    return list(map(translate, operations))


def from_pennylane(
    circuit: Callable[[Any], object], weight_shape: Sequence[int], num_qubits: int
) -> Ansatz:
    """Return the `Ansatz` of a quantum function, which takes the same weights.

    Args:
        circuit: A function of the weights that applies gates or templates on wires 0 to n − 1. It
            must not encode inputs; measurements are ignored.
        weight_shape: The weights' shape. If entry l of the first axis belongs to layer l, the
            ansatz takes this shape. Otherwise the whole circuit is one layer, of shape
            `(1, *weight_shape)`.
        num_qubits: The number of wires n.

    Every angle must be a constant or exactly one of the weights.
    """
    shape = tuple(weight_shape)
    # An angle is a weight if it equals that weight for two independent draws.
    draws = np.random.default_rng(0).uniform(0.1, 3, (2, math.prod(shape)))
    first, second = (_record(circuit, draw.reshape(shape)) for draw in draws)
    if [(op.name, op.wires) for op in first] != [(op.name, op.wires) for op in second]:
        raise ValueError(
            "The circuit's gates depend on its weights, which an Ansatz cannot follow."
        )
    index_of = {pair: index for index, pair in enumerate(zip(*draws.tolist(), strict=True))}
    gates = [gate for a, b in zip(first, second, strict=True) for gate in _gates(a, b, index_of)]
    layers = _layers(gates, shape)
    if layers is None:
        return Ansatz(num_qubits, gates, shape)
    period = next(k for k in range(1, len(layers) + 1) if layers[k:] == layers[: len(layers) - k])
    return Ansatz(num_qubits, layers[:period], shape[1:])


def _record(circuit: Callable[[Any], object], weights: NDArray[np.float64]) -> list[Any]:
    import pennylane as qml

    def expand(operation: Any) -> list[Any]:
        if operation.name in _NO_EFFECT:
            return []
        if operation.name in _OUR_NAMES and len(operation.wires) <= 2:
            return [operation]
        if isinstance(operation, qml.operation.StatePrepBase) or not getattr(
            operation, "has_decomposition", False
        ):
            raise ValueError(
                f"qjax cannot take the gate {operation.name}; it takes {', '.join(GATE_NAMES)} and "
                "templates made of them. Encode inputs with qjax.amplitude_encode or angle_encode."
            )
        try:
            parts = [leaf for part in operation.decomposition() for leaf in expand(part)]
        except ValueError as error:
            raise ValueError(f"Within {operation.name}: {error}") from None
        for part in parts:
            part.qjax_source = operation.name
        return parts

    script = qml.tape.make_qscript(
        getattr(circuit, "func", circuit) if isinstance(circuit, qml.QNode) else circuit
    )(weights)
    with qml.QueuingManager.stop_recording():
        return [part for operation in script.operations for part in expand(operation)]


def _gates(first: Any, second: Any, index_of: dict[tuple[float, float], int]) -> list[Gate]:
    """Return one operation, as it was recorded for each of the two draws, as gates."""
    name, wires = _OUR_NAMES[first.name], first.wires.tolist()
    source = getattr(first, "qjax_source", first.name)
    refusal = ValueError(
        f"qjax cannot take the gate {source} on wires {wires}: each angle must be a constant or "
        "exactly one of the weights, and the wires must be integers."
    )
    if not all(isinstance(wire, int | np.integer) for wire in wires):
        raise refusal
    if name == "Unitary":
        if not np.array_equal(first.data[0], second.data[0]):
            raise refusal
        return [Gate(name, wires, matrix=first.data[0])]
    pairs = [(float(a), float(b)) for a, b in zip(first.data, second.data, strict=True)]
    if any(a != b and (a, b) not in index_of for a, b in pairs):
        raise refusal
    if not pairs or all(pair in index_of for pair in pairs):
        return [Gate(name, wires, weights=[index_of[pair] for pair in pairs] or None)]
    return [
        Gate(part, wires, weights=index_of[pair])
        if pair in index_of
        else Gate(part, wires, angles=pair[0])
        for part, pair in zip(Gate(name, wires).rotations, pairs, strict=True)
    ]


def _layers(gates: list[Gate], shape: tuple[int, ...]) -> list[list[Gate]] | None:
    """Cut the gates where the first index of the weights rises, if it only ever does."""
    size, layers = math.prod(shape[1:]), [list[Gate]()]
    for gate in gates if len(shape) > 1 else ():
        if gate.weights:
            owners = {index // size for index in gate.weights}
            if owners == {len(layers)}:
                layers.append([])
            elif owners != {len(layers) - 1}:
                return None
            gate = Gate(gate.name, gate.wires, weights=[index % size for index in gate.weights])
        layers[-1].append(gate)
    return layers if len(shape) > 1 and len(layers) == shape[0] else None
