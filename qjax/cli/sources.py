"""From a DATA argument to a table, its texts and its labels."""

import dataclasses
import functools
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import qjax
from qjax.cli.flags import Files, Measuring
from qjax.data.columns import (
    as_written,
    column_labels,
    column_texts,
    find_column,
    folded,
    has_column,
)
from qjax.data.corpora import CORPORA, SPLITS, load_corpus
from qjax.data.inputs import Indices
from qjax.data.modalities import read_arrays
from qjax.data.tables import read_chunks, read_table
from qjax.data.text import canonical, length_band

if TYPE_CHECKING:
    from qjax.predictors import Predictor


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
        files: The flags.
        remembered: The columns that a run was trained on, which are tried before the usual names.
        dialogues: Whether rows are utterances in dialogues, or single texts.
    """

    files: Files
    remembered: Mapping[str, str] = field(default_factory=dict)
    dialogues: bool = False

    def __post_init__(self) -> None:
        files = self.files
        if not self.dialogues and (files.features or files.dialogue_column or files.speaker_column):
            raise ValueError("Features, dialogues and speakers are for models such as qmnn.")

    def table(self, data: str, split: str | None = None) -> pd.DataFrame:
        """Return a file's rows, or one part of a corpus: by default its test part."""
        if not is_corpus(data):
            if split:
                raise ValueError(f"--split is for named corpora, and {data} is a file.")
            return read_table(_rereadable(data), **self._options)
        if split not in (None, *SPLITS):
            raise ValueError(f"--split is {split!r}; use one of {', '.join(SPLITS)}.")
        return getattr(load_corpus(data), split or "test")

    def chunks(self, file: str, sizes: Iterable[int]) -> Iterator[pd.DataFrame]:
        """Yield a file's rows in pieces of those sizes."""
        return read_chunks(_rereadable(file), sizes, **self._options)

    def given(self, data: str | None, texts: list[str] | None, split: str | None) -> pd.DataFrame:
        """Return the table of DATA, or of the `--text` values, which form one dialogue."""
        if data:
            return self.table(data, split)
        columns = {"dialogue": "1"} if self.dialogues else {}
        return pd.DataFrame(
            {**columns, "text": texts}, range(1, len(texts or ()) + 1), dtype=object
        )

    def rows(self, table: pd.DataFrame, arrays: Iterable[pd.DataFrame] = ()) -> Any:
        """Return every row as an estimator takes it, joined to any arrays of features."""
        if not self.dialogues:
            return column_texts(table, self.column(table, "text"))
        sources = {
            role: self.column(table, role)
            for role in ("dialogue", "speaker", "text")
            if role == "dialogue" or self.has(table, role)
        }
        roles = pd.DataFrame({role: column_texts(table, name) for role, name in sources.items()})
        others = table.drop(columns=[*sources, *sources.values()], errors="ignore")
        utterances = pd.concat([roles, others, *arrays], axis=1)
        utterances.attrs["source_columns"] = sources
        return utterances

    def arrays(self, table: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """Return the modalities in the `--features` file."""
        return read_arrays(self.files.features, table)

    def examples(
        self, table: pd.DataFrame, arrays: Mapping[str, pd.DataFrame] | None = None
    ) -> tuple[Any, pd.Series]:
        """Return the rows that have a label, and the labels."""
        X = self.rows(table, (self.arrays(table) if arrays is None else arrays).values())
        labels = column_labels(table, self.column(table, "label"))
        if self.dialogues:
            # So that no pattern of feature columns can take in the answers.
            X = X.drop(columns=labels.name, errors="ignore")
        elif X.name == labels.name:
            raise ValueError(f"Column {X.name!r} cannot be both the text and the label.")
        return X.loc[labels.index], labels

    def other_examples(self, file: str, features: Path | None) -> tuple[Any, pd.Series]:
        """Return the examples of another file, which has its own features."""
        table = self.table(file)
        return self.examples(table, read_arrays(features, table))

    def true_classes(self, table: pd.DataFrame, classes: Any, *, required: bool) -> Indices:
        """Return each row's class index, or −1 where it has no label."""
        from qjax.predictors.labels import class_indices

        true = np.full(len(table), -1)
        if required or self.has(table, "label"):
            column = self.column(table, "label")
            if required or any(as_written(value).strip() for value in table[column]):
                labels = column_labels(table, column)
                true[table.index.get_indexer(labels.index)] = class_indices(
                    labels.to_numpy(), classes
                )
        return true

    def groups(self, table: pd.DataFrame, by: str) -> pd.Series:
        """Return a column's values or, for "length" if there is no such column, bands of length."""
        if folded(by) == "length" and "length" not in map(folded, table.columns):
            return column_texts(table, self.column(table, "text")).map(length_band)
        return column_texts(table, find_column(table, "group", by)).map(canonical)

    def has(self, table: pd.DataFrame, role: str) -> bool:
        """Tell whether a flag or a header names a column for the role."""
        return bool(self._named(role)) or has_column(table, role, self.remembered.get(role))

    def column(self, table: pd.DataFrame, role: str) -> str:
        """Return the column that has the role."""
        return find_column(table, role, self._named(role), self.remembered.get(role))

    def _named(self, role: str) -> str | None:
        return getattr(self.files, f"{role}_column")

    @property
    def _options(self) -> dict[str, Any]:
        names = [
            *map(self._named, ("text", "label", "dialogue", "speaker")),
            *self.remembered.values(),
        ]
        return {
            "encoding": self.files.encoding,
            "sheet": self.files.sheet,
            "expect": list(filter(None, names)),
        }


def open_run(
    run: str, files: Files, measuring: Measuring | None = None
) -> tuple["Predictor", Reader]:
    """Return a run's predictor, and a reader of data for it."""
    from qjax.predictors import DialoguePredictor, load_predictor

    classifier = load_predictor(run)
    if measuring and measuring != Measuring():
        classifier = classifier.on(qjax.Backend(**dataclasses.asdict(measuring)))
    dialogues = isinstance(classifier, DialoguePredictor)
    return classifier, Reader(files, classifier.columns_, dialogues)


@functools.lru_cache(maxsize=1)
def _spooled(pipe: str) -> Any:
    copy = tempfile.NamedTemporaryFile()  # noqa: SIM115
    with open(pipe, "rb") as source:
        shutil.copyfileobj(source, copy)
    copy.flush()
    return copy


def _rereadable(file: str) -> str:
    """A table is read more than once, which a pipe allows only through a copy."""
    return file if Path(file).is_file() else str(_spooled(file).name)
