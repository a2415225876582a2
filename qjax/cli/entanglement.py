"""`qjax entanglement`."""

from typing import Annotated

import typer

from qjax.cli import flags
from qjax.cli.output import check_output, write_output
from qjax.cli.runtime import running


def entanglement(
    files: flags.Files,
    run: flags.Run,
    data: flags.Data,
    top: Annotated[int, typer.Option(min=0, help="How many pairs to list; 0 for all.")] = 100,
    out: flags.Out = None,
    overwrite: flags.Overwrite = False,
    split: flags.Split = None,
    quiet: flags.Quiet = False,
) -> None:
    """List the word pairs that a qlm-ee run entangles most, with their entropy in nats."""
    with running(quiet):
        check_output(out, overwrite)
        from qjax.cli.sources import open_run
        from qjax.predictors import TextPredictor

        classifier, reader = open_run(run, files)
        if not isinstance(classifier, TextPredictor):
            raise ValueError("Only model 'qlm-ee' entangles word pairs.")
        pairs = classifier.entanglement(reader.rows(reader.table(data, split)))[: top or None]
        write_output(out, list(pairs.columns), pairs.round(6).astype(object).to_numpy().tolist())
