"""`qjax evaluate`."""

import json
from typing import Annotated, Any

import typer

from qjax.cli import flags
from qjax.cli.runtime import running


def evaluate(
    run: flags.Run,
    data: flags.Data,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also score each value of this column.")
    ] = None,
    split: flags.Split = None,
    as_json: flags.Json = False,
    quiet: flags.Quiet = False,
    text_column: flags.TextColumn = None,
    label_column: flags.LabelColumn = None,
    dialogue_column: flags.DialogueColumn = None,
    speaker_column: flags.SpeakerColumn = None,
    features: flags.Features = None,
    encoding: flags.Encoding = "utf-8",
) -> None:
    """Score a run on labelled texts, beside the majority baseline."""
    with running(quiet):
        from qjax.cli.sources import is_corpus, open_run
        from qjax.data.columns import column_texts, find_column
        from qjax.data.text import canonical

        classifier, reader = open_run(
            run,
            encoding,
            text=text_column,
            label=label_column,
            dialogue=dialogue_column,
            speaker=speaker_column,
        )
        table = reader.table(data, split)
        X, y = reader.examples(table, features)
        groups = column_texts(table, find_column(table, "group", by))[y.index] if by else None
        scores = classifier.evaluate(X, y, by=None if groups is None else groups.map(canonical))
        title = f"{data}, {split or 'test'} part" if is_corpus(data) else data
        show_scores(scores, title, as_json, by or "")


def show_scores(scores: dict[str, Any], title: str, as_json: bool, group_name: str = "") -> None:
    """Print scores as tables or as JSON."""
    if as_json:
        print(json.dumps(scores, indent=2))
        return
    from qjax.reports.scores import print_scores

    print_scores(scores, title, group_name)
