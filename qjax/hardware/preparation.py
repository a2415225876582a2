"""Gates that prepare a real state from |0…0⟩."""

import numpy as np
from numpy.typing import ArrayLike

from qjax.circuits import Operation


def prepare_state(state: ArrayLike) -> list[Operation]:
    """Return 2ⁿ − 1 Y rotations and 2ⁿ − 2 CNOTs that make a real unit vector, signs and all.

    Wire k is rotated by an angle that depends on the wires before it, which splits the weight of
    each branch between its halves. On the last wire the angles take the signs too. A rotation with
    k controls is 2ᵏ plain ones, between CNOTs whose controls follow a Gray code.
    """
    amplitudes = np.asarray(state)
    size = amplitudes.size
    if amplitudes.ndim != 1 or size < 2 or size & (size - 1) or np.iscomplexobj(amplitudes):
        raise ValueError(
            f"state has shape {amplitudes.shape}; give one real vector of 2**n values."
        )
    layers, weights = [], amplitudes.astype(float)
    while len(weights) > 1:
        layers.append(2 * np.arctan2(weights[1::2], weights[::2]))
        weights = np.hypot(weights[1::2], weights[::2])
    operations = []
    for wire, angles in enumerate(reversed(layers)):
        for axis in range(wire):
            zero, one = angles.reshape(2**axis, 2, -1).swapaxes(0, 1)
            angles = np.stack([zero + one, zero - one], axis=1).ravel() / 2
        for step in range(2**wire):
            operations.append(Operation("RY", (wire,), angle=float(angles[step ^ step >> 1])))
            if wire:
                changed_bit = min(((step + 1) & -(step + 1)).bit_length(), wire)
                operations.append(Operation("CNOT", (wire - changed_bit, wire)))
    return operations


def gate_wires(num_qubits: int) -> int:
    """Count the wires of all the gates of `prepare_state`, without building them."""
    return (2**num_qubits - 1) + 2 * (2**num_qubits - 2)
