import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose

import qjax
from qjax.nn.products import rounded_product


@pytest.mark.parametrize("batch", [(), (2, 3)])
def test_all_three_products_of_a_step_take_rounded_factors(batch, rng):
    values = [rng.normal(size=(*batch, *shape)) for shape in ((40, 32), (32, 48), (40, 48))]
    a, b, cotangent = (np.asarray(value, np.float32) for value in values)
    product, pull_back = jax.vjp(rounded_product, jnp.asarray(a), jnp.asarray(b))
    found = product, *pull_back(jnp.asarray(cotangent))
    a, b, cotangent = (x.astype(ml_dtypes.bfloat16).astype(float) for x in (a, b, cotangent))
    for ours, exact in zip(found, (a @ b, cotangent @ b.mT, a.mT @ cotangent), strict=True):
        assert_allclose(ours, exact, atol=2e-5)


@pytest.mark.parametrize("pooling", ["mean", "first"])
def test_fine_tuning_in_bfloat16_follows_single_precision(pooling, reviews, tiny_bert):
    def losses(precision):
        model = qjax.TextClassifier(
            encoder=tiny_bert, precision=precision, pooling=pooling, epochs=2, head="linear"
        )
        return np.array([epoch["loss"] for epoch in model.fit(*reviews).history_])

    assert 0 < np.abs(losses("bfloat16") - losses("float32")).max() < 0.01
