"""`qjax predict`."""

import itertools
from collections import deque
from pathlib import Path

from qjax.cli import flags
from qjax.cli.output import check_output, write_output
from qjax.cli.runtime import is_leader, running
from qjax.notices import tallied


def predict(
    files: flags.Files,
    measuring: flags.Measuring,
    run: flags.Run,
    data: flags.OptionalData = None,
    text: flags.Texts = None,
    out: flags.Out = None,
    overwrite: flags.Overwrite = False,
    split: flags.Split = None,
    distributed: flags.Distributed = False,
    quiet: flags.Quiet = False,
) -> None:
    """Print each input row as CSV, with its prediction and a probability for each class."""
    with running(quiet, distributed), tallied():
        if (data is None) == (not text):
            raise ValueError("Give either DATA or --text.")
        check_output(out, overwrite)
        from qjax.cli.sources import is_corpus, open_run
        from qjax.cli.streaming import predicted_rows, stream

        classifier, reader = open_run(run, files, measuring)
        # Arrays of features are matched to the whole table, and a workbook is read whole anyway.
        whole = (
            not data
            or is_corpus(data)
            or split
            or files.features
            or ".xls" in Path(data).suffix.lower()
        )
        tables = iter([reader.given(data, text, split)]) if whole else stream(reader, str(data))
        top = next(tables)
        added = ["prediction", *(f"probability_{label}" for label in classifier.classes_.tolist())]
        while set(added) & set(top.columns):
            added = [f"new_{name}" for name in added]
        rows = itertools.chain(
            predicted_rows(classifier, reader, top, not whole),
            (
                row
                for table in tables
                for row in predicted_rows(classifier, reader, table, not whole)
            ),
        )
        if is_leader():
            write_output(out, [*top.columns, *added], rows)
        else:
            deque(rows, 0)
