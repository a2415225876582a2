"""Dialogue models whose encoder reads several utterances together."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import qjax
from qjax.data.packing import TokenInputs
from qjax.data.passages import Passages

pytestmark = pytest.mark.filterwarnings("ignore::qjax.notices.QjaxWarning")


@pytest.fixture(scope="module")
def answers(reviews):
    """Dialogues of two turns, both labelled by a word of the second."""
    texts = [text for review in reviews[0] for text in ("the film", review)]
    table = pd.DataFrame({"dialogue": np.arange(480) // 2, "speaker": "a", "text": texts})
    return table, np.repeat(reviews[1], 2)


@pytest.fixture(scope="module", params=["tuned", "frozen"])
def fitted(answers, tiny_bert, request):
    options = {
        "tuned": {"freeze": False, "learning_rate": 0.005, "encoder_learning_rate": 0.004},
        "frozen": {"learning_rate": 0.02, "weight_decay": 0, "input_dropout": 0},
    }[request.param]
    return qjax.DialogueClassifier(
        encoder=tiny_bert, context=32, dimension=16, batch_size=16, epochs=20, **options
    ).fit(*answers)


@pytest.mark.parametrize("limit", [0, 7, 20, 1000])
def test_passages_hold_each_utterance_once_and_keep_to_the_limit(limit, rng):
    sizes = rng.integers(2, 12, 40)
    tokens = TokenInputs(np.repeat(np.arange(40), sizes), sizes)
    dialogues = np.split(rng.permutation(40), [1, 9, 30])
    has_text = np.arange(40) % 7 > 0
    packed, spans = Passages(tokens, limit).pack(dialogues, has_text, 48)

    ids, segments = packed.ids.ravel(), packed.segments.ravel()
    for row, (start, size) in zip(np.concatenate(dialogues), spans[:40], strict=True):
        assert ids[start : start + size].tolist() == [row] * sizes[row]
    assert (segments >= 0).sum() == sizes.sum()
    passages = [pd.unique(ids[segments == k]).tolist() for k in range(segments.max() + 1)]
    spoken = [rows[has_text[rows]].tolist() for rows in dialogues]
    for rows in (rows for rows in passages if len(rows) > 1):
        assert sizes[rows].sum() <= limit
        assert any(run[k : k + len(rows)] == rows for run in spoken for k in range(len(run)))
    assert all(run in passages for run in spoken if 0 < sizes[run].sum() <= limit)


def test_an_utterance_is_the_mean_of_its_tokens_within_the_passage(fitted, answers):
    table = fitted._check_rows(answers[0][:2], reset=False)
    pretrained = fitted.model_.featurizer.pretrained
    tokens = pretrained.tokenizer([f"a: {text}" for text in table["text"]])
    whole, _ = next(TokenInputs(tokens.ids, np.array([len(tokens.ids)])).sweep())
    vectors = np.asarray(pretrained.network.token_vectors(whole))[: len(tokens.ids)]
    expected = [part.mean(axis=0) for part in np.split(vectors, tokens.sizes[:1])]
    for standardize in fitted.model_.featurizer.standardizers:
        expected = standardize(np.array(expected))
    batch, _ = next(fitted.model_.featurize(table).sweep())
    assert_allclose(fitted.model_.network.features(batch)[0][:2], expected, atol=1e-5)


def test_a_label_is_learnt_from_the_next_utterance_and_saved(fitted, answers, tmp_path):
    table, labels = answers
    probabilities = fitted.predict_proba(table)
    assert (fitted.classes_[probabilities.argmax(axis=1)] == labels)[::2].mean() > 0.9
    fitted.save(tmp_path)
    assert_allclose(qjax.load(tmp_path).predict_proba(table[6:8]), probabilities[6:8], atol=1e-4)


def test_explanations_delete_an_utterance_from_the_passage_too(fitted, answers):
    table = answers[0][:2]
    (item,) = fitted.attribute(table, rows=[0])
    silent = table.assign(text=[None, table["text"][1]], speaker=[None, "a"])
    assert item.players == ["[text]", f"[+1] a: {table['text'][1]}"]
    both, alone, other = (fitted.predict_proba(X)[0] for X in (table, table[:1], silent))
    assert_allclose(item.values[1], (both - alone + other - item.base) / 2, atol=1e-4)


def test_an_explanation_reports_a_cut_text_once(fitted, answers):
    table = answers[0][:1].assign(text="good " * 600)
    with pytest.warns(qjax.QjaxWarning, match="were cut") as caught:
        fitted.attribute(table)
    assert sum("were cut" in str(warning.message) for warning in caught) == 1


@pytest.mark.parametrize("pooling", ["mean", "first"])
def test_frozen_passages_are_those_that_fine_tuning_starts_from(tiny_bert, pooling):
    # Dialogues are interleaved, one is cut in two, and one utterance has no text.
    texts = ["a good film", "bad", "a bad film", "good", "the film", "good good", None, "bad bad"]
    talks = pd.DataFrame({"dialogue": [0, 1, 0, 0, 1, 0, 0, 0], "speaker": "a", "text": texts})
    frozen = qjax.DialogueClassifier(
        encoder=tiny_bert, context=16, pooling=pooling, standardize=False, dimension=4, epochs=1
    )
    features = []
    for classifier in (frozen, frozen.variant(freeze=False, encoder_learning_rate=0)):
        model = classifier.fit(talks, [0, 1] * 4).model_
        batch, _ = next(model.featurize(classifier._check_rows(talks, reset=False)).sweep())
        features.append(model.network.features(batch)[0][:8])
    assert_allclose(*features, atol=1e-5)


def test_the_rivals_in_a_comparison_read_the_same_passages(answers, tiny_bert):
    table, labels = answers
    classifier = qjax.DialogueClassifier(encoder=tiny_bert, context=32)
    rows = qjax.controls(classifier, table, labels, baselines=["mult"])
    assert {rival.context for rival in rows["mult"]} == {32}
    # The first turns are all alike, so only their passages can tell them apart.
    regression = rows["logistic regression"][-1].fit(table, labels)
    commonest = pd.Series(labels).value_counts(normalize=True).max()
    assert (regression.predict(table) == labels)[::2].mean() > commonest + 0.2
