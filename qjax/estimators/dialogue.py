"""The estimator for utterances in dialogues."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from qjax.config.defaults import Values, qmnn_defaults, qmnn_preset
from qjax.config.options import (
    DialogueOptions,
    EncoderOptions,
    LayerOptions,
    ModelOptions,
    StepperOptions,
    TuningOptions,
)
from qjax.config.settings import resolve
from qjax.data.text import as_texts, canonical
from qjax.estimators.base import Classifier
from qjax.models import Model, Qmnn


@dataclass(kw_only=True, eq=False, repr=False)
class DialogueClassifier(
    Classifier,
    DialogueOptions,
    StepperOptions,
    LayerOptions,
    TuningOptions,
    EncoderOptions,
    ModelOptions,
):
    """Label each utterance of a dialogue, from itself and those before it.

    X is a DataFrame with one row an utterance, in spoken order. It has the column `dialogue`, and
    any of `text`, `speaker`, and the feature columns that `modalities={name: columns}` groups.
    See `Classifier` for methods and attributes.
    """

    def _resolve(self, given: Values, X: Any) -> Values:
        if given["model"] not in (None, "qmnn"):
            raise ValueError(f"Model {given['model']!r} reads single texts; use TextClassifier.")
        if given["use_text"] is None:
            given = given | {"use_text": "text" in getattr(X, "columns", ())}
        return resolve(given, qmnn_defaults, qmnn_preset)

    def _model_class(self, settings: Values) -> type[Model]:
        return Qmnn

    def _check_rows(self, X: Any, *, reset: bool) -> pd.DataFrame:
        if not isinstance(X, pd.DataFrame) or "dialogue" not in X:
            raise ValueError(
                "X must be a DataFrame with a column 'dialogue', one row an utterance."
            )
        table = X.rename(columns=str)
        if not table.columns.is_unique:
            raise ValueError(
                f"X has column {table.columns[table.columns.duplicated()][0]!r} twice."
            )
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

    def _row_keys(self, X: pd.DataFrame) -> list[bytes]:
        worded = {name: str for name, kind in X.dtypes.items() if kind.kind not in "biuf"}
        hashes = pd.util.hash_pandas_object(X.astype(worded)[sorted(X.columns)], index=False)
        return [value.tobytes() for value in hashes.to_numpy()]

    def _group_keys(self, X: pd.DataFrame) -> list[bytes]:
        return [dialogue.encode() for dialogue in X["dialogue"]]


def _names(column: pd.Series) -> list[str]:
    return [
        "" if missing else canonical(str(value))
        for value, missing in zip(column, column.isna(), strict=True)
    ]
