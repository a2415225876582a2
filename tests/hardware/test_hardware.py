import jax
import jax.numpy as jnp
import numpy as np
import pennylane as qml
import pytest
from numpy.testing import assert_allclose
from qiskit import qasm2
from qiskit.quantum_info import Statevector
from scipy.stats import unitary_group

import qjax
from qjax import Ansatz, Backend, Gate
from qjax.circuits.gates import FIXED, ROTATIONS, SHUFFLES
from qjax.hardware import prepare_state
from qjax.hardware.bridge import pennylane_operations


def every_gate():
    sizes = {name: len(rule.generator) for name, rule in ROTATIONS.items()}
    sizes |= {name: len(matrix) for name, matrix in (FIXED | SHUFFLES).items()}
    gates = [
        Gate(name, [k % 3, (k + 2) % 3][: size // 2])
        for k, (name, size) in enumerate(sizes.items())
    ]
    unitaries = [
        Gate("Unitary", [2, 0][: n // 2], matrix=unitary_group.rvs(n, random_state=n))
        for n in (2, 4)
    ]
    return Ansatz(
        3, [*gates, *unitaries, Gate("Rot", 1), Gate("RY", 2, weights=0), Gate("RX", 0, angles=0.3)]
    )


ANSATZES = {
    "basic": qjax.basic_ansatz(5),
    "strong": qjax.strong_ansatz(3),
    "every gate": every_gate(),
}


def problem(ansatz, rng, rows=3):
    features = rng.normal(size=(rows, 2**ansatz.num_qubits))
    features[0, 2:6] = 0
    states = features / np.linalg.norm(features, axis=1, keepdims=True)
    return states, rng.uniform(0, 6, ansatz.weight_shape(2)), ansatz


def exact(*circuit):
    return np.asarray(qjax.expect_z(qjax.apply_ansatz(*circuit)))


def on_default_mixed(operations, n, noise):
    noisy = [
        x
        for op in operations
        for x in (
            op,
            *(qml.DepolarizingChannel(noise, w) for w in op.wires if op.name != "StatePrep"),
        )
    ]
    script = qml.tape.QuantumScript(noisy, [qml.expval(qml.Z(k)) for k in range(n)])
    return qml.execute([script], qml.device("default.mixed", wires=n))[0]


@pytest.mark.parametrize("name", ANSATZES)
def test_qasm_loads_strictly_in_qiskit_and_gives_the_same_z(name, rng):
    states, weights, ansatz = problem(ANSATZES[name], rng)
    for state, expected in zip(states, exact(states, weights, ansatz), strict=True):
        text, n, costs = qjax.to_qasm(state, weights, ansatz)
        circuit = qasm2.loads(text, strict=True).remove_final_measurements(inplace=False)
        final = Statevector(circuit)
        assert_allclose([final.probabilities([k]) @ [1, -1] for k in range(n)], expected, atol=1e-5)
        assert costs["total"] == (circuit.size(), circuit.count_ops()["cx"], circuit.depth())
        assert costs["preparation"].cnots == 2**n - 2


@pytest.mark.parametrize("state", [[-0.6, 0.8], [0, 0, -1, 0], [0.5, -0.5, 0, 0, 0, -0.5, -0.5, 0]])
def test_preparation_keeps_every_sign(state):
    script = qml.tape.QuantumScript(pennylane_operations(prepare_state(state)))
    assert_allclose(qml.matrix(script, wire_order=sorted(script.wires))[:, 0], state, atol=1e-12)


@pytest.mark.parametrize("device", ["default.qubit", "lightning.qubit", "reference.qubit"])
def test_pennylane_devices_agree(device, rng):
    circuit = problem(every_gate(), rng)
    assert_allclose(Backend(device=device).expect_z(*circuit), exact(*circuit), atol=1e-5)


@pytest.mark.parametrize("name", ANSATZES)
def test_noise_matches_default_mixed(name, rng):
    states, weights, ansatz = problem(ANSATZES[name], rng, rows=2)
    n, gates = ansatz.num_qubits, qjax.to_pennylane(ansatz, weights)
    theirs = [on_default_mixed([qml.StatePrep(s, range(n)), *gates], n, 0.01) for s in states]
    ours = Backend(noise=0.01, noisy_preparation=False).expect_z(states, weights, ansatz)
    assert np.abs(ours - exact(states, weights, ansatz)).max() > 0.01
    assert_allclose(ours, theirs, atol=1e-5)


def test_noise_in_preparation_is_near_the_full_simulation(rng):
    states, weights, ansatz = problem(qjax.strong_ansatz(4), rng, rows=6)
    gates = qjax.to_pennylane(ansatz, weights)
    theirs = [
        on_default_mixed(pennylane_operations(prepare_state(s)) + gates, 4, 0.005) for s in states
    ]
    with_it, without = (
        np.abs(
            Backend(noise=0.005, noisy_preparation=on).expect_z(states, weights, ansatz) - theirs
        ).mean()
        for on in (True, False)
    )
    assert with_it < without / 3


@pytest.mark.parametrize("errors", [{}, {"noise": 0.01, "readout_error": 0.05}])
def test_shots_have_the_mean_and_variance_of_theory(errors, rng):
    states, weights, ansatz = problem(qjax.strong_ansatz(3), rng, rows=1)
    z = Backend(**errors).expect_z(states, weights, ansatz)[0]
    samples = Backend(**errors, shots=50).expect_z(states.repeat(20_000, 0), weights, ansatz)
    assert_allclose(samples.mean(axis=0), z, atol=0.004)
    assert_allclose(samples.var(axis=0), (1 - z**2) / 50, rtol=0.04)


def test_sampling_under_jit_has_the_covariance_of_theory(rng):
    state = problem(qjax.strong_ansatz(2), rng, rows=2)[0][1]
    signs = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    samples = np.asarray(qjax.sample_z(np.tile(state, (20_000, 1)), 50, jax.random.key(0)))
    assert_allclose(samples.mean(axis=0), state**2 @ signs, atol=0.004)
    assert_allclose(50 * np.cov(samples.T), np.cov(signs.T, aweights=state**2, ddof=0), atol=0.03)


def test_shots_keep_correlations_and_readout_flips_bits():
    bell, nothing = (
        np.tile([0.5**0.5, 0, 0, 0.5**0.5], (4000, 1)),
        (np.zeros((0, 2)), qjax.basic_ansatz(2)),
    )
    assert np.prod(Backend(shots=1).expect_z(bell, *nothing), axis=1).min() == 1
    flipped = Backend(shots=1, readout_error=0.1).expect_z(bell, *nothing)
    assert np.prod(flipped, axis=1).mean() == pytest.approx(0.64, abs=0.04)
    assert_allclose(Backend(readout_error=0.1).expect_z([[0.0, 1, 0, 0]], *nothing), [[0.8, -0.8]])


@pytest.mark.parametrize("name", ["basic", "every gate"])
def test_parameter_shift_matches_autodiff(name, rng):
    states, weights, ansatz = problem(ANSATZES[name], rng)
    probe = rng.normal(size=(3, ansatz.num_qubits))

    def gradient(measure):
        return jax.jit(jax.grad(lambda s, w: jnp.sum(probe * measure(s, w)), (0, 1)))(
            states, weights
        )

    expected = gradient(
        lambda s, w: qjax.expect_z(qjax.apply_ansatz(s, w, ansatz, gradient="autodiff"))
    )
    for ours, theirs in zip(
        gradient(lambda s, w: qjax.measure_z(s, w, ansatz)), expected, strict=True
    ):
        assert_allclose(ours, theirs, atol=2e-5)
    if name == "basic":
        sampled = gradient(
            lambda s, w: qjax.measure_z(s, w, ansatz, shots=10**4, key=jax.random.key(0))
        )
        assert 1e-3 < np.abs(sampled[1] - expected[1]).max() < 0.1


def test_a_head_trains_under_shots_and_is_scored_on_backends(rng):
    X = rng.normal(size=(400, 3))
    y = X[:, 0] * X[:, 1] > 0
    options = {
        "qubits": 2,
        "depth": 1,
        "learning_rate": 0.03,
        "weight_decay": 0.0,
        "epochs": 15,
        "dropout": 0.0,
    }
    fitted = qjax.CircuitClassifier(**options, shots=200).fit(X, y)
    assert fitted.score(X, y) > 0.85
    assert (
        fitted.history_[0]["loss"]
        != qjax.CircuitClassifier(**options).fit(X, y).history_[0]["loss"]
    )
    for device in ("default.qubit", "lightning.qubit"):
        assert_allclose(
            fitted.on(Backend(device=device)).predict_proba(X[:20]),
            fitted.predict_proba(X[:20]),
            atol=1e-5,
        )
    assert fitted.on(Backend(shots=1)).score(X, y) < fitted.score(X, y) - 0.05
    quiet, loud = qjax.shot_sweep(fitted, X, y, noise=[0, 0.5])["levels"]
    assert quiet["mean"][0] < quiet["mean"][-1] - 0.05
    assert (quiet["shots_needed"] > 4, loud["shots_needed"]) == (True, None)


def mixed_circuit(weights):
    qml.Hadamard(0)
    qml.Rot(weights[2], 0.4, weights[0], 1)
    qml.CRY(weights[0], [1, 2])
    qml.Toffoli([0, 1, 2])
    qml.IsingZZ(weights[1], [0, 2])


@pytest.mark.parametrize(
    ("circuit", "shape", "expected"),
    [
        (lambda w: qml.BasicEntanglerLayers(w, range(3)), (4, 3), qjax.basic_ansatz(3)),
        (lambda w: qml.StronglyEntanglingLayers(w, range(3)), (3, 3, 3), qjax.strong_ansatz(3)),
        (mixed_circuit, (3,), None),
    ],
)
def test_from_pennylane_gives_the_same_state(circuit, shape, expected, rng):
    ansatz, weights = qjax.from_pennylane(circuit, shape, 3), rng.normal(size=shape)
    assert ansatz == (expected or ansatz)
    ours = qjax.apply_ansatz(np.eye(8), weights.reshape(-1, *ansatz.layer_shape), ansatz)
    assert_allclose(ours.T, qml.matrix(circuit, wire_order=range(3))(weights), atol=1e-5)


@pytest.mark.parametrize(
    ("circuit", "gate"),
    [
        (lambda w: qml.DoubleExcitation(w[0], range(4)), "DoubleExcitation"),
        (lambda w: qml.RX(2 * w[0], 0), "RX"),
        (lambda w: qml.AmplitudeDamping(0.1, 0), "AmplitudeDamping"),
        (lambda w: qml.AmplitudeEmbedding([1, 0], 0), "AmplitudeEmbedding"),
    ],
)
def test_from_pennylane_names_the_gate_that_it_cannot_take(circuit, gate):
    with pytest.raises(ValueError, match=f"cannot take the gate {gate}"):
        qjax.from_pennylane(circuit, (1,), 4)
