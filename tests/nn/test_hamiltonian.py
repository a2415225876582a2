import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx
from numpy.testing import assert_allclose
from scipy.linalg import expm

from qjax.nn import HamiltonianLayer


@pytest.mark.parametrize(
    ("method", "alpha", "step"),
    [
        ("exact", 0.7, expm),
        ("euler", 0.7, lambda z: np.eye(5) + z),
        ("qrk4", 0.2, lambda z: np.linalg.matrix_power(np.eye(5) + z, 4)),
        ("gauss4", 0.0, lambda z: np.eye(5)),
    ],
)
def test_alpha_is_a_step_or_a_quantum_like_stage(method, alpha, step, rng):
    layer = HamiltonianLayer(5, method=method, alpha=alpha, num_steps=2, rngs=nnx.Rngs(0))
    hamiltonian, states = np.asarray(layer.hamiltonian()), rng.normal(size=(3, 5))
    assert_allclose(hamiltonian, hamiltonian.conj().T)
    matrix = np.linalg.matrix_power(step(-1j * alpha * hamiltonian), 2)
    assert_allclose(layer.propagator(), matrix, atol=1e-5)
    assert_allclose(layer(states), states @ matrix.T, atol=1e-5)
    assert_allclose(layer.density(np.eye(5)), matrix @ matrix.conj().T, atol=1e-5)


def test_it_learns_a_transition_with_a_plain_optimiser():
    layer = HamiltonianLayer(3, method="gauss4", rngs=nnx.Rngs(0))
    optimizer = nnx.Optimizer(layer, optax.adam(0.05), wrt=nnx.Param)
    loss = jax.jit(nnx.value_and_grad(lambda m: -m(jnp.eye(3)[0])[2].imag))
    for _ in range(100):
        value, gradients = loss(layer)
        optimizer.update(layer, gradients)
    assert value < -0.99
