"""Depolarising noise after every gate, exactly, by running the observables backwards.

The n observables Z_k are evolved once, in the Pauli basis, where a gate is a small real matrix and
the noise is diagonal. Each input then costs one quadratic form, and no density matrix.
"""

import functools

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qjax.circuits.ansatz import Ansatz
from qjax.circuits.gates import FIXED

MAX_NOISY_QUBITS = 13

_PAULIS = np.array([np.eye(2), FIXED["X"], FIXED["Y"], FIXED["Z"]], complex)
_BASES = {1: _PAULIS, 2: np.array([np.kron(a, b) for a in _PAULIS for b in _PAULIS])}


def noisy_expect_z(
    state: ArrayLike, weights: ArrayLike, ansatz: Ansatz, noise: float
) -> NDArray[np.float64]:
    """Return ⟨Z⟩ `(..., n)` after the circuit, with noise on each wire of each of its operations.

    That wire suffers X, Y or Z, each with probability `noise`/3, as in PennyLane's
    `DepolarizingChannel`. `Rot` counts as three operations. It runs on the host, with no gradient.
    """
    states, angles, n = np.asarray(state), np.asarray(weights, float), ansatz.num_qubits
    if n > MAX_NOISY_QUBITS:
        raise ValueError(f"Noise can be simulated on {MAX_NOISY_QUBITS} qubits, and this has {n}.")
    if not 0 <= noise <= 0.75:
        raise ValueError(f"noise is {noise}; it must be from 0 to 0.75, which mixes completely.")
    if states.shape[-1:] != (2**n,) or angles.shape[1:] != ansatz.layer_shape:
        raise ValueError(f"state {states.shape} or weights {angles.shape} do not fit the ansatz.")
    steps = _transfer_matrices(ansatz, angles, noise)
    values = []
    for wire in range(n):
        # Only wires that the observable has reached get an axis, in the order of `reached`.
        tensor, reached = np.array([0, 0, 0, 1], np.float32), [wire]
        for wires, matrix in reversed(steps):
            if not set(wires).isdisjoint(reached):
                tensor, reached = _apply(tensor, reached, wires, matrix)
        observable = _as_matrix(tensor, reached, n)
        observable = (
            observable if np.iscomplexobj(states) else np.ascontiguousarray(observable.real)
        )
        values.append(np.vecdot(states, states @ observable.T).real)
    return np.stack(values, axis=-1).astype(float)


def _transfer_matrices(
    ansatz: Ansatz, weights: NDArray[np.float64], noise: float
) -> list[tuple[tuple[int, ...], NDArray[np.float32]]]:
    """Return the maps O ↦ U†·noise(O)·U. A one-qubit gate joins the last map on its wire."""
    steps: list[tuple[tuple[int, ...], NDArray[np.float64]]] = []
    latest: dict[int, int] = {}
    for operation in ansatz.operations(len(weights)):
        wires, unitary = operation.wires, operation.unitary(weights)
        basis = _BASES[len(wires)]
        damping = functools.reduce(np.kron, [np.r_[1, [1 - 4 * noise / 3] * 3]] * len(wires))
        turned = unitary.conj().T @ basis @ unitary
        matrix = np.einsum("aij,bji->ab", basis, turned).real / len(unitary) * damping
        if len(wires) == 1 and wires[0] in latest:
            earlier, before = steps[latest[wires[0]]]
            factors = [matrix if wire in wires else np.eye(4) for wire in earlier]
            steps[latest[wires[0]]] = earlier, before @ functools.reduce(np.kron, factors)
        else:
            latest |= dict.fromkeys(wires, len(steps))
            steps.append((wires, matrix))
    return [(wires, matrix.astype(np.float32)) for wires, matrix in steps]


def _apply(
    tensor: NDArray[np.float32],
    reached: list[int],
    wires: tuple[int, ...],
    matrix: NDArray[np.float32],
) -> tuple[NDArray[np.float32], list[int]]:
    """Contract a map with the observable, which is the identity on wires not yet reached."""
    inputs = [slice(None) if wire in reached else 0 for wire in wires]
    block = matrix.reshape((4,) * 2 * len(wires))[(..., *inputs)]
    axes = [reached.index(wire) for wire in wires if wire in reached]
    result = np.tensordot(block, tensor, (list(range(len(wires), block.ndim)), axes))
    return result, [*wires, *(wire for wire in reached if wire not in wires)]


def _as_matrix(tensor: NDArray[np.float32], reached: list[int], n: int) -> NDArray[np.complex64]:
    full = np.zeros((4,) * n, np.complex64)
    full[tuple(slice(None) if wire in reached else 0 for wire in range(n))] = tensor.transpose(
        np.argsort(reached)
    )
    entries = _PAULIS.reshape(4, 4).astype(np.complex64)
    for _ in range(n):
        full = full.reshape(4, -1).T @ entries
    return (
        full.reshape((2,) * 2 * n)
        .transpose(*range(0, 2 * n, 2), *range(1, 2 * n, 2))
        .reshape(2**n, -1)
    )
