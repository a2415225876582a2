import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import shap
from numpy.testing import assert_allclose

import qjax


@pytest.fixture(scope="module")
def fitted(tiny_bert, reviews):
    return qjax.TextClassifier(encoder=tiny_bert, freeze=True, qubits=3).fit(*reviews)


@pytest.mark.parametrize(("mask", "token"), [("delete", ""), ("token", "[MASK]")])
def test_values_match_shap_over_predict_proba(fitted, mask, token):
    words = np.array("the film was very good".split())

    def model(masks):
        return fitted.predict_proba([" ".join(np.where(row > 0, words, token)) for row in masks])

    theirs = shap.ExactExplainer(model, np.zeros((1, 5)))(np.ones((1, 5)))
    ours = fitted.explain([" ".join(words)], mask=mask)
    assert np.abs(theirs.values).max() > 0.01
    assert_allclose(ours.values, theirs.values, atol=1e-4)


@pytest.mark.parametrize(
    "texts",
    [
        ["good film", "a very bad plot and a very fine film it was", "bad"],
        ["good film", "bad plot"],
        ["a good film"],
    ],
)
def test_shaps_own_plots_work(fitted, texts):
    plt.switch_backend("agg")
    explanation, probabilities = fitted.explain(texts), fitted.predict_proba(texts)
    assert explanation.methods == ["exact" if len(text) < 20 else "owen" for text in texts]
    for row, text in enumerate(texts):
        one = explanation[row]
        assert list(one.data) == text.split()
        assert_allclose(one.base_values + one.values.sum(axis=0), probabilities[row], atol=1e-4)
    assert "good" in shap.plots.text(explanation, display=False)
    assert "good" in shap.plots.text(explanation[0, :, "pos"], display=False)
    for plot, shown in [
        (shap.plots.bar, explanation[0, :, "pos"]),
        (shap.plots.waterfall, explanation[0, :, "pos"]),
        (shap.plots.bar, explanation[:, :, "pos"].mean(0)),
    ]:
        plot(shown, show=False)
        labels = [label.get_text() for axes in plt.gcf().axes for label in axes.get_yticklabels()]
        assert any("good" in label for label in labels)
        plt.close("all")


def test_an_utterance_is_attributed_to_the_utterance_and_modality_that_decide_it(rng):
    table = pd.DataFrame({"a": rng.choice([-1.0, 1.0], 600), "b": rng.normal(size=600)})
    table["dialogue"] = np.arange(600) // 4
    options = {"modalities": {"audio": ["a"], "video": ["b"]}, "dimension": 8, "weight_decay": 0.0}
    fitted = qjax.DialogueClassifier(**options, input_dropout=0.0, epochs=30, learning_rate=0.02)
    fitted.fit(table, table["a"] + table.groupby("dialogue")["a"].shift(fill_value=1) > 1)
    probe = pd.DataFrame({"a": [-1.0, 1, 1, 1], "b": 0.3, "dialogue": 0, "speaker": list("WXYZ")})
    (item,) = fitted.attribute(probe, rows=[2])
    assert item.players == ["[-2] W", "[-1] X", "[audio]", "[video]"]
    assert_allclose(item.score, fitted.predict_proba(probe)[2], atol=1e-5)
    assert_allclose(item.base + item.values.sum(axis=0), item.score, atol=1e-9)
    assert item.values[2, 1] > abs(item.values[3, 1])

    # The players' absence is checked against editing the table itself.
    def edited(mask):
        rows = probe[:3].copy()
        rows.loc[2, ["a", "b"]] = np.where(mask[2:], rows.loc[2, ["a", "b"]], np.nan).astype(float)
        both = pd.concat([rows[np.r_[mask[:2] > 0, True]], probe[:1].assign(dialogue=1)])
        return fitted.predict_proba(both)[-2]

    with pytest.warns(qjax.QjaxWarning, match="absent"):
        theirs = shap.ExactExplainer(lambda m: np.array(list(map(edited, m))), np.zeros((1, 4)))(
            np.ones((1, 4))
        )
    assert_allclose(item.values, theirs.values[0], atol=1e-4)
