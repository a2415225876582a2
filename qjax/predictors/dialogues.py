"""A trained model of dialogues."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qjax.attribution import Attribution, Limits, solve
from qjax.attribution.utterances import Excerpt, excerpt_inputs, utterance_game
from qjax.config.defaults import Values
from qjax.data.splits import table_keys
from qjax.data.text import as_texts, canonical
from qjax.models import DialogueModel, Model
from qjax.models.base import own_model
from qjax.models.utterances import captions
from qjax.notices import verbose
from qjax.predictors.base import Predictor

_UTTERANCES_AT_ONCE = 2**15


class DialoguePredictor(Predictor):
    """Its rows are utterances in a table; see `DialogueClassifier`."""

    _kind = "DialogueClassifier"

    def attribute(  # type: ignore[override]
        self,
        X: Any,
        *,
        rows: Sequence[int] | None = None,
        exact_up_to: int = 8,
        max_evals: int = 2000,
    ) -> list[Attribution]:
        """Share each utterance's probabilities out among its modalities and its context.

        The context is the earlier utterances, and the later ones too if the model reads them.
        `rows` are the positions in X to explain, by default all. For the limits, see
        `TextClassifier.attribute`.
        """
        self._check_fitted()
        model, table = self.model_, self._check_rows(X, reset=False)
        if not isinstance(model, DialogueModel):
            raise ValueError("Only a network on qjax's own utterance features can be explained.")
        inputs = model.featurizer.embedded(table)
        dialogue_of = {row: dialogue for dialogue in inputs.dialogues for row in dialogue.tolist()}
        context = model.featurizer.names, captions(table), model.sees_later_utterances
        chosen = np.arange(len(table))[slice(None) if rows is None else list(rows)].tolist()
        games = [utterance_game(dialogue_of[row], row, *context) for row in chosen]

        def score(excerpts: list[Excerpt]) -> NDArray[np.float64]:
            size = max(1, _UTTERANCES_AT_ONCE // inputs.sizes.max())
            blocks = (
                excerpt_inputs(inputs, excerpts[k : k + size])
                for k in range(0, len(excerpts), size)
            )
            with verbose(False):
                return np.concatenate(
                    [
                        self._probabilities(model.featurizer.reread(block))[at]
                        for block, at in blocks
                    ]
                )

        return solve(games, score, Limits(exact_up_to, max_evals))

    def _model_class(self, settings: Values) -> type[Model]:
        return own_model(settings["model"]) or DialogueModel

    def _check_rows(self, X: Any, *, reset: bool) -> pd.DataFrame:
        return as_utterances(X)

    def _row_keys(self, X: pd.DataFrame) -> list[bytes]:
        return table_keys(X[sorted(X.columns)])


def as_utterances(X: Any) -> pd.DataFrame:
    """Check a table, and give it the columns `dialogue`, `speaker` and `text`."""
    if not isinstance(X, pd.DataFrame) or "dialogue" not in X:
        raise ValueError("X must be a DataFrame with a column 'dialogue', one row an utterance.")
    table = X.rename(columns=str)
    if not table.columns.is_unique:
        raise ValueError(f"X has column {table.columns[table.columns.duplicated()][0]!r} twice.")
    nothing = pd.Series(None, table.index, object)
    dialogues, texts = _names(table["dialogue"]), table.get("text", nothing).astype(object)
    if "" in dialogues:
        raise ValueError(f"The row at {table.index[dialogues.index('')]} has no dialogue.")
    as_texts(texts.fillna(""))
    roles = {
        "dialogue": dialogues,
        "speaker": _names(table.get("speaker", nothing)),
        "text": texts.to_numpy(),
    }
    features = table.drop(columns=list(roles), errors="ignore")
    return pd.concat([pd.DataFrame(roles, table.index, dtype=object), features], axis=1)


def _names(column: pd.Series) -> list[str]:
    return [
        "" if missing else canonical(str(value))
        for value, missing in zip(column, column.isna(), strict=True)
    ]
