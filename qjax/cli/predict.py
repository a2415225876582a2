"""`qjax predict`."""

import os
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from qjax.cli import flags
from qjax.cli.runtime import running


def predict(
    run: flags.Run,
    data: Annotated[str | None, typer.Argument(metavar="[DATA]", help=flags.DATA_HELP)] = None,
    text: Annotated[list[str] | None, typer.Option(help="A text to classify; repeatable.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write to a .csv, .tsv or .jsonl file.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace FILE.")] = False,
    split: flags.Split = None,
    quiet: flags.Quiet = False,
    text_column: flags.TextColumn = None,
    encoding: flags.Encoding = "utf-8",
) -> None:
    """Print each input row as CSV, with its prediction and a probability for each class."""
    with running(quiet):
        if (data is None) == (not text):
            raise ValueError("Give either DATA or --text.")
        if out:
            _check_output(out, overwrite)
        from qjax.cli.sources import Reader, load_run
        from qjax.data.export import write_rows

        classifier = load_run(run)
        if data:
            reader = Reader(encoding, text_column, remembered=classifier.columns_)
            table = reader.table(data, split)
            X, columns = reader.texts(table), list(table.columns)
            cells = table.astype(object).where(table.notna(), None).to_numpy().tolist()
        else:
            X, columns, cells = text, ["text"], [[item] for item in text or ()]

        classes = classifier.classes_.tolist()
        added = ["prediction", *(f"probability_{label}" for label in classes)]
        while set(added) & set(columns):
            added = [f"new_{name}" for name in added]
        rows = (
            [*row, classes[probabilities.argmax()], *probabilities.round(6).tolist()]
            for row, probabilities in zip(cells, classifier.predict_proba(X), strict=True)
        )
        if out:
            _write_whole(out, columns + added, rows)
        else:
            write_rows(sys.stdout, columns + added, rows)


def _check_output(out: Path, overwrite: bool) -> None:
    if out.suffix.lower() not in (".csv", ".tsv", ".jsonl"):
        raise ValueError(f"--out is {out}; its name must end in .csv, .tsv or .jsonl.")
    if out.exists() and not overwrite:
        raise FileExistsError(f"{out} exists; choose another name, or pass --overwrite.")
    out.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out.parent).close()


def _write_whole(out: Path, header: list[str], rows: Iterable[Sequence[Any]]) -> None:
    from qjax.data.export import write_rows

    with tempfile.TemporaryDirectory(dir=out.parent) as folder:
        draft = Path(folder, out.name)
        with draft.open("w", encoding="utf-8", newline="") as file:
            write_rows(file, header, rows, out.suffix)
        os.replace(draft, out)
