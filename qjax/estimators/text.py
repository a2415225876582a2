"""Estimators that read texts."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from qjax.config.defaults import (
    ENCODER,
    Values,
    qlm_defaults,
    qlm_preset,
    transfer_defaults,
    transfer_preset,
)
from qjax.config.options import (
    EncoderOptions,
    HeadOptions,
    LayerOptions,
    ModelOptions,
    StepperOptions,
    TuningOptions,
    WindowOptions,
)
from qjax.config.settings import resolve
from qjax.data.text import as_texts, canonical
from qjax.estimators.base import Classifier
from qjax.models import FineTunedTransfer, FrozenTransfer, Model, PretrainedEncoder, QlmEE


class _ReadsTexts(BaseEstimator):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class TextClassifier(
    Classifier,
    _ReadsTexts,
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

    def entanglement(self, X: Any) -> pd.DataFrame:
        """Return QLM-EE's entanglement entropy, in nats, for each adjacent word pair in the texts.

        The columns are `first`, `second`, `count` and `entropy`, and the highest entropy is first.
        """
        check_is_fitted(self)
        if not isinstance(self.model_, QlmEE):
            raise ValueError("Only model 'qlm-ee' entangles word pairs.")
        return self.model_.entanglement(as_texts(X) or [""])

    def _resolve(self, given: Values, X: Any) -> Values:
        if given["model"] == "qmnn":
            raise ValueError("Model 'qmnn' reads dialogues; use DialogueClassifier.")
        if given["model"] == "qlm-ee":
            return resolve(given, qlm_defaults, qlm_preset)
        return resolve(given, transfer_defaults, transfer_preset)

    def _model_class(self, settings: Values) -> type[Model]:
        if settings["model"] == "qlm-ee":
            return QlmEE
        return FrozenTransfer if settings["freeze"] else FineTunedTransfer

    def _check_rows(self, X: Any, *, reset: bool) -> list[str]:
        texts = as_texts(X)
        if reset and not any(map(canonical, texts)):
            raise ValueError("Every training text is empty; check which column holds the texts.")
        return texts

    def _row_keys(self, X: list[str]) -> list[bytes]:
        return [canonical(text).encode() for text in X]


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
