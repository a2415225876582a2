"""Explaining 100 ItaCoLA sentences, beside shap over a Transformers model at batch 64.

Both sides have the same encoder layers, linear head, masking and coalitions. shap is handed our
trees, whose building counts against qjax only, as does compiling.
Run `python benchmarks/explain.py [ENCODER]`.
"""

import sys
import tempfile

import numpy as np
import shap
import torch
from encoder import pooled
from harness import header, ratio, row, start, timed
from transformers import AutoModel, AutoTokenizer

import qjax


def torch_scorer(name, fitted):
    w = {k: torch.tensor(v).float() for k, v in fitted.model_.on_vectors.export().tensors.items()}
    model, tokenizer = (
        AutoModel.from_pretrained(name, add_pooling_layer=False),
        AutoTokenizer.from_pretrained(name),
    )
    model.encoder.layer = model.encoder.layer[: max(fitted.settings_["pool_layers"])]

    @torch.inference_mode()
    def score(texts):
        x = torch.cat(
            [pooled(model, tokenizer, texts[k : k + 64]) for k in range(0, len(texts), 64)]
        )
        x = (x - w["features.mean"]) * w["features.scale"]
        return (x @ w["head.readout.kernel"] + w["head.readout.bias"]).softmax(-1).double().numpy()

    return score


def with_shap(score, item):
    words = np.array(item.players)
    absent, present = np.zeros((1, len(words))), np.ones((1, len(words)))

    def model(masks):
        return score([" ".join(words[mask > 0]) for mask in masks])

    if item.method == "exact":
        return shap.ExactExplainer(model, absent)(present, silent=True).values[0]
    tree = np.array([[m.left, m.right, *[m.stop - m.start] * 2] for m in item.merges], float)
    explainer = shap.PartitionExplainer(model, shap.maskers.Partition(absent, clustering=tree))
    return explainer(present, max_evals=10**5, batch_size=64, silent=True).values[0]


def main(name="FacebookAI/xlm-roberta-base"):
    start("torch", "transformers", "shap")
    corpus = qjax.load_corpus("itacola")
    train, texts = corpus.train[::16], corpus.test["text"].sample(100, random_state=0).tolist()
    fitted = qjax.TextClassifier(encoder=name, freeze=True, head="linear").fit(
        train["text"], train["label"]
    )
    score = torch_scorer(name, fitted)
    with tempfile.TemporaryDirectory() as folder:
        fitted.save(folder)
        loaded = qjax.load(folder)
    ours, our_time = timed(lambda: loaded.attribute(texts))
    for method in ("exact", "owen"):
        with_shap(score, next(item for item in ours if item.method == method))
    theirs, their_time = timed(lambda: [with_shap(score, item) for item in ours])
    for item, values in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(item.values, values, atol=1e-4)
    print(header("work", "qjax, s", "shap and Transformers, s", "ratio"))
    exact = sum(item.method == "exact" for item in ours)
    print(row(f"100 sentences, {exact} exact", our_time, their_time, ratio(their_time, our_time)))


if __name__ == "__main__":
    main(*sys.argv[1:])
