import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from numpy.testing import assert_allclose


@pytest.fixture
def assert_matches_literal(rng):
    """Compare `fast(network)` with `literal(weights by saved name)`, in value and gradient."""

    def check(network, fast, literal):
        graph, state = nnx.split(network)

        def probed(function):
            def loss(state):
                output = function(nnx.merge(graph, state))
                return jnp.sum(
                    output * np.sin(np.arange(output.size)).reshape(output.shape)
                ), output

            return jax.tree.leaves(jax.jit(jax.grad(loss, has_aux=True))(state))

        expected = probed(lambda net: literal({k: v[...] for k, v in net.named().items()}))
        for actual, wanted in zip(probed(fast), expected, strict=True):
            assert np.abs(wanted).max() > 0
            assert_allclose(actual, wanted, atol=2e-4 * np.abs(wanted).max())

    return check
