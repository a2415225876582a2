import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx
from numpy.testing import assert_allclose
from sklearn import metrics as reference

import qjax
from qjax.optim import Recipe
from qjax.training import loop, metrics
from qjax.training.step import Batch, Program, State, step


def test_scores_match_scikit_learn(rng):
    true = rng.integers(0, 3, 200)
    predicted = np.where(rng.random(200) < 0.5, np.minimum(true, 1), rng.choice([0, 1, 3], 200))
    scores = metrics.report(true, predicted, "abcde", majority=1)
    f1 = {k: reference.f1_score(true, predicted, average=k) for k in ("macro", "weighted")}
    assert scores["accuracy"] == pytest.approx(reference.accuracy_score(true, predicted))
    assert scores["mcc"] == pytest.approx(reference.matthews_corrcoef(true, predicted))
    assert (scores["macro_f1"], scores["weighted_f1"]) == pytest.approx(tuple(f1.values()))
    by_class = reference.precision_recall_fscore_support(
        true, predicted, labels=range(5), average=None, zero_division=0
    )
    assert_allclose(
        [list(row.values()) for row in scores["classes"].values()], np.transpose(by_class)
    )
    assert (scores["majority"]["accuracy"], scores["majority"]["mcc"]) == (np.mean(true == 1), 0)


class Target(nnx.Module):
    """Logits whose cross-entropy is |z − i|², up to 1e-8."""

    def __init__(self):
        self.z = nnx.Param(jnp.zeros((), jnp.complex64))

    def __call__(self, arrays, key):
        return jnp.stack([-20.0, jnp.abs(self.z[...] - 1j) ** 2])[None]


def test_a_step_descends_in_complex_parameters():
    graph, params, *fixed = nnx.split(Target(), nnx.Param, ...)
    program = Program(graph, optax.sgd)
    batch = Batch(None, np.array([0]), np.ones(1), 0.1, np.zeros(2, np.uint32))
    state, before = step(program, fixed, State(params, optax.sgd(1).init(params)), batch)
    assert complex(state.params["z"][...]) == pytest.approx(0.2j, abs=1e-6)
    assert (before - 20, step(program, fixed, state, batch)[1] - 20) == pytest.approx(
        (1, 0.64), abs=1e-5
    )


def test_encoder_has_its_own_rate_and_only_kernels_decay():
    params = {part: {"kernel": jnp.ones(()), "bias": jnp.ones(())} for part in ("encoder", "head")}
    optimizer = Recipe(learning_rate=1.0, encoder_learning_rate=0.1, weight_decay=0.5)(0.5)
    updates, _ = optimizer.update(params, optimizer.init(params), params)
    flat = [updates[part][name] for part in params for name in ("kernel", "bias")]
    assert_allclose(flat, [-0.075, -0.05, -0.75, -0.5], rtol=1e-4)


@pytest.fixture
def noisy(rng):
    X = rng.normal(size=(300, 40))
    return X, (X[:, 0] + 1.5 * rng.normal(size=300) > 1.2).astype(int)


def test_the_best_epoch_is_kept_and_patience_stops_training(noisy):
    X, y = noisy
    model = qjax.CircuitClassifier(
        qubits=4, epochs=60, patience=3, select_by="loss", weight_decay=0.0
    ).fit(X, y)
    losses = [record["validation_loss"] for record in model.history_]
    assert model.best_epoch_ == np.argmin(losses) + 1 == len(losses) - 3
    rows = model.validation_rows_
    weights = np.bincount(np.delete(y, rows)) ** -0.5
    kept = reference.log_loss(y[rows], model.predict_proba(X[rows]), sample_weight=weights[y[rows]])
    assert kept == pytest.approx(min(losses), abs=1e-5)


@pytest.mark.parametrize(
    ("class_weight", "share"), [("none", 0.2), ("sqrt", 1 / 3), ("balanced", 0.5), ({1: 16}, 0.8)]
)
@pytest.mark.filterwarnings("ignore:The model predicts only one class")
def test_class_weights_set_the_odds_when_features_say_nothing(class_weight, share):
    X, y = np.zeros((20, 1)), [0] * 16 + [1] * 4
    model = qjax.CircuitClassifier(head="linear", class_weight=class_weight, learning_rate=0.05)
    assert model.fit(X, y).predict_proba(X)[0, 1] == pytest.approx(share, abs=0.01)


def test_collapse_to_one_class_is_reported():
    with pytest.warns(qjax.QjaxWarning, match="predicts only one class, 'a'"):
        qjax.CircuitClassifier(head="linear").fit(np.zeros((20, 1)), list("aaab") * 5)


def test_a_loss_that_is_not_finite_stops_training(noisy):
    with pytest.raises(FloatingPointError, match="lower the learning rate"):
        qjax.CircuitClassifier(head="mlp", learning_rate=1e30, schedule="constant").fit(*noisy)


def test_divergence_in_a_later_epoch_keeps_the_best_model(noisy):
    def sabotage(record):
        if record["epoch"] == 2:
            patch.setattr(
                loop,
                "run_steps",
                lambda _, __, state, *___: (jax.tree.map(lambda x: x * np.nan, state), np.nan),
            )

    options = {"head": "linear", "schedule": "constant"}
    with (
        pytest.MonkeyPatch.context() as patch,
        pytest.warns(qjax.QjaxWarning, match="Epoch 2 is kept"),
    ):
        broken = qjax.CircuitClassifier(**options, epochs=9).fit(*noisy, callback=sabotage)
    short = qjax.CircuitClassifier(**options, epochs=2).fit(*noisy)
    assert_allclose(broken.predict_proba(noisy[0]), short.predict_proba(noisy[0]))
