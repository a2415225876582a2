"""Writing tables of results."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

from qjax.data.columns import as_written

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"\s*[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?\s*")


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a file in the format of its name."""
    if path.suffix.lower() == ".xlsx":
        from qjax.data.workbooks import write_workbook

        write_workbook(path, header, rows)
        return
    with path.open("w", encoding="utf-8", newline="") as file:
        write_rows(file, header, rows, path.suffix)


def write_rows(
    file: TextIO, header: Sequence[str], rows: Iterable[Sequence[Any]], suffix: str = ".csv"
) -> None:
    """Write CSV, or TSV or JSON Lines if the suffix asks for it.

    In CSV and TSV, a text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    if suffix.lower() in (".jsonl", ".ndjson"):
        for row in rows:
            file.write(
                json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=False, default=str)
                + "\n"
            )
        return
    writer = csv.writer(file, delimiter="\t" if suffix.lower() == ".tsv" else ",")
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)


def _inert(value: Any) -> str:
    text = as_written(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
