import csv
import io
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import qjax
from qjax.cli.main import app
from qjax.config.options import OPTIONS

COLUMNS = ("--text-column", "frase", "--label-column", "voto")


def test_predict_gives_each_row_back_with_the_estimators_probabilities(
    qjax_command, run, data, reviews
):
    table = pd.read_csv(io.StringIO(qjax_command("predict", run, data).stdout))
    added = ["prediction", "probability_mixed", "probability_neg", "probability_pos"]
    assert list(table.columns) == ["frase", "voto", "[red]source", *added]
    assert table["frase"].tolist() == reviews[0]
    assert (table["prediction"] == table["voto"]).mean() > 0.9
    assert_allclose(table[added[1:]], qjax.load(run).predict_proba(reviews[0]), atol=1e-6)


def test_predict_texts_and_files(qjax_command, run, tmp_path):
    result = qjax_command("predict", run, "--text", "=a very good film", "--text", "")
    assert [row[0] for row in csv.reader(io.StringIO(result.stdout))] == [
        "text",
        "'=a very good film",
        "",
    ]
    first, second = tmp_path / "first.jsonl", tmp_path / "second.tsv"
    qjax_command("predict", run, "--text", "the film was good", "--out", first)
    assert json.loads(first.read_text())["prediction"] == "pos"
    qjax_command("predict", run, first, "--out", second)
    assert qjax.read_table(second)[["prediction", "new_prediction"]].to_numpy().tolist() == [
        ["pos"] * 2
    ]
    assert "--overwrite" in qjax_command("predict", run, first, "--out", first).stderr


def test_evaluate_prints_json_and_keeps_markup_as_text(qjax_command, run, data, reviews):
    scores = json.loads(qjax_command("evaluate", run, data, "--json").stdout)
    assert scores["accuracy"] == qjax.load(run).score(*reviews)
    assert scores["majority"]["accuracy"] == pytest.approx(1 / 3)
    shown = qjax_command("evaluate", run, data, "--by", "[red]source").stdout
    assert all(text in shown for text in ("[red]source", "[bold]", r"b\x1b[2J"))


def test_saved_settings_replay_the_run(qjax_command, run, data, tmp_path):
    qjax_command("train", data, "--out", tmp_path, "--config", run / "settings.json", *COLUMNS)
    assert (tmp_path / "weights.safetensors").read_bytes() == (
        run / "weights.safetensors"
    ).read_bytes()


def test_qlm_ee_lists_its_entangled_pairs(qjax_command, data, tmp_path):
    options = ("--model", "qlm-ee", "--method", "qrk4", "--alpha", 0.2, "--measurements", 20)
    qjax_command("train", data, "--out", tmp_path, *options, *COLUMNS)
    assert json.loads(qjax_command("evaluate", tmp_path, data, "--json").stdout)["accuracy"] > 0.9
    pairs = pd.read_csv(
        io.StringIO(qjax_command("entanglement", tmp_path, data, "--top", 3).stdout)
    )
    expected = qjax.load(tmp_path).entanglement(pd.read_csv(data)["frase"])[:3]
    pd.testing.assert_frame_equal(pairs, expected, check_dtype=False, atol=1e-6)


def test_qmnn_reads_feature_columns_and_arrays(qjax_command, reviews, tiny_bert, tmp_path, rng):
    texts, labels = reviews
    file, arrays, run = tmp_path / "talk.csv", tmp_path / "talk.npz", tmp_path / "run"
    table = pd.DataFrame({"dialogue": np.arange(240) // 4, "speaker": "Ann", "text": texts})
    table[["p1", "p2"]], video = rng.normal(size=(240, 2)), rng.normal(size=(240, 3))
    video[:, 0] += 8 * np.unique(labels, return_inverse=True)[1]
    renamed = table.rename(columns={"dialogue": "Talk", "speaker": "Speaker", "text": "Utterance"})
    renamed.assign(Emotion=labels).to_csv(file, sep=";", decimal=",", index=False)
    np.savez(arrays, video=video)
    options = (
        "--model",
        "qmnn",
        "--encoder",
        tiny_bert,
        "--dialogue-column",
        "talk",
        "--dimension",
        16,
        "--learning-rate",
        0.01,
    )
    qjax_command(
        "train", file, "--out", run, *options, "--modality", "audio=p*", "--features", arrays
    )

    table[["video_0", "video_1", "video_2"]] = video
    output = pd.read_csv(
        io.StringIO(qjax_command("predict", run, file, "--features", arrays).stdout)
    )
    assert_allclose(output.iloc[:, -3:], qjax.load(run).predict_proba(table), atol=1e-5)
    scores = json.loads(qjax_command("evaluate", run, file, "--features", arrays, "--json").stdout)
    assert scores["accuracy"] > 0.8
    spoken = qjax_command("predict", run, "--text", "good", "--text", "bad")
    assert len(spoken.stdout.splitlines()) == 3
    assert "'video' is absent from 2 of 2 rows" in spoken.stderr
    np.savez(arrays, video=video[1:])
    assert "one row for each" in qjax_command("predict", run, file, "--features", arrays).stderr


def test_every_option_has_a_flag(
    qjax_command,
):
    shown = qjax_command("train", "--help").stdout
    assert "--seed" in shown
    command = qjax.cli.main.typer.main.get_command(app).commands["train"]
    assert {parameter.name for parameter in command.params} >= set(OPTIONS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train missing.csv --out {new}", "neither a file nor a corpus"),
        ("train {data} --out {new}", "--text-column"),
        ("train demo --out {run}", "holds a finished run"),
        ("train demo --out {new} --head linear --qubits 3", "qubits would have no effect"),
        ("train demo --out {new} --encoder ./no/such/folder", "is not a folder"),
        ("predict {run}", "either DATA or --text"),
        ("predict {new} --text a", "not a qjax run"),
        ("evaluate {run} demo", "training never saw"),
        ("evaluate {run} {data} --split test", "is a file"),
        ("evaluate {run} {data} --by nothing", "no column 'nothing'"),
    ],
)
def test_failures_are_one_line(qjax_command, arguments, message, run, data, tmp_path):
    places = {"run": run, "data": data, "new": tmp_path / "new"}
    result = qjax_command(*(word.format(**places) for word in arguments.split()), "--quiet")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr
    assert not places["new"].exists()


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=True
    )


def test_help_imports_nothing_heavy():
    imports = python("-X", "importtime", "-m", "qjax", "train", "--help").stderr
    assert {line.split()[-1] for line in imports.splitlines()}.isdisjoint(
        {"jax", "numpy", "pandas"}
    )


def test_predict_works_offline_without_transformers_and_fills_the_cache(run, tmp_path):
    arguments = ("-X", "importtime", "-m", "qjax", "predict", run, "--text", "a very bad plot")
    result = python(*arguments, HF_HUB_OFFLINE="1", JAX_COMPILATION_CACHE_DIR=str(tmp_path))
    assert result.stdout.splitlines()[1].startswith("a very bad plot,neg,")
    imported = {line.split()[-1] for line in result.stderr.splitlines()}
    assert imported & {"jax", "transformers", "sklearn"} == {"jax"}
    assert any(tmp_path.iterdir())


def test_demo_beats_the_majority_class(qjax_command, hub, tmp_path):
    qjax_command("train", "demo", "--out", tmp_path)
    scores = json.loads(qjax_command("evaluate", tmp_path, "demo", "--json").stdout)
    assert scores["accuracy"] > scores["majority"]["accuracy"] + 0.25
