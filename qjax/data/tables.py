"""Users' CSV, TSV and JSON Lines files, read without retyping any value."""

import csv
import io
import itertools
import json
import os
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from qjax.data.columns import USUAL_NAMES, folded
from qjax.notices import warn

MAX_FILE_BYTES = 2**31

_DELIMITERS = "\t,;|"
_HEADER_SEARCH_LINES = 30
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".parquet", ".gz", ".zip", ".pkl"}

_Rows = list[tuple[int, list[str]]]


def read_table(
    path: str | os.PathLike[str], *, encoding: str = "utf-8", expect: Collection[str] = ()
) -> pd.DataFrame:
    """Read a table with a header, or JSON Lines. Each row's index is its line in the file.

    Cells of delimited text stay strings exactly as written, so `NA` and `007` are texts. Blank
    rows and titles above the header are skipped.

    Args:
        path: The file.
        encoding: The name of its text encoding.
        expect: Column names, beyond the usual ones, by which to recognise the header.
    """
    file = Path(path)
    if file.suffix.lower() in _OTHER_FORMATS:
        raise ValueError(f"{file} is not a text table; save it as CSV, TSV or JSON Lines.")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{file} is larger than the limit of 2 GiB; split it.")
    text = _decode(file, encoding)
    if not text.strip():
        raise ValueError(f"{file} is empty.")
    if re.match(r'\s*\[?\s*\{\s*"', text) or file.suffix.lower() in (".jsonl", ".ndjson"):
        return _read_json_lines(file, text)
    names = {folded(name) for name in itertools.chain(expect, *USUAL_NAMES.values())}
    return _read_delimited(file, text, names)


def _decode(file: Path, encoding: str) -> str:
    try:
        text = file.read_bytes().decode(encoding)
    except LookupError:
        raise ValueError(f"Unknown encoding {encoding!r}; try utf-8, utf-16 or cp1252.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{file}, line {line}, is not valid {encoding}; name the file's encoding with "
            "--encoding, such as cp1252 or utf-16."
        ) from None
    return text.removeprefix("\ufeff")


def _lines(text: str) -> list[str]:
    # str.splitlines would also break at characters that texts may hold, such as U+0085.
    return list(io.StringIO(text, newline=""))


def _read_json_lines(file: Path, text: str) -> pd.DataFrame:
    records: dict[int, dict[str, Any]] = {}
    for number, line in enumerate(_lines(text), 1):
        if not line.strip():
            continue
        try:
            records[number] = json.loads(line)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "too deep or too long")
            raise ValueError(
                f"{file}, line {number}, is not JSON ({reason}); each line must be one object."
            ) from None
        if not isinstance(records[number], dict):
            raise ValueError(f"{file}, line {number}: each line must be one JSON object.")
    columns = list(dict.fromkeys(key for record in records.values() for key in record))
    cells = [[record.get(key) for key in columns] for record in records.values()]
    return pd.DataFrame(cells, index=list(records), columns=columns, dtype=object)


def _read_delimited(file: Path, text: str, names: set[str]) -> pd.DataFrame:
    csv.field_size_limit(MAX_FILE_BYTES - 1)
    lines = _lines(text)
    start, delimiter = _find_header(lines[:_HEADER_SEARCH_LINES], names)
    rows = _split_tabs(lines, start) if delimiter == "\t" else None
    (_, header), *rows = rows or _split_quoted(file, lines, start, delimiter)
    while header and not header[-1].strip():
        header.pop()
    if repeated := [name for name, n in Counter(map(folded, header)).items() if name and n > 1]:
        raise ValueError(f"{file} has more than one column named {repeated[0]!r}; rename one.")

    numbers, table = [], []
    short: list[int] = []
    for number, cells in rows:
        if not any(cell.strip() for cell in cells) and lines[number - 1].strip() != '""':
            continue
        if cells == header:
            raise ValueError(f"{file}, line {number}, repeats the header; delete that line.")
        if any(cell.strip() for cell in cells[len(header) :]):
            raise ValueError(
                f"{file}, line {number}, has {len(cells)} fields but the header has "
                f'{len(header)}; put "quotes" round any text that holds {delimiter!r}.'
            )
        numbers.append(number)
        short += [number] * (len(cells) < len(header))
        table.append(cells[: len(header)] + [""] * (len(header) - len(cells)))
    if short:
        warn(f"{len(short)} row(s) of {file} have too few fields, first on line {short[0]}.")
    return pd.DataFrame(
        table, index=numbers, columns=[name.strip() for name in header], dtype=object
    )


def _find_header(lines: list[str], names: set[str]) -> tuple[int, str]:
    """Return the header's line and the delimiter: those that show the most known names.

    With no known name, they are the first line and the delimiter of the most regular table.
    """
    candidates = []
    for delimiter in _DELIMITERS:
        rows = [next(csv.reader([line], delimiter=delimiter), []) for line in lines]
        widths = Counter(map(len, rows))
        for index, cells in enumerate(rows):
            if filled := [folded(cell) for cell in cells if cell.strip()]:
                known = len(names.intersection(filled))
                regular = widths[len(cells)] if len(filled) > 1 else 0
                # Under a header of one column, a row such as "text, more text" is not a header.
                if index and known == 1 and regular * 2 < len(lines) - index and len(filled) > 1:
                    known = 0
                candidates.append(
                    ((known, bool(regular) if known else regular, -index), index, delimiter)
                )
    return max(candidates, key=lambda candidate: candidate[0], default=(0, 0, ","))[1:]


def _split_tabs(lines: list[str], start: int) -> _Rows | None:
    """Read tab-separated lines whose quotes are plain characters; None if they are quoting."""
    rows = [(n, line.rstrip("\r\n").split("\t")) for n, line in enumerate(lines[start:], start + 1)]
    if all(_QUOTED.fullmatch(cell) for _, cells in rows for cell in cells if '"' in cell):
        return None
    if all(len(cells) == len(rows[0][1]) for _, cells in rows if "".join(cells).strip()):
        return rows
    # Ragged lines are quoted line breaks, if the file parses that way.
    try:
        for _ in csv.reader(lines[start:], delimiter="\t", strict=True):
            pass
    except csv.Error:
        return rows
    return None


def _split_quoted(file: Path, lines: list[str], start: int, delimiter: str) -> _Rows:
    # "a, b" in the header shows that spaces after delimiters are layout, not text.
    spaced = f"{delimiter} " in lines[start]
    reader = csv.reader(lines[start:], delimiter=delimiter, strict=True, skipinitialspace=spaced)
    rows, number = [], start + 1
    try:
        for cells in reader:
            rows.append((number, cells))
            number = start + reader.line_num + 1
    except csv.Error:
        raise ValueError(
            f'{file}, line {number}, has an unmatched ". Inside a quoted text, write each " twice.'
        ) from None
    return rows
