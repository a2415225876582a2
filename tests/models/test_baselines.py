"""Each baseline against its equations, written out in NumPy for one text or dialogue at a time."""

import itertools

import numpy as np
import pandas as pd
import pytest
from flax import nnx
from numpy.testing import assert_allclose
from scipy.signal import correlate2d
from scipy.special import expit, softmax

import qjax
from qjax.models.base import run_network

TEXTS = ["a b c d e f g", "c", "b a", "g g f a c", "", "d e a"]


def randomised(estimator, X, rng):
    """Return an untrained model's logits and weights, with no weight left at 0 or 1."""
    settings = estimator.resolve_settings(X)
    X = estimator._check_rows(X, reset=True)
    model, inputs = estimator._model_class(settings).create(settings, X, 3, nnx.Rngs(0))
    for variable in model.network.named().values():
        variable[...] += rng.normal(scale=0.3, size=variable.shape).astype(np.float32)
    weights = {name: np.asarray(v[...], float) for name, v in model.network.named().items()}
    return run_network(model.network, inputs, ""), weights, inputs


def check_texts(rng, literal, **options):
    estimator = qjax.TextClassifier(vectors="random", dimension=6, **options)
    logits, w, inputs = randomised(estimator, TEXTS, rng)
    texts = np.split(inputs.ids, np.cumsum(inputs.sizes)[:-1])
    assert_allclose(logits, [literal(w, ids, w["words.table"][ids]) for ids in texts], atol=1e-4)


def affine(w, name, x):
    return x @ w[f"{name}.kernel"] + w[f"{name}.bias"]


def relu(x):
    return np.maximum(x, 0)


def test_fasttext(rng):
    def literal(w, ids, vectors):
        rows = [(int(a) * 116049371 + int(b)) % 2**32 % 11 for a, b in itertools.pairwise(ids)]
        return np.mean([*vectors, *w["pairs"][rows]], axis=0) @ w["kernel"]

    check_texts(rng, literal, model="fasttext", buckets=11)


def test_text_cnn(rng):
    def literal(w, ids, vectors):
        x = np.pad(vectors, ((4, 4), (0, 0)))
        maps = [
            [affine(w, f"filters{k}", x[i : i + k].ravel()) for i in range(len(x) - k + 1)]
            for k in (3, 4, 5)
        ]
        return affine(w, "readout", np.concatenate([relu(np.max(m, axis=0)) for m in maps]))

    check_texts(rng, literal, model="text-cnn", filters=4)


def test_lstm(rng):
    def literal(w, ids, vectors):
        peaks = []
        for way, sequence in enumerate((vectors, vectors[::-1])):
            h, c, outputs = np.zeros(5), np.zeros(5), []
            for x in sequence:
                gates = x @ w["from_input.kernel"][way] + w["from_input.bias"][way, 0]
                i, f, g, o = np.split(gates + h @ w["from_state.kernel"][way], 4)
                c = expit(f) * c + expit(i) * np.tanh(g)
                outputs.append(h := expit(o) * np.tanh(c))
            peaks.append(np.max(outputs, axis=0))
        return affine(w, "head.readout", np.concatenate(peaks))

    check_texts(rng, literal, model="lstm", hidden_size=5)


@pytest.mark.parametrize("features", ["diagonal", "full", "convolution"])
def test_nnqlm(rng, features):
    def literal(w, ids, vectors):
        rho = sum(
            p * np.outer(v, v) / (v @ v) for p, v in zip(w["positions"], vectors, strict=False)
        )
        if features != "convolution":
            return affine(w, "readout", np.diag(rho) if features == "diagonal" else rho.ravel())
        peaks = []
        for k in (2, 5):
            filters = np.moveaxis(w[f"filters{k}.kernel"], -1, 0)
            maps = np.stack([correlate2d(rho, f, "valid") for f in filters], axis=-1)
            maps = np.tanh(maps + w[f"filters{k}.bias"])
            peaks += [maps.max(axis=1).ravel(), maps.max(axis=0).ravel()]
        return affine(w, "readout", np.concatenate(peaks))

    filters = {"filters": 3, "filter_sizes": "2,5"} if features == "convolution" else {}
    check_texts(rng, literal, model="nnqlm", density_features=features, **filters)


@pytest.mark.parametrize(
    ("features", "sharing", "conjugate"),
    [
        ("diagonal", "none", False),
        ("full", "none", False),
        ("full", "none", True),
        ("convolution", "none", False),
        ("convolution", "words", False),
        ("convolution", "dimensions", False),
    ],
)
def test_c_nnqlm(rng, features, sharing, conjugate):
    def literal(w, ids, vectors):
        assert (
            w["frequencies"].shape
            == {"none": (9, 6), "words": (1, 6), "dimensions": (9, 1)}[sharing]
        )
        omega = np.broadcast_to(w["frequencies"], (9, 6))[ids]
        words = vectors * np.exp(1j * np.arange(1, len(ids) + 1)[:, None] * omega)
        shares = softmax(w["positions"][: len(ids)])
        rho = sum(
            p * np.outer(v, v.conj() if conjugate else v)
            for p, v in zip(shares, words, strict=True)
        )
        if features == "full":
            return affine(w, "readout", np.r_[rho.real.ravel(), rho.imag.ravel()])
        x = np.r_[np.diag(rho).real, np.diag(rho).imag]
        if features == "convolution":
            filters = np.moveaxis(w["filters4.kernel"][0] + 1j * w["filters4.kernel"][1], -1, 0)
            maps = np.array([correlate2d(rho, f.conj(), "valid") for f in filters])
            r, j = maps.real.max(axis=(1, 2)), maps.imag.max(axis=(1, 2))
            x = np.r_[r, j, w["filters4.gate"] * r * j]
        return affine(w, "readout", np.tanh(affine(w, "hidden", x)))

    options = {"filters": 3, "filter_sizes": 4} if features == "convolution" else {}
    options |= {"density_features": features, "phase_sharing": sharing, "conjugate": conjugate}
    check_texts(rng, literal, model="c-nnqlm", **options)


def check_dialogues(rng, literal, **options):
    table = pd.DataFrame(rng.normal(size=(12, 5)), columns=["a0", "a1", "b0", "b1", "c0"])
    table = table.assign(dialogue=list("xxyxxzzzxzzz"), speaker=list("ABCBACACCBBA"))
    modalities = {name: f"{name}*" for name in "abc"}
    estimator = qjax.DialogueClassifier(modalities=modalities, standardize=False, **options)
    logits, w, _ = randomised(estimator, table, rng)
    for _, rows in table.groupby("dialogue"):
        features = [rows.filter(regex=rf"^{name}\d").to_numpy() for name in "abc"]
        assert_allclose(logits[rows.index], literal(w, features, list(rows["speaker"])), atol=2e-4)


@pytest.mark.parametrize("variant", [False, True])
def test_dialogue_rnn(rng, variant):
    def one_way(w, way, utterances, speakers):
        def gru(name, inputs, own, state):
            weights = np.vstack([w[f"{name}_from_{part}.kernel"][way] for part in inputs])
            bias = w[f"{name}_from_{next(iter(inputs))}.bias"][way, 0]
            a = np.split(np.concatenate(list(inputs.values())) @ weights + bias, 3)
            b = np.split(
                state @ w[f"{name}_from_{own}.kernel"][way] + w[f"{name}_from_{own}.bias"][way, 0],
                3,
            )
            r, z = expit(a[0] + b[0]), expit(a[1] + b[1])
            return (1 - z) * np.tanh(a[2] + r * b[2]) + z * state

        g, e, q, past, emotions = (
            np.zeros(4),
            np.zeros(3),
            dict.fromkeys("ABC", np.zeros(4)),
            [],
            [],
        )
        for u, s in zip(utterances, speakers, strict=True):
            g = gru("g", {"u": u, "q": q[s]}, "g", g)
            query = w["query.kernel"][way, 0] if variant else u @ w["query.kernel"][way]
            c = softmax(np.array(past) @ query) @ np.array(past) if past else np.zeros(4)
            q[s] = gru("q", {"u": u, "c": c}, "q", q[s])
            for other in set(q) - {s} if variant else ():
                q[other] = gru("l", {"u": u, "q": q[s]}, "l", q[other])
            emotions.append(e := gru("e", {"q": q[s]}, "e", e))
            past.append(g)
        return np.array(emotions)

    def literal(w, features, speakers):
        u = np.hstack(features)
        e = np.hstack([one_way(w, 0, u, speakers), one_way(w, 1, u[::-1], speakers[::-1])[::-1]])
        attended = softmax(affine(w, "match", e) @ e.T, axis=1) @ e
        return affine(w, "readout", relu(affine(w, "hidden", attended)))

    options = {"simple_attention": variant, "active_listener": variant}
    check_dialogues(rng, literal, model="dialogue-rnn", dimension=4, hidden_size=3, **options)


def test_mult(rng):
    def norm(x, weights):
        return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * weights[
            0
        ] + weights[1]

    def encoder(w, kind, index, x, y=None):
        length, n = x.shape
        angles = np.arange(1, length + 1)[:, None] * 1e4 ** (-np.arange(n // 2) / (n / 2 - 1))
        clock = np.hstack([np.sin(angles), np.cos(angles)])
        x = n**0.5 * x + clock
        for layer in range(2):

            def dense(name, values, at=(layer, index)):
                return values @ w[f"{kind}.kernel.{name}"][at] + w[f"{kind}.bias.{name}"][at]

            first, second = w[f"{kind}.norms"][layer, index]
            source = norm(x if y is None else n**0.5 * y + clock, first)
            parts = dense("query", norm(x, first)), dense("key", source), dense("value", source)
            heads = [
                softmax(np.where(np.tri(length), q @ k.T / (n / 2) ** 0.5, -np.inf), axis=1) @ v
                for q, k, v in zip(*(np.split(part, 2, axis=1) for part in parts), strict=True)
            ]
            x = x + dense("mix", np.hstack(heads))
            x = x + dense("down", relu(dense("up", norm(x, second))))
        return norm(x, w[f"{kind}.final_norm"][index])

    def literal(w, features, speakers):
        x, count, z = (
            [f @ w[f"projection{m}"] for m, f in enumerate(features)],
            itertools.count(),
            [],
        )
        for m in range(3):
            heard = [encoder(w, "cross", next(count), x[m], x[k]) for k in range(3) if k != m]
            z.append(encoder(w, "own", m, np.hstack(heard)))
        z = np.hstack(z)
        return affine(w, "readout", z + affine(w, "down", relu(affine(w, "up", z))))

    check_dialogues(rng, literal, model="mult", dimension=4, layers=2, attention_heads=2)


@pytest.mark.parametrize("model", ["dialogue-rnn", "mult"])
def test_a_dialogue_too_long_for_memory_is_refused(model, rng):
    table = pd.DataFrame({"a": rng.normal(size=60_000), "b": 1.0, "dialogue": 0})
    estimator = qjax.DialogueClassifier(model=model, modalities={"a": "a", "b": "b"})
    with pytest.raises(ValueError, match="GiB; lower batch_size, split"):
        estimator.fit(table, table["a"] > 0)


def test_text_cnn_keeps_each_class_within_its_norm(reviews):
    options = {"vectors": "random", "dimension": 4, "filters": 4, "learning_rate": 0.1, "epochs": 2}
    fitted = qjax.TextClassifier(model="text-cnn", max_norm=0.5, **options).fit(*reviews)
    assert_allclose(np.linalg.norm(fitted.model_.network.capped[...], axis=0), 0.5, rtol=0.02)


def initial_vectors(texts, **options):
    estimator = qjax.TextClassifier(model="lstm", **options)
    model = estimator._begin(texts, [0, 1], None).model
    return dict(
        zip(model.vocabulary.words, np.asarray(model.network.words.table[...]), strict=True)
    )


@pytest.mark.parametrize("header", ["", "5 2\n", "\ufeff5 2 \r\n"])
def test_vectors_from_a_file(tmp_path, header):
    lines = "Good 9 9\ngood 1 2 \nRoma 3 4\n. . . 7 7\ncitta\u0300 5 6\nunused not parsed\n"
    (tmp_path / "v.vec").write_text(header + lines, "utf-8")
    table = initial_vectors(["good ROMA", "città ."], vectors=tmp_path / "v.vec")
    assert [table[word].tolist() for word in ("good", "roma", "città")] == [[1, 2], [3, 4], [5, 6]]
    assert table["."].tolist() != [7, 7]
    (tmp_path / "v.vec").write_text("good 1 2\nroma 3\n")
    with pytest.raises(ValueError, match="line 2, does not hold a word and 2"):
        initial_vectors(["good", "roma"], vectors=tmp_path / "v.vec")


def test_vectors_from_an_encoder_keep_its_geometry(tiny_bert):
    from safetensors.numpy import load_file

    words = ["good", "bad", "film", "plot"]
    table = initial_vectors(["good bad", "film plot"], vectors=tiny_bert, dimension=3)
    with open(f"{tiny_bert}/vocab.txt", encoding="utf-8") as file:
        ids = list(map(file.read().split().index, words))
    (rows,) = (v for k, v in load_file(f"{tiny_bert}/model.safetensors").items() if "word_emb" in k)
    ours, theirs = (
        [np.linalg.norm(a - b) for a, b in itertools.combinations(v, 2)]
        for v in ([table[w] for w in words], rows[ids])
    )
    assert_allclose(ours / ours[0], theirs / theirs[0], rtol=1e-4)
