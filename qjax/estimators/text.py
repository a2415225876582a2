"""Estimators that read texts."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from qjax.attribution import Attribution, Limits, solve
from qjax.attribution.words import word_game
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
from qjax.data.text import as_texts, canonical
from qjax.estimators.base import Classifier
from qjax.estimators.choices import model_defaults, own_model
from qjax.models import (
    FineTunedTransfer,
    FrozenTransfer,
    Model,
    PretrainedEncoder,
    QlmEE,
    WordModel,
)
from qjax.notices import tallied, verbose


class _ReadsTexts(BaseEstimator):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class TextClassifier(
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

    def attribute(  # type: ignore[override]
        self, X: Any, *, mask: str = "delete", exact_up_to: int = 8, max_evals: int = 2000
    ) -> list[Attribution]:
        """Share each text's probabilities out among its words.

        Args:
            X: The texts.
            mask: "delete" an absent word, or put the mask "token" in its place.
            exact_up_to: Texts of up to this many words get exact Shapley values, from 2ⁿ scores.
            max_evals: Longer ones get Owen values, from at most this many scores beyond the tree's.
        """
        check_is_fitted(self)
        if mask not in ("delete", "token"):
            raise ValueError(f"mask is {mask!r}; use delete or token.")
        token = self.model_.mask_token if mask == "token" else None
        games = [word_game(text, token) for text in as_texts(X)]

        def score(texts: list[str]) -> NDArray[np.float64]:
            with verbose(False), tallied(report=False):
                return self._predict(texts)

        return solve(games, score, Limits(exact_up_to, max_evals))

    def entanglement(self, X: Any) -> pd.DataFrame:
        """Return QLM-EE's entanglement entropy, in nats, for each adjacent word pair in the texts.

        The columns are `first`, `second`, `count` and `entropy`, and the highest entropy is first.
        """
        check_is_fitted(self)
        if not isinstance(self.model_, QlmEE):
            raise ValueError("Only model 'qlm-ee' entangles word pairs.")
        return self.model_.entanglement(as_texts(X) or [""])

    def _defaults(self, given: Values, X: Any) -> tuple[Values, Defaults]:
        given = {"model": "transfer"} | given
        if given["model"] in DIALOGUE_MODELS:
            raise ValueError(f"Model {given['model']!r} reads dialogues; use DialogueClassifier.")
        return given, model_defaults(given["model"], TEXT_MODELS, OWN_ON_WORDS)

    def _model_class(self, settings: Values) -> type[Model]:
        if settings["model"] == "transfer":
            return FrozenTransfer if settings["freeze"] else FineTunedTransfer
        return QlmEE if settings["model"] == "qlm-ee" else own_model(settings["model"]) or WordModel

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
