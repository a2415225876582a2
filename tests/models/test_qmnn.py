import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from flax import nnx
from numpy.testing import assert_allclose
from scipy.stats import unitary_group
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, cross_val_score

import qjax
from qjax.config.defaults.dialogues import qmnn_defaults
from qjax.config.settings import resolve
from qjax.models import DialogueModel
from qjax.nn import recurrence

MODALITIES = {"audio": ["a0", "a1"], "video": "v*"}

pytestmark = pytest.mark.filterwarnings("ignore::qjax.notices.QjaxWarning")


def utterances(lengths, seed=0):
    """Random features. The label is the sign of the previous utterance's first one."""
    rng, count = np.random.default_rng(seed), sum(lengths)
    table = pd.DataFrame(rng.normal(size=(count, 5)), columns=["a0", "a1", "v0", "v1", "v2"])
    table["dialogue"] = np.repeat([f"d{k}" for k in range(len(lengths))], lengths)
    table["speaker"] = rng.choice(["Ann", "Bo"], count)
    return table, table.groupby("dialogue")["a0"].shift(fill_value=1.0) > 0


def literal_logits(w, features, present, speakers, settings):
    """The published equations for one dialogue, with density matrices."""
    size = settings["dimension"]

    def operator(name):
        if f"{name}.unitary" in w:
            return w[f"{name}.unitary"]
        a = w[f"{name}.real"] + 1j * w[f"{name}.imag"]
        z, one = -1j * settings["alpha"] * (a + a.conj().T) / 2, jnp.eye(size)
        return (
            (one + z) @ (one + z)
            if settings["method"] == "qrk2"
            else jnp.linalg.inv(one - z / 2) @ (one + z / 2)
        )

    u_x, u_h, v = map(operator, ("input_map", "memory_map", "measurement"))
    share, h, logits = jax.nn.sigmoid(w["mixing_logit"]), jnp.eye(size) / size, []
    for t, speaker in enumerate(speakers):
        theta = t * 10000 ** (-np.arange(size) / size) + w["speaker_phases"][speaker]
        r = [
            jax.nn.relu(x[t] @ w[f"projection{m}.kernel"] + w[f"projection{m}.bias"])
            for m, x in enumerate(features)
            if present[t, m]
        ]
        weights = jax.nn.softmax(jnp.array([jnp.sqrt(r_m @ r_m + 1e-10) for r_m in r]))
        states = [r_m / jnp.linalg.norm(r_m) * jnp.exp(1j * theta) for r_m in r]
        rho = sum(pi * jnp.outer(psi, psi.conj()) for pi, psi in zip(weights, states, strict=True))
        h = share * u_x @ rho @ u_x.conj().T + (1 - share) * u_h @ h @ u_h.conj().T
        p = jnp.diag(v @ h @ v.conj().T).real
        p = size * p / p.sum() - 1 if settings["scale_readout"] else p / p.sum()
        z = (
            jax.nn.relu(p @ w["hidden.kernel"] + w["hidden.bias"]) @ w["readout.kernel"]
            + w["readout.bias"]
        )
        logits.append(jnp.tanh(z) if settings["tanh_logits"] else z)
    return jnp.stack(logits)


def untrained(table, **options):
    given = {
        "modalities": MODALITIES,
        "use_text": False,
        "speakers": True,
        "dimension": 12,
        "hidden_size": 6,
    } | options
    table = table.assign(text=None)
    model, inputs = DialogueModel.create(
        resolve({"model": "qmnn"} | given, qmnn_defaults), table, 3, nnx.Rngs(0)
    )
    for seed, (name, variable) in enumerate(model.network.named().items()):
        if name.endswith("unitary"):
            variable[...] = jnp.asarray(unitary_group.rvs(12, random_state=seed), jnp.complex64)
    return model, inputs


@pytest.mark.parametrize("longest_for_vectors", [64, 0])
@pytest.mark.parametrize(
    "options",
    [
        {"method": "original", "scale_readout": False, "tanh_logits": True},
        {"method": "qrk2", "alpha": 0.9},
        {"method": "cayley", "alpha": 0.9},
    ],
)
def test_both_forms_match_the_literal_equations(
    options, longest_for_vectors, monkeypatch, assert_matches_literal
):
    monkeypatch.setattr(recurrence, "LONGEST_FOR_VECTORS", longest_for_vectors)
    table = utterances([4, 1, 2])[0]
    table.loc[1, ["a0", "a1"]] = np.nan
    model, inputs = untrained(table, **options)
    batch = inputs.batch(np.arange(3), 3).arrays
    assert_allclose(
        jax.jit(type(model.network).probabilities)(model.network, batch).sum(axis=1), 1, atol=1e-6
    )

    def literal(weights):
        return jnp.concatenate(
            [
                literal_logits(
                    weights,
                    [x[rows] for x in inputs.features],
                    inputs.present[rows],
                    inputs.speakers[rows],
                    model.settings,
                )
                for rows in inputs.dialogues
            ]
        )

    assert_matches_literal(model.network, lambda network: network(batch)[:7], literal)


@pytest.mark.parametrize("length", [64, 2000])
def test_long_dialogues_stay_exact_when_the_step_amplifies(length, rng):
    basis = unitary_group.rvs(6, random_state=0)
    z = -2j * (basis * np.linspace(-1, 0.8, 6)) @ basis.conj().T
    step, share = np.eye(6) + z + z @ z / 2, 0.2
    states = np.asarray(qjax.amplitude_encode(rng.normal(size=(length, 1, 6)) + 0j))[..., :6]
    h, expected = np.eye(6) / 6, []
    for psi in states[:, 0].astype(np.clongdouble):
        h = (
            share * np.outer(step @ psi, (step @ psi).conj())
            + (1 - share) * step @ h @ step.conj().T
        )
        expected.append(np.diag(h).real / np.trace(h).real)
        h = h * 1e-200 if np.trace(h).real > 1e250 else h

    def outcomes(u):
        return recurrence.measure_dialogues(
            states,
            jnp.arange(length),
            length,
            u,
            u,
            jnp.eye(6, dtype=u.dtype),
            jnp.log(share / (1 - share)),
        )

    assert (1 - share) * np.linalg.norm(step, 2) ** 2 == pytest.approx(4)
    assert_allclose(outcomes(jnp.asarray(step)), np.float64(expected), atol=1e-4)
    assert np.isfinite(jax.grad(lambda u: outcomes(u)[:, 0].sum())(jnp.asarray(step))).all()


def test_work_and_memory_grow_linearly_with_length():
    def cost(length):
        model, inputs = untrained(utterances([length])[0])
        gradient = jax.jit(nnx.grad(lambda network, batch: network(batch).sum()))
        program = gradient.lower(model.network, inputs.batch(np.arange(1), 1).arrays).compile()
        return np.array(
            [program.cost_analysis()["flops"], program.memory_analysis().temp_size_in_bytes]
        )

    assert (cost(2000) < 4.4 * cost(500)).all()


@pytest.fixture(scope="module")
def fitted():
    model = qjax.DialogueClassifier(
        modalities=MODALITIES,
        speakers=True,
        dimension=16,
        weight_decay=0.0,
        learning_rate=0.01,
        unitary_learning_rate=0.01,
        input_dropout=0.0,
        epochs=60,
        patience=0,
    )
    return model.fit(*utterances([6] * 250))


def test_it_learns_from_earlier_utterances_and_stays_unitary(fitted):
    assert fitted.score(*utterances([6] * 50, seed=1)) > 0.85
    for name in ("input_map", "memory_map", "measurement"):
        matrix = fitted.model_.export().tensors[f"qmnn.{name}.unitary"]
        assert_allclose(matrix @ matrix.conj().T, np.eye(16), atol=1e-5)
        assert np.abs(matrix - np.eye(16)).max() > 0.1


def test_the_split_keeps_dialogues_whole(fitted):
    assert set(np.bincount(np.array(fitted.validation_rows_) // 6)) == {0, 6}


def test_a_prediction_ignores_other_dialogues_and_later_utterances(fitted):
    table = utterances([5, 1, 2000, 7], seed=2)[0]
    together = pd.DataFrame(fitted.predict_proba(table))
    for rows in ([0, 1, 2], [5], range(6, 40), [2006, 0, 2007, 1]):
        assert_allclose(fitted.predict_proba(table.loc[rows]), together.loc[rows], atol=1e-5)


def test_unseen_speakers_share_one_entry(fitted):
    table = utterances([3])[0]
    strangers = [fitted.predict_proba(table.assign(speaker=name)) for name in ("Cy", "Di", None)]
    assert_allclose(strangers[1:], [strangers[0]] * 2)
    assert np.abs(np.log(strangers[0] / fitted.predict_proba(table))).max() > 0.1


def test_speakers_and_numbers_may_be_typed_in_other_ways(fitted):
    clean = utterances([3])[0].assign(speaker="Ann", a0=[-1.5, 2.0, 0.25])
    typed = clean.assign(speaker=["ANN", " ann.", "Ann"], a0=["−1,5", "２", "0,25"])
    assert_allclose(fitted.predict_proba(typed), fitted.predict_proba(clean))


def test_missing_values_and_modalities_are_counted(fitted):
    table = utterances([4])[0].astype({"a0": object})
    table.loc[0, "a0"], table.loc[1, ["a0", "a1"]] = "", [None, -np.inf]
    with pytest.warns(qjax.QjaxWarning, match="'audio' is absent from 1 of 4 rows, and 1 more"):
        gappy = fitted.predict_proba(table)
    table.loc[0, "a0"] = fitted.model_.featurizer.standardizers[0].mean[0]
    assert_allclose(fitted.predict_proba(table), gappy, atol=1e-6)
    with pytest.warns(qjax.QjaxWarning, match="'audio' is absent from 4 of 4 rows"):
        assert_allclose(fitted.predict_proba(table.drop(columns=["a0", "a1"])).sum(axis=1), 1)
    with pytest.raises(ValueError, match=r"lacks its columns \['a1'\]"):
        fitted.predict(table.drop(columns="a1"))


@pytest.fixture(scope="module")
def chat(reviews):
    table = utterances([4] * 60)[0].assign(text=reviews[0])
    table.loc[3, "text"] = None
    return table, reviews[1]


@pytest.mark.parametrize(
    "options", [{"preset": "paper"}, {"freeze": False, "encoder_learning_rate": 0.02}]
)
def test_runs_with_text_save_and_load(options, chat, tiny_bert, tmp_path):
    model = qjax.DialogueClassifier(
        encoder=tiny_bert, modalities=MODALITIES, dimension=8, epochs=3, **options
    )
    model.fit(*chat, run_dir=tmp_path)
    assert model.history_[-1]["loss"] < model.history_[0]["loss"]
    assert_allclose(
        qjax.load(tmp_path).predict_proba(chat[0]), model.predict_proba(chat[0]), atol=1e-5
    )


def test_frozen_and_tuned_encoders_see_the_same_utterances(chat, tiny_bert):
    still = {"learning_rate": 0.0, "unitary_learning_rate": 0.0, "standardize": False, "epochs": 1}
    frozen = qjax.DialogueClassifier(encoder=tiny_bert, dimension=8, **still)
    tuned = clone(frozen).set_params(freeze=False, encoder_learning_rate=0.0)
    shuffled = chat[0].sample(frac=1, random_state=0)
    assert_allclose(*(m.fit(*chat).predict_proba(shuffled) for m in (frozen, tuned)), atol=1e-5)


def test_group_folds(chat, tiny_bert):
    model = qjax.DialogueClassifier(encoder=tiny_bert, dimension=16, learning_rate=0.02)
    scores = cross_val_score(
        model, *chat, groups=chat[0]["dialogue"], cv=GroupKFold(2), error_score="raise"
    )
    assert scores.mean() > 0.5


@pytest.mark.parametrize(
    ("change", "modalities", "message"),
    [
        (lambda t: t.drop(columns="dialogue"), MODALITIES, "column 'dialogue'"),
        (lambda t: t.assign(dialogue=["a", None]), MODALITIES, "row at 1 has no dialogue"),
        (lambda t: t, None, "nothing to learn from"),
        (lambda t: t, {"x": "z*"}, r"No column matches 'z\*'"),
        (lambda t: t.assign(label=1), {"x": "label"}, "must name feature columns"),
        (lambda t: t.assign(a0=["1", "loud"]), MODALITIES, "'loud' at 1"),
        (lambda t: t.assign(a0=["1,234", "2"]), MODALITIES, "decimals or thousands"),
    ],
)
def test_mistakes_are_explained(change, modalities, message):
    with pytest.raises(ValueError, match=message):
        qjax.DialogueClassifier(modalities=modalities).fit(change(utterances([2])[0]), [0, 1])
