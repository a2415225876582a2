import functools

import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from numpy.testing import assert_allclose
from scipy.stats import entropy

import qjax
from qjax.config.defaults.qlm_ee import qlm_defaults, qlm_preset
from qjax.config.settings import resolve
from qjax.models import QlmEE

TEXTS = ["a good good film , a good film", "bad", "", "the plot was new"]
SMALL = {"model": "qlm-ee", "dimension": 3, "measurements": 7}

pytestmark = pytest.mark.filterwarnings("ignore::qjax.notices.QjaxWarning")


def entangling_matrix(weights, prefix, settings):
    if settings["method"] == "original":
        layers = [weights[name] for name in sorted(weights) if name.startswith(f"{prefix}.layer")]
        return functools.reduce(jnp.matmul, [real + 1j * imag for real, imag in layers[::-1]])
    a = weights[f"{prefix}.real"] + 1j * weights[f"{prefix}.imag"]
    z, one = -1j * settings["alpha"] * (a + a.conj().T) / 2, jnp.eye(len(a))
    if settings["method"] == "cayley":
        return jnp.linalg.inv(one - z / 2) @ (one + z / 2)
    return jnp.linalg.matrix_power(one + z, 4)


def window_state(weights, ids, position, width, settings):
    """The published equations, one window at a time."""
    state = jnp.ones(1)
    for index in range(position - width // 2, position - width // 2 + width):
        word = ids[index] if 0 <= index < len(ids) else 0
        r, phase = weights["words.amplitudes"][word], weights["words.phases"][word]
        state = jnp.kron(state, r / jnp.linalg.norm(r) * jnp.exp(1j * phase))
    if width > 1:
        state = entangling_matrix(weights, f"window{width}.entangler", settings) @ state
    return state / jnp.linalg.norm(state)


def literal_logits(weights, ids, settings):
    features = []
    for width in settings["ngrams"]:
        real, imag = jnp.split(weights[f"window{width}.vectors"], 2, axis=1)
        states = [window_state(weights, ids, k, width, settings) for k in range(len(ids))]
        pool = getattr(jnp, settings["window_pooling"])
        p = pool(jnp.abs((real - 1j * imag) @ jnp.stack(states, axis=1)) ** 2, axis=1)
        features.append(4 / 7**0.5 * (3**width * p - 1) if settings["scale_readout"] else p)
    return jnp.concatenate(features) @ weights["head.readout.kernel"] + weights["head.readout.bias"]


@pytest.mark.parametrize(
    "options",
    [
        {
            "method": "original",
            "hidden_size": 5,
            "ngrams": "1-3",
            "window_pooling": "max",
            "scale_readout": False,
        },
        {"method": "original", "entangling_layers": 1, "ngrams": 2},
        {"method": "qrk4", "alpha": 0.3, "ngrams": 3, "window_pooling": "max"},
        {"method": "cayley", "alpha": 0.8, "ngrams": 2},
    ],
)
def test_values_and_gradients_match_the_literal_equations(options, rng, assert_matches_literal):
    settings = resolve(SMALL | options | {"word_spread": 1.0}, qlm_defaults)
    model, _ = QlmEE.create(settings, TEXTS[:3], 2, nnx.Rngs(0))
    tokens = model.featurize(TEXTS)
    batch, units = tokens.batch(np.arange(4), 6)
    ids = np.split(tokens.ids, tokens.offsets[1:])
    assert ids[2].tolist() == [0]
    assert ids[3].tolist() == [1] * 4

    def literal(weights):
        return jnp.stack([literal_logits(weights, ids[text], model.settings) for text in units[:4]])

    assert_matches_literal(model.network, lambda network: network(batch)[:4], literal)


@pytest.fixture(scope="module")
def fitted(reviews):
    return qjax.TextClassifier(model="qlm-ee", ngrams="1,2", measurements=50).fit(*reviews)


def test_it_learns_from_scratch_and_keeps_unit_vectors(fitted):
    assert fitted.predict(["GOOD!", "an unheard-of bad plot", "fine"]).tolist() == [
        "pos",
        "neg",
        "mixed",
    ]
    tensors = fitted.model_.export().tensors
    for name in ("qlm.words.amplitudes", "qlm.window2.vectors"):
        assert_allclose(np.linalg.norm(tensors[name], axis=1), 1, atol=1e-6)


def test_a_prediction_ignores_the_rest_of_its_batch(fitted, reviews):
    texts = [*TEXTS, "good " * 3000, "a " * 16, *reviews[0]]
    alone = [fitted.predict_proba([text])[0] for text in texts[:6]]
    assert_allclose(fitted.predict_proba(texts)[:6], alone, atol=1e-5)


def test_word_pair_entropies_match_the_reduced_density_matrix(reviews):
    model = qjax.TextClassifier(**SMALL, ngrams=2, method="qrk4", alpha=0.5, epochs=1).fit(*reviews)
    pairs = model.entanglement(["a good film", "film a good", "bad"]).set_index(["first", "second"])
    assert pairs["count"].to_dict() == {("a", "good"): 2, ("good", "film"): 1, ("film", "a"): 1}
    assert pairs["entropy"].is_monotonic_decreasing
    weights = {name: variable[...] for name, variable in model.model_.network.named().items()}
    ids = model.model_.featurize(["good film"]).ids
    state = np.reshape(window_state(weights, ids, 1, 2, model.settings_), (3, 3))
    expected = entropy(np.linalg.eigvalsh(state @ state.conj().T).clip(0))
    assert pairs.loc[("good", "film"), "entropy"] == pytest.approx(expected, abs=1e-5)
    product = model.set_params(alpha=0.0).fit(*reviews).entanglement(TEXTS)
    assert product["entropy"].max() < 1e-5 < expected


@pytest.mark.parametrize("source", ["paper", "tableau", "frozen", "tuned"])
def test_runs_save_and_load(source, reviews, tiny_bert, tmp_path):
    options = {
        "paper": {"preset": "paper", "method": "original"},
        "tableau": {"method": qjax.Tableau([[], [1]], [0.5, 0.5], order=2)},
        "frozen": {"encoder": tiny_bert, "freeze": True},
        "tuned": {"encoder": tiny_bert},
    }[source]
    model = qjax.TextClassifier(**SMALL, **options, epochs=3).fit(*reviews, run_dir=tmp_path)
    assert model.history_[-1]["loss"] < model.history_[0]["loss"]
    loaded = qjax.load(tmp_path)
    assert_allclose(loaded.predict_proba(TEXTS), model.predict_proba(TEXTS), atol=1e-6)
    assert loaded.entanglement(["good film"])["count"].sum() == (3 if "encoder" in options else 1)


def test_frozen_and_tuned_encoders_give_the_same_word_states(reviews, tiny_bert):
    common = SMALL | {"encoder": tiny_bert, "epochs": 1, "learning_rate": 0.0}
    frozen = qjax.TextClassifier(**common, freeze=True).fit(*reviews)
    tuned = qjax.TextClassifier(**common, encoder_learning_rate=0.0).fit(*reviews)
    assert_allclose(frozen.predict_proba(reviews[0]), tuned.predict_proba(reviews[0]), atol=1e-5)


def test_paper_preset_takes_the_published_step():
    def alpha(method):
        return resolve({"preset": "paper", "method": method}, qlm_defaults, qlm_preset).get("alpha")

    assert [alpha(method) for method in (None, "rk4", "original")] == [1e-5, 1.0, None]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ngrams": 5}, "lower ngrams or dimension"),
        ({"ngrams": "two"}, "window widths"),
        ({"method": "rk9"}, "Unknown method"),
        ({"method": "original", "alpha": 1.0}, "alpha would have no effect"),
        ({"freeze": True}, "freeze would have no effect"),
        ({"qubits": 3}, "qubits would have no effect"),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        qjax.TextClassifier(model="qlm-ee", **options).fit(["a", "b"], [0, 1])
