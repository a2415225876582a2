"""From a DATA argument to a table, its texts and its labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

import qjax
from qjax.data.columns import column_labels, column_texts, find_column, has_column
from qjax.data.corpora import CORPORA, SPLITS, load_corpus
from qjax.data.modalities import read_arrays
from qjax.data.tables import read_table

if TYPE_CHECKING:
    from qjax.estimators.base import Classifier


def is_corpus(data: str) -> bool:
    """Tell a corpus's name from a file's. A file of that name comes first."""
    if Path(data).exists() and not Path(data).is_dir():
        return False
    if data not in CORPORA:
        raise FileNotFoundError(f"{data} is neither a file nor a corpus ({', '.join(CORPORA)}).")
    return True


@dataclass(frozen=True)
class Reader:
    """Reads tables under the file flags.

    Attributes:
        encoding: The files' text encoding.
        named: The column that a flag gave for each role, or None.
        remembered: The columns that a run was trained on, which are tried before the usual names.
        dialogues: Whether rows are utterances in dialogues, or single texts.
    """

    encoding: str = "utf-8"
    named: Mapping[str, str | None] = field(default_factory=dict)
    remembered: Mapping[str, str] = field(default_factory=dict)
    dialogues: bool = False

    def table(self, data: str, split: str | None = None) -> pd.DataFrame:
        """Return a file's rows, or one part of a corpus: by default its test part."""
        if not is_corpus(data):
            if split:
                raise ValueError(f"--split is for named corpora, and {data} is a file.")
            names = [*self.named.values(), *self.remembered.values()]
            return read_table(data, encoding=self.encoding, expect=list(filter(None, names)))
        if split not in (None, *SPLITS):
            raise ValueError(f"--split is {split!r}; use one of {', '.join(SPLITS)}.")
        return getattr(load_corpus(data), split or "test")

    def rows(self, table: pd.DataFrame, features: Path | None = None) -> Any:
        """Return every row as an estimator takes it, joined to any `.npz` file of features."""
        if not self.dialogues:
            if features or self.named.get("dialogue") or self.named.get("speaker"):
                raise ValueError("Features, dialogues and speakers are for --model qmnn.")
            return column_texts(table, self._column(table, "text"))
        sources = {
            role: self._column(table, role)
            for role in ("dialogue", "speaker", "text")
            if role == "dialogue"
            or self.named.get(role)
            or has_column(table, role, self.remembered.get(role))
        }
        roles = pd.DataFrame({role: column_texts(table, name) for role, name in sources.items()})
        others = table.drop(columns=[*sources, *sources.values()], errors="ignore")
        utterances = pd.concat([roles, others, *read_arrays(features, table).values()], axis=1)
        utterances.attrs["source_columns"] = sources
        return utterances

    def examples(self, table: pd.DataFrame, features: Path | None = None) -> tuple[Any, pd.Series]:
        """Return the rows that have a label, and the labels."""
        X = self.rows(table, features)
        labels = column_labels(table, self._column(table, "label"))
        if self.dialogues:
            # So that no pattern of feature columns can take in the answers.
            X = X.drop(columns=labels.name, errors="ignore")
        elif X.name == labels.name:
            raise ValueError(f"Column {X.name!r} cannot be both the text and the label.")
        return X.loc[labels.index], labels

    def _column(self, table: pd.DataFrame, role: str) -> str:
        return find_column(table, role, self.named.get(role), self.remembered.get(role))


def open_run(run: str, encoding: str, **named: str | None) -> tuple["Classifier", Reader]:
    """Return a run's estimator, and a reader of data for it."""
    classifier = qjax.load(run)
    if isinstance(classifier, qjax.CircuitClassifier):
        raise ValueError(f"{run} classifies numeric features; use it from Python, with qjax.load.")
    dialogues = isinstance(classifier, qjax.DialogueClassifier)
    return classifier, Reader(encoding, named, classifier.columns_, dialogues)
