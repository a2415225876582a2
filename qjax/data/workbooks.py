"""Excel workbooks."""

import datetime
import itertools
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils.escape import unescape

from qjax.data.columns import as_written, folded
from qjax.data.delimited import HEADER_SEARCH_LINES, Rows, find_header, under_header

MAX_UNPACKED_BYTES = 2**31

_MOST_ROWS, _LONGEST_CELL = 2**20, 2**15 - 1
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def workbook_rows(file: Path, sheet: str | None, names: set[str]) -> Rows:
    """Yield a sheet's header and rows as texts. By default it is the one with known `names`."""
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"{file} unpacks to more than the limit of 2 GiB; save it as CSV.")
        with file.open("rb") as data, warnings.catch_warnings():
            # They concern styles and extensions, which are not read.
            warnings.filterwarnings("ignore", module="openpyxl")
            books = [openpyxl.load_workbook(data, True, data_only=only) for only in (False, True)]
            title = _choose_sheet(file, books, sheet, names)
            rows = list(_texts(books, title))
    except (zipfile.BadZipFile, KeyError, SyntaxError, EOFError) as error:
        raise ValueError(
            f"{file} is damaged, locked by a password, or not an .xlsx workbook."
        ) from error
    if not any(cell.strip() for cells in rows for cell in cells):
        raise ValueError(f"Sheet {title!r} of {file} is empty.")
    left = min(next(k for k, cell in enumerate(cells) if cell) for cells in rows if any(cells))
    width = max(map(len, rows))
    rows = [(cells + [""] * (width - len(cells)))[left:] for cells in rows]
    start, _ = find_header({"": rows[:HEADER_SEARCH_LINES]}, names)
    filled = ((n, cells) for n, cells in enumerate(rows[start:], start + 1) if any(cells))
    return under_header(f"{file}, sheet {title!r}", filled, "give every column a heading")


def write_workbook(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write one sheet, in which no text is a formula."""
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: Any) -> Any:
        # Excel keeps 15 digits of a number.
        if value is None or (isinstance(value, int | float) and abs(value) < 1e15):
            return value
        text = _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", as_written(value))
        if len(text) > _LONGEST_CELL:
            raise ValueError(
                f"A text is over Excel's limit of {_LONGEST_CELL:,} characters; write CSV."
            )
        made = WriteOnlyCell(sheet, text)
        made.data_type = "s"
        return made

    try:
        for number, row in enumerate(itertools.chain([header], rows), 1):
            if number > _MOST_ROWS:
                raise ValueError(f"Excel holds at most {_MOST_ROWS:,} rows; write CSV.")
            sheet.append(list(map(cell, row)))
    finally:
        book.save(path)


def _choose_sheet(file: Path, books: list[Any], sheet: str | None, names: set[str]) -> str:
    titles = [page.title for page in books[0].worksheets]
    if sheet is not None:
        found = [title for title in titles if folded(title) == folded(sheet)]
    else:
        known = {}
        for title in (page.title for page in books[0].worksheets if page.sheet_state == "visible"):
            top = list(itertools.islice(_texts(books, title), HEADER_SEARCH_LINES))
            if any(map(any, top)):
                known[title] = max(len(names.intersection(map(folded, cells))) for cells in top)
        found = [title for title in known if known[title] == max(known.values())] or titles[:1]
    if len(found) != 1:
        raise ValueError(f"{file} has the sheets {titles}; choose one of them with --sheet.")
    return str(found[0])


def _texts(books: list[Any], title: str) -> Iterator[list[str]]:
    """Yield each row's values. A formula that was never calculated stays as it is written."""
    pages = [book[title] for book in books]
    for page in pages:
        page.reset_dimensions()
    for written, stored in zip(*(page.iter_rows(values_only=True) for page in pages), strict=True):
        yield [_text(a if b is None else b) for a, b in zip(written, stored, strict=True)]


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(unescape(str(value)))
