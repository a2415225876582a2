"""Statevector circuits as pure functions, with PennyLane's conventions."""

from qjax.circuits.ansatz import Ansatz, Operation, basic_ansatz, strong_ansatz
from qjax.circuits.encoding import amplitude_encode, angle_encode, normalize, qubits_for
from qjax.circuits.gates import GATE_NAMES, Gate
from qjax.circuits.measurement import expect_pauli, expect_z, probabilities
from qjax.circuits.shots import measure_z, sample_z
from qjax.circuits.simulator import apply_ansatz, basic_entangler, strong_entangler
from qjax.circuits.states import MAX_QUBITS

__all__ = [
    "GATE_NAMES",
    "MAX_QUBITS",
    "Ansatz",
    "Gate",
    "Operation",
    "amplitude_encode",
    "angle_encode",
    "apply_ansatz",
    "basic_ansatz",
    "basic_entangler",
    "expect_pauli",
    "expect_z",
    "measure_z",
    "normalize",
    "probabilities",
    "qubits_for",
    "sample_z",
    "strong_ansatz",
    "strong_entangler",
]
