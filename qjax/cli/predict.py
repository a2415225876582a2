"""`qjax predict`."""

from typing import Annotated

import typer

from qjax.cli import flags
from qjax.cli.output import check_output, write_output
from qjax.cli.runtime import running


def predict(
    run: flags.Run,
    data: Annotated[str | None, typer.Argument(metavar="[DATA]", help=flags.DATA_HELP)] = None,
    text: Annotated[
        list[str] | None,
        typer.Option(help="A text to classify; repeat it for several, or for a dialogue."),
    ] = None,
    out: flags.Out = None,
    overwrite: flags.Overwrite = False,
    split: flags.Split = None,
    quiet: flags.Quiet = False,
    text_column: flags.TextColumn = None,
    dialogue_column: flags.DialogueColumn = None,
    speaker_column: flags.SpeakerColumn = None,
    features: flags.Features = None,
    encoding: flags.Encoding = "utf-8",
) -> None:
    """Print each input row as CSV, with its prediction and a probability for each class."""
    with running(quiet):
        if (data is None) == (not text):
            raise ValueError("Give either DATA or --text.")
        check_output(out, overwrite)
        import pandas as pd

        from qjax.cli.sources import open_run

        classifier, reader = open_run(
            run, encoding, text=text_column, dialogue=dialogue_column, speaker=speaker_column
        )
        table = reader.table(data, split) if data else pd.DataFrame({"text": text}, dtype=object)
        if reader.dialogues and not data:
            table.insert(0, "dialogue", "1")
        X, columns = reader.rows(table, features), list(table.columns)
        cells = table.astype(object).where(table.notna(), None).to_numpy().tolist()

        classes = classifier.classes_.tolist()
        added = ["prediction", *(f"probability_{label}" for label in classes)]
        while set(added) & set(columns):
            added = [f"new_{name}" for name in added]
        rows = (
            [*row, classes[probabilities.argmax()], *probabilities.round(6).tolist()]
            for row, probabilities in zip(cells, classifier.predict_proba(X), strict=True)
        )
        write_output(out, columns + added, rows)
