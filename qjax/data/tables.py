"""Users' files as tables, with no value retyped."""

import itertools
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import pandas as pd

from qjax.data.columns import USUAL_NAMES, folded
from qjax.data.delimited import Rows, delimited_rows
from qjax.data.lines import read_lines
from qjax.data.records import json_array_rows, json_lines_rows, parquet_rows

MAX_FILE_BYTES = 2**31

_OTHER_FORMATS = {".xls", ".xlsb", ".ods", ".numbers", ".gz", ".zip", ".pkl"}


def read_table(
    path: str | os.PathLike[str],
    *,
    encoding: str = "utf-8",
    expect: Collection[str] = (),
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read CSV, TSV, JSON Lines, Excel or Parquet. Each row's index is its line in the file.

    Cells of delimited text and of Excel are strings exactly as written, so `NA` and `007` are
    texts. Blank rows and titles above the header are skipped.

    Args:
        path: The file.
        encoding: The name of its text encoding.
        expect: Column names, beyond the usual ones, by which to recognise the header.
        sheet: The sheet of a workbook, if several look like tables of examples.
    """
    _check_size(Path(path))
    return next(read_chunks(path, [None], encoding=encoding, expect=expect, sheet=sheet))


def read_chunks(
    path: str | os.PathLike[str],
    sizes: Iterable[int | None],
    *,
    encoding: str = "utf-8",
    expect: Collection[str] = (),
    sheet: str | None = None,
) -> Iterator[pd.DataFrame]:
    """Yield what `read_table` would, in pieces of those sizes. The first comes even if empty."""
    names = {folded(name) for name in itertools.chain(expect, *USUAL_NAMES.values())}
    rows = _rows(Path(path), encoding, sheet, names)
    _, header = next(rows)
    if repeated := [name for name, n in Counter(map(folded, header)).items() if name and n > 1]:
        raise ValueError(f"{path} has more than one column named {repeated[0]!r}; rename one.")
    for index, size in enumerate(sizes):
        piece = dict(itertools.islice(rows, size))
        if index and not piece:
            return
        yield pd.DataFrame(list(piece.values()), list(piece), header, dtype=object)


def _rows(file: Path, encoding: str, sheet: str | None, names: set[str]) -> Rows:
    suffix = file.suffix.lower()
    if file.exists() and not file.is_file():
        raise ValueError(f"{file} is not a regular file, and a table is read more than once.")
    if suffix in _OTHER_FORMATS:
        raise ValueError(
            f"qjax does not read {file}; save it as CSV, TSV, JSON Lines, .xlsx or Parquet."
        )
    if suffix in (".xlsx", ".xlsm"):
        from qjax.data.workbooks import workbook_rows

        return workbook_rows(file, sheet, names)
    if suffix in (".parquet", ".pq"):
        return parquet_rows(file)
    opening = "".join(itertools.islice(filter(str.strip, read_lines(file, encoding)), 3))
    if not opening:
        raise ValueError(f"{file} is empty.")
    if re.match(r'\s*\[\s*\{\s*"', opening):
        _check_size(file)
        return json_array_rows(file, encoding)
    if re.match(r'\s*\{\s*"', opening) or suffix in (".jsonl", ".ndjson"):
        return json_lines_rows(file, encoding)
    return delimited_rows(file, encoding, names)


def _check_size(file: Path) -> None:
    if file.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{file} is larger than the limit of 2 GiB; split it.")
