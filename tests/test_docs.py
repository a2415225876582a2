import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import qjax

ROOT = Path(__file__).parents[1]
PAGES = {
    page.name: page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}


def examples(page, language="python"):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL))


@pytest.mark.parametrize("page", sorted(page for page in PAGES if examples(page)))
def test_python_examples_run(page, hub, corpus_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile(examples(page), page, "exec"), {})


def test_the_pickle_recipe_gives_a_table_and_arrays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    speakers, labels = {0: [[0, 1], [1, 0]], 1: [[1, 0]]}, {0: [4, 6], 1: [0]}
    text, audio = ({0: np.ones((2, size)), 1: np.ones((1, size))} for size in (6, 3))
    items = [{}, speakers, labels, text, audio, {}, {0}, {1}, {}]
    Path("MELD_features_raw.pkl").write_bytes(pickle.dumps(items))
    exec(examples("qmnn.md", "py"), {})
    assert qjax.read_table("train.csv").to_numpy().tolist() == [["0", "1", "4"], ["0", "0", "6"]]
    with np.load("train.npz") as arrays:
        assert {name: array.shape for name, array in arrays.items()} == {
            "language": (2, 6),
            "audio": (2, 3),
        }
