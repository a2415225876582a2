"""A state and a circuit as OpenQASM 2, in one-qubit gates and CNOTs."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from qjax.circuits import Ansatz, Operation
from qjax.hardware.bridge import pennylane_operations
from qjax.hardware.preparation import prepare_state

_NAMES = {name: name.lower() for name in ("RX", "RY", "RZ", "H", "X", "Y", "Z", "S", "T")} | {
    "CNOT": "cx"
}


class Cost(NamedTuple):
    """The size of a circuit."""

    gates: int
    cnots: int
    depth: int


class Export(NamedTuple):
    """A program, with the cost of its "preparation", its "ansatz" and the "total"."""

    qasm: str
    qubits: int
    costs: dict[str, Cost]


def to_qasm(state: ArrayLike, weights: ArrayLike, ansatz: Ansatz) -> Export:
    """Prepare a real state, apply the circuit, and measure. Wire k is `q[k]`, read into `c[k]`."""
    n, angles = ansatz.num_qubits, np.asarray(weights, float)
    if np.shape(state) != (2**n,):
        raise ValueError(f"state has shape {np.shape(state)}, but {n} qubits have {2**n} values.")
    parts = {
        "preparation": prepare_state(state),
        "ansatz": [
            part for op in ansatz.operations(len(angles)) for part in _elementary(op, angles)
        ],
    }
    lines = ["OPENQASM 2.0;", 'include "qelib1.inc";', f"qreg q[{n}];", f"creg c[{n}];"]
    for title, operations in parts.items():
        lines += [f"// {title}", *map(_statement, operations)]
    parts["total"] = parts["preparation"] + parts["ansatz"]
    costs = {title: _cost(operations, n) for title, operations in parts.items()}
    return Export("\n".join([*lines, "measure q -> c;", ""]), n, costs)


def _elementary(operation: Operation, weights: ArrayLike) -> Iterator[Operation]:
    """Yield gates of `_NAMES` with fixed angles, equal to the operation up to a global phase."""
    if operation.name in _NAMES:
        yield operation._replace(weight=None, angle=operation.angle_in(weights))
        return
    import pennylane as qml

    script = qml.tape.QuantumScript(pennylane_operations([operation], weights))
    (script,), _ = qml.transforms.decompose(
        script, gate_set={"RX", "RY", "RZ", "CNOT", "GlobalPhase"}
    )
    for part in script.operations:
        if part.name != "GlobalPhase":
            yield Operation(part.name, tuple(part.wires), angle=float(np.real(sum(part.data))))


def _statement(operation: Operation) -> str:
    # OpenQASM 2 wants a decimal point in every real number.
    angle = f"({operation.angle:.12f})" if operation.name in ("RX", "RY", "RZ") else ""
    return f"{_NAMES[operation.name]}{angle} {','.join(f'q[{k}]' for k in operation.wires)};"


def _cost(operations: Iterable[Operation], num_qubits: int) -> Cost:
    gates, cnots, levels = 0, 0, [0] * num_qubits
    for operation in operations:
        gates, cnots = gates + 1, cnots + (operation.name == "CNOT")
        level = 1 + max(levels[wire] for wire in operation.wires)
        for wire in operation.wires:
            levels[wire] = level
    return Cost(gates, cnots, max(levels))
