import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import qjax
from qjax.estimators import together
from qjax.studies import (
    cross_validation_folds,
    fixed_fold,
    gradient_variance,
    meyer_wallach,
    run_grid,
)


@pytest.fixture
def blobs(rng):
    X = rng.normal(size=(200, 4))
    return X, np.where(X[:, 0] + rng.normal(size=200) / 2 > 0, "yes", "no")


class Spy(LogisticRegression):
    calls = []  # noqa: RUF012

    def fit(self, X, y):
        self.calls.append(("fit", len(X)))
        return super().fit(X, y)

    def predict(self, X):
        self.calls.append(("predict", len(X)))
        return super().predict(X)


def test_training_the_circuit_helps_on_a_teachers_labels(rng):
    X, angles = rng.normal(size=(2000, 8)), rng.uniform(0, 6, (2, 3, 3))
    y = np.asarray(qjax.expect_z(qjax.strong_entangler(qjax.amplitude_encode(X), angles))[:, 0] > 0)
    student = qjax.CircuitClassifier(
        projection=False, ansatz="strong", depth=3, dropout=0.0, learning_rate=0.03, epochs=10
    )
    rows = qjax.controls(student, X, y, trials=1)
    result = qjax.compare({name: rows[name] for name in ("quantum head", "random angles")}, X, y)
    assert result.verdict == ["Training the circuit helped."]
    assert result.table["circuit_parameters"].tolist() == [27, 0]


def test_seeds_and_rates_under_vmap_give_what_fit_gives(blobs, monkeypatch):
    options = {"qubits": 2, "epochs": 8, "patience": 2, "select_by": "loss"}
    models = [
        qjax.CircuitClassifier(**options, random_state=k, learning_rate=rate)
        for k, rate in enumerate((0.1, 0.0, 0.01))
    ]
    alone = [clone(model).fit(*blobs) for model in models]
    monkeypatch.setattr(together.Trainer, "run", None)
    assert len({len(model.history_) for model in alone}) > 1
    for single, (joint, _) in zip(alone, together.fit_each(models, *blobs, None), strict=True):
        assert (joint.best_epoch_, len(joint.history_)) == (
            single.best_epoch_,
            len(single.history_),
        )
        assert_allclose(joint.predict_proba(blobs[0]), single.predict_proba(blobs[0]), atol=2e-3)


def test_candidates_are_chosen_on_validation_and_only_one_meets_the_test_rows(blobs):
    Spy.calls.clear()
    rows = {"tuned": [Spy(class_weight={"no": 1e6}), Spy()], "majority": DummyClassifier()}
    result = qjax.compare(rows, *blobs, seeds=1)
    (_, train), (_, validation), *_, (_, test) = Spy.calls
    assert Spy.calls == [("fit", train), ("predict", validation)] * 2 + [("predict", test)]
    assert (train + validation + test, test, result.records[0]["chosen"]) == (200, 40, 1)
    assert result.verdict[0].startswith("There is no verdict")


def test_finished_cells_are_kept_until_settings_or_data_change(blobs, tmp_path):
    def fits(model, X, seeds):
        Spy.calls.clear()
        rows = {"spy": model, "majority": DummyClassifier()}
        qjax.compare(rows, X, blobs[1], seeds=seeds, out=tmp_path)
        return sum(kind == "fit" for kind, _ in Spy.calls)

    X = blobs[0]
    assert [fits(Spy(), X, 2), fits(Spy(), X, 2), fits(Spy(), X, 3)] == [2, 0, 1]
    assert [fits(Spy(C=2), X, 2), fits(Spy(), X + 1e-3, 2), fits(Spy(), X, 3)] == [2, 2, 0]
    with pytest.raises(FileExistsError, match="other files"):
        qjax.compare({"a": Spy(), "b": Spy()}, *blobs, out=tmp_path / "cells")


def test_a_changed_file_of_vectors_finds_no_record(reviews, tmp_path):
    (tmp_path / "v.txt").write_text("good 1 2\n")
    rows = {
        "a": qjax.TextClassifier(model="fasttext", buckets=0, epochs=1, vectors=tmp_path / "v.txt")
    }
    grid = rows, [fixed_fold(*reviews)], [0]
    with pytest.warns(qjax.QjaxWarning, match="vectors for 1 of 10"):
        run_grid(*grid, metric="mcc", out=tmp_path / "grid")
    assert len(run_grid(*grid, metric="mcc", out=tmp_path / "grid", train=False)) == 1
    (tmp_path / "v.txt").write_text("good 1 2.5\n")
    assert run_grid(*grid, metric="mcc", out=tmp_path / "grid", train=False) == []


def test_shards_merge_into_the_unsharded_result(blobs, tmp_path):
    rows = {"forest": RandomForestClassifier(3), "majority": DummyClassifier()}
    options = {"seeds": 2, "folds": 3}
    parts = [qjax.compare(rows, *blobs, **options, out=tmp_path, shard=(i, 3)) for i in range(3)]
    assert [part.missing for part in parts] == [8, 4, 0]
    with pytest.raises(ValueError, match="8 cells are not finished"):
        _ = parts[0].verdict
    merged, whole = (qjax.compare(rows, *blobs, **options, out=out) for out in (tmp_path, None))
    assert merged.predictions().equals(whole.predictions())
    assert len(whole.predictions()) == 200
    assert whole.verdict == ["“forest” is better than “majority”."]
    assert json.loads(next((tmp_path / "cells").iterdir()).read_text())["versions"]["jax"]


def test_folds_test_each_row_once_and_part_no_copies():
    texts, labels = [f"text {k % 70}" for k in range(140)], [k % 70 % 2 for k in range(140)]
    folds = cross_validation_folds(texts, labels, 5)
    assert sorted(text for fold in folds for text in fold.tests["test"].X) == sorted(texts)
    for fold in folds:
        parts = [set(part.X) for part in (fold.train, fold.validation, fold.tests["test"])]
        assert sum(map(len, parts)) == 70
        assert abs(fold.tests["test"].y.mean() - 0.5) < 0.1


@pytest.mark.filterwarnings("ignore:The model predicts only")
@pytest.mark.parametrize("projection", [True, False])
def test_the_classical_head_has_as_many_parameters(rng, projection):
    X, y = rng.normal(size=(40, 100)), np.arange(40) % 2
    rows = qjax.controls(qjax.CircuitClassifier(projection=projection, epochs=1), X, y)
    assert {len(candidates) for name, candidates in rows.items() if name != "majority"} == {3}
    quantum, classical = (
        sum(rows[name][0]._begin(X, y, None).model.count_parameters().values())
        for name in ("quantum head", "matched classical head")
    )
    assert classical == pytest.approx(quantum, rel=0.02)


@pytest.mark.parametrize("labels", [["0", "1"], ["-1", "None"], [False, True], [2.0, 7.0]])
def test_the_classical_rows_take_any_labels(labels):
    X, y = [f"{word} {k}" for k in range(40) for word in ("bad", "good")], labels * 40
    rows = qjax.controls(qjax.TextClassifier(model="fasttext"), X, y, trials=1)
    result = qjax.compare({name: rows[name] for name in ("TF-IDF", "majority")}, X, y, seeds=2)
    assert result.table["mean"].tolist() == [1, 0.5]


def test_a_baselines_vectors_come_from_the_same_encoder(tiny_bert):
    rows = qjax.controls(
        qjax.TextClassifier(encoder=tiny_bert), ["a", "b"], [0, 1], baselines=["lstm", "fasttext"]
    )
    assert [rows[name][0].resolve_settings()["vectors"] for name in ("lstm", "fasttext")] == [
        tiny_bert,
        "random",
    ]


@pytest.mark.parametrize("way", ["together", "alone", "kept"])
def test_a_candidate_that_diverges_is_left_out(way, blobs, tmp_path):
    sound = qjax.CircuitClassifier(head="linear", epochs=2)
    wild = sound.variant(learning_rate=1e30, **{"epochs": 3} if way == "alone" else {})
    grid = [fixed_fold(*blobs)], [0]
    options = {"metric": "mcc", **({"out": tmp_path, "keep_runs": True} if way == "kept" else {})}
    with pytest.warns(match="1 of 2 candidates"):
        (record,) = run_grid({"row": [wild, sound]}, *grid, **options)
    (expected,) = run_grid({"row": sound}, *grid, **options)
    assert (record["chosen"], record["predictions"]) == (1, expected["predictions"])
    with pytest.raises(FloatingPointError, match=r"'row'.* lower the learning rate"):
        run_grid({"row": wild}, *grid, **options)


@pytest.mark.parametrize("use_text", [True, False])
def test_the_classical_row_of_a_dialogue_model_reads_every_modality(use_text, tiny_bert):
    y = np.arange(120) % 2
    X = pd.DataFrame({"dialogue": np.arange(120) // 4, "text": "a film", "Pitch": y, "gap": np.nan})
    text = {"encoder": tiny_bert} if use_text else {"use_text": False}
    model = qjax.DialogueClassifier(modalities={"audio": ["pitch", "gap"]}, **text)
    rows = qjax.controls(model, X, y, trials=1)
    rivals = {name: rows[name] for name in ("logistic regression", "majority")}
    assert qjax.compare(rivals, X, y, seeds=2, metric="accuracy").table["mean"].tolist() == [1, 0.5]


def test_stepper_rows():
    rows = qjax.controls(
        qjax.TextClassifier(model="qlm-ee", alpha=0.3),
        ["a", "b"],
        [0, 1],
        steppers=["rk4"],
        baselines=["lstm"],
    )
    assert list(rows) == ["gauss4", "rk4", "original", "α = 0", "lstm", "TF-IDF", "majority"]
    assert [rows[name][0].alpha for name in list(rows)[:4]] == [0.3, 0.3, None, 0]


def test_diagnostics_on_known_states_and_circuits():
    ghz, w, product = np.zeros((3, 8))
    ghz[[0, 7]], w[[1, 2, 4]], product[:] = 2**-0.5, 3**-0.5, 8**-0.5
    assert_allclose(meyer_wallach(np.array([ghz, w, product])), [1, 8 / 9, 0], atol=1e-6)
    # On one wire ⟨Z⟩ is cos(θ + φ), whose derivative has variance ½.
    assert gradient_variance(qjax.basic_ansatz(1, "Y"), 1, samples=4000) == pytest.approx(
        0.5, abs=0.03
    )
