"""Every feature through each interface, at three sizes, with its peak memory.

Each cell is one new process, so its time includes imports and compiling, with the compilation
cache off. Texts are MR's sentences with their words shuffled, so none repeats; the encoder is the
default one. Run `python benchmarks/interfaces.py [sizes | streaming | fits | startup] ...`. The
variable ONLY is a pattern for the rows of the first table.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import header, race, ratio, row, start

import qjax

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
ROWS = (100, 1000, 10_000)

SETUP = """
import sys, warnings, numpy as np, qjax
warnings.simplefilter("ignore")
n, rng = int(sys.argv[1]), np.random.default_rng(0)
"""
STATES = "s = qjax.amplitude_encode(rng.normal(size=(n, 256))); w = rng.normal(size=(6, 8)); a = qjax.basic_ansatz(8); "
TABLE = "t = qjax.read_table(f'{n}.csv'); X, y = t['text'], t['label']; "
FEW = "t = qjax.read_table(f'{n}.csv')[: n // 100]; "
PYTHON = {
    "function: circuit": STATES + "np.asarray(qjax.expect_z(qjax.apply_ansatz(s, w, a)))",
    "function: evolve": STATES
    + "np.asarray(qjax.evolve(np.eye(256, k=1) + np.eye(256, k=-1), s, 1.0))",
    "function: noise and shots": STATES + "qjax.Backend(noise=1e-3, shots=1000).expect_z(s, w, a)",
    "estimator: fit a head": "x = rng.normal(size=(n, 384)); qjax.CircuitClassifier().fit(x, x[:, 0] > 0)",
    "estimator: fit qlm-ee": TABLE + "qjax.TextClassifier(model='qlm-ee').fit(X, y)",
    "estimator: fit qmnn": TABLE
    + "qjax.DialogueClassifier(modalities={'a': 'x'}, use_text=False).fit(t, y)",
    "estimator: predict": TABLE + "qjax.load('run').predict(X)",
    "estimator: explain a hundredth": FEW + "qjax.load('run').explain(t['text'])",
}
COMMANDS = {
    "train, one epoch": "train N.csv --out tuned-N --epochs 1",
    "train --freeze": "train N.csv --out frozen-N --freeze",
    "train text-cnn, one epoch": "train N.csv --out cnn-N --model text-cnn --epochs 1",
    "predict": "predict run N.csv",
    "predict Excel to Excel, qlm-ee": "predict qlm N.xlsx --out out-N.xlsx",
    "evaluate": "evaluate run N.csv",
    "explain a hundredth": "explain run N.csv --first HUNDREDTH --out N.html",
    "compare, 2 seeds and 1 trial": "compare N.csv --out compared-N --seeds 2 --trials 1",
    "sweep": "sweep run N.csv",
    "entanglement": "entanglement qlm N.csv",
}
WITH_TRANSFORMERS = f"""
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer
model = AutoModelForSequenceClassification.from_pretrained("torch-run").eval()
tokenizer = AutoTokenizer.from_pretrained("torch-run")
@torch.inference_mode()
def predict(text):
    return model(**tokenizer([text], return_tensors="pt")).logits.softmax(-1)
print(predict({ENCODER!r}))
"""
FIFTY_FITS = """
import psutil
for k in range(1, 51):
    x = rng.normal(size=(rng.integers(300, 600), 64))
    qjax.CircuitClassifier(random_state=k, learning_rate=k / 5000).fit(x, x[:, 0] > 0)
    texts = [" ".join(map(str, rng.integers(50, size=rng.integers(1, 20)))) for _ in x]
    qjax.TextClassifier(model="qlm-ee", random_state=k, epochs=1).fit(texts, x[:, 0] > 0)
    if k in (1, 10, 30, 50):
        print(f"| after {k} | {psutil.Process().memory_info().rss / 2**20:.0f} |")
"""
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure(*arguments):
    """Return a Python process's seconds and peak MB. A small parent keeps ours out of its peak."""
    began = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", MEASURE, sys.executable, *arguments], capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - began, int(done.stdout) / 1024


def command(line):
    return measure("-m", "qjax", *line.split())


def cell(result):
    return f"{result[0]:.1f} s, {result[1]:.0f} MB"


def table(size):
    rng, source = np.random.default_rng(size), qjax.load_corpus("mr").train
    chosen = source.sample(size, replace=True, random_state=0)
    texts = [" ".join(rng.permutation(text.split())) for text in chosen["text"]]
    columns = {"label": chosen["label"].to_numpy(), "dialogue": np.arange(size) // 10}
    return pd.DataFrame({"text": texts, **columns, "x": rng.normal(size=size)})


def wanted(cases):
    return [case for case in cases.items() if re.search(os.environ.get("ONLY", ""), case[0])]


def sizes():
    print(header("rows", *(f"{n:,}" for n in ROWS)))
    for name, code in wanted(PYTHON):
        print(row(name, *(cell(measure("-c", SETUP + code, str(n))) for n in ROWS)), flush=True)
    for name, line in wanted(COMMANDS):
        lines = (line.replace("HUNDREDTH", str(n // 100)).replace("N", str(n)) for n in ROWS)
        print(row(f"command: {name}", *(cell(command(text)) for text in lines)), flush=True)
    print(row("command: export, one text", cell(command("export run --text good")), "", ""))


def streaming():
    writers = {
        "csv": lambda t, name: t.to_csv(name, index=False),
        "tsv": lambda t, name: t.to_csv(name, index=False, sep="\t"),
        "jsonl": lambda t, name: t.to_json(name, orient="records", lines=True),
        "parquet": lambda t, name: t.to_parquet(name),
    }
    command("train 1000.csv --out fast --model fasttext")
    print(header("predict with fastText", "10,000 rows", "1,000,000 rows"))
    small = table(10_000)
    large = pd.concat([small] * 100, ignore_index=True)
    large["text"] += large.index.astype(str)
    for suffix, write in writers.items():
        for name, rows in (("small", small), ("large", large)):
            write(rows, f"{name}.{suffix}")
        print(
            row(suffix, *(cell(command(f"predict fast {n}.{suffix}")) for n in ("small", "large"))),
            flush=True,
        )


def fits():
    print(header("rounds of two fits", "MB"), flush=True)
    subprocess.run([sys.executable, "-c", SETUP + FIFTY_FITS, "0"], check=True)


def startup():
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    for kind in (AutoModelForSequenceClassification, AutoTokenizer):
        kind.from_pretrained(ENCODER).save_pretrained("torch-run")
    # A repeated command finds its programs compiled.
    cached = {k: v for k, v in os.environ.items() if k != "JAX_ENABLE_COMPILATION_CACHE"}
    arguments = {
        "qjax --help": ["-m", "qjax", "--help"],
        "import jax": ["-c", "import jax"],
        "from qjax import basic_entangler": ["-c", "from qjax import basic_entangler"],
        "qjax predict --text": ["-m", "qjax", "predict", "run", "--text", ENCODER],
        "the same with Transformers": ["-c", WITH_TRANSFORMERS],
    }
    seconds = race(
        {
            name: lambda a=a: (
                subprocess.run(
                    [sys.executable, *a], env=cached, check=True, capture_output=True
                ).returncode
            )
            for name, a in arguments.items()
        },
        rounds=5,
    )
    print(header("new process", "s"), *(row(*item) for item in seconds.items()), sep="\n")

    theirs, fitted, text = (
        {},
        qjax.load("run"),
        "The battery lasts all week, and the screen is bright.",
    )
    exec(WITH_TRANSFORMERS, theirs)
    fitted.predict([text])
    warm = race(
        {
            "qjax": lambda: fitted.predict_proba([text]),
            "peer": lambda: theirs["predict"](text).numpy(),
        }
    )
    print(header("warm", "qjax, ms", "Transformers, ms", "ratio"))
    print(
        row(
            "one sentence",
            1e3 * warm["qjax"],
            1e3 * warm["peer"],
            ratio(warm["peer"], warm["qjax"]),
        )
    )


if __name__ == "__main__":
    start("torch", "transformers")
    parts = {part.__name__: part for part in (sizes, streaming, fits, startup)}
    if "QJAX_DATA" in os.environ:
        os.environ["QJAX_DATA"] = str(Path(os.environ["QJAX_DATA"]).resolve())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for count in ROWS:
            table(count).to_csv(f"{count}.csv", index=False)
            table(count).to_excel(f"{count}.xlsx", index=False)
        command("train 100.csv --out run --epochs 1")
        command("train 1000.csv --out qlm --model qlm-ee --epochs 1")
        for name in sys.argv[1:] or parts:
            parts[name]()
