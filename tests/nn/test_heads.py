import jax
import numpy as np
import pennylane as qml
import pytest
from flax import nnx
from numpy.testing import assert_allclose

import qjax
from qjax.nn import Circuit, QuantumHead
from qjax.nn.layers import dropout


def unit(x):
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


@pytest.mark.parametrize("form", ["published", "pad first", "projected"])
def test_quantum_head_matches_pennylane(form, rng):
    rngs, x = nnx.Rngs(0), 5 * rng.normal(size=(3, 6))
    head = QuantumHead(
        6,
        2,
        Circuit(qjax.basic_ansatz(3), 2, rngs=rngs),
        projection=form == "projected",
        pad_with=0.3,
        pad_first=form == "pad first",
        scale_readout=form == "projected",
        rngs=rngs,
    )
    weights = {name: np.asarray(variable[...]) for name, variable in head.named().items()}
    features, pad, scale = (unit(x) if form == "published" else x), 0.3, 1
    if form == "projected":
        features, pad, scale = x @ weights["projection.kernel"], 1.0, np.sqrt(8)

    @qml.qnode(qml.device("default.qubit"))
    def circuit():
        qml.AmplitudeEmbedding(features, range(3), pad_with=pad, normalize=True)
        qml.BasicEntanglerLayers(weights["angles"], range(3))
        return [qml.expval(qml.Z(wire)) for wire in range(3)]

    assert_allclose(head(x), scale * np.transpose(circuit()) @ weights["readout.kernel"], atol=1e-5)


def test_dropout_masks_are_unbiased_and_independent():
    cases = [(0, 0), (0, 1), (1, 0), (1, 1)]
    masks = np.array([dropout(np.ones(200_000), 0.1, jax.random.key(k), site) for k, site in cases])
    assert_allclose(masks.mean(axis=1), 1, atol=0.003)
    assert_allclose((masks == 0).mean(axis=1), 0.1, atol=0.003)
    shifted = [np.roll(masks[0], lag) for lag in (1, 2, 64, 768)]
    assert_allclose(np.corrcoef([*masks, *shifted]), np.eye(8), atol=0.01)
