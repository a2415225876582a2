"""What every model promises."""

import jax
import numpy as np
import pandas as pd
import pytest
from flax import nnx
from numpy.testing import assert_allclose

import qjax
from qjax.config.defaults import DIALOGUE_MODELS, TEXT_MODELS

WORDS = {"vectors": "random", "dimension": 6}
FILTERS = {"density_features": "convolution", "filters": 4, "filter_sizes": 4}
MODELS = {
    "transfer": {"encoder_learning_rate": 0.02},
    "qlm-ee": {"dimension": 3, "measurements": 8},
    "nnqlm diagonal": WORDS | {"density_features": "diagonal"},
    "nnqlm full": WORDS,
    "nnqlm convolution": WORDS | FILTERS,
    "c-nnqlm diagonal": WORDS | {"density_features": "diagonal"},
    "c-nnqlm full": WORDS,
    "c-nnqlm convolution": WORDS | FILTERS,
    "c-nnqlm words": WORDS | FILTERS | {"phase_sharing": "words"},
    "c-nnqlm dimensions": WORDS | FILTERS | {"phase_sharing": "dimensions"},
    "text-cnn": WORDS | {"filters": 4},
    "fasttext": {"buckets": 64},
    "lstm": WORDS | {"hidden_size": 6},
    "qmnn": {"dimension": 8},
    "dialogue-rnn": {"dimension": 8, "hidden_size": 8, "input_dropout": 0.0},
    "mult": {"dimension": 8, "layers": 1, "attention_heads": 2},
}


def test_no_model_is_left_out():
    assert {name.split()[0] for name in MODELS} == {*TEXT_MODELS, *DIALOGUE_MODELS}


@pytest.mark.parametrize("name", MODELS)
def test_contract(name, reviews, tiny_bert, tmp_path, rng):
    model, (texts, labels) = name.split()[0], reviews
    options = MODELS[name] | {
        "model": model,
        "learning_rate": 0.02,
        "epochs": 12,
        "validation_fraction": 0,
    }
    if model in DIALOGUE_MODELS:
        tone = pd.factorize(np.array(labels))[0] + rng.normal(size=240) / 10
        X = pd.DataFrame({"text": texts, "tone": tone, "speaker": rng.choice(list("AB"), 240)})
        X["dialogue"] = np.sort(rng.integers(60, size=240))
        fitted = qjax.DialogueClassifier(
            **options, encoder=tiny_bert, modalities={"audio": ["tone"]}, weight_decay=0.0
        )
        order = np.argsort(-X["dialogue"].to_numpy(), kind="stable")
        few = np.flatnonzero(X["dialogue"] == X["dialogue"][100])
        empty = X.assign(text="")
    else:
        X, order, few, empty = pd.Series(texts), rng.permutation(240), [100], ["", *texts[1:]]
        fitted = qjax.TextClassifier(
            **options, **{"encoder": tiny_bert} if model == "transfer" else {}
        )
    probabilities = fitted.fit(X, labels).predict_proba(X)
    assert fitted.score(X, labels) > 0.9

    assert_allclose(fitted.predict_proba(X.iloc[order]), probabilities[order], atol=1e-5)
    assert_allclose(fitted.predict_proba(X.iloc[few]), probabilities[few], atol=1e-5)
    fitted.save(tmp_path)
    assert_allclose(qjax.load(tmp_path).predict_proba(X), probabilities, atol=1e-6)

    arrays, _ = fitted.model_.featurize(fitted._check_rows(empty, reset=False)).batch(
        np.arange(2), 4
    )
    graph, params, rest = nnx.split(fitted.model_.network, nnx.Param, ...)
    gradient = jax.jit(jax.grad(lambda p: nnx.merge(graph, p, rest)(arrays, None)[0, 0]))(params)
    leaves = np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(gradient)])
    assert np.isfinite(leaves).all()
    assert leaves.any()
