"""Embedding and fine-tuning on ItaCoLA, beside Transformers with PyTorch, in float32.

Both sides use all 12 layers, mean pooling and dropout of 0.1. Times include tokenising, and ours
include compiling; neither includes loading weights. PyTorch's epoch is scaled up from a fifth of
its steps, after two to warm up. Run `python benchmarks/encoder.py [ENCODER]`.
"""

import sys

import numpy as np
import torch
from harness import header, ratio, row, start, timed
from transformers import AutoModel, AutoTokenizer

import qjax

BATCH = 32


def pooled(model, tokenizer, texts):
    batch = tokenizer(texts, padding=True, return_tensors="pt")
    mask = batch["attention_mask"][..., None]
    return (model(**batch).last_hidden_state * mask).sum(1) / mask.sum(1)


@torch.inference_mode()
def torch_embed(model, tokenizer, texts):
    order = np.argsort([len(ids) for ids in tokenizer(texts)["input_ids"]])
    batches = np.array_split(order, len(order) // 128)
    vectors = torch.cat([pooled(model, tokenizer, [texts[i] for i in rows]) for rows in batches])
    return vectors.numpy()[np.argsort(order)]


def torch_epoch_seconds(model, tokenizer, texts, labels):
    head = torch.nn.Linear(model.config.hidden_size, 2)
    parameters = [*model.train().parameters(), *head.parameters()]
    optimizer = torch.optim.AdamW(parameters, lr=1e-5, fused=True)

    def train(batches):
        for rows in batches:
            logits = head(pooled(model, tokenizer, [texts[i] for i in rows]))
            torch.nn.functional.cross_entropy(logits, labels[rows]).backward()
            torch.nn.utils.clip_grad_norm_(parameters, 1.0)
            optimizer.step()
            optimizer.zero_grad()

    batches = torch.randperm(len(texts)).split(BATCH)
    train(batches[:2])
    share = batches[2 : 2 + len(batches) // 5]
    return timed(lambda: train(share))[1] * len(batches) / len(share)


def check_one_step(name, model, tokenizer, texts, labels):
    """Without dropout, a step of Adam from the same weights must lead to the same loss."""
    options = {"encoder": name, "pool_layers": "last", "head": "linear", "validation_fraction": 0}
    options |= {"dropout": 0.0, "schedule": "constant", "class_weight": "none", "weight_decay": 0.0}
    ours = qjax.TextClassifier(**options, epochs=2, learning_rate=0.0, encoder_learning_rate=1e-5)
    ours.fit(texts, labels)
    kernel = torch.tensor(np.asarray(ours.model_.network.head.readout.kernel[...]))
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-5, fused=True)
    for record in ours.history_:
        logits = pooled(model, tokenizer, texts) @ kernel
        loss = torch.nn.functional.cross_entropy(logits, torch.tensor(labels))
        np.testing.assert_allclose(record["loss"], loss.item(), atol=1e-3)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()


def main(name="FacebookAI/xlm-roberta-base"):
    start("torch", "transformers")
    torch.manual_seed(0)
    train = qjax.load_corpus("itacola").train
    texts, labels = train["text"].tolist(), train["label"].tolist()
    model = AutoModel.from_pretrained(name, add_pooling_layer=False).eval()
    tokenizer = AutoTokenizer.from_pretrained(name)
    print(header("work", "qjax, s", "Transformers, s", "ratio"))

    encoder = qjax.TextEncoder(name, pool_layers="last")
    encoder.transform([])
    ours, our_time = timed(lambda: encoder.transform(texts))
    theirs, their_time = timed(lambda: torch_embed(model, tokenizer, texts))
    np.testing.assert_allclose(ours, theirs, atol=1e-4)
    print(
        row(f"embed {len(texts)} texts", our_time, their_time, ratio(their_time, our_time)),
        flush=True,
    )

    check_one_step(name, model, tokenizer, texts[:BATCH], labels[:BATCH])
    options = {"pool_layers": "last", "encoder_dropout": 0.1, "epochs": 1, "validation_fraction": 0}
    classifier = qjax.TextClassifier(encoder=name, **options).fit(texts, labels)
    tokenising = timed(lambda: classifier.model_.featurize(texts))[1]
    our_time = classifier.history_[0]["seconds"] + tokenising
    their_time = torch_epoch_seconds(model, tokenizer, texts, torch.tensor(labels))
    print(row("fine-tune one epoch", our_time, their_time, ratio(their_time, our_time)))


if __name__ == "__main__":
    main(*sys.argv[1:])
