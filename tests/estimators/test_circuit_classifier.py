import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_circles
from sklearn.utils.estimator_checks import parametrize_with_checks

import qjax
from qjax import Ansatz, CircuitClassifier, Gate


@parametrize_with_checks([CircuitClassifier()])
@pytest.mark.filterwarnings("ignore::qjax.notices.QjaxWarning")
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def circles():
    X, y = make_circles(400, noise=0.08, factor=0.5, random_state=0)
    return pd.DataFrame(X, columns=["a", "b"]), y


def test_defaults_learn_a_curved_boundary(circles):
    X, y = circles
    assert CircuitClassifier().fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.95


def test_own_ansatz_is_saved_as_data(circles, tmp_path):
    X, y = circles
    ansatz = Ansatz(2, [Gate("H", 0), Gate("RY", 1), Gate("CRX", (1, 0))])
    model = CircuitClassifier(ansatz=ansatz, depth=3, epochs=2, class_weight={0: 2}).fit(X, y)
    model.save(tmp_path)
    loaded = qjax.load(tmp_path)
    assert loaded.model_.network.circuit.ansatz == ansatz
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    replay = CircuitClassifier(**json.loads((tmp_path / "settings.json").read_text())).fit(X, y)
    assert_array_equal(replay.predict_proba(X), model.predict_proba(X))
    with pytest.raises(ValueError, match="feature names should match"):
        loaded.predict(X[["b", "a"]])


@pytest.mark.filterwarnings("ignore::qjax.notices.QjaxWarning")
def test_circuit_options_are_independent(circles):
    def circuit(**options):
        model = CircuitClassifier(qubits=3, ansatz="basic-y", depth=4, epochs=1, **options)
        return model.fit(*circles).model_.network.circuit

    initial = circuit(learning_rate=0.0).angles[...]
    assert initial.shape == (4, 3)
    assert_array_equal(circuit(train_angles=False).angles[...], initial)
    assert np.all(circuit().angles[...] != initial)
    assert {gate.name for gate in circuit(entangle=False).ansatz.layers[0]} == {"RY"}


def test_a_boolean_label_matches_however_a_format_spells_it():
    X, y = np.arange(40.0)[:, None], np.arange(40) >= 20
    fitted = qjax.CircuitClassifier(head="linear").fit(X, y.astype(str))
    expected = fitted.evaluate(X, y.astype(str))
    for labels in (y, np.char.upper(y.astype(str)), np.char.lower(y.astype(str))):
        assert fitted.evaluate(X, labels) == expected


def test_too_few_qubits_name_the_remedy():
    with pytest.raises(ValueError, match="at least 4 qubits, or a projection"):
        CircuitClassifier(projection=False, qubits=2).fit(np.eye(9), np.arange(9) % 2)
