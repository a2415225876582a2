"""Estimators that read texts."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from qjax.config.defaults import (
    DIALOGUE_MODELS,
    ENCODER,
    OWN_ON_WORDS,
    TEXT_MODELS,
    Defaults,
    Values,
)
from qjax.config.options import (
    EncoderOptions,
    HeadOptions,
    LayerOptions,
    ModelOptions,
    StepperOptions,
    TuningOptions,
    WindowOptions,
    WordOptions,
)
from qjax.config.settings import resolve
from qjax.data.text import as_texts
from qjax.estimators.base import Classifier
from qjax.estimators.choices import model_defaults
from qjax.models import (
    PretrainedEncoder,
)
from qjax.predictors.texts import TextPredictor


class _ReadsTexts(BaseEstimator):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class TextClassifier(
    TextPredictor,
    Classifier,
    _ReadsTexts,
    WordOptions,
    WindowOptions,
    StepperOptions,
    HeadOptions,
    LayerOptions,
    TuningOptions,
    EncoderOptions,
    ModelOptions,
):
    """Classify a sequence of strings. By default a quantum head on a fine-tuned English encoder.

    Every option of `qjax train` is a keyword here. See `Classifier` for methods and attributes.
    """

    def _defaults(self, given: Values, X: Any) -> tuple[Values, Defaults]:
        given = {"model": "transfer"} | given
        if given["model"] in DIALOGUE_MODELS:
            raise ValueError(f"Model {given['model']!r} reads dialogues; use DialogueClassifier.")
        return given, model_defaults(given["model"], TEXT_MODELS, OWN_ON_WORDS)


@dataclass(eq=False, repr=False)
class TextEncoder(TransformerMixin, _ReadsTexts, EncoderOptions):
    """Embed texts with a frozen encoder, given by hub name or folder. It needs no fitting."""

    encoder: str | None = None

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Do nothing, so that the encoder can stand in a pipeline."""
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        """Return one vector for each text, `(texts, size)`."""
        texts = as_texts(X)
        pretrained, _ = PretrainedEncoder.frozen(resolve(self.get_params(), lambda _: ENCODER))
        return pretrained.embed(texts)

    def __sklearn_is_fitted__(self) -> bool:
        return True
