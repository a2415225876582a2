import json
import pickle
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import qjax
from qjax.data.tokens import Tokenizer
from qjax.training import loop


@pytest.fixture(scope="module")
def recipe(tiny_bert):
    return qjax.TextClassifier(
        encoder=tiny_bert, learning_rate=0.02, encoder_learning_rate=0.02, epochs=8, patience=0
    )


@pytest.fixture(scope="module")
def fitted(recipe, reviews):
    return clone(recipe).fit(*reviews)


def test_it_learns_and_columns_follow_the_sorted_classes(fitted):
    texts = ["the film was good", "a very bad plot", "fine and the film"]
    assert fitted.classes_.tolist() == ["mixed", "neg", "pos"]
    assert fitted.predict(texts).tolist() == ["pos", "neg", "mixed"]
    assert fitted.predict_proba(texts).argmax(axis=1).tolist() == [2, 1, 0]
    assert_allclose(fitted.predict_proba(["", "unknown"]).sum(axis=1), 1)
    assert fitted.predict([]).shape == (0,)


@pytest.mark.parametrize(
    "options", [{}, {"freeze": True}, {"preset": "paper"}, {"head": "mlp", "pooling": "first"}]
)
@pytest.mark.filterwarnings("ignore::qjax.notices.QjaxWarning")
def test_a_moved_run_loads_without_its_encoder_and_replays(options, tiny_bert, reviews, tmp_path):
    encoder = shutil.copytree(tiny_bert, tmp_path / "encoder")
    model = qjax.TextClassifier(encoder=encoder, epochs=2, **options).fit(*reviews)
    model.save(tmp_path / "a")
    settings = json.loads((tmp_path / "a" / "settings.json").read_text())
    replay = qjax.TextClassifier(**settings).fit(*reviews)
    shutil.rmtree(encoder)
    folder = (tmp_path / "a").rename(tmp_path / "b")
    loaded, texts = qjax.load(folder), reviews[0][:40]
    assert {file.suffix for file in folder.iterdir()} == {".json", ".safetensors"}
    assert (loaded.history_, loaded.validation_rows_) == (model.history_, model.validation_rows_)
    assert_array_equal(loaded.predict(texts), model.predict(texts))
    assert_array_equal(replay.predict_proba(texts), model.predict_proba(texts))
    for twin in (loaded, pickle.loads(pickle.dumps(model))):
        assert_allclose(twin.predict_proba(texts), model.predict_proba(texts), atol=1e-5)


def test_another_seed_gives_another_model(recipe, fitted, reviews):
    other = clone(recipe).set_params(random_state=1).fit(*reviews)
    assert other.validation_rows_ != fitted.validation_rows_
    assert other.history_[0]["loss"] != fitted.history_[0]["loss"]


def assert_same_weights(a, b):
    first, second = a.model_.export().tensors, b.model_.export().tensors
    assert first.keys() == second.keys()
    for name in first:
        assert_array_equal(first[name], second[name])


def stop_after_two(record):
    if record["epoch"] == 2:
        raise KeyboardInterrupt


def test_resuming_ends_with_the_weights_of_an_unbroken_run(recipe, fitted, reviews, tmp_path):
    texts, labels = reviews
    with pytest.raises(KeyboardInterrupt):
        clone(recipe).fit(*reviews, run_dir=tmp_path, callback=stop_after_two)
    with pytest.raises(FileExistsError, match="resume or overwrite"):
        clone(recipe).fit(*reviews, run_dir=tmp_path)
    with pytest.raises(ValueError, match="other dropout"):
        clone(recipe).set_params(dropout=0.3).fit(*reviews, run_dir=tmp_path, resume=True)
    with pytest.raises(ValueError, match="other data"):
        clone(recipe).fit(texts[::-1], labels[::-1], run_dir=tmp_path, resume=True)
    for remaining in ([3, 4, 5, 6, 7, 8], []):
        records = []
        resumed = clone(recipe).fit(
            *reviews, run_dir=tmp_path, resume=True, callback=records.append
        )
        assert [record["epoch"] for record in records] == remaining
        assert_same_weights(resumed, fitted)


def test_resuming_within_an_epoch(recipe, reviews, tmp_path, monkeypatch):
    recipe = clone(recipe).set_params(batch_size=8, epochs=2)
    allowed, real = iter(range(6)), loop.run_steps
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(loop, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
        patch.setattr(loop, "run_steps", lambda *args: (next(allowed), real(*args))[1])
        clone(recipe).fit(*reviews, run_dir=tmp_path)
    resumed = clone(recipe).fit(*reviews, run_dir=tmp_path, resume=True)
    assert_same_weights(resumed, recipe.fit(*reviews))
    assert [r["loss"] for r in resumed.history_] == [r["loss"] for r in recipe.history_]


def test_a_search_over_a_frozen_encoder_embeds_each_text_once(
    tiny_bert, reviews, tmp_path, monkeypatch
):
    seen, real = [], Tokenizer.__call__
    monkeypatch.setattr(Tokenizer, "__call__", lambda self, x: (seen.extend(x), real(self, x))[1])
    model = qjax.TextClassifier(encoder=shutil.copytree(tiny_bert, tmp_path / "e"), freeze=True)
    search = GridSearchCV(model, {"head": ["quantum", "linear"]}, cv=2).fit(*reviews)
    assert sorted(seen) == sorted(set(reviews[0]))
    assert search.best_score_ > 0.6


def test_text_encoder_stands_in_a_pipeline(tiny_bert, reviews):
    pipeline = make_pipeline(qjax.TextEncoder(tiny_bert), LogisticRegression(C=100))
    assert clone(pipeline).fit(*reviews).score(*reviews) > 0.7


def test_own_validation_data_is_used_and_overlap_is_counted(recipe, reviews):
    texts, labels = reviews
    with pytest.warns(qjax.QjaxWarning, match="7 validation row.* in the training data"):
        model = clone(recipe).fit(texts, labels, validation=(texts[:7], labels[:7]))
    assert (model.validation_scores_["examples"], model.class_counts_.sum()) == (7, len(texts))


def test_evaluate_scores_each_group(fitted):
    texts = ["the film was good", "a very bad plot", "a very bad plot"]
    scores = fitted.evaluate(texts, ["pos", "neg", "pos"], by="xxy")
    assert scores["accuracy"] == pytest.approx(2 / 3)
    assert {name: group["accuracy"] for name, group in scores["groups"].items()} == {"x": 1, "y": 0}
    with pytest.raises(ValueError, match=r"never saw, \['odd'\]"):
        fitted.evaluate(["a"], ["odd"])


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ("a text", [0], "not a single string"),
        (["a", np.nan], [0, 1], "row 1 is nan"),
        (["a", "b"], [0], "2 examples but 1 labels"),
        (["a", "b"], ["x", None], "missing, first in row 1"),
        (["a", "b"], ["x", np.nan], "missing, first in row 1"),
        (["", " "], [0, 1], "Every training text is empty"),
        (["a", "b"], [1, 1], "only one class"),
    ],
)
def test_bad_input_is_explained(recipe, X, y, message):
    with pytest.raises(ValueError, match=message):
        clone(recipe).fit(X, y)
