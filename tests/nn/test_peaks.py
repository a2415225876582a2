import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from qjax.nn.peaks import peak_products


def score(products):
    return products[0] - products[1] ** 2


@pytest.mark.parametrize("tokens", [12, 90], ids=["short texts", "long texts"])
def test_values_and_gradients_are_those_of_each_text_alone(tokens, rng):
    x, filters = rng.normal(size=(tokens, 5)), rng.normal(size=(2, 7, 5))
    weights = rng.normal(size=(2, 4, 7))
    segments = np.resize([3, 0, -1, 1], tokens)

    def plain(x, filters):
        def text(number):
            products = jnp.einsum("ik,pjk->pij", x[segments == number], filters)
            return products[:, score(products).argmax(axis=0), np.arange(7)]

        return jnp.stack([text(0), text(1), jnp.zeros((2, 7)), text(3)], axis=1)

    def ours(x, filters):
        return peak_products(x, filters, jnp.asarray(segments), 4, score)

    def with_gradients(function):
        values, pull_back = jax.vjp(function, jnp.asarray(x), jnp.asarray(filters))
        return values, *pull_back(jnp.asarray(weights))

    for found, expected in zip(with_gradients(ours), with_gradients(plain), strict=True):
        assert_allclose(found, expected, atol=1e-5)


def test_a_value_that_is_not_a_number_is_not_hidden():
    x = jnp.array([[1.0], [jnp.nan], [2.0], [3.0]])
    peaks = peak_products(x, jnp.ones((2, 1, 1)), jnp.array([0, 0, 0, 1]), 2, score)
    assert_allclose(peaks[0, :, 0], [np.nan, 3])
