"""`explain`, `compare`, `export` and `sweep`."""

import html.parser
import json
import re
import xml.etree.ElementTree as ET

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import qjax

NASTY = "<script>$x^2$[red]%&"


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.links = set(), [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [v for k, v in attributes if k.endswith(("href", "src")) and v[0] != "#"]

    def handle_data(self, data):
        self.texts.append(data)


def assert_safe(path, *texts):
    page = Page(path)
    assert ("script" in page.tags, "svg" in page.tags, page.links) == (False, True, [])
    for text in texts:
        assert any(text in piece for piece in page.texts)


@pytest.fixture(scope="module")
def nasty(qjax_command, tmp_path_factory, reviews):
    """A folder with a table and two runs, where markup stands in a text, a label and a header."""
    folder = tmp_path_factory.mktemp("nasty")
    table = pd.DataFrame({"text": reviews[0], "label": reviews[1]}).replace("pos", f"pos{NASTY}")
    table.loc[0, "text"] = f"=1+1 {NASTY} good 好"
    table.loc[1, "text"] = "a good film"
    table[f"by{NASTY}"] = [f"only{NASTY}", "rest", "rest"] * 80
    table.to_csv(folder / "data.csv", index=False)
    for seed, run in enumerate(("one", "two")):
        qjax_command(
            "train",
            folder / "data.csv",
            "--model",
            "fasttext",
            "--buckets",
            0,
            "--seed",
            seed,
            "--out",
            folder / run,
        )
    return folder


def test_explain_writes_a_safe_page_values_and_figures(qjax_command, nasty, tmp_path):
    outputs = (
        "--out",
        tmp_path / "r.html",
        "--values",
        tmp_path / "v.csv",
        "--figures",
        tmp_path / "f",
    )
    options = (
        "--against",
        nasty / "two",
        "--by",
        f"by{NASTY}",
        "--first",
        3,
        "--figure-format",
        "svg",
    )
    result = qjax_command("explain", nasty / "one", nasty / "data.csv", *outputs, *options)
    assert re.search(
        rf"only{re.escape(NASTY)} +80 .*1.000 \(recall of pos{re.escape(NASTY)}\)", result.stdout
    )
    assert_safe(
        tmp_path / "r.html", f"=1+1 {NASTY} good 好", f"by{NASTY}", f"pos{NASTY}", "first 3 of 240"
    )
    drawn = list(ET.parse(tmp_path / "f" / "row-1.svg").getroot().itertext())
    assert (drawn.count(NASTY), drawn.count("好")) == (2, 2)

    values = pd.read_csv(tmp_path / "v.csv", keep_default_na=False)
    assert values["part"][:5].tolist() == ["", "'=1+1", NASTY, "good", "好"]
    sums = values[values["run"] == "two"].groupby("row").sum().filter(like="value_")
    assert_allclose(
        sums,
        qjax.load(nasty / "two").predict_proba(pd.read_csv(nasty / "data.csv")["text"][:3]),
        atol=1e-4,
    )
    assert "exists" in qjax_command("explain", nasty / "one", "--text", "a", *outputs).stderr


def test_explain_selects_the_errors(qjax_command, nasty, tmp_path):
    outputs = (
        "--out",
        tmp_path / "r.html",
        "--values",
        tmp_path / "v.jsonl",
        "--figures",
        tmp_path,
    )
    result = qjax_command(
        "explain", nasty / "one", nasty / "data.csv", "--errors", "--by", "length", *outputs
    )
    assert "5–6 words" in result.stdout
    assert set(pd.read_json(tmp_path / "v.jsonl", lines=True)["row"]) == {2}
    assert (tmp_path / "row-2.pdf").read_bytes().startswith(b"%PDF")


def test_compare_reports_in_every_format(qjax_command, nasty, tmp_path, reviews):
    test = tmp_path / f"t{NASTY}.csv"
    pd.read_csv(nasty / "data.csv")[:60].to_csv(test, index=False)
    command = (
        "compare",
        nasty / "data.csv",
        "--like",
        nasty / "one",
        "--seeds",
        2,
        "--trials",
        1,
        "--epochs",
        8,
    )
    command += ("--test", test, "--test", nasty / "data.csv", "--out", tmp_path / "out")
    assert "3 cells remain" in qjax_command(*command, "--shard", "0/2").stderr
    result = qjax_command(*command)
    assert "3 of 6 cells are already finished" in result.stderr
    assert "also occur in the training data" in result.stderr
    assert f"{NASTY}.csv: “fasttext” is better than “majority”." in result.stdout
    assert_safe(tmp_path / "out" / "report.html", f"t{NASTY}.csv: 60 rows")
    latex, markdown, summary = (
        (tmp_path / "out" / f"comparison.{s}").read_text("utf-8") for s in ("tex", "md", "json")
    )
    assert r"\textless{}script\textgreater{}\$x\textasciicircum{}2\${[}red{]}\%\&" in latex
    assert r"&lt;script>\$x^2\$\[red\]%&amp;" in markdown
    predictions = pd.read_csv(tmp_path / "out" / "predictions.csv")[:60]
    accuracy = predictions.filter(like="fasttext").eq(predictions["label"], axis=0).mean(axis=None)
    assert json.loads(summary)["rows"][0]["mean"] == pytest.approx(accuracy, abs=1e-4)


def test_compare_gives_the_transfer_classifier_all_its_controls(
    qjax_command, nasty, tiny_bert, tmp_path, monkeypatch
):
    monkeypatch.setattr("qjax.studies.diagnostics._QUBITS", ())
    monkeypatch.setattr("qjax.studies.diagnostics._DEPTHS", ())
    options = (
        "--encoder",
        tiny_bert,
        "--qubits",
        2,
        "--epochs",
        2,
        "--seeds",
        2,
        "--trials",
        1,
        "--json",
    )
    summary = json.loads(
        qjax_command("compare", nasty / "data.csv", "--out", tmp_path, *options).stdout
    )
    assert [(row["row"], row["circuit_parameters"]) for row in summary["rows"]] == [
        ("quantum head", 12),
        ("random angles", 0),
        ("no CNOTs", 12),
        *((name, 0) for name in ("no circuit", "matched classical head", "linear head")),
        *((name, 0) for name in ("logistic regression", "TF-IDF", "majority")),
    ]
    unchanged = summary["entanglement"]["no CNOTs"]
    assert unchanged["output"] == pytest.approx(unchanged["input"], abs=1e-4)
    assert summary["settings"]["freeze"]
    assert_safe(tmp_path / "report.html", "Gradient variance")


def test_export_backends_and_sweep(qjax_command, run, data, nasty, tmp_path):
    exported = qjax_command("export", run, "--text", "a good film")
    assert exported.stdout == qjax.load(run).to_qasm(["a good film"])[0].qasm
    assert re.search(r"preparation +13 +6 ", exported.stderr)
    assert "has no circuit" in qjax_command("export", nasty / "one", "--text", "a").stderr

    def accuracy(*flags):
        return json.loads(qjax_command("evaluate", run, data, "--json", *flags).stdout)["accuracy"]

    assert (
        accuracy("--device", "default.qubit")
        == accuracy()
        > accuracy("--shots", 1, "--noise", 0.05) + 0.2
    )
    assert (
        "PennyLane cannot run on device 'nope'"
        in qjax_command("evaluate", run, data, "--device", "nope").stderr
    )
    swept = qjax_command(
        "sweep", run, data, "--out", tmp_path / "s.svg", "--noise", 0, "--noise", 0.5
    )
    assert re.search(
        r"at noise 0, it needs [\d,]+ shots.*\n.*0.5, 1,048,576 shots are not", swept.stdout
    )
    assert "noise 0.5" in (tmp_path / "s.svg").read_text()
