"""Embedding and fine-tuning on ItaCoLA, beside Transformers with PyTorch, in float32.

Both sides use all 12 layers and mean pooling. Their times include tokenising, and ours include
compiling; neither includes loading weights. Run `python benchmarks/encoder.py [ENCODER]`.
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


def torch_epoch(model, tokenizer, texts, labels):
    head = torch.nn.Linear(model.config.hidden_size, 2)
    parameters = [*model.train().parameters(), *head.parameters()]
    optimizer = torch.optim.AdamW(parameters, lr=1e-5, fused=True)
    losses = []
    for rows in torch.randperm(len(texts)).split(BATCH):
        logits = head(pooled(model, tokenizer, [texts[i] for i in rows]))
        loss = torch.nn.functional.cross_entropy(logits, labels[rows])
        loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    return float(np.mean(losses))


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

    recipe = {"learning_rate": 1e-5, "encoder_learning_rate": 1e-5, "schedule": "constant"}
    plain = {
        "class_weight": "none",
        "dropout": 0.0,
        "encoder_dropout": 0.1,
        "validation_fraction": 0,
    }
    classifier = qjax.TextClassifier(
        encoder=name, pool_layers="last", head="linear", epochs=1, **recipe, **plain
    )
    [epoch] = classifier.fit(texts, labels).history_
    our_time = epoch["seconds"] + timed(lambda: classifier.model_.featurize(texts))[1]
    loss, their_time = timed(lambda: torch_epoch(model, tokenizer, texts, torch.tensor(labels)))
    # Order, dropout and initial heads differ, so the losses agree only roughly.
    np.testing.assert_allclose(epoch["loss"], loss, atol=0.03)
    work = f"fine-tune one epoch (mean loss {epoch['loss']:.3f} and {loss:.3f})"
    print(row(work, our_time, their_time, ratio(their_time, our_time)))


if __name__ == "__main__":
    main(*sys.argv[1:])
