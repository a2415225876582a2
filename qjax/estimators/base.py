"""What all the classifiers share."""

import hashlib
import os
import platform
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np
from flax import nnx
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from qjax.config.defaults import Values
from qjax.config.options import OPTIONS, TrainingOptions
from qjax.data.inputs import Indices, Inputs
from qjax.data.splits import held_out
from qjax.estimators.labels import as_labels, class_indices, find_classes
from qjax.models import Model, Parts
from qjax.models.base import run_network
from qjax.notices import say, warn
from qjax.runs.checkpoint import Checkpoint
from qjax.runs.folder import (
    Run,
    claim,
    write_run,
)
from qjax.training import metrics
from qjax.training.batches import Labelled, count_steps
from qjax.training.loop import Record, Trainer

Rows = tuple[Any, Indices]
"""Examples with their class indices."""

_FEWEST_VALIDATION_ROWS = 20
_LIBRARIES = (
    "qjax-nlp",
    "jax",
    "flax",
    "optax",
    "numpy",
    "tokenizers",
    "transformers",
    "scikit-learn",
)


@dataclass(kw_only=True, eq=False, repr=False)
class Classifier(ClassifierMixin, BaseEstimator, TrainingOptions):
    """A model with scikit-learn's interface. Subclasses say what rows are and which model to use.

    Attributes:
        classes_: The sorted labels, which is the order of the probability columns.
        history_: One record an epoch, with the loss and the validation scores.
        best_epoch_: The epoch whose weights were kept, counted from 1.
        settings_: Every option that the model used, with the value that it took.
        validation_rows_: The rows that `fit` held out, if it made the split itself.
        validation_scores_: What `evaluate` gives on the validation data, if there was any.
        model_: The `Model`, whose `network` is a Flax NNX module.
    """

    def _resolve(self, given: Values, X: Any) -> Values:
        """Return the settings for the given options."""
        raise NotImplementedError

    def _model_class(self, settings: Values) -> type[Model]:
        raise NotImplementedError

    def _check_rows(self, X: Any, *, reset: bool) -> Any:
        """Return X in the form that the model reads."""
        raise NotImplementedError

    def _row_keys(self, X: Any) -> list[bytes]:
        """Return bytes that identify each row."""
        raise NotImplementedError

    def _group_keys(self, X: Any) -> list[bytes]:
        """Return bytes that are equal for rows that a split must keep together."""
        return self._row_keys(X)

    def fit(
        self,
        X: Any,
        y: Any,
        validation: tuple[Any, Any] | None = None,
        run_dir: str | os.PathLike[str] | None = None,
        resume: bool = False,
        callback: Callable[[Record], object] | None = None,
        overwrite: bool = False,
    ) -> Self:
        """Train, and keep the epoch with the best validation score.

        Args:
            X: The examples.
            y: Their labels.
            validation: `(X, y)` on which to choose the epoch. Without it `validation_fraction` of
                the rows are held out, unless that would be under 20.
            run_dir: A folder for checkpoints and then for the finished run.
            resume: Go on from the checkpoint in `run_dir`, or load the run if it is finished.
            callback: Called after each epoch with its record.
            overwrite: Let `run_dir` be a folder that is in use.
        """
        self.__dict__.pop("model_", None)
        settings = self._resolve(
            {k: v for k, v in self.get_params(deep=False).items() if k in OPTIONS}, X
        )
        folder = None if run_dir is None else Path(run_dir)
        if folder:
            claim(folder, overwrite=overwrite, resume=resume)
        elif resume:
            raise ValueError("resume needs the run_dir of the run to continue.")

        (X, codes), held = self._take_data(X, y, validation, settings)
        classes, rule = self.classes_.tolist(), settings["class_weight"]
        weights = metrics.class_weights(rule, classes, self.class_counts_)
        if not isinstance(rule, str):
            settings["class_weight"] = {str(label): float(value) for label, value in rule.items()}

        rngs = nnx.Rngs(settings["random_state"])
        model, inputs = self._model_class(settings).create(settings, X, len(classes), rngs)
        steps = count_steps(inputs, settings["batch_size"])
        model.settings["epochs"] = settings["epochs"] or model.duration.epochs(steps)
        checkpoint = None
        if folder:
            checkpoint = Checkpoint(folder, model.settings, self.data_checksum_, resume)
        if checkpoint and (run := checkpoint.finished_run()):
            say(f"{folder} is already finished.")
            return self._restore(run)

        data = Labelled(inputs, codes)
        checks = held and Labelled(model.featurize(held[0]), held[1])
        position = Trainer(model, data, checks, weights, checkpoint).run(callback)
        self.model_, self.settings_, self.versions_ = model, model.settings, _versions()
        self.history_, self.best_epoch_ = position.history, position.best_epoch
        self._review(data, checks)
        if folder:
            write_run(folder, self._to_run())
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return `(rows, classes)` probabilities, with columns in the order of `classes_`."""
        check_is_fitted(self)
        X = self._check_rows(X, reset=False)
        if len(X) == 0:
            return np.zeros((0, len(self.classes_)))
        return self._probabilities(self.model_.featurize(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the most probable label for each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def evaluate(self, X: Any, y: Any, by: Sequence[Any] | None = None) -> dict[str, Any]:
        """Return accuracy, MCC, F1 and scores by class, beside the majority-class baseline.

        With `by`, a value for each row, the key "groups" holds the same scores for each value.
        """
        check_is_fitted(self)
        X, true = self._check_pair(X, y)
        groups = None if by is None else np.array([str(value) for value in by])
        if groups is not None and len(groups) != len(true):
            raise ValueError(f"There are {len(true)} examples but by has {len(groups)} values.")
        predicted = self._probabilities(self.model_.featurize(X)).argmax(axis=1)
        scores = self._report(true, predicted)
        if groups is not None:
            scores["groups"] = {
                name: self._report(true[groups == name], predicted[groups == name])
                for name in np.unique(groups).tolist()
            }
        return scores

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a self-contained run folder, which `qjax.load` reads."""
        check_is_fitted(self)
        claim(Path(path), overwrite=overwrite)
        write_run(Path(path), self._to_run())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _take_data(
        self, X: Any, y: Any, validation: tuple[Any, Any] | None, settings: Values
    ) -> tuple[Rows, Rows | None]:
        """Check the data, record what it is, and return the training and validation rows."""
        names = {"text": getattr(X, "name", None), "label": getattr(y, "name", None)}
        names |= getattr(X, "attrs", {}).get("source_columns", {})
        self.columns_ = {role: name for role, name in names.items() if isinstance(name, str)}
        X = self._check_rows(X, reset=True)
        labels = as_labels(y, len(X))
        self.classes_ = find_classes(labels)
        parts = [(X, class_indices(labels, self.classes_))]
        if validation is not None:
            parts.append(self._check_pair(*validation))
        self.data_checksum_ = self._checksum(parts)
        training, held = self._split(parts, settings)
        self.class_counts_ = np.bincount(training[1], minlength=len(self.classes_))
        return training, held

    def _check_pair(self, X: Any, y: Any) -> Rows:
        X = self._check_rows(X, reset=False)
        return X, class_indices(as_labels(y, len(X)), self.classes_)

    def _checksum(self, parts: list[Rows]) -> str:
        digest = hashlib.sha256(repr([str(label) for label in self.classes_]).encode())
        for X, codes in parts:
            keys = self._row_keys(X)
            digest.update(np.array([len(keys), *map(len, keys), *codes], "<i8").tobytes())
            digest.update(b"".join(keys))
        return f"sha256:{digest.hexdigest()}"

    def _split(self, parts: list[Rows], settings: Values) -> tuple[Rows, Rows | None]:
        """Return the rows to train on, and those to validate on if there are any."""
        self.validation_rows_: list[int] = []
        X, codes = parts[0]
        if len(parts) == 2:
            seen = set(self._row_keys(X))
            if repeats := sum(key in seen for key in self._row_keys(parts[1][0])):
                warn(f"{repeats} validation row(s) also occur in the training data.")
            return parts[0], parts[1]
        fraction = settings["validation_fraction"]
        chosen = held_out(self._group_keys(X), codes, fraction, settings["random_state"])
        if chosen.sum() < _FEWEST_VALIDATION_ROWS:
            if fraction:
                say("Too few rows to hold any out: training on all, and keeping the last epoch.")
            return parts[0], None
        if absent := self.classes_[np.setdiff1d(codes, codes[chosen])].tolist():
            warn(f"Classes {absent[:10]} are too small to split, and have no validation rows.")
        kept, held = np.flatnonzero(~chosen), np.flatnonzero(chosen)
        self.validation_rows_ = held.tolist()
        return (take(X, kept), codes[kept]), (take(X, held), codes[held])

    def _review(self, data: Labelled, validation: Labelled | None) -> None:
        """Score the kept model, and warn if it has collapsed to one class."""
        sample = validation or data
        predicted = self._probabilities(sample.inputs).argmax(axis=1)
        self.validation_scores_ = validation and self._report(sample.labels, predicted)
        if len(set(predicted)) == 1 and len(set(sample.labels)) > 1:
            warn(
                f"The model predicts only one class, {self.classes_.tolist()[predicted[0]]!r}. Try "
                "balanced class weights, more epochs, another learning rate or another seed."
            )

    def _probabilities(self, inputs: Inputs) -> NDArray[np.float64]:
        logits = run_network(self.model_.network, inputs, "Predicting")
        if not np.isfinite(logits).all():
            raise FloatingPointError("The model's output is not finite; check for extreme values.")
        return np.asarray(softmax(logits.astype(np.float64), axis=1))

    def _report(self, true: Indices, predicted: Indices) -> dict[str, Any]:
        return metrics.report(
            true, predicted, self.classes_.tolist(), int(self.class_counts_.argmax())
        )

    def _to_run(self) -> Run:
        names = getattr(self, "feature_names_in_", None)
        manifest = {
            "estimator": type(self).__name__,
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
        return Run(manifest, self.settings_, *self.model_.export())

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
        parts = Parts(run.tensors, run.files)
        self.model_ = self._model_class(run.settings).restore(
            run.settings, parts, len(self.classes_)
        )
        return self


def take(X: Any, rows: Indices) -> Any:
    """Select rows of a list, an array or a DataFrame by position."""
    return [X[row] for row in rows] if isinstance(X, list) else X.take(rows, axis=0)


def _versions() -> dict[str, str]:
    platforms = {"python": platform.python_version(), "device": jax.devices()[0].device_kind}
    return {name: version(name) for name in _LIBRARIES} | platforms
