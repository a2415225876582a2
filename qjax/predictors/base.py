"""What can be done with any trained model."""

import copy
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import jax
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qjax.attribution import Attribution, to_explanation
from qjax.config.defaults import Values
from qjax.data.inputs import Indices, Inputs
from qjax.data.splits import row_hashes
from qjax.hardware import Backend, Export, to_qasm
from qjax.models import Model, Parts
from qjax.models.base import run_network
from qjax.nn import QuantumHead
from qjax.nn.devices import wait_for_all
from qjax.notices import warn
from qjax.predictors.labels import as_labels, class_indices
from qjax.predictors.measuring import encode, measured_logits
from qjax.runs.folder import (
    Run,
    claim,
    write_run,
)
from qjax.training import metrics

Rows = tuple[Any, Indices]
"""Examples with their class indices."""

_SEEN = "training.row_hashes"


class Predictor:
    """A trained model with its classes. Subclasses say what rows are and which model reads them.

    Attributes:
        classes_: The sorted labels, which is the order of the probability columns.
        history_: One record an epoch, with the loss and the validation scores.
        best_epoch_: The epoch whose weights were kept, counted from 1.
        settings_: Every option that the model used, with the value that it took.
        validation_rows_: The rows that `fit` held out, if it made the split itself.
        validation_scores_: What `evaluate` gives on the validation data, if there was any.
        model_: The `Model`, whose `network` is a Flax NNX module.
    """

    classes_: NDArray[Any]
    class_counts_: Indices
    columns_: dict[str, str]
    data_checksum_: str
    row_hashes_: NDArray[np.uint64]
    history_: list[dict[str, Any]]
    best_epoch_: int
    settings_: Values
    validation_rows_: list[int]
    validation_scores_: dict[str, Any] | None
    versions_: dict[str, str]
    model_: Model
    _kind: ClassVar[str]
    """The estimator's name in a saved run."""
    _backend: Backend | None = None

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return `(rows, classes)` probabilities, with columns in the order of `classes_`."""
        self._check_fitted()
        X = self._check_rows(X, reset=False)
        return self._predict(X) if len(X) else np.zeros((0, len(self.classes_)))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the most probable label for each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def evaluate(self, X: Any, y: Any, by: Sequence[Any] | None = None) -> dict[str, Any]:
        """Return accuracy, MCC, F1 and scores by class, beside the majority-class baseline.

        With `by`, a value for each row, the key "groups" holds the same scores for each value.
        """
        self._check_fitted()
        X, true = self._check_pair(X, y)
        groups = None if by is None else np.array([str(value) for value in by])
        if groups is not None and len(groups) != len(true):
            raise ValueError(f"There are {len(true)} examples but by has {len(groups)} values.")
        self._count_seen(X, "of these")
        predicted = self._predict(X).argmax(axis=1)
        scores = self._report(true, predicted)
        if groups is not None:
            scores["groups"] = self.score_groups(true, predicted, groups)
        return scores

    def score_groups(self, true: Indices, predicted: Indices, groups: Any) -> dict[str, Any]:
        """Score class indices for each value of `groups`, with numbers in their natural order."""
        rows = pd.Series(groups).groupby(groups).indices

        def natural(name: str) -> list[Any]:
            return [
                part.zfill(30) if part.isdecimal() else part for part in re.split(r"(\d+)", name)
            ]

        return {
            name: self._report(true[rows[name]], predicted[rows[name]])
            for name in sorted(rows, key=natural)
        }

    def explain(self, X: Any, **options: Any) -> Any:
        """Return the result of `attribute` as a `shap.Explanation`, for shap's own plots."""
        return to_explanation(self.attribute(X, **options), self.classes_.tolist())

    def attribute(self, X: Any, **options: Any) -> list[Attribution]:
        """Share each row's probabilities out among its parts."""
        raise ValueError("Only texts and dialogues are explained; give predict_proba to shap.")

    def on(self, backend: Backend) -> Self:
        """Return a copy whose predictions measure the quantum head on that backend."""
        self._check_quantum()
        other = copy.copy(self)
        other._backend = backend
        return other

    def quantum_head(self, X: Any) -> tuple[QuantumHead, NDArray[np.float32]]:
        """Return the fitted quantum head, and the vector that it reads for each row."""
        self._check_quantum()
        return self.model_.head_inputs(self._check_rows(X, reset=False))

    def to_qasm(self, X: Any) -> list[Export]:
        """Return each row's whole circuit as OpenQASM 2, with its cost."""
        head, vectors = self.quantum_head(X)
        circuit = head.circuit.angles[...], head.circuit.ansatz
        return [to_qasm(state, *circuit) for state in np.asarray(encode(head, vectors))]

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a self-contained run folder, which `qjax.load` reads."""
        self._check_fitted()
        claim(Path(path), overwrite=overwrite)
        self._write(Path(path))

    def _model_class(self, settings: Values) -> type[Model]:
        raise NotImplementedError

    def _check_rows(self, X: Any, *, reset: bool) -> Any:
        """Return X in the form that the model reads."""
        raise NotImplementedError

    def _row_keys(self, X: Any) -> list[bytes]:
        """Return bytes that identify each row."""
        raise NotImplementedError

    def _check_quantum(self) -> None:
        self._check_fitted()
        if self.settings_.get("head") != "quantum":
            raise ValueError("This model has no circuit; that takes a quantum head.")

    def _write(self, folder: Path) -> None:
        wait_for_all("before writing")
        if jax.process_index() == 0:
            write_run(folder, self._to_run())
        wait_for_all("after writing")

    def _count_seen(self, X: Any, kind: str) -> None:
        if repeats := np.isin(row_hashes(self._row_keys(X)), self.row_hashes_).sum():
            warn(f"{repeats} {kind} row(s) also occur in the training data.")

    def _check_pair(self, X: Any, y: Any) -> Rows:
        X = self._check_rows(X, reset=False)
        return X, class_indices(as_labels(y, len(X)), self.classes_)

    def _predict(self, X: Any) -> NDArray[np.float64]:
        """Return the probabilities of checked rows."""
        if self._backend is None:
            return self._probabilities(self.model_.featurize(X))
        return _softmax(measured_logits(*self.model_.head_inputs(X), self._backend)[0])

    def _probabilities(self, inputs: Inputs) -> NDArray[np.float64]:
        return _softmax(run_network(self.model_.network, inputs, "Predicting"))

    def _report(self, true: Indices, predicted: Indices) -> dict[str, Any]:
        return metrics.report(
            true, predicted, self.classes_.tolist(), int(self.class_counts_.argmax())
        )

    def _to_run(self) -> Run:
        names = getattr(self, "feature_names_in_", None)
        manifest = {
            "estimator": self._kind,
            "classes": self.classes_.tolist(),
            "class_counts": self.class_counts_.tolist(),
            "columns": self.columns_,
            "feature_names": None if names is None else names.tolist(),
            "data_checksum": self.data_checksum_,
            "versions": self.versions_,
            "best_epoch": self.best_epoch_,
            "validation_scores": self.validation_scores_,
            "history": self.history_,
            "validation_rows": self.validation_rows_,
        }
        return Run(
            manifest, self.settings_, *self.model_.export() | Parts({_SEEN: self.row_hashes_}, {})
        )

    def _restore(self, run: Run) -> Self:
        saved = run.manifest
        self.classes_, self.class_counts_ = (
            np.array(saved["classes"]),
            np.array(saved["class_counts"]),
        )
        self.columns_, self.data_checksum_ = saved["columns"], saved["data_checksum"]
        self.history_, self.best_epoch_ = saved["history"], saved["best_epoch"]
        self.validation_scores_ = saved["validation_scores"]
        self.validation_rows_, self.versions_ = saved["validation_rows"], saved["versions"]
        if saved["feature_names"] is not None:
            self.feature_names_in_ = np.array(saved["feature_names"], object)
        self.settings_ = run.settings
        self.row_hashes_ = run.tensors.get(_SEEN, np.zeros(0, np.uint64))
        parts = Parts({k: v for k, v in run.tensors.items() if k != _SEEN}, run.files)
        self.model_ = self._model_class(run.settings).restore(
            run.settings, parts, len(self.classes_)
        )
        return self

    def _check_fitted(self) -> None:
        """A predictor always is; an estimator may not be."""


def _softmax(logits: NDArray[Any]) -> NDArray[np.float64]:
    if not np.isfinite(logits).all():
        raise FloatingPointError("The model's output is not finite; check for extreme values.")
    weights = np.exp(logits.astype(np.float64) - logits.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
