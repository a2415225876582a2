"""`qjax evaluate`."""

import json
from typing import Any

from qjax.cli import flags
from qjax.cli.runtime import is_leader, running


def evaluate(
    files: flags.Files,
    measuring: flags.Measuring,
    run: flags.Run,
    data: flags.Data,
    by: flags.By = None,
    split: flags.Split = None,
    distributed: flags.Distributed = False,
    as_json: flags.Json = False,
    quiet: flags.Quiet = False,
) -> None:
    """Score a run on labelled texts, beside the majority baseline."""
    with running(quiet, distributed):
        from qjax.cli.sources import is_corpus, open_run

        classifier, reader = open_run(run, files, measuring)
        table = reader.table(data, split)
        X, y = reader.examples(table)
        scores = classifier.evaluate(X, y, by=reader.groups(table, by)[y.index] if by else None)
        title = f"{data}, {split or 'test'} part" if is_corpus(data) else data
        if is_leader():
            show_scores(scores, title, as_json, by or "")


def show_scores(scores: dict[str, Any], title: str, as_json: bool, group_name: str = "") -> None:
    """Print scores as tables or as JSON."""
    if as_json:
        print(json.dumps(scores, indent=2))
        return
    from qjax.reports.scores import print_scores

    print_scores(scores, title, group_name)
