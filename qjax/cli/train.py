"""`qjax train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import qjax
from qjax.cli import flags
from qjax.cli.evaluate import show_scores
from qjax.cli.runtime import is_leader, running
from qjax.notices import say


def train(
    files: flags.Files,
    data: flags.Data,
    out: Annotated[Path, flags.option("The folder to write the run to.", metavar="RUN")],
    validation: flags.Validation = None,
    config: flags.Config = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the last checkpoint.")
    ] = False,
    overwrite: flags.Overwrite = False,
    distributed: flags.Distributed = False,
    as_json: flags.Json = False,
    quiet: flags.Quiet = False,
    validation_features: flags.Features = None,
    **options: Any,
) -> None:
    """Train a classifier on labelled texts, and save it."""
    with running(quiet, distributed):
        from qjax.cli.models import given_options, read_task
        from qjax.runs.folder import CURVES, claim

        given = given_options(config, options)
        claim(out, overwrite=overwrite, resume=resume)
        classifier, _, (X, y), held = read_task(data, validation, validation_features, files, given)
        classifier.fit(X, y, validation=held, run_dir=out, resume=resume, overwrite=overwrite)
        if not is_leader():
            return
        qjax.plot_history(classifier.history_, out / CURVES, best_epoch=classifier.best_epoch_)
        say(f"Saved epoch {classifier.best_epoch_} to {out}, with its curves in {CURVES}.")
        if classifier.validation_scores_:
            show_scores(classifier.validation_scores_, "Validation", as_json)
        elif as_json:
            print("{}")
