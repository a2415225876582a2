"""Every example in the README and the manual is run."""

import os
import pickle
import re
import runpy
import shlex
import sys
from pathlib import Path

import jax
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import qjax
from qjax.cli.main import app
from qjax.models import Duration
from qjax.nn import checkpoints

ROOT = Path(__file__).parents[1]
PAGES = {
    page.name: page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}


def examples(page, language="python"):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL))


def commands(page):
    """Return a page's commands, but for the two that `.ci/run` itself consists of."""
    lines = (
        part.strip() for line in examples(page, "sh").splitlines() for part in line.split("&&")
    )
    return [line for line in lines if line and not line.startswith(("pip install", "pytest"))]


@pytest.mark.parametrize("page", sorted(page for page in PAGES if examples(page)))
def test_python_examples_run(page, hub, corpus_folder, tmp_path, monkeypatch):
    if "import torch" in examples(page):
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    exec(compile(examples(page), page, "exec"), {})


@pytest.fixture
def small_world(tiny_bert, reviews, rng, tmp_path, monkeypatch):
    """The files that the pages name. Any encoder is a tiny one, and training lasts an epoch."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ | {"SLURM_ARRAY_TASK_ID": "0"})
    monkeypatch.setattr(checkpoints, "_download", lambda name: Path(tiny_bert))
    monkeypatch.setattr(Duration, "epochs", lambda *_: 1)
    monkeypatch.setattr("qjax.studies.comparison.gradient_table", lambda settings: [])
    monkeypatch.setattr(jax.distributed, "initialize", lambda: None)
    table = pd.DataFrame({"text": reviews[0], "label": reviews[1]})
    table[:200].to_csv("reviews.csv", index=False)
    table[200:].to_csv("held_out.csv", index=False)
    features = pd.DataFrame(rng.normal(size=(240, 3)), columns=["pitch", "energy", "v_0"])
    table.join(features).assign(dialogue=np.arange(240) // 4).to_csv("talks.csv", index=False)
    np.savez("talks.npz", audio=features.to_numpy())


@pytest.mark.parametrize("page", sorted(page for page in PAGES if commands(page)))
@pytest.mark.filterwarnings("ignore::qjax.notices.QjaxWarning")
def test_commands_run(page, corpus_folder, small_world, tmp_path, monkeypatch):
    for line in commands(page):
        program, *arguments = shlex.split(os.path.expandvars(line.removeprefix("srun ")))
        if program == "python":
            monkeypatch.syspath_prepend(ROOT / "experiments")
            monkeypatch.setattr(sys, "argv", [*arguments, "--quick", "--root", str(tmp_path)])
            before = set(tmp_path.glob("docs/*/*.md"))
            runpy.run_path(str(ROOT / arguments[0]), run_name="__main__")
            (written,) = set(tmp_path.glob("docs/*/*.md")) - before
            assert re.search(r"\d \([12]\) \|", written.read_text("utf-8"))
            continue
        fewer = ["--seeds=2", "--trials=1"] * (arguments[0] == "compare")
        result = CliRunner().invoke(app, arguments + fewer, catch_exceptions=False)
        assert (program, result.exit_code) == ("qjax", 0), result.stderr


def test_links_lead_somewhere_and_the_api_page_is_whole():
    for page, text in PAGES.items():
        folder = ROOT if page == "README.md" else ROOT / "docs"
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = folder / (file or page)
            assert target.exists(), (page, file)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles
                ]
    assert set(qjax.__all__) <= set(re.findall(r"`(\w+)`", PAGES["api.md"]))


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
