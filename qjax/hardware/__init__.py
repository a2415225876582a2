"""Towards quantum devices: state preparation, OpenQASM, PennyLane, shots and noise."""

from qjax.hardware.backend import Backend
from qjax.hardware.bridge import from_pennylane, to_pennylane
from qjax.hardware.preparation import prepare_state
from qjax.hardware.qasm import Export, to_qasm

__all__ = ["Backend", "Export", "from_pennylane", "prepare_state", "to_pennylane", "to_qasm"]
