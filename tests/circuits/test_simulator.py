import json

import jax
import jax.numpy as jnp
import numpy as np
import pennylane as qml
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import unitary_group

import qjax
from qjax import Ansatz, Gate
from qjax.circuits import GATE_NAMES

ENTANGLERS = {
    **{
        axis: (
            lambda s, w, axis=axis, **options: qjax.basic_entangler(s, w, rotation=axis, **options),
            lambda w, wires, axis=axis: qml.BasicEntanglerLayers(
                w, wires, getattr(qml, f"R{axis}")
            ),
            (),
        )
        for axis in "XYZ"
    },
    "strong": (qjax.strong_entangler, qml.StronglyEntanglingLayers, (3,)),
}


def run_pennylane(state, circuit):
    wires = range(state.shape[-1].bit_length() - 1)

    @qml.qnode(qml.device("default.qubit", wires=wires), diff_method="backprop")
    def node(state):
        qml.StatePrep(state, wires)
        circuit(wires)
        return qml.state()

    return node(state)


def random_states(rng, count, num_qubits):
    states = rng.normal(size=(count, 2**num_qubits, 2)) @ [1, 1j]
    return states / np.linalg.norm(states, axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("kind", "num_qubits"),
    [(kind, n) for kind in ("X", "strong") for n in range(1, 13)]
    + [(kind, n) for kind in "YZ" for n in (1, 2, 5, 12)],
)
def test_values_and_gradients_match_pennylane(kind, num_qubits, rng):
    ours, theirs, extra = ENTANGLERS[kind]
    batch = 8 if num_qubits in (2, 3, 5, 7, 8, 10, 12) else 2
    x = rng.normal(size=(batch, 2**num_qubits))
    weights = rng.uniform(0, 2 * np.pi, (3, num_qubits, *extra))
    mix, probe = rng.normal(size=(batch, num_qubits)) / 2, random_states(rng, batch, num_qubits)
    signs = np.array(
        [qml.Z(k).eigvals()[np.indices([2] * num_qubits)[k].ravel()] for k in range(num_qubits)]
    ).T

    def their_state(x, w):
        unit = x / qml.numpy.sqrt(qml.numpy.sum(x**2, axis=1, keepdims=True))
        return run_pennylane(unit + 0j, lambda wires: theirs(w, wires))

    def their_loss(x, w):
        state, xp = their_state(x, w), qml.numpy
        return xp.sum(xp.real(state * xp.conj(state)) @ signs * mix) + xp.real(
            xp.sum(state * probe)
        )

    def our_loss(x, w):
        state = ours(qjax.amplitude_encode(x), w)
        return jnp.sum(qjax.expect_z(state) * mix) + jnp.sum(state * probe).real, state

    arguments = qml.numpy.array(x), qml.numpy.array(weights)
    expected = their_loss(*arguments), their_state(*arguments), *qml.grad(their_loss)(*arguments)
    for double, tolerance in ((False, 1e-5), (True, 1e-10)):
        with jax.enable_x64(double):
            values, gradients = jax.jit(jax.value_and_grad(our_loss, (0, 1), True))(x, weights)
            for actual, wanted in zip((*values, *gradients), expected, strict=True):
                assert_allclose(actual, wanted, rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("circuit", "weights", "expected"),
    [
        (qjax.basic_entangler, [[0.3]], [0.955336]),
        (qjax.basic_entangler, [[0.3], [0.4]], [0.764842]),
        (qjax.strong_entangler, [[[0.1, 0.2, 0.3]], [[0.4, 0.5, 0.6]]], [0.787240]),
        (qjax.basic_entangler, [[0.3, 0.4]], [0.955336, 0.879923]),
        (qjax.strong_entangler, [[[0, 0.3, 0], [0, 0.4, 0]]], [0.921061, 0.879923]),
    ],
)
def test_rings_on_one_and_two_wires(circuit, weights, expected):
    ground = np.eye(2 ** len(expected))[0]
    assert_allclose(qjax.expect_z(circuit(ground, weights)), expected, atol=1e-5)


def test_chosen_ranges_match_pennylane(rng):
    states, weights = random_states(rng, 2, 5), rng.normal(size=(3, 5, 3))
    ranges = [4, 2, 2]
    expected = run_pennylane(states, lambda w: qml.StronglyEntanglingLayers(weights, w, ranges))
    assert_allclose(qjax.strong_entangler(states, weights, ranges=ranges), expected, atol=1e-5)


def random_layer(rng, num_qubits, names):
    """Return the same gates for qjax and, as a function of a layer's weights, for PennyLane."""
    gates, recipes, used = [], [], 0
    for name in map(str, rng.permutation(list(names) * 2)):
        if name == "Unitary":
            wires = rng.permutation(num_qubits)[: rng.integers(1, 3)].tolist()
            matrix = unitary_group.rvs(2 ** len(wires), random_state=rng)
            gates.append(Gate(name, wires, matrix=matrix))
            recipes.append((qml.QubitUnitary, [matrix], wires))
            continue
        kind = getattr(qml, name)
        wires = rng.permutation(num_qubits)[: kind.num_wires].tolist()
        if kind.num_params and "H" in names and rng.random() < 0.25:
            angles = rng.normal(size=kind.num_params)
            gates.append(Gate(name, wires, angles=angles))
            recipes.append((kind, angles, wires))
        else:
            gates.append(Gate(name, wires))
            recipes.append((kind, slice(used, used := used + kind.num_params), wires))
    return gates, lambda w: [
        kind(*(w[given] if isinstance(given, slice) else given), wires=wires)
        for kind, given, wires in recipes
    ]


GATE_SETS = {
    "all": GATE_NAMES,
    "one-qubit": ("RX", "RY", "Rot", "PhaseShift", "H", "T", "CNOT", "CZ", "CZ", "CNOT", "SWAP"),
    "real": ("RY", "CRY", "CZ", "CNOT"),
    "x-family": ("RX", "IsingXX", "CNOT", "SWAP"),
    "z-family": ("RZ", "IsingZZ", "CNOT", "SWAP"),
    "no-angles": ("CZ", "CNOT", "H"),
}


@pytest.mark.parametrize(("num_qubits", "batch"), [(2, 3), (7, 3), (7, 8)])
@pytest.mark.parametrize("gate_set", GATE_SETS)
def test_own_ansatz_matches_pennylane(gate_set, num_qubits, batch, rng, float64):
    cycle = [random_layer(rng, num_qubits, GATE_SETS[gate_set]) for _ in range(2)]
    ansatz = Ansatz(num_qubits, [gates for gates, _ in cycle])
    assert Ansatz.from_dict(json.loads(json.dumps(ansatz.to_dict()))) == ansatz
    weights = rng.normal(size=ansatz.weight_shape(3))
    states, probe = (random_states(rng, batch, num_qubits) for _ in range(2))

    def theirs(states, w):
        return run_pennylane(states, lambda _: [cycle[k % 2][1](w[k]) for k in range(3)])

    final, pull_back = jax.vjp(lambda s, w: qjax.apply_ansatz(s, w, ansatz), states, weights)
    assert_allclose(final, theirs(states, weights), atol=1e-10)
    by_state, by_weight = pull_back(jnp.asarray(probe))
    step = 1e-6 * rng.normal(size=weights.shape)
    change = theirs(states, weights + step) - theirs(states, weights - step)
    assert np.sum(by_weight * step) == pytest.approx(np.sum(change * probe).real / 2, abs=1e-13)
    assert_allclose(np.sum(by_state * probe), np.sum(theirs(probe, weights) * probe), atol=1e-10)


@given(
    gate_set=st.sampled_from(list(GATE_SETS)),
    num_qubits=st.integers(2, 9),
    depth=st.integers(1, 12),
    scale=st.floats(0, 50),
    seed=st.integers(0, 1000),
)
def test_circuits_keep_inner_products(gate_set, num_qubits, depth, scale, seed):
    rng = np.random.default_rng(seed)
    ansatz = Ansatz(num_qubits, random_layer(rng, num_qubits, GATE_SETS[gate_set])[0])
    before = random_states(rng, 3, num_qubits)
    after = qjax.apply_ansatz(before, scale * rng.normal(size=ansatz.weight_shape(depth)), ansatz)
    assert_allclose(np.conj(after) @ np.transpose(after), before.conj() @ before.T, atol=2e-5)


@given(
    kind=st.sampled_from(list(ENTANGLERS)), num_qubits=st.integers(1, 6), seed=st.integers(0, 99)
)
def test_entanglers_are_unitary(kind, num_qubits, seed):
    circuit, _, extra = ENTANGLERS[kind]
    weights = np.random.default_rng(seed).uniform(-7, 7, (4, num_qubits, *extra))
    matrix = np.asarray(circuit(np.eye(2**num_qubits), weights))
    assert_allclose(matrix @ matrix.conj().T, np.eye(2**num_qubits), atol=1e-5)


@pytest.mark.parametrize("kind", ["X", "strong"])
def test_each_example_may_have_its_own_angles(kind, rng):
    ours, theirs, extra = ENTANGLERS[kind]
    states, weights = random_states(rng, 4, 5), rng.normal(size=(4, 2, 5, *extra))
    expected = run_pennylane(states, lambda wires: theirs(weights, wires))
    assert_allclose(ours(states, weights), expected, atol=1e-5)
    every_pair = jax.vmap(ours, (None, 0))(states, weights)
    assert_allclose(every_pair[np.arange(4), np.arange(4)], expected, atol=1e-5)
    assert_allclose(ours(states[0], weights), every_pair[:, 0], atol=1e-5)


def test_a_batch_larger_than_the_basis_matches_pennylane(rng):
    states, weights = random_states(rng, 40, 3), rng.normal(size=(2, 3, 3))
    expected = run_pennylane(states, lambda wires: qml.StronglyEntanglingLayers(weights, wires))
    actual = qjax.strong_entangler(states.reshape(4, 10, 8), weights)
    assert_allclose(actual.reshape(40, 8), expected, atol=1e-5)


@pytest.mark.parametrize("kind", ["X", "Y", "strong"])
def test_forward_mode_and_hessians_match_the_shift_rule(kind, rng, float64):
    circuit, _, extra = ENTANGLERS[kind]
    state, shape = qjax.amplitude_encode(rng.normal(size=32)), (2, 5, *extra)
    weights = rng.normal(size=shape).ravel()

    def value(w, **options):
        return qjax.expect_z(circuit(state, w.reshape(shape), **options))[1]

    def shifted(function):
        shifts = np.pi / 2 * np.eye(len(weights))
        return (jax.vmap(function)(weights + shifts) - jax.vmap(function)(weights - shifts)) / 2

    forward = jax.jacfwd(lambda w: value(w, gradient="autodiff"))(weights)
    assert_allclose(forward, shifted(value), atol=1e-10)
    assert_allclose(jax.hessian(value)(weights), shifted(jax.grad(value)), atol=1e-10)


def lowered(kind, depth, num_qubits=4, batch=2):
    circuit, _, extra = ENTANGLERS[kind]
    loss = jax.value_and_grad(lambda x, w: qjax.expect_z(circuit(x, w)).sum(), (0, 1))
    return jax.jit(loss).lower(
        np.ones((batch, 2**num_qubits)), np.ones((depth, num_qubits, *extra))
    )


@pytest.mark.parametrize("kind", ENTANGLERS)
@pytest.mark.parametrize("num_qubits", [4, 7])
def test_the_program_does_not_grow_with_depth(kind, num_qubits):
    shallow, deep = (
        len(lowered(kind, depth, num_qubits, 8).as_text().splitlines()) for depth in (2, 200)
    )
    assert deep <= shallow + 5


def test_gradient_memory_does_not_grow_with_depth():
    programs = (lowered("strong", depth, 12, 32).compile() for depth in (6, 200))
    shallow, deep = (program.memory_analysis().temp_size_in_bytes for program in programs)
    # The gates' own tables grow a little. Storing states would add one for each layer.
    one_state = 32 * 2**12 * 8
    assert deep - shallow < 2 * one_state


@pytest.mark.parametrize("kind", ["X", "strong"])
def test_every_product_asks_for_full_precision(kind):
    products = [s for s in lowered(kind, 2, 11, 64).as_text().splitlines() if "dot_general" in s]
    assert products
    assert all("HIGHEST" in product for product in products)


def test_ry_circuits_stay_real():
    assert qjax.basic_entangler(np.eye(8), np.ones((2, 3)), rotation="Y").dtype == np.float32


def test_gates_can_share_a_weight():
    ansatz = Ansatz(1, [Gate("RY", 0), Gate("RY", 0, weights=0)])
    slope = jax.grad(lambda w: qjax.expect_z(qjax.apply_ansatz([1, 0], w, ansatz))[0])
    assert slope(jnp.array([[0.3]])).item() == pytest.approx(-2 * np.sin(0.6), abs=1e-6)


def test_without_entanglers_gives_product_states(rng):
    angles = rng.normal(size=(40, 3))
    state = qjax.apply_ansatz(np.eye(8)[0], angles, qjax.basic_ansatz(3, "Y").without_entanglers())
    assert_allclose(state, qjax.angle_encode(angles.sum(axis=0), rotation="Y"), atol=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: qjax.basic_entangler(np.ones(8), np.ones((2, 4))), r"\(layers, 3\)"),
        (lambda: qjax.strong_entangler(np.ones(8), np.ones((2, 3))), r"\(layers, 3, 3\)"),
        (lambda: qjax.strong_entangler(np.ones(8), np.ones((1, 3, 3)), ranges=[3]), "multiple"),
        (lambda: qjax.strong_entangler(np.ones(8), np.ones((2, 3, 3)), ranges=[1]), "each of 2"),
        (lambda: qjax.basic_entangler(np.ones((3, 2)), np.ones((2, 1, 1))), "do not broadcast"),
        (lambda: qjax.apply_ansatz(np.ones(4), [[1]], qjax.basic_ansatz(1)), "num_qubits=1"),
        (lambda: Gate("Toffoli", 0), "Unknown gate"),
        (lambda: Gate("CNOT", (1, 1)), "distinct"),
        (lambda: Gate("RX", 0, weights=0.3), "angles="),
        (lambda: Gate("Unitary", 0, matrix=np.ones((2, 2))), "unitary"),
        (lambda: Ansatz(2, [Gate("RX", 2)]), "wires 0 to 1"),
    ],
)
def test_mistakes_name_the_remedy(call, message):
    with pytest.raises(ValueError, match=message):
        call()
