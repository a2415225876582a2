"""A warm epoch of each baseline at its defaults, and three of them beside direct PyTorch versions.

Sentence models read MR, and dialogue models MELD's dialogues with random features of the published
sizes. Each pair has the same weights, and is checked to give the same probabilities.
Run `python benchmarks/baselines.py`.
"""

import warnings

import numpy as np
import pandas as pd
import torch
from harness import header, ratio, row, start, timed
from networks import affine, parameters, warm_epoch
from torch.nn.functional import conv1d, cross_entropy, dropout, embedding, pad
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

import qjax

DENSITY = {
    f"{model}, {features}": {"model": model, "density_features": features}
    for model in ("nnqlm", "c-nnqlm")
    for features in ("diagonal", "full", "convolution")
}
SHARING = {
    f"c-nnqlm, shared by {sharing}": DENSITY["c-nnqlm, convolution"] | {"phase_sharing": sharing}
    for sharing in ("words", "dimensions")
}


def text_cnn(w):
    for k in (3, 4, 5):
        kernel = w[f"filters{k}.kernel"].detach().unflatten(0, (k, -1)).permute(2, 1, 0)
        w[f"filters{k}.kernel"] = kernel.contiguous().requires_grad_()

    def forward(texts, training):
        ids = pad(pad_sequence(texts, True), (4, 4))
        x = embedding(ids, w["words.table"]).mul((ids > 0)[..., None]).mT
        maps = [conv1d(x, w[f"filters{k}.kernel"], w[f"filters{k}.bias"]) for k in (3, 4, 5)]
        peaks = torch.cat([m.max(dim=2).values for m in maps], dim=1).relu()
        return affine(w, "readout", dropout(peaks, 0.5, training))

    return forward


def lstm(w):
    cell = torch.nn.LSTM(300, 64, bidirectional=True)
    inputs, states, biases = (
        w.pop(k) for k in ("from_input.kernel", "from_state.kernel", "from_input.bias")
    )
    for way, suffix in enumerate(("l0", "l0_reverse")):
        values = {
            "weight_ih": inputs[way].T,
            "weight_hh": states[way].T,
            "bias_ih": biases[way, 0],
            "bias_hh": 0,
        }
        for name, value in values.items():
            getattr(cell, f"{name}_{suffix}").data[...] = value
    w.update(cell.named_parameters())

    def forward(texts, training):
        x = embedding(pad_sequence(texts), w["words.table"])
        outputs, _ = cell(pack_padded_sequence(x, list(map(len, texts)), enforce_sorted=False))
        peaks = pad_packed_sequence(outputs, padding_value=-1)[0].max(dim=0).values
        return affine(w, "head.readout", dropout(peaks, 0.5, training))

    return forward


def dialogue_rnn(w):
    def gru(way, name, inputs):
        kernel = torch.cat([w[f"{name}_from_{part}.kernel"][way] for part in inputs])
        cell = torch.nn.GRUCell(len(kernel), kernel.shape[1] // 3)
        cell.weight_ih.data[...], cell.bias_ih.data[...] = (
            kernel.T,
            w[f"{name}_from_{inputs[0]}.bias"][way, 0],
        )
        cell.weight_hh.data[...], cell.bias_hh.data[...] = (
            w[f"{name}_from_{name}.kernel"][way].T,
            w[f"{name}_from_{name}.bias"][way, 0],
        )
        return cell

    cells = [[gru(way, *spec) for spec in (("g", "uq"), ("q", "uc"), ("e", "q"))] for way in (0, 1)]
    for name in [name for name in w if "_from_" in name]:
        del w[name]
    w.update(torch.nn.ModuleList(cell for way in cells for cell in way).named_parameters())

    def one_way(way, dialogues, training):
        u, speakers = (
            pad_sequence([d[k].flip(0) if way else d[k] for d in dialogues]) for k in (0, 1)
        )
        (whole, party, emotion), count = cells[way], len(dialogues)
        g, e, past, emotions = torch.zeros(count, 150), torch.zeros(count, 100), [], []
        parties, rows = torch.zeros(count, int(speakers.max()) + 1, 150), torch.arange(count)
        for x, query, speaker in zip(u, u @ w["query.kernel"][way], speakers, strict=True):
            q, context = parties[rows, speaker], torch.zeros(count, 150)
            if past:
                history = torch.stack(past, dim=1)
                context = ((history @ query[..., None]).softmax(1).mT @ history)[:, 0]
            past.append(g := dropout(whole(torch.cat([x, q], 1), g), 0.1, training))
            q = dropout(party(torch.cat([x, context], 1), q), 0.1, training)
            parties = parties.index_put((rows, speaker), q)
            emotions.append(e := dropout(emotion(q, e), 0.1, training))
        own = (e[: len(d[0])] for e, d in zip(torch.stack(emotions, dim=1), dialogues, strict=True))
        return pad_sequence([e.flip(0) if way else e for e in own], True)

    def forward(dialogues, training):
        dialogues = [(dropout(u, 0.2, training), speakers) for u, speakers in dialogues]
        e = dropout(
            torch.cat([one_way(way, dialogues, training) for way in (0, 1)], -1), 0.25, training
        )
        real = torch.arange(e.shape[1]) < torch.tensor([len(d[0]) for d in dialogues])[:, None]
        attended = (affine(w, "match", e) @ e.mT).masked_fill(~real[:, None], -1e30).softmax(-1) @ e
        return affine(
            w, "readout", dropout(affine(w, "hidden", attended[real]).relu(), 0.1, training)
        )

    return forward


def torch_epoch(fitted, peer, examples, labels, X):
    w, size = parameters(fitted, "network."), fitted.settings_["batch_size"]
    forward = peer(w)
    theirs = forward(examples[:size], False).softmax(-1).detach()
    np.testing.assert_allclose(fitted.predict_proba(X[: len(theirs)]), theirs, atol=1e-4)
    optimizer = torch.optim.AdamW(w.values(), fused=True)

    def train(batches):
        for rows in batches:
            loss = cross_entropy(
                forward([examples[k] for k in rows], True), torch.cat([labels[k] for k in rows])
            )
            loss.backward()
            torch.nn.utils.clip_grad_norm_(w.values(), 1.0)
            optimizer.step()
            optimizer.zero_grad()

    batches = torch.randperm(len(examples)).split(size)
    train(batches[:10])
    return timed(lambda: train(batches))[1]


def report(name, fitted, peer, *data):
    ours, theirs = warm_epoch(fitted), peer and torch_epoch(fitted, peer, *data)
    print(row(name, ours, theirs or "", ratio(theirs, ours) if peer else ""), flush=True)


def sentences():
    train, peers = qjax.load_corpus("mr").train, {"text-cnn": text_cnn, "lstm": lstm}
    X, y = train["text"].tolist(), train["label"].to_numpy()
    for name, options in (
        {m: {"model": m} for m in (*peers, "fasttext")} | DENSITY | SHARING
    ).items():
        fitted = qjax.TextClassifier(
            **options, vectors="random", epochs=2, validation_fraction=0
        ).fit(X, y)
        tokens = fitted.model_.featurize(X)
        texts = torch.tensor(tokens.ids).long().split(tokens.sizes.tolist())
        report(name, fitted, peers.get(name), texts, torch.tensor(y)[:, None], X)


def dialogues():
    train = qjax.load_corpus("meld").train
    values = np.random.default_rng(0).normal(size=(len(train), 900)).astype(np.float32)
    X, y = (
        pd.DataFrame(values).join(train[["dialogue", "speaker"]]),
        pd.factorize(train["label"], sort=True)[0],
    )
    groups = X.groupby("dialogue", sort=False).indices.values()
    examples = [
        (torch.tensor(values[g]), torch.tensor(pd.factorize(X["speaker"][g])[0])) for g in groups
    ]
    options = {
        "modalities": {"language": range(600), "audio": range(600, 900)},
        "standardize": False,
    }
    for name, peer in (("dialogue-rnn", dialogue_rnn), ("mult", None)):
        fitted = qjax.DialogueClassifier(
            model=name, **options, epochs=3, validation_fraction=0
        ).fit(X, y)
        report(name, fitted, peer, examples, [torch.tensor(y[g]) for g in groups], X)


if __name__ == "__main__":
    start("torch")
    warnings.simplefilter("ignore", qjax.QjaxWarning)
    torch.manual_seed(0)
    print(header("epoch", "qjax, s", "PyTorch, s", "ratio"))
    dialogues()
    sentences()
