"""Noisy ⟨Z⟩ for 200 inputs on 8 qubits, beside PennyLane's `default.mixed`.

The paper's circuit has 6 layers, with depolarising noise after each gate. PennyLane runs the inputs
one by one or as one broadcast batch, whichever is faster, and is scaled up from a tenth of them.
Run `python benchmarks/noise.py`.
"""

import numpy as np
import pennylane as qml
from harness import header, ratio, row, start, timed

import qjax

QUBITS, NOISE = 8, 0.01


def default_mixed(states, weights, ansatz):
    gates = qjax.to_pennylane(ansatz, weights)
    noisy = [
        x for op in gates for x in (op, *(qml.DepolarizingChannel(NOISE, w) for w in op.wires))
    ]
    observed = [qml.expval(qml.Z(k)) for k in range(QUBITS)]
    scripts = [
        qml.tape.QuantumScript([qml.StatePrep(s, range(QUBITS)), *noisy], observed) for s in states
    ]
    return np.array(qml.execute(scripts, qml.device("default.mixed", wires=QUBITS)))


if __name__ == "__main__":
    start("pennylane")
    rng, ansatz = np.random.default_rng(0), qjax.basic_ansatz(QUBITS)
    states, weights = rng.normal(size=(200, 2**QUBITS)), rng.uniform(0, 6, (6, QUBITS))
    states /= np.linalg.norm(states, axis=1, keepdims=True)
    backend = qjax.Backend(noise=NOISE, noisy_preparation=False)
    ours, our_time = timed(lambda: backend.expect_z(states, weights, ansatz))
    theirs, singly = timed(lambda: default_mixed(states[:20], weights, ansatz))
    their_time = 10 * min(singly, timed(lambda: default_mixed([states[:20]], weights, ansatz))[1])
    np.testing.assert_allclose(ours[:20], theirs, atol=1e-5)
    print(header("work", "qjax, s", "default.mixed, s", "ratio"))
    print(row("200 inputs, first call", our_time, their_time, ratio(their_time, our_time)))
