"""Where a command's table goes: standard output, or a file that appears whole."""

import os
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any


def check_output(out: Path | None, overwrite: bool) -> None:
    """Refuse a file that cannot or should not be written, before any work is done."""
    if out is None:
        return
    if out.suffix.lower() not in (".csv", ".tsv", ".jsonl"):
        raise ValueError(f"--out is {out}; its name must end in .csv, .tsv or .jsonl.")
    if out.exists() and not overwrite:
        raise FileExistsError(f"{out} exists; choose another name, or pass --overwrite.")
    out.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out.parent).close()


def write_output(out: Path | None, header: list[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a table in the format of the file's name, or print it as CSV."""
    from qjax.data.export import write_rows

    if out is None:
        write_rows(sys.stdout, header, rows)
        return
    with tempfile.TemporaryDirectory(dir=out.parent) as folder:
        draft = Path(folder, out.name)
        with draft.open("w", encoding="utf-8", newline="") as file:
            write_rows(file, header, rows, out.suffix)
        os.replace(draft, out)
