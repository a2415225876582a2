import io

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import qjax
from qjax.cli import streaming
from qjax.models import base


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(streaming, "ROWS_AT_ONCE", 16)


@pytest.fixture
def pieces(monkeypatch):
    sizes, real = [], streaming.predicted_rows
    monkeypatch.setattr(
        streaming, "predicted_rows", lambda *a: (sizes.append(len(a[2])), real(*a))[1]
    )
    return sizes


def test_pieces_keep_the_order_and_add_up_their_warnings(
    qjax_command, run, reviews, tmp_path, pieces
):
    texts = [text * (1 + 50 * (k % 20 == 0)) for k, text in enumerate(reviews[0][:70])]
    pd.DataFrame({"text": texts}).to_parquet(tmp_path / "t.parquet")
    result = qjax_command("predict", run, tmp_path / "t.parquet")
    assert pieces == [16, 16, 16, 16, 6]
    assert result.stderr.count("were cut") == result.stderr.count("4 of 70 texts were cut") == 1
    with pytest.warns(qjax.QjaxWarning, match="cut"):
        expected = qjax.load(run).predict_proba(texts)
    assert_allclose(pd.read_csv(io.StringIO(result.stdout)).iloc[:, 2:], expected, atol=1e-5)


def test_a_late_fault_is_found_before_any_output(qjax_command, run, tmp_path):
    (tmp_path / "t.csv").write_bytes(b"text,n\n" + b"good film,1\n" * 9000 + b"cos\xec,1\n")
    result = qjax_command("predict", run, tmp_path / "t.csv")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "line 9002, is not valid utf-8" in result.stderr


def test_no_dialogue_is_parted(qjax_command, rng, tmp_path, pieces):
    table = pd.DataFrame({"dialogue": np.arange(90) // 7, "x": rng.normal(size=90)})
    table.loc[50, "dialogue"] = 1
    fitted = qjax.DialogueClassifier(modalities={"a": ["x"]}, dimension=4, epochs=3)
    fitted.fit(table, table["x"] > 0, run_dir=tmp_path / "run")
    table.to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=",")
    result = qjax_command("predict", tmp_path / "run", tmp_path / "t.csv")
    assert (len(pieces) > 2, sum(pieces)) == (True, 90)
    assert_allclose(
        pd.read_csv(io.StringIO(result.stdout)).iloc[:, 3:], fitted.predict_proba(table), atol=1e-5
    )


def test_inputs_of_ever_changing_length_have_few_shapes(run, rng, monkeypatch):
    fitted, shapes = qjax.load(run), set()

    def note(graph, state, arrays):
        shapes.add(tuple(leaf.shape for leaf in jax.tree.leaves(arrays)))
        return np.zeros((len(arrays.starts), 3))

    monkeypatch.setattr(base, "_forward", note)
    counts = []
    for _ in range(2):
        for _ in range(300):
            size, longest = (int(2 ** rng.uniform(0, top)) for top in (8, 4.5))
            fitted.predict(["good " * n for n in rng.integers(longest + 1, size=size)])
        counts.append(len(shapes))
    assert counts[1] <= min(15, counts[0] + 1)
