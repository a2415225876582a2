"""Everything to check on a GPU or TPU, in one command: `python benchmarks/accelerator.py`.

It runs the numerical tests on the default device, compares that device's results with the CPU's,
and times the paper's circuit and a fine-tuning step beside their peers. It needs the `test` and
`bench` extras, and no network. `--quick` uses tiny sizes, to check the script itself.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

# PyTorch and the tests share the card with this process.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import circuits
import jax
import numpy as np
import torch
from harness import header, race, ratio, row, start
from networks import warm_epoch
from transformers import BertConfig, BertForSequenceClassification

import qjax

QUICK = "--quick" in sys.argv
TESTS = [
    "tests/circuits",
    "tests/evolution",
    "tests/optim",
    "tests/nn/test_heads.py",
    "tests/models",
]


def agreement():
    print(header("circuit", "largest difference from the CPU, in value and gradient"))
    worst = 0.0
    for kind in ("basic", "strong"):
        function, arguments = circuits.problem("qjax", kind, 4 if QUICK else 10)
        on_cpu = function(*jax.device_put(arguments, jax.devices("cpu")[0]))
        pairs = zip(*map(jax.tree.leaves, (function(*arguments), on_cpu)), strict=True)
        difference = max(float(np.abs(np.asarray(a) - np.asarray(b)).max()) for a, b in pairs)
        print(row(kind, difference))
        worst = max(worst, difference)
    return worst <= 1e-5


def circuit_steps():
    print(header("ms a step", *circuits.LIBRARIES, "against the better"))
    for batch in (32,) if QUICK else (32, 4096):
        circuits.BATCH = batch
        calls = {
            name: circuits.compiled(name, "basic", 4 if QUICK else 10)[0]
            for name in circuits.LIBRARIES
        }
        circuits.compare(
            f"the paper's circuit, batch {batch}", [1e3 * s for s in race(calls).values()]
        )


def fine_tuning():
    """BERT-base with random weights, on batches of 32 texts of 5 to 16 tokens, as in ItaCoLA."""
    small = {"hidden_size": 24, "num_hidden_layers": 1, "intermediate_size": 24} if QUICK else {}
    model, rng = BertForSequenceClassification(BertConfig(**small)), np.random.default_rng(0)
    ids = [rng.integers(5, 30_000, rng.integers(3, 15)) for _ in range(32 * (4 if QUICK else 100))]
    labels = rng.integers(2, size=len(ids))
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *(f"w{k}" for k in range(5, 30_000))]
        Path(folder, "vocab.txt").write_text("\n".join(words))
        fitted = qjax.TextClassifier(
            encoder=folder,
            pooling="first",
            pool_layers="last",
            encoder_dropout=0.1,
            epochs=3,
            validation_fraction=0,
        ).fit([" ".join(words[k] for k in text) for text in ids], labels)
    ours = 1e3 * warm_epoch(fitted) * 32 / len(ids)

    device = "cuda" if torch.cuda.is_available() else "cpu"
    optimizer = torch.optim.AdamW(model.to(device).train().parameters(), lr=1e-5, fused=True)
    batch = torch.tensor(
        np.array([np.pad([2, *text, 3], (0, 14 - len(text))) for text in ids[:32]]), device=device
    )
    answers = torch.tensor(labels[:32], device=device)

    def stepper(network):
        def step():
            with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
                loss = network(batch, attention_mask=batch > 0, labels=answers).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            return loss.item()

        step()
        return step

    compiled = torch.compile(model, backend="eager" if QUICK else "inductor")
    print(header("fine-tuning step", "qjax, ms", f"Transformers on {device}, ms", "ratio"))
    for name, seconds in race(
        {"eager": stepper(model), "torch.compile": stepper(compiled)}
    ).items():
        print(row(name, ours, 1e3 * seconds, ratio(1e3 * seconds, ours)))


if __name__ == "__main__":
    start("pennylane", "tensorcircuit-ng", "torch", "transformers")
    chosen = TESTS[2:3] if QUICK else TESTS
    tests = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-n0", *chosen], cwd=Path(__file__).parents[1]
    )
    agrees = agreement()
    circuit_steps()
    fine_tuning()
    sys.exit(tests.returncode or not agrees)
