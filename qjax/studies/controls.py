"""The rows that show whether the quantum part of a model helped."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from flax import nnx
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from qjax.config.defaults import ENCODER, Values
from qjax.data.modalities import feature_values, select_columns
from qjax.data.text import as_texts
from qjax.data.words import split_words
from qjax.estimators import CircuitClassifier, DialogueClassifier, TextEncoder
from qjax.estimators.base import Classifier
from qjax.models import FeatureModel, PretrainedEncoder
from qjax.models.utterances import ROLES, text_vectors
from qjax.nn.checkpoints import open_checkpoint
from qjax.predictors.dialogues import as_utterances
from qjax.training.metrics import class_weights

REMOVES = {
    "random angles": "training the circuit",
    "no CNOTs": "the circuit's entanglement",
    "no circuit": "the circuit",
    "α = 0": "the evolution",
}
"""What each control takes away from the first row."""

MAX_TRIALS = 7


class Regression(ClassifierMixin, BaseEstimator):
    """Logistic regression under qjax's `class_weight`, by name or by label."""

    def __init__(self, C: float, class_weight: Any) -> None:
        self.C, self.class_weight = C, class_weight

    def fit(self, X: Any, y: Any) -> Self:
        """Weigh the rows, since scikit-learn takes a label such as "1" for a number."""
        self.classes_, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        weights = class_weights(self.class_weight, self.classes_.tolist(), counts)[codes]
        self.model_ = LogisticRegression(C=self.C, max_iter=1000).fit(X, codes, weights)
        self.coef_, self.intercept_ = self.model_.coef_, self.model_.intercept_
        return self

    def predict(self, X: Any) -> Any:
        """Return the most probable labels."""
        return self.classes_[self.model_.predict(X)]


def controls(
    estimator: Classifier,
    X: Any,
    y: Any,
    *,
    trials: int = 3,
    steppers: Sequence[Any] = (),
    baselines: Sequence[str] = (),
) -> dict[str, list[Any]]:
    """Return rows for `compare`: the estimator first, then its controls and classical rivals.

    Args:
        estimator: The model in question, whose other options every control keeps.
        X: The training examples.
        y: Their labels.
        trials: The candidates in each row. They differ in learning rate by factors of 3, or for
            logistic regression in penalty by factors of 10.
        steppers: More methods, for QLM-EE and QMNN.
        baselines: More models, each with its own defaults.
    """
    if not 1 <= trials <= MAX_TRIALS:
        raise ValueError(f"trials is {trials}; it must be from 1 to {MAX_TRIALS}.")
    settings = estimator.resolve_settings(X)
    if steppers and "method" not in settings:
        raise ValueError("Steppers are for the models qlm-ee and qmnn.")
    if "head" in settings:
        changes = _head_controls(settings, X, len(np.unique(y)))
    elif "method" in settings:
        changes = _stepper_controls(settings, steppers)
    else:
        changes = {_name(settings["model"]): {}}
    models = {name: estimator.variant(X, **change) for name, change in changes.items()}
    for model in baselines:
        models.setdefault(model, _baseline(model, estimator, settings, X))

    steps = [(k + 1) // 2 * (-1) ** k for k in range(trials)]
    rows = {name: [_at_rate(model, X, 3.0**k) for k in steps] for name, model in models.items()}
    for name, (before, strength) in _features(estimator, settings, X).items():
        regressions = (Regression(strength * 10.0**k, settings["class_weight"]) for k in steps)
        rows[name] = [make_pipeline(*before, regression) for regression in regressions]
    return rows | {"majority": [DummyClassifier()]}


def _head_controls(settings: Values, X: Any, num_classes: int) -> dict[str, Values]:
    size = open_checkpoint(settings["encoder"]).size if "encoder" in settings else np.shape(X)[1]
    unscaled = settings | {"standardize": False}
    model, _ = FeatureModel.create(unscaled, np.zeros((1, size)), num_classes, nnx.Rngs(0))
    count = sum(model.count_parameters().values()) - num_classes
    # Without a projection a quantum head is smaller than any trained layer on the features.
    random = count < 2 * (size + 1 + num_classes)
    width = max(1, round(count / (num_classes + (0 if random else size + 1))))
    matched = {"head": "mlp", "hidden_size": width, "random_hidden": random}
    rivals: dict[str, Values] = {
        "matched classical head": matched,
        "linear head": {"head": "linear"},
    }
    if settings["head"] != "quantum":
        return {f"{_name(settings['head'])} head": {}, "quantum head": {"head": "quantum"}} | rivals
    ablations: dict[str, Values] = {
        "quantum head": {},
        "random angles": {"train_angles": False},
        "no CNOTs": {"entangle": False},
        "no circuit": {"depth": 0},
    }
    return ablations | rivals


def _stepper_controls(settings: Values, steppers: Sequence[Any]) -> dict[str, Values]:
    methods = [settings["method"], *steppers]
    if methods == ["original"]:
        methods.append("gauss4")
    rows = {_name(method): {"method": method} for method in [*methods, "original"]}
    return rows | {"α = 0": {"method": "euler", "alpha": 0.0}}


def _baseline(model: str, estimator: Classifier, settings: Values, X: Any) -> Classifier:
    """Return another model at its own defaults, with the same inputs and pretraining."""
    if isinstance(estimator, CircuitClassifier):
        raise ValueError("The baselines read texts or dialogues, not numeric features.")
    names = ["class_weight", "preset"]
    if isinstance(estimator, DialogueClassifier):
        names += [*ENCODER, "modalities", "use_text", "freeze", "context"]
    shared = {name: getattr(estimator, name) for name in names}
    rival = type(estimator)(**shared, model=model)
    if rival.resolve_settings(X).get("vectors", "random") == "random":
        return rival
    return rival.variant(
        X, vectors=settings.get("encoder") or settings.get("vectors") or ENCODER["encoder"]
    )


def _name(choice: Any) -> str:
    if isinstance(choice, str | dict):
        return choice if isinstance(choice, str) else choice["name"]
    return str(getattr(choice, "name", None) or getattr(choice, "__name__", "own"))


def _at_rate(model: Classifier, X: Any, factor: float) -> Classifier:
    return model.variant(
        X, learning_rate=float(f"{factor * model.resolve_settings(X)['learning_rate']:.3g}")
    )


def _features(
    estimator: Classifier, settings: Values, X: Any
) -> dict[str, tuple[list[Any], float]]:
    """Return the steps before each logistic regression, and its middle value of C."""
    if isinstance(estimator, CircuitClassifier):
        return {"logistic regression": ([StandardScaler()], 1.0)}
    texts, sources = FunctionTransformer(_texts), []
    if "encoder" in settings:
        encoder = {name: settings.get(name) for name in ENCODER}
        if context := settings.get("context"):
            options = {"settings": encoder | {"context": context}}
            sources.append([FunctionTransformer(_passage_vectors, kw_args=options)])
        else:
            sources.append([texts, TextEncoder(**encoder)])
    if modalities := settings.get("modalities"):
        columns = select_columns(X.rename(columns=str), modalities, ROLES)
        values = FunctionTransformer(_modality_values, kw_args={"modalities": columns})
        sources.append([values, SimpleImputer(keep_empty_features=True)])
    rows = {}
    if sources:
        joined = make_union(*(make_pipeline(*steps) for steps in sources))
        rows["logistic regression"] = ([joined, StandardScaler()], 0.003)
    if not settings.get("use_text", True):
        return rows
    pairs = TfidfVectorizer(
        tokenizer=_words, token_pattern=None, ngram_range=(1, 2), sublinear_tf=True
    )
    return rows | {"TF-IDF": ([texts, pairs], 10.0)}


def _texts(X: Any) -> list[str]:
    return as_texts(X["text"].fillna("") if isinstance(X, pd.DataFrame) and "text" in X else X)


def _passage_vectors(X: pd.DataFrame, settings: Values) -> Any:
    return text_vectors(*PretrainedEncoder.frozen(settings), as_utterances(X))


def _modality_values(X: pd.DataFrame, modalities: dict[str, list[str]]) -> Any:
    table = X.rename(columns=str)
    return np.hstack([feature_values(table, *modality) for modality in modalities.items()])


def _words(text: str) -> list[str]:
    return split_words(text, lowercase=True)
