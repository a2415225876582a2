"""The estimator for utterances in dialogues."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from qjax.config.defaults import DIALOGUE_MODELS, OWN_ON_DIALOGUES, TEXT_MODELS, Defaults, Values
from qjax.config.options import (
    DialogueOptions,
    EncoderOptions,
    LayerOptions,
    ModelOptions,
    StepperOptions,
    TuningOptions,
)
from qjax.estimators.base import Classifier
from qjax.estimators.choices import model_defaults
from qjax.predictors.dialogues import DialoguePredictor


@dataclass(kw_only=True, eq=False, repr=False)
class DialogueClassifier(
    DialoguePredictor,
    Classifier,
    DialogueOptions,
    StepperOptions,
    LayerOptions,
    TuningOptions,
    EncoderOptions,
    ModelOptions,
):
    """Label each utterance of a dialogue, in its context.

    X is a DataFrame with one row an utterance, in spoken order. It has the column `dialogue`, and
    any of `text`, `speaker`, and the feature columns that `modalities={name: columns}` groups.
    See `Classifier` for methods and attributes.
    """

    def _defaults(self, given: Values, X: Any) -> tuple[Values, Defaults]:
        has_text = X is None or "text" in getattr(X, "columns", ())
        given = {"model": "qmnn", "use_text": has_text} | given
        if given["model"] in TEXT_MODELS:
            raise ValueError(f"Model {given['model']!r} reads single texts; use TextClassifier.")
        return given, model_defaults(given["model"], DIALOGUE_MODELS, OWN_ON_DIALOGUES)

    def _group_keys(self, X: pd.DataFrame) -> list[bytes]:
        return [dialogue.encode() for dialogue in X["dialogue"]]
