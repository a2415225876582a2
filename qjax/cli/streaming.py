"""Predicting a file piece by piece, so that memory does not grow with it."""

import itertools
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from qjax.cli.sources import Reader
from qjax.data.columns import column_texts
from qjax.data.splits import row_hashes
from qjax.data.text import as_texts, canonical
from qjax.notices import progress, tallied, verbose
from qjax.predictors import Predictor

ROWS_AT_ONCE = 4096


def stream(reader: Reader, file: str) -> Iterator[pd.DataFrame]:
    """Yield a file's rows in pieces that part no dialogue.

    The file is read through once first, so that a fault anywhere in it is found before any work.
    """
    total, dialogues = 0, [np.zeros(0, np.uint64)]
    with warnings.catch_warnings(action="ignore"), tallied(report=False):
        for table in reader.chunks(file, itertools.repeat(ROWS_AT_ONCE)):
            total += len(table)
            if reader.dialogues:
                names = column_texts(table, reader.column(table, "dialogue"))
                dialogues.append(
                    row_hashes([canonical(name).encode(errors="replace") for name in names])
                )
            else:
                as_texts(reader.rows(table), first_row=total - len(table))
    sizes = itertools.chain(
        _whole_dialogues(np.concatenate(dialogues)), itertools.repeat(ROWS_AT_ONCE)
    )
    del dialogues
    with progress("Predicting", total) as advance:
        for table in reader.chunks(file, sizes):
            yield table
            advance(len(table))


def predicted_rows(
    classifier: Predictor, reader: Reader, table: pd.DataFrame, streamed: bool
) -> list[list[Any]]:
    """Return the table's rows, each followed by its prediction and its probabilities."""
    with verbose(False if streamed else None):
        probabilities = classifier.predict_proba(reader.rows(table, reader.arrays(table).values()))
    labels = classifier.classes_[probabilities.argmax(axis=1)].tolist()
    cells = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    return [
        [*row, label, *shares]
        for row, label, shares in zip(cells, labels, probabilities.round(6).tolist(), strict=True)
    ]


def _whole_dialogues(ids: Any) -> list[int]:
    """Return sizes of pieces, each of which ends where every dialogue begun so far has ended."""
    starts = np.flatnonzero(np.r_[True, ids[1:] != ids[:-1]])[: len(ids)]
    turns = pd.Series(np.arange(len(starts)))
    last_turn = turns.groupby(ids[starts]).transform("max")
    ends = np.r_[starts[1:], len(ids)][: len(starts)][last_turn.cummax() == turns]
    chosen = ends[np.unique(ends // ROWS_AT_ONCE, return_index=True)[1][1:]]
    # A short last piece could be too little to show, say, that its commas mark decimals.
    chosen = chosen[chosen <= len(ids) - ROWS_AT_ONCE // 2]
    return [int(size) for size in np.diff([0, *chosen, len(ids)]) if size]
