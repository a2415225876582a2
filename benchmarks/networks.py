"""QMNN and QLM-EE beside direct PyTorch versions of the published equations.

Each pair starts from the same weights, is checked to give the same logits, and trains with the
published optimiser. Times are of warm epochs, batching included.
Run `python benchmarks/networks.py`.
"""

import statistics
import warnings

import numpy as np
import pandas as pd
import torch
from harness import header, ratio, row, start, timed
from torch.nn.functional import cross_entropy, dropout, normalize
from torch.nn.utils.rnn import pad_sequence

import qjax

BATCH = 32


def parameters(model, prefix):
    tensors = model.model_.export().tensors
    return {
        k.removeprefix(prefix): torch.tensor(v, requires_grad=True)
        for k, v in tensors.items()
        if k.startswith(prefix)
    }


def affine(w, name, x):
    return x @ w[f"{name}.kernel"] + w[f"{name}.bias"]


def torch_qmnn(w, features, training):
    """Dialogues are padded, `(dialogues, time, features)`. Only the recurrence is a loop."""
    u_x, u_h, v = (w[f"{name}.unitary"] for name in ("input_map", "memory_map", "measurement"))
    size, share = len(v), torch.sigmoid(w["mixing_logit"])
    r = torch.stack([affine(w, f"projection{m}", x).relu() for m, x in enumerate(features)], dim=2)
    weights = (r.square().sum(-1) + 1e-10).sqrt().softmax(-1)
    theta = torch.arange(r.shape[1])[:, None] * 1e4 ** (-torch.arange(size) / size)
    psi = normalize(r, dim=-1) * torch.exp(1j * (theta + w["speaker_phases"][0].detach()))[:, None]
    rho = (weights[..., None] * psi).mT @ psi.conj()
    memory, outcomes = torch.eye(size, dtype=v.dtype) / size, []
    for rho_t in rho.unbind(1):
        memory = share * (u_x @ rho_t @ u_x.mH) + (1 - share) * (u_h @ memory @ u_h.mH)
        outcomes.append(((memory @ v.mH) * v.T).sum(-2).real)
    hidden = affine(w, "hidden", torch.stack(outcomes, dim=1)).relu()
    return affine(w, "readout", dropout(hidden, 0.1, training)).tanh()


def torch_qmnn_steps(w, batches):
    unitaries = {p: torch.zeros(*p.shape, 2) for name, p in w.items() if name.endswith("unitary")}
    optimizer = torch.optim.RMSprop(
        [p for p in w.values() if not p.is_complex()], 1e-3, foreach=True
    )
    for features, labels in batches:
        cross_entropy(torch_qmnn(w, features, True).flatten(0, 1), labels.flatten()).backward()
        torch.nn.utils.clip_grad_norm_(w.values(), 0.8)
        optimizer.step()
        optimizer.zero_grad()
        with torch.no_grad():
            for p, squares in unitaries.items():
                parts, p.grad = torch.view_as_real(p.grad.resolve_conj()), None
                squares.lerp_(parts.square(), 0.01)
                outer = torch.view_as_complex((parts / (squares.sqrt() + 1e-8)).contiguous()) @ p.mH
                half = 5e-4 * (outer - outer.mH)
                p.copy_(torch.linalg.solve(torch.eye(len(p)) + half, p - half @ p))


def warm_epoch(model):
    return statistics.median(record["seconds"] for record in model.history_[1:])


def stepper_cost(title, make, data):
    """Fits take turns, so that a change in the machine's load falls on all of them."""
    methods = ("original", "euler", "qrk4", "rk4", "gauss4")
    rounds = [[warm_epoch(make(method=method).fit(*data)) for method in methods] for _ in range(2)]
    seconds = np.mean(rounds, axis=0)
    return row(title, float(seconds[0]), *(f"{s / seconds[0] - 1:+.0%}" for s in seconds[1:]))


def qmnn():
    """MELD's dialogues, with random features of the published sizes: 600 of text, 300 of audio."""
    train, rng = qjax.load_corpus("meld").train, np.random.default_rng(0)
    values = rng.normal(size=(len(train), 900)).astype(np.float32)
    X, y = (
        pd.DataFrame(values).assign(dialogue=train["dialogue"]),
        pd.factorize(train["label"], sort=True)[0],
    )
    groups = list(X.groupby("dialogue", sort=False).indices.values())

    def batch(dialogues):
        features = pad_sequence([torch.tensor(values[groups[k]]) for k in dialogues], True)
        return features.split(600, dim=-1), pad_sequence(
            [torch.tensor(y[groups[k]]) for k in dialogues], True, -100
        )

    def make(**options):
        modalities = {"language": range(600), "audio": range(600, 900)}
        return qjax.DialogueClassifier(
            preset="paper", modalities=modalities, epochs=4, validation_fraction=0, **options
        )

    for size, num_steps in ((50, 16), (100, 8)):
        model = make(method="original", dimension=size).fit(X, y)
        w, (features, labels) = parameters(model, "qmnn."), batch(range(4))
        theirs = torch_qmnn(w, features, False)[labels >= 0].softmax(-1).detach()
        np.testing.assert_allclose(model.predict_proba(X[: len(theirs)]), theirs, atol=1e-5)
        torch_qmnn_steps(w, [batch(range(BATCH))])
        batches = map(batch, rng.permutation(len(groups))[: num_steps * BATCH].reshape(-1, BATCH))
        their_time = timed(lambda w=w, batches=batches: torch_qmnn_steps(w, batches))[1] / num_steps
        our_time = warm_epoch(model) / -(-len(groups) // BATCH)
        print(
            row(
                f"QMNN step, d = {size}",
                1e3 * our_time,
                1e3 * their_time,
                ratio(their_time, our_time),
            ),
            flush=True,
        )
    return stepper_cost("QMNN on MELD, d = 50", make, (X, y))


def torch_qlm(w, ids, training):
    """Texts are padded with id 0, and padding is left out of the maximum."""
    words = torch.nn.functional.pad(ids, (1, 0))
    states = normalize(w["words.amplitudes"][words], dim=-1) * torch.exp(
        1j * w["words.phases"][words]
    )
    pairs = (states[:, :-1, :, None] * states[:, 1:, None, :]).flatten(2)
    first, second = (torch.complex(*w[f"window2.entangler.layer{k}"]) for k in (1, 2))
    entangled = normalize(pairs @ (second @ first).T, dim=-1)
    overlaps = entangled @ torch.complex(*w["window2.vectors"].chunk(2, dim=1)).mH
    probabilities = (overlaps.real.square() + overlaps.imag.square()) * (ids > 0)[..., None]
    return affine(w, "head.readout", dropout(probabilities.max(dim=1).values, 0.1, training))


def torch_qlm_epoch(w, texts, labels):
    decayed = [p for name, p in w.items() if "layer" in name or "kernel" in name]
    others = [p for name, p in w.items() if "layer" not in name and "kernel" not in name]
    optimizer = torch.optim.Adam(
        [{"params": decayed, "weight_decay": 1e-3}, {"params": others}], 5e-4, fused=True
    )
    for rows in torch.randperm(len(texts)).split(BATCH):
        cross_entropy(
            torch_qlm(w, pad_sequence([texts[k] for k in rows], True), True), labels[rows]
        ).backward()
        optimizer.step()
        optimizer.zero_grad()
        with torch.no_grad():
            for name in ("words.amplitudes", "window2.vectors"):
                normalize(w[name], dim=1, out=w[name])


def qlm_ee():
    train = qjax.load_corpus("mr").train
    X, y = train["text"].tolist(), train["label"].to_numpy()

    def make(epochs=2, **options):
        return qjax.TextClassifier(
            model="qlm-ee", preset="paper", epochs=epochs, validation_fraction=0, **options
        )

    model = make(method="original", epochs=4).fit(X, y)
    w, tokens = parameters(model, "qlm."), model.model_.featurize(X)
    texts = torch.tensor(tokens.ids).long().split(tokens.sizes.tolist())
    theirs = torch_qlm(w, pad_sequence(texts[:BATCH], True), False).softmax(-1).detach()
    np.testing.assert_allclose(model.predict_proba(X[:BATCH]), theirs, atol=1e-5)
    our_time, their_time = (
        warm_epoch(model),
        timed(lambda: torch_qlm_epoch(w, texts, torch.tensor(y)))[1],
    )
    print(
        row("QLM-EE epoch on MR", 1e3 * our_time, 1e3 * their_time, ratio(their_time, our_time)),
        flush=True,
    )
    return stepper_cost("QLM-EE on MR", make, (X, y))


if __name__ == "__main__":
    start("torch")
    # Random features teach nothing, so QMNN rightly settles on one class.
    warnings.simplefilter("ignore", qjax.QjaxWarning)
    torch.manual_seed(0)
    print(header("work", "qjax, ms", "PyTorch, ms", "ratio"))
    costs = [qmnn(), qlm_ee()]
    print(
        header("epoch", "`original`, s", "`euler`", "`qrk4`", "`rk4`", "`gauss4`"), *costs, sep="\n"
    )
