"""CSV and TSV: finding the header and the delimiter, and splitting the lines."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from qjax.data.columns import folded
from qjax.data.lines import MAX_LINE, read_lines
from qjax.notices import warn

Rows = Iterator[tuple[int, list[Any]]]
"""Each row's line number and cells, with the header first."""

HEADER_SEARCH_LINES = 30

_DELIMITERS = "\t,;|"
_QUOTED = re.compile(r'"(?:[^"]|"")*"')


def delimited_rows(file: Path, encoding: str, names: set[str]) -> Rows:
    """Yield the header that shows most of `names`, and the rows under it."""
    csv.field_size_limit(MAX_LINE)
    top = list(itertools.islice(read_lines(file, encoding), HEADER_SEARCH_LINES))
    readings = {d: [next(csv.reader([line], delimiter=d), []) for line in top] for d in _DELIMITERS}
    start, delimiter = find_header(readings, names)

    def lines() -> Iterator[str]:
        return itertools.islice(read_lines(file, encoding), start, None)

    if delimiter == "\t" and _quotes_are_text(lines):
        rows = ((n, cells) for n, cells in enumerate(map(_split_tabs, lines()), start + 1))
    else:
        # "a, b" in the header shows that spaces after delimiters are layout, not text.
        rows = _split_quoted(file, lines(), start, delimiter, f"{delimiter} " in top[start])  # type: ignore[assignment]
    remedy = f'put "quotes" round any text that holds {delimiter!r}'
    return under_header(str(file), rows, remedy)


def find_header(readings: Mapping[str, list[list[str]]], names: set[str]) -> tuple[int, str]:
    """Return the row, and the reading of the first rows, that show the most known names.

    With no known name, they are the first row and the reading that is the most regular table.
    """
    candidates = []
    for reading, rows in readings.items():
        widths = Counter(map(len, rows))
        for index, cells in enumerate(rows):
            if filled := [folded(cell) for cell in cells if cell.strip()]:
                known = len(names.intersection(filled))
                regular = widths[len(cells)] if len(filled) > 1 else 0
                # Under a header of one column, a row such as "text, more text" is not a header.
                if index and known == 1 and regular * 2 < len(rows) - index and len(filled) > 1:
                    known = 0
                candidates.append(
                    ((known, bool(regular) if known else regular, -index), index, reading)
                )
    return max(
        candidates, key=lambda candidate: candidate[0], default=(0, 0, next(iter(readings)))
    )[1:]


def under_header(where: str, rows: Rows, remedy: str) -> Rows:
    """Yield the header, and the rows that are not blank, each with a cell for every column."""
    number, header = next(rows)
    while header and not header[-1].strip():
        header.pop()
    yield number, [name.strip() for name in header]
    short, first_short = 0, 0
    for number, cells in rows:
        # A lone "" is how a table of one column holds an empty text.
        if not any(cell.strip() for cell in cells) and not cells == [""] == [""] * len(header):
            continue
        if cells == header:
            raise ValueError(f"{where}, line {number}, repeats the header; delete that line.")
        if any(cell.strip() for cell in cells[len(header) :]):
            raise ValueError(
                f"{where}, line {number}, has {len(cells)} fields but the header has "
                f"{len(header)}; {remedy}."
            )
        if len(cells) < len(header):
            short, first_short = short + 1, first_short or number
        yield number, cells[: len(header)] + [""] * (len(header) - len(cells))
    if short:
        warn(f"{short} row(s) of {where} have too few fields, first on line {first_short}.")


def _split_tabs(line: str) -> list[str]:
    return line.rstrip("\r\n").split("\t") if line.strip() else []


def _quotes_are_text(lines: Callable[[], Iterator[str]]) -> bool:
    """Tell whether a tab-separated file's quotes are plain characters, and not quoting."""
    widths, is_quoted = set(), True
    for cells in filter(None, map(_split_tabs, lines())):
        widths.add(len(cells))
        is_quoted = is_quoted and all(_QUOTED.fullmatch(cell) for cell in cells if '"' in cell)
    if is_quoted or len(widths) == 1:
        return not is_quoted
    # Ragged lines are quoted line breaks, if the file parses that way.
    try:
        for _ in csv.reader(lines(), delimiter="\t", strict=True):
            pass
    except csv.Error:
        return True
    return False


def _split_quoted(
    file: Path, lines: Iterator[str], start: int, delimiter: str, spaced: bool
) -> Rows:
    last = ""
    noted = (last := line for line in lines)
    reader = csv.reader(noted, delimiter=delimiter, strict=True, skipinitialspace=spaced)
    number = start + 1
    try:
        for cells in reader:
            yield number, cells if last.strip() else []
            number = start + reader.line_num + 1
    except csv.Error:
        raise ValueError(
            f'{file}, line {number}, has an unmatched ". Inside a quoted text, write each " twice.'
        ) from None
