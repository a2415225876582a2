"""A trained model of texts."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qjax.attribution import Attribution, Limits, solve
from qjax.attribution.words import word_game
from qjax.config.defaults import (
    Values,
)
from qjax.data.text import as_texts, canonical
from qjax.models import (
    FineTunedTransfer,
    FrozenTransfer,
    Model,
    QlmEE,
    WordModel,
)
from qjax.models.base import own_model
from qjax.notices import tallied, verbose
from qjax.predictors.base import Predictor


class TextPredictor(Predictor):
    """Its rows are strings."""

    _kind = "TextClassifier"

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
        self._check_fitted()
        if mask not in ("delete", "token"):
            raise ValueError(f"mask is {mask!r}; use delete or token.")
        token = self.model_.mask_token if mask == "token" else None
        whole = as_texts(X)
        games = [word_game(text, token) for text in whole]

        def score(texts: list[str]) -> NDArray[np.float64]:
            with verbose(False), tallied(report=False):
                return self._predict(texts)

        solved = solve(games, score, Limits(exact_up_to, max_evals))
        # Cuts are counted in the whole texts, not in each of their coalitions.
        self.model_.featurize(whole or [""])
        return solved

    def entanglement(self, X: Any) -> pd.DataFrame:
        """Return QLM-EE's entanglement entropy, in nats, for each adjacent word pair in the texts.

        The columns are `first`, `second`, `count` and `entropy`, and the highest entropy is first.
        """
        self._check_fitted()
        if not isinstance(self.model_, QlmEE):
            raise ValueError("Only model 'qlm-ee' entangles word pairs.")
        return self.model_.entanglement(as_texts(X) or [""])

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
