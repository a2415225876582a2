"""Where a command's results go: standard output, or a file that appears whole."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from qjax.runs.files import atomic_path, check_writable

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".xlsx")
FIGURE_SUFFIXES = (".pdf", ".svg", ".png")


def check_output(
    out: Path | None, overwrite: bool, suffixes: Sequence[str] = TABLE_SUFFIXES
) -> None:
    """Refuse a file that cannot or should not be written, before any work is done."""
    if out is None:
        return
    if out.suffix.lower() not in suffixes or out.is_dir():
        raise ValueError(f"Cannot write {out}; name a file that ends in {' or '.join(suffixes)}.")
    if out.exists() and not overwrite:
        raise FileExistsError(f"{out} exists; choose another name, or pass --overwrite.")
    check_writable(out.parent)


def write_output(out: Path | None, header: list[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a table in the format of the file's name, or print it as CSV."""
    from qjax.data.export import write_rows, write_table

    if out is None:
        write_rows(sys.stdout, header, rows)
        return
    with atomic_path(out) as draft:
        write_table(draft, header, rows)
