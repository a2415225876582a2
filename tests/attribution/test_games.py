import numpy as np
import pytest
import shap
from numpy.testing import assert_allclose

from qjax.attribution import Game, Limits, solve, to_explanation
from qjax.attribution.words import word_game


def explain_texts(texts, score, **limits):
    def batch(inputs):
        return np.array([[1 - score(text.split()), score(text.split())] for text in inputs])

    return solve([word_game(text) for text in texts], batch, Limits(**limits))


def random_game(size, rng, **limits):
    """Return a small network on masks, and its attribution."""
    first, second = rng.normal(size=(size, 5)), rng.normal(size=(5, 3))

    def model(masks):
        return np.tanh(np.asarray(masks, float) @ first - 0.5) @ second

    game = Game(["w"] * size, lambda c: tuple(c >> k & 1 for k in range(size)))
    return model, solve([game], model, Limits(**limits))[0]


def test_exact_values_match_shap(rng):
    model, ours = random_game(7, rng)
    theirs = shap.ExactExplainer(model, np.zeros((1, 7)))(np.ones((1, 7)))
    assert ours.method == "exact"
    assert_allclose(ours.values, theirs.values[0], atol=1e-9)
    assert_allclose(ours.base, theirs.base_values[0], atol=1e-9)


def test_owen_values_match_shaps_partition_explainer_on_the_same_tree(rng):
    model, ours = random_game(13, rng)
    tree = np.array(
        [[m.left, m.right, m.stop - m.start, m.stop - m.start] for m in ours.merges], float
    )
    masker = shap.maskers.Partition(np.zeros((1, 13)), clustering=tree)
    theirs = shap.PartitionExplainer(model, masker)(np.ones((1, 13)), max_evals=10**5)
    assert ours.method == "owen"
    assert_allclose(ours.values, theirs.values[0], atol=1e-9)


def test_a_capped_budget_keeps_the_sum_and_is_marked():
    (_, whole), (_, capped) = (
        random_game(40, np.random.default_rng(0), max_evals=budget) for budget in (10**5, 1500)
    )
    assert (whole.method, capped.method) == ("owen", "owen, capped")
    assert_allclose(capped.base + capped.values.sum(axis=0), capped.score, atol=1e-9)
    assert np.corrcoef(whole.values.ravel(), capped.values.ravel())[0, 1] > 0.9


def test_one_word_and_no_word():
    items = explain_texts(["good film", "good", ""], lambda words: 0.7 if "good" in words else 0.2)
    for item, expected in zip(items, ([0.5, 0], [0.5], []), strict=True):
        assert item.base[1] == pytest.approx(0.2)
        assert_allclose(item.values[:, 1], expected, atol=1e-12)
    assert [len(row) for row in to_explanation(items, "ab").values] == [2, 1, 0]


def test_words_are_whole_and_spelt_as_in_the_text():
    (item,) = explain_texts(
        ["unbelievable film"], lambda words: 0.2 + ("unbelievable" in words) / 2
    )
    assert item.players == ["unbelievable", "film"]
    assert_allclose(item.values[:, 1], [0.5, 0], atol=1e-12)


@pytest.mark.parametrize("exact_up_to", [8, 2])
def test_a_planted_interaction_is_the_first_merge(exact_up_to):
    def score(words):
        return 0.4 * ("superb" in words) + 0.02 * len(words) + 0.1 * ({"not", "bad"} <= set(words))

    (item,) = explain_texts(["a superb plot not bad at all"], score, exact_up_to=exact_up_to)
    assert item.players[item.merges[0].start : item.merges[0].stop] == ["not", "bad"]
    assert (item.merges[-1].start, item.merges[-1].stop) == (0, 7)


def test_many_texts_share_each_call_and_no_input_is_scored_twice():
    calls = []

    def score(texts):
        calls.append(texts)
        return np.zeros((len(texts), 2))

    solve([word_game(f"a b c{k}") for k in range(50)], score, Limits())
    assert [len(texts) for texts in calls] == [4 + 4 * 50]


def test_a_text_past_the_limit_is_refused_before_any_scoring():
    with pytest.raises(ValueError, match="Row 1 has 1001 parts"):
        explain_texts(["a", "a " * 1001], None)
