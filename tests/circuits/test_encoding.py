import jax
import jax.numpy as jnp
import numpy as np
import pennylane as qml
import pytest
from numpy.testing import assert_allclose

import qjax


def test_padding_comes_before_normalising_under_jit():
    encode = jax.jit(lambda x, pad: qjax.amplitude_encode(x, 2, pad_with=pad))
    x = jnp.array([1, 2, 2])
    assert_allclose(encode(x, 0.0), [1 / 3, 2 / 3, 2 / 3, 0], atol=1e-6)
    assert_allclose(encode(x, 4.0), [0.2, 0.4, 0.4, 0.8], atol=1e-6)


@pytest.mark.parametrize(
    ("features", "state"),
    [
        (np.uint8([200, 100, 200, 0]), [2 / 3, 1 / 3, 2 / 3, 0]),
        (np.float32([3e20, 4e20]), [0.6, 0.8]),
        (np.float32([3e-25, 4e-25]), [0.6, 0.8]),
        (np.float32([2.4e38, 3.2e38]), [0.6, 0.8]),
        (np.float16([300, 400]), [0.6, 0.8]),
        (np.array([3, 4j]), [0.6, 0.8j]),
    ],
)
def test_any_dtype_and_magnitude_normalises(features, state):
    encoded = qjax.amplitude_encode(features)
    assert_allclose(encoded, state, atol=1e-6)
    assert_allclose(qjax.probabilities(encoded), np.abs(state) ** 2, atol=1e-6)
    assert np.iscomplexobj(encoded) == np.iscomplexobj(features)


def first_wire(x):
    return qjax.expect_z(qjax.amplitude_encode(x))[..., 0].sum()


def test_zero_vector_is_the_ground_state_with_zero_gradient():
    assert_allclose(qjax.amplitude_encode(np.zeros(4)), [1, 0, 0, 0])
    batch = jnp.array([[0.0, 0, 0, 0], [3, 0, -4, 0]])
    assert_allclose(qjax.amplitude_encode(batch), [[1, 0, 0, 0], [0.6, 0, -0.8, 0]], atol=1e-6)
    assert_allclose(jax.grad(first_wire)(batch), [[0] * 4, [0.3072, 0, 0.2304, 0]], atol=1e-6)


def test_unit_input_still_differentiates_the_normalisation():
    value, gradient = jax.value_and_grad(first_wire)(jnp.array([0.6, 0, -0.8, 0]))
    assert value == pytest.approx(-0.28, abs=1e-6)
    assert_allclose(gradient, [1.536, 0, 1.152, 0], atol=1e-5)


@pytest.mark.parametrize("rotation", "XYZ")
def test_angle_encoding_matches_pennylane(rotation, rng):
    angles = rng.normal(size=(3, 5))

    @qml.qnode(qml.device("default.qubit", wires=5))
    def reference():
        qml.AngleEmbedding(angles, range(5), rotation)
        return qml.state()

    assert_allclose(qjax.angle_encode(angles, rotation=rotation), reference(), atol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: qjax.amplitude_encode(np.ones(4), 30), "needs 8 GiB"),
        (lambda: qjax.amplitude_encode(np.ones(768), 768), "768 features in 10 qubits"),
        (lambda: qjax.angle_encode(np.ones(768)), "768 features in 10 qubits"),
        (lambda: qjax.angle_encode(np.ones((10_000, 28))), "smaller batch"),
        (lambda: qjax.amplitude_encode(np.ones(5), 2), "num_qubits >= 3"),
        (lambda: qjax.amplitude_encode(1.0), "last axis"),
        (lambda: qjax.angle_encode([1.0], rotation="W"), "'X', 'Y' or 'Z'"),
    ],
)
def test_impossible_requests_name_the_remedy(call, message):
    with pytest.raises(ValueError, match=message):
        call()
