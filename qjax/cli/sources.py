"""From a DATA argument to a table, its texts and its labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

import qjax
from qjax.data.columns import column_labels, column_texts, find_column
from qjax.data.corpora import CORPORA, SPLITS, load_corpus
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
    """Reads tables under the file flags. `remembered` has the columns that a run was trained on."""

    encoding: str
    text_column: str | None = None
    label_column: str | None = None
    remembered: Mapping[str, str] = field(default_factory=dict)

    def table(self, data: str, split: str | None = None) -> pd.DataFrame:
        """Return a file's rows, or one part of a corpus: by default its test part."""
        if not is_corpus(data):
            if split:
                raise ValueError(f"--split is for named corpora, and {data} is a file.")
            named = [self.text_column, self.label_column, *self.remembered.values()]
            return read_table(data, encoding=self.encoding, expect=list(filter(None, named)))
        if split not in (None, *SPLITS):
            raise ValueError(f"--split is {split!r}; use one of {', '.join(SPLITS)}.")
        return getattr(load_corpus(data), split or "test")

    def texts(self, table: pd.DataFrame) -> pd.Series:
        """Return the text of every row."""
        return column_texts(table, self._column(table, "text", self.text_column))

    def examples(self, table: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
        """Return the texts and labels of the rows that have a label."""
        texts = self.texts(table)
        labels = column_labels(table, self._column(table, "label", self.label_column))
        if texts.name == labels.name:
            raise ValueError(f"Column {texts.name!r} cannot be both the text and the label.")
        return texts[labels.index], labels

    def _column(self, table: pd.DataFrame, role: str, name: str | None) -> str:
        return find_column(table, role, name, self.remembered.get(role))


def load_run(run: str) -> "Classifier":
    """Open a run that the commands can feed."""
    classifier = qjax.load(run)
    if isinstance(classifier, qjax.CircuitClassifier):
        raise ValueError(f"{run} classifies numeric features; use it from Python, with qjax.load.")
    return classifier
