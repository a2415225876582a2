"""What all the classifiers share."""

import copy
import functools
import hashlib
import os
import platform
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self, cast

import jax
import numpy as np
import pandas as pd
from flax import nnx
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from qjax.attribution import Attribution, to_explanation
from qjax.config.custom import with_code
from qjax.config.defaults import Defaults, Values
from qjax.config.options import OPTIONS, TrainingOptions
from qjax.config.settings import check, resolve
from qjax.data.inputs import Indices, Inputs
from qjax.data.splits import held_out, row_hashes
from qjax.estimators.labels import as_labels, class_indices, find_classes
from qjax.estimators.measuring import encode, measured_logits
from qjax.hardware import Backend, Export, to_qasm
from qjax.models import Model, Parts
from qjax.models.base import run_network
from qjax.nn import QuantumHead
from qjax.nn.devices import wait_for_all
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
_SEEN = "training.row_hashes"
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

    _backend = cast(Backend | None, None)

    def _defaults(self, given: Values, X: Any) -> tuple[Values, Defaults]:
        """Return the given options with any that X implies, and the chosen model's defaults."""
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
        folder = None if run_dir is None else Path(run_dir)
        if folder:
            claim(folder, overwrite=overwrite, resume=resume)
        elif resume:
            raise ValueError("resume needs the run_dir of the run to continue.")
        if trainer := self._begin(X, y, validation, folder, resume):
            trainer.run(callback)
            self._end(trainer)
            if folder:
                self._write(folder)
        return self

    def resolve_settings(self, X: Any = None) -> Values:
        """Return the options that `fit` would use on X, with None for those that it works out."""
        given, defaults = self._defaults(self._given(), X)
        return resolve(given, *defaults)

    def variant(self, X: Any = None, **changes: Any) -> Self:
        """Return an unfitted copy with those options, less any of its own that they make idle."""
        given, (usual, preset) = self._defaults(self._given() | changes, X)
        used = usual((preset(given) if preset and given.get("preset") else {}) | given)
        return type(self)(**{k: v for k, v in given.items() if k in used or k in changes})

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return `(rows, classes)` probabilities, with columns in the order of `classes_`."""
        check_is_fitted(self)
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
        check_is_fitted(self)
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
        check_is_fitted(self)
        claim(Path(path), overwrite=overwrite)
        self._write(Path(path))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _check_quantum(self) -> None:
        check_is_fitted(self)
        if self.settings_.get("head") != "quantum":
            raise ValueError("This model has no circuit; that takes a quantum head.")

    def _given(self) -> Values:
        params = self.get_params(deep=False)
        return {k: check(k, v) for k, v in params.items() if k in OPTIONS and v is not None}

    def _begin(
        self,
        X: Any,
        y: Any,
        validation: tuple[Any, Any] | None,
        folder: Path | None = None,
        resume: bool = False,
    ) -> Trainer | None:
        """Build the model and its trainer, or else load the finished run that is to be resumed."""
        self.__dict__.pop("model_", None)
        settings = self.resolve_settings(X)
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
            self._restore(run._replace(settings=with_code(run.settings, settings)))
            return None
        checks = held and Labelled(model.featurize(held[0]), held[1])
        return Trainer(model, Labelled(inputs, codes), checks, weights, checkpoint)

    def _end(self, trainer: Trainer) -> None:
        self.model_, self.settings_, self.versions_ = trainer.model, trainer.settings, versions()
        self.history_, self.best_epoch_ = trainer.position.history, trainer.position.best_epoch
        self._review(trainer.data, trainer.validation)

    def _write(self, folder: Path) -> None:
        wait_for_all("before writing")
        if jax.process_index() == 0:
            write_run(folder, self._to_run())
        wait_for_all("after writing")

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
        self.row_hashes_ = np.unique(row_hashes(self._row_keys(training[0])))
        if validation is not None:
            self._count_seen(parts[1][0], "validation")
        self.class_counts_ = np.bincount(training[1], minlength=len(self.classes_))
        return training, held

    def _count_seen(self, X: Any, kind: str) -> None:
        if repeats := np.isin(row_hashes(self._row_keys(X)), self.row_hashes_).sum():
            warn(f"{repeats} {kind} row(s) also occur in the training data.")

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

    def _predict(self, X: Any) -> NDArray[np.float64]:
        """Return the probabilities of checked rows."""
        if self._backend is None:
            return self._probabilities(self.model_.featurize(X))
        logits = measured_logits(*self.model_.head_inputs(X), self._backend)[0]
        return np.asarray(softmax(logits.astype(np.float64), axis=1))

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


def take(X: Any, rows: Indices) -> Any:
    """Select rows of a list, an array or a DataFrame by position."""
    return [X[row] for row in rows] if isinstance(X, list) else X.take(rows, axis=0)


@functools.cache
def versions() -> dict[str, str]:
    """Return what results depend on: the libraries, Python and the device."""
    platforms = {"python": platform.python_version(), "device": jax.devices()[0].device_kind}
    return {name: version(name) for name in _LIBRARIES} | platforms
