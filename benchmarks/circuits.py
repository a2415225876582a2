"""Circuits beside PennyLane and TensorCircuit-NG: step time, time to a first result, and memory.

Each library computes the value of one loss, and its gradient in features and weights, under
`jax.jit` in float32. Run `python benchmarks/circuits.py [QUBITS ...]`.
"""

import functools
import importlib
import sys
import warnings

import jax
import jax.numpy as jnp
import numpy as np
from harness import header, in_new_process, race, ratio, row, start, timed

import qjax

BATCH, DEPTH = 32, 6


def ours(kind, num_qubits):
    circuit = getattr(qjax, f"{kind}_entangler")
    return lambda x, weights: qjax.expect_z(circuit(qjax.amplitude_encode(x), weights))


def pennylane(kind, num_qubits):
    import pennylane as qml

    warnings.filterwarnings("ignore", "Explicitly requested dtype")
    # PennyLane 0.45 needs this name, which JAX 0.11 removed.
    jax.core.is_concrete = importlib.import_module("jax._src.core").is_concrete
    template = qml.BasicEntanglerLayers if kind == "basic" else qml.StronglyEntanglingLayers
    wires = range(num_qubits)

    @qml.qnode(qml.device("default.qubit", wires=wires), interface="jax", diff_method="backprop")
    def node(x, weights):
        qml.AmplitudeEmbedding(x, wires, normalize=True)
        template(weights, wires)
        return qml.probs(wires)

    return lambda x, weights: node(x, weights) @ z_signs(num_qubits)


def tensorcircuit(kind, num_qubits):
    """All gate matrices come from one call, which compiles far faster than `rx` and `rz`."""
    import tensorcircuit as tc

    tc.set_backend("jax")

    def matrices(weights):
        if kind == "basic":
            cos, sin = jnp.cos(weights / 2), -1j * jnp.sin(weights / 2)
            return jnp.stack([cos, sin, sin, cos], axis=-1)
        phi, theta, omega = jnp.moveaxis(weights, -1, 0)
        a = jnp.exp(-0.5j * (phi + omega)) * jnp.cos(theta / 2)
        b = jnp.exp(-0.5j * (phi - omega)) * jnp.sin(theta / 2)
        return jnp.stack([a, -b.conj(), b, a.conj()], axis=-1)

    def one(x, gates):
        circuit = tc.Circuit(num_qubits, inputs=(x / jnp.linalg.norm(x)).astype("complex64"))
        for layer in range(len(gates)):
            reach = 1 if kind == "basic" else layer % (num_qubits - 1) + 1
            for wire in range(num_qubits):
                circuit.any(wire, unitary=gates[layer, wire].reshape(2, 2))
            for wire in range(num_qubits):
                circuit.cnot(wire, (wire + reach) % num_qubits)
        state = circuit.state()
        return (state.real**2 + state.imag**2) @ z_signs(num_qubits)

    return lambda x, weights: jax.vmap(one, (0, None))(x, matrices(weights))


LIBRARIES = {"qjax": ours, "PennyLane": pennylane, "TensorCircuit-NG": tensorcircuit}


def z_signs(num_qubits):
    return np.float32(1 - 2 * np.indices([2] * num_qubits).reshape(num_qubits, -1).T)


def problem(library, kind, num_qubits, depth=DEPTH):
    rng = np.random.default_rng(0)
    shape = (depth, num_qubits) if kind == "basic" else (depth, num_qubits, 3)
    arguments = rng.normal(size=(BATCH, 2**num_qubits)), rng.uniform(0, 2 * np.pi, shape)
    targets = np.float32(rng.normal(size=(BATCH, num_qubits)))
    circuit = LIBRARIES[library](kind, num_qubits)
    loss = jax.value_and_grad(lambda x, w: jnp.mean((circuit(x, w) - targets) ** 2), (0, 1))
    return jax.jit(loss), jax.device_put([np.float32(argument) for argument in arguments])


def first_result(*description):
    """Seconds to trace, compile and run once, with the libraries already imported."""
    function, arguments = problem(*description)
    jax.jit(jnp.sin)(1.0)
    return timed(lambda: function(*arguments))[1]


def compiled(*description):
    """Return a warm call, and its megabytes of working memory."""
    function, arguments = problem(*description)
    program = function.lower(*arguments).compile()
    return functools.partial(
        program, *arguments
    ), program.memory_analysis().temp_size_in_bytes / 1e6


def compare(title, figures):
    print(row(title, *figures, ratio(min(figures[1:]), figures[0])), flush=True)


def main(sizes):
    start("pennylane", "tensorcircuit-ng")
    print(header("work", *LIBRARIES, "against the better"))
    for kind in ("basic", "strong"):
        for n in sizes:
            calls, memory = zip(*(compiled(name, kind, n) for name in LIBRARIES), strict=True)
            for call in calls[1:]:
                for a, b in zip(*map(jax.tree.leaves, (calls[0](), call())), strict=True):
                    np.testing.assert_allclose(a, b, atol=1e-3 * np.abs(b).max())
            seconds = race(dict(enumerate(calls)))
            compare(f"{kind}, {n} qubits: ms a step", [1e3 * s for s in seconds.values()])
            if n == 10:
                firsts = [in_new_process(first_result, name, kind, n) for name in LIBRARIES]
                compare(f"{kind}, {n} qubits: s to first result", firsts)
                deep = in_new_process(first_result, "qjax", kind, n, 200)
                print(row("the same at 200 layers", deep, "", "", ""))
            if n == 14:
                compare(f"{kind}, {n} qubits: MB for the gradient", memory)
                print(row("the same at 200 layers", compiled("qjax", kind, n, 200)[1], "", "", ""))


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [4, 10, 14])
