"""A fitted quantum head away from the exact simulator."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from qjax.hardware import Backend
from qjax.nn import QuantumHead

_AMPLITUDES_AT_ONCE = 2**24

encode = jax.jit(QuantumHead.encode)
_read = jax.jit(QuantumHead.read)


def measured_logits(
    head: QuantumHead,
    vectors: NDArray[Any],
    backend: Backend,
    shots: Sequence[int | None] | None = None,
) -> NDArray[np.float32]:
    """Return `(trials, rows, classes)`: one trial on the backend, or one for each of `shots`."""

    def trials(start: int, stop: int) -> Iterator[NDArray[np.float64]]:
        circuit = (
            np.asarray(encode(head, vectors[start:stop])),
            head.circuit.angles[...],
            head.circuit.ansatz,
        )
        if backend.device is not None:
            for count in shots or [backend.shots]:
                yield dataclasses.replace(backend, shots=count).expect_z(*circuit)
            return
        sample = backend.sampler(*circuit)
        for trial, count in enumerate(shots or [backend.shots]):
            yield sample(count, [backend.seed, start, trial])

    rows = max(1, _AMPLITUDES_AT_ONCE >> head.circuit.ansatz.num_qubits)
    blocks = [np.stack(list(trials(start, start + rows))) for start in range(0, len(vectors), rows)]
    return np.asarray(_read(head, np.concatenate(blocks, axis=1).astype(np.float32)))
