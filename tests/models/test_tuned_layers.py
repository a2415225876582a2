from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from flax import nnx
from numpy.testing import assert_allclose, assert_array_equal

import qjax
from qjax.config.defaults import ENCODER
from qjax.models import PretrainedEncoder
from qjax.models import pretrained as pretrained_module

TEXTS = ["a good film", "bad", "a bad film", "good", "the film", "good good film"]
LABELS = [1, 0, 0, 1, 0, 1]
TALKS = pd.DataFrame({"dialogue": [0, 0, 0, 1, 1, 2], "speaker": list("ababab"), "text": TEXTS})
MODELS = {
    "transfer": (qjax.TextClassifier, {}, TEXTS),
    "first token": (qjax.TextClassifier, {"pooling": "first"}, TEXTS),
    "qlm-ee": (qjax.TextClassifier, {"model": "qlm-ee", "measurements": 4}, TEXTS),
    "qmnn": (qjax.DialogueClassifier, {"dimension": 4}, TALKS),
    "passages": (qjax.DialogueClassifier, {"dimension": 4, "context": 32}, TALKS),
}

pytestmark = pytest.mark.filterwarnings("ignore:The model predicts only one class")


def encoder(source, tuned, **options):
    settings = ENCODER | {"encoder": source, "encoder_learning_rate": 0, "pool_layers": "last"}
    return PretrainedEncoder.for_tuning(settings | options | {"tuned_layers": tuned}, TEXTS)[0]


def whole_batch(tokens):
    return tokens.batch(np.arange(len(TEXTS)), len(TEXTS)).arrays


@pytest.mark.parametrize("name", ["bert", "electra"])
@pytest.mark.parametrize("options", [{}, {"pooling": "first"}, {"pool_layers": "1-2"}])
def test_stored_layers_give_the_whole_encoders_gradient(tiny_bert, name, options):
    def top_gradient(tuned):
        pretrained = encoder(str(Path(tiny_bert).with_name(name)), tuned, **options)
        batch = whole_batch(pretrained.past_fixed_layers(pretrained.tokenizer(TEXTS)))
        assert batch.ids.ndim == (3 if tuned else 2)
        gradient = nnx.grad(lambda network: (network(batch) ** 3).sum())(pretrained.network)
        return jax.tree.leaves(gradient["layers"][1])

    for part, whole in zip(top_gradient(1), top_gradient(None), strict=True):
        assert_allclose(part, whole, atol=1e-3, rtol=1e-4)


def test_dropout_is_the_same_from_ids_and_from_stored_layers(tiny_bert):
    pretrained = encoder(tiny_bert, 1, encoder_dropout=0.3)
    tokens, key = pretrained.tokenizer(TEXTS), jax.random.key(0)
    stored = pretrained.network(whole_batch(pretrained.past_fixed_layers(tokens)), key)
    assert_allclose(stored, pretrained.network(whole_batch(tokens), key), atol=1e-5)
    assert np.abs(stored - pretrained.network(whole_batch(tokens))).max() > 0.01


@pytest.mark.parametrize("name", MODELS)
def test_only_the_top_layer_moves_and_the_run_reopens(tiny_bert, tmp_path, name):
    kind, options, X = MODELS[name]
    tuning = {"freeze": False, "pool_layers": "last", "tuned_layers": 1, "epochs": 2}
    fitted = kind(encoder=tiny_bert, **tuning, **options).fit(X, LABELS)
    before, after = encoder(tiny_bert, None).export().tensors, fitted.model_.export().tensors
    moved = {key.split(".")[1] for key in before if (before[key] != after[key]).any()}
    assert moved == {"layer2"}
    fitted.save(tmp_path / "run")
    assert_allclose(
        qjax.load(tmp_path / "run").predict_proba(X), fitted.predict_proba(X), atol=1e-6
    )


def test_fits_share_the_fixed_layers_but_never_the_tuned_ones(tiny_bert, monkeypatch):
    def fit(seed, tuned=1):
        options = {"pool_layers": "last", "tuned_layers": tuned, "encoder_learning_rate": 0.01}
        classifier = qjax.TextClassifier(encoder=tiny_bert, epochs=2, random_state=seed, **options)
        return classifier.fit(TEXTS, LABELS).model_

    first, deeper = fit(0), fit(0, tuned=2)
    assert np.abs(first.featurize(TEXTS).ids - deeper.featurize(TEXTS).ids).max() > 0.1
    with monkeypatch.context() as patch:
        patch.delattr(pretrained_module, "_TokenVectors")
        second = fit(1)
    assert_array_equal(first.featurize(TEXTS).ids, second.featurize(TEXTS).ids)
    assert np.abs(first.head_inputs(TEXTS)[1] - second.head_inputs(TEXTS)[1]).max() > 1e-3


@pytest.mark.parametrize(("tuned", "pooled"), [(3, "last"), (2, "1"), (1, "0-2")])
def test_tuned_layers_must_fit_the_pooled_ones(tiny_bert, tuned, pooled):
    with pytest.raises(ValueError, match=f"tuned_layers is {tuned}; with pool_layers"):
        encoder(tiny_bert, tuned, pool_layers=pooled)


@pytest.mark.filterwarnings("ignore:Modality 'text' is absent")
def test_stored_passages_match_the_whole_encoder_and_hide_what_an_explanation_masks(tiny_bert):
    # Dialogues are interleaved, one is cut in two, and one utterance has no text.
    texts = [*TEXTS, None, "bad bad film"]
    talks = pd.DataFrame({"dialogue": [0, 1, 0, 0, 1, 0, 0, 0], "speaker": "a", "text": texts})
    options = {"freeze": False, "context": 16, "dimension": 4, "epochs": 1, "pool_layers": "last"}
    still = qjax.DialogueClassifier(encoder=tiny_bert, encoder_learning_rate=0, **options)
    # Clipping would differ, because it counts the gradients of all the trained layers.
    whole, top = (
        still.variant(tuned_layers=tuned, clip_norm=0).fit(talks, [*LABELS, 0, 1])
        for tuned in (None, 1)
    )
    assert_allclose(top.predict_proba(talks), whole.predict_proba(talks), atol=1e-5)
    shares = [fitted.attribute(talks, rows=[2])[0].values for fitted in (top, whole)]
    assert_allclose(*shares, atol=1e-5)
