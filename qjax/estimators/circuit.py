"""The quantum head on any numeric features."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import validate_data

from qjax.config.defaults import FEATURES, Defaults, Values
from qjax.config.options import HeadOptions, LayerOptions
from qjax.estimators.base import Classifier
from qjax.models import FeatureModel, Model
from qjax.runs.folder import Run


@dataclass(kw_only=True, eq=False, repr=False)
class CircuitClassifier(Classifier, HeadOptions, LayerOptions):
    """Standardise features `(rows, columns)`, encode them as amplitudes, and train a circuit.

    It takes the head and training options, and `preset="paper"` for the published head.

    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> CircuitClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    _kind = "CircuitClassifier"
    preset: str | None = None

    def _defaults(self, given: Values, X: Any) -> tuple[Values, Defaults]:
        return given, FEATURES

    def _model_class(self, settings: Values) -> type[Model]:
        return FeatureModel

    def _check_rows(self, X: Any, *, reset: bool) -> NDArray[Any]:
        return np.asarray(validate_data(self, X, reset=reset, dtype=[np.float64, np.float32]))

    def _row_keys(self, X: NDArray[Any]) -> list[bytes]:
        return [row.tobytes() for row in X]

    def _restore(self, run: Run) -> Self:
        self.n_features_in_ = len(run.tensors["features.mean"])
        return super()._restore(run)
