import dataclasses
import functools
import json

import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from numpy.testing import assert_allclose
from sklearn.dummy import DummyClassifier

import qjax
from qjax.data.inputs import FeatureInputs
from qjax.models import Model, Parts
from qjax.models.base import Duration


class Head(nnx.Module):
    def __init__(self, in_features, num_classes, *, rngs, gain=1.0):
        self.linear, self.gain = nnx.Linear(in_features, num_classes, rngs=rngs), gain

    def __call__(self, features, key=None):
        return self.gain * self.linear(features)


class Bag(nnx.Module):
    def __init__(self, settings, words, num_classes, rngs):
        self.words, self.out = words, nnx.Linear(words.size, num_classes, rngs=rngs)

    def __call__(self, batch, key=None):
        vectors = self.words(batch.ids.ravel(), key)
        return self.out(qjax.nn.segment_means(vectors, batch.segments.ravel(), len(batch.starts)))


@dataclasses.dataclass(frozen=True)
class Heun:
    name, order, unitary = "heun", 2, False

    def increment(self, hamiltonian, columns, t, h):
        slope = -1j * hamiltonian(t) @ columns
        return h / 2 * (slope - 1j * hamiltonian(t + h) @ (columns + h * slope))


class Letters(Model):
    """A whole model: an affine map of letter counts."""

    duration = Duration(10, 1, 10)

    @classmethod
    def create(cls, settings, X, num_classes, rngs):
        model = cls(settings, Head(26, num_classes, rngs=rngs))
        return model, model.featurize(X)

    def featurize(self, X):
        return FeatureInputs(np.float32([[t.count(chr(97 + k)) for k in range(26)] for t in X]))

    def export(self):
        return Parts(qjax.nn.to_tensors(qjax.nn.named_weights(self.network)), {})

    @classmethod
    def restore(cls, settings, parts, num_classes):
        network = Head(26, num_classes, rngs=nnx.Rngs(0))
        qjax.nn.assign(qjax.nn.named_weights(network), parts.tensors)
        return cls(settings, network)


@pytest.mark.parametrize(
    ("code", "options"),
    [
        ({"head": functools.partial(Head, gain=2.0)}, {"encoder_learning_rate": 0.02}),
        ({"model": Bag}, {"vectors": "random", "dimension": 8}),
        ({"model": Letters}, {}),
        ({"method": Heun()}, {"model": "qlm-ee", "dimension": 3, "measurements": 8}),
    ],
)
@pytest.mark.filterwarnings("error:This .* differs")
def test_own_code_is_fitted_saved_loaded_explained_and_compared(
    code, options, reviews, tiny_bert, tmp_path
):
    encoder = {"encoder": tiny_bert} if "head" in code else {}
    model = qjax.TextClassifier(**code, **options, **encoder, learning_rate=0.03, epochs=10)
    model.fit(*reviews, run_dir=tmp_path / "run")
    assert model.score(*reviews) > 0.9
    (name,) = code
    assert set(json.loads((tmp_path / "run/settings.json").read_text())[name]) == {
        "custom",
        "digest",
    }
    with pytest.raises(ValueError, match=rf"qjax.load\(path, {name}="):
        qjax.load(tmp_path / "run")
    loaded = qjax.load(tmp_path / "run", **code)
    assert_allclose(loaded.predict_proba(reviews[0]), model.predict_proba(reviews[0]), atol=1e-6)
    (item,) = loaded.attribute(["the film was good"])
    assert item.values[:, 2].argmax() == 3
    assert model.fit(*reviews, run_dir=tmp_path / "run", resume=True).score(*reviews) > 0.9
    result = qjax.compare(
        {"own": model, "majority": DummyClassifier()}, *reviews, seeds=2, out=tmp_path / "grid"
    )
    assert result.summary["verdict"] == ["“own” is better than “majority”."]


def test_other_arguments_at_loading_are_noticed(rng, tmp_path):
    X = rng.normal(size=(30, 3))
    qjax.CircuitClassifier(head=functools.partial(Head, gain=2.0)).fit(
        X, X[:, 0] > 0, run_dir=tmp_path
    )
    with pytest.warns(qjax.QjaxWarning, match="differs in source or arguments"):
        qjax.load(tmp_path, head=functools.partial(Head, gain=3.0))


def test_state_that_the_step_would_not_carry_is_refused():
    def head(in_features, num_classes, *, rngs):
        return nnx.Sequential(
            nnx.Dropout(0.5, rngs=rngs), nnx.Linear(in_features, num_classes, rngs=rngs)
        )

    with pytest.raises(ValueError, match="no random streams"):
        qjax.CircuitClassifier(head=head).fit(jnp.eye(4), [0, 1, 0, 1])
