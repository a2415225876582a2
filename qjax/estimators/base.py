"""What all the classifiers share: options, splitting the data, and fitting."""

import functools
import hashlib
import os
import platform
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np
from flax import nnx
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from qjax.config.custom import with_code
from qjax.config.defaults import Defaults, Values
from qjax.config.options import OPTIONS, TrainingOptions
from qjax.config.settings import check, resolve
from qjax.data.inputs import Indices
from qjax.data.splits import held_out, row_hashes
from qjax.notices import say, warn
from qjax.predictors.base import Predictor, Rows
from qjax.predictors.labels import as_labels, class_indices, find_classes
from qjax.runs.checkpoint import Checkpoint
from qjax.runs.folder import (
    claim,
)
from qjax.training import metrics
from qjax.training.batches import Labelled, count_steps
from qjax.training.loop import Record, Trainer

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
class Classifier(Predictor, ClassifierMixin, BaseEstimator, TrainingOptions):
    """A model with scikit-learn's interface.

    See `Predictor` for the attributes, and for what a fitted one can do.
    """

    def _defaults(self, given: Values, X: Any) -> tuple[Values, Defaults]:
        """Return the given options with any that X implies, and the chosen model's defaults."""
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

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _check_fitted(self) -> None:
        check_is_fitted(self)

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

    def _checksum(self, parts: list[Rows]) -> str:
        digest = hashlib.sha256(repr([str(label) for label in self.classes_]).encode())
        for X, codes in parts:
            keys = self._row_keys(X)
            digest.update(np.array([len(keys), *map(len, keys), *codes], "<i8").tobytes())
            digest.update(b"".join(keys))
        return f"sha256:{digest.hexdigest()}"

    def _split(self, parts: list[Rows], settings: Values) -> tuple[Rows, Rows | None]:
        """Return the rows to train on, and those to validate on if there are any."""
        self.validation_rows_ = []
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
        self.validation_scores_ = self._report(sample.labels, predicted) if validation else None
        if len(set(predicted)) == 1 and len(set(sample.labels)) > 1:
            warn(
                f"The model predicts only one class, {self.classes_.tolist()[predicted[0]]!r}. Try "
                "balanced class weights, more epochs, another learning rate or another seed."
            )


def take(X: Any, rows: Indices) -> Any:
    """Select rows of a list, an array or a DataFrame by position."""
    return [X[row] for row in rows] if isinstance(X, list) else X.take(rows, axis=0)


@functools.cache
def versions() -> dict[str, str]:
    """Return what results depend on: the libraries, Python and the device."""
    platforms = {"python": platform.python_version(), "device": jax.devices()[0].device_kind}
    return {name: version(name) for name in _LIBRARIES} | platforms
