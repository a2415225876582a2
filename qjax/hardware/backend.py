"""Measuring a circuit as a device would: with shots, noise and readout error, or on PennyLane."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qjax.circuits import Ansatz, apply_ansatz, expect_z, probabilities
from qjax.circuits.noise import noisy_expect_z
from qjax.circuits.shots import MAX_SHOTS
from qjax.circuits.states import basis_bits
from qjax.hardware.bridge import pennylane_operations, to_pennylane
from qjax.hardware.preparation import gate_wires, prepare_state

Values = NDArray[np.float64]


@dataclass(frozen=True, kw_only=True)
class Backend:
    """Where and how ⟨Z⟩ is measured. The default is the exact simulator.

    Attributes:
        device: A PennyLane device or its name; by default qjax's own simulator.
        shots: Measurements for each input; by default the exact expectation.
        noise: The chance of a Pauli error on each wire of each gate; see `noisy_expect_z`.
        readout_error: The chance that each measured bit is flipped.
        noisy_preparation: Let `noise` act on the gates of `prepare_state` too. That is
            approximate: any error among them is taken to leave the completely mixed state.
        seed: Fixes the shots of qjax's simulator.
    """

    device: Any = None
    shots: int | None = None
    noise: float = 0.0
    readout_error: float = 0.0
    noisy_preparation: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        if self.shots is not None and not 1 <= self.shots <= MAX_SHOTS:
            raise ValueError(f"shots is {self.shots}; it must be from 1 to {MAX_SHOTS}.")
        if not (0 <= self.noise <= 0.75 and 0 <= self.readout_error <= 0.5):
            raise ValueError("noise must be from 0 to 0.75, and readout_error from 0 to 0.5.")
        if self.device is not None and (self.noise or self.readout_error):
            raise ValueError("A device has its own noise; leave noise and readout_error out.")

    def expect_z(self, states: ArrayLike, weights: ArrayLike, ansatz: Ansatz) -> Values:
        """Return ⟨Z⟩ `(rows, n)` for real unit states `(rows, 2**n)` after the circuit."""
        if self.device is not None:
            return self._on_device(np.asarray(states), weights, ansatz)
        return self.sampler(states, weights, ansatz)(self.shots, self.seed)

    def sampler(
        self, states: ArrayLike, weights: ArrayLike, ansatz: Ansatz
    ) -> Callable[[int | None, Any], Values]:
        """Simulate the noise once, and return a function from shots and a seed to ⟨Z⟩.

        Each wire's counts have exactly the distribution of its noisy ⟨Z⟩. Shots in which no gate
        failed keep their correlations between wires; in the others the wires are independent.
        """
        states, weights, n = np.asarray(states), np.asarray(weights), ansatz.num_qubits
        final = apply_ansatz(states, weights, ansatz)
        noisy = ideal = np.asarray(expect_z(final), float)
        prepared = (1 - self.noise) ** (gate_wires(n) * self.noisy_preparation)
        flawless = prepared * (1 - self.noise) ** sum(
            len(op.wires) for op in ansatz.operations(len(weights))
        )
        if self.noise:
            noisy = prepared * noisy_expect_z(states, weights, ansatz, self.noise)
        flawed = np.clip((noisy - flawless * ideal) / max(1 - flawless, 1e-12), -1, 1)

        chances = np.asarray(probabilities(final), float)
        chances /= chances.sum(axis=1, keepdims=True)
        bits = basis_bits(n)

        def sample(shots: int | None, seed: Any) -> Values:
            if shots is None:
                return np.asarray((1 - 2 * self.readout_error) * noisy)
            rng = np.random.default_rng(seed)
            clean = rng.binomial(shots, flawless, len(states))
            ones = rng.multinomial(clean, chances) @ bits
            ones += rng.binomial(shots - clean[:, None], (1 - flawed) / 2)
            ones += rng.binomial(shots - ones, self.readout_error) - rng.binomial(
                ones, self.readout_error
            )
            return np.asarray(1 - 2 * ones / shots)

        return sample

    def _on_device(self, states: Values, weights: ArrayLike, ansatz: Ansatz) -> Values:
        import pennylane as qml

        wires, device = range(ansatz.num_qubits), self.device
        try:
            device = qml.device(device, wires=len(wires)) if isinstance(device, str) else device
            circuit, observed = to_pennylane(ansatz, weights), [qml.expval(qml.Z(k)) for k in wires]
            # Simulators take amplitudes as they are; for hardware our gates have half the CNOTs.
            simulated = str(getattr(device, "short_name", device.name)).startswith(
                ("default.", "lightning.")
            )
            scripts = [
                qml.tape.QuantumScript(
                    (
                        [qml.StatePrep(state, wires)]
                        if simulated
                        else pennylane_operations(prepare_state(state))
                    )
                    + circuit,
                    observed,
                    shots=self.shots,
                )
                for state in states / np.linalg.norm(states.astype(float), axis=1, keepdims=True)
            ]
            return np.array(qml.execute(scripts, device, diff_method=None), float).reshape(
                len(states), -1
            )
        except qml.exceptions.DeviceError as error:
            raise ValueError(f"PennyLane cannot run on device {self.device!r}: {error}") from error
