"""`qjax compare`."""

import re
from pathlib import Path
from typing import Annotated, Any

import qjax
from qjax.cli import flags
from qjax.cli.runtime import running
from qjax.notices import say


def compare(
    files: flags.Files,
    data: flags.Data,
    out: Annotated[Path, flags.option("The folder for the cells and reports.", metavar="DIR")],
    validation: flags.Validation = None,
    test: Annotated[
        list[str] | None, flags.option("Examples to score; repeatable.", metavar="FILE")
    ] = None,
    like: Annotated[
        Path | None, flags.option("Take the settings of this run.", metavar="RUN")
    ] = None,
    config: flags.Config = None,
    seeds: Annotated[int, flags.option("Seeds for each row.", min=1, max=1000)] = 5,
    trials: Annotated[int, flags.option("Rates or penalties that each row may try.")] = 3,
    folds: Annotated[
        int | None, flags.option("Cross-validate on all of DATA, in this many folds.", max=1000)
    ] = None,
    metric: Annotated[
        str | None,
        flags.option("accuracy, mcc, macro_f1 or weighted_f1; by default as suits the data."),
    ] = None,
    stepper: Annotated[
        list[str] | None, flags.option("Add a row with this method; repeatable.")
    ] = None,
    baseline: Annotated[
        list[str] | None, flags.option("Add a row with this model; repeatable.")
    ] = None,
    shard: Annotated[
        str | None,
        flags.option("Run share I, from 0, of N. Merge by leaving it out.", metavar="I/N"),
    ] = None,
    as_json: flags.Json = False,
    quiet: flags.Quiet = False,
    validation_features: flags.Features = None,
    test_features: Annotated[
        list[Path] | None, flags.option("One for each --test.", flags.FILES, "NPZ")
    ] = None,
    **options: Any,
) -> None:
    """Train a model beside its controls and classical rivals, and say whether it beats them."""
    with running(quiet):
        import pandas as pd

        from qjax.cli.models import given_options, read_task
        from qjax.cli.sources import is_corpus
        from qjax.reports.comparison import print_comparison
        from qjax.runs.cells import CellStore
        from qjax.runs.folder import settings_file, to_json

        if like and config:
            raise ValueError("Give either --like or --config.")
        if options["random_state"] is not None or options["validation_fraction"] is not None:
            raise ValueError(
                "A comparison fixes its own splits and seeds; see --seeds and --validation."
            )
        if len(test_features or ()) != len(test or ()) * bool(files.features):
            raise ValueError("With --features, each --test needs its --test-features.")
        share = _parse_shard(shard)
        given = given_options(settings_file(like) if like else config, options)
        CellStore(out).check()
        estimator, reader, (X, y), held = read_task(
            data, validation, validation_features, files, given
        )
        if like:
            # A flag such as --freeze leaves some of the run's settings with nothing to do.
            flagged = [name for name, value in options.items() if value is not None]
            estimator = estimator.variant(X, **{name: getattr(estimator, name) for name in flagged})
        if "freeze" not in given and "freeze" in estimator.resolve_settings(X):
            estimator.set_params(freeze=True)
        arrays = iter(test_features or ())
        tests = {name: reader.other_examples(name, next(arrays, None)) for name in test or ()}
        if is_corpus(data) and not tests and not files.features:
            tests = {"test": reader.examples(reader.table(data))}
            if folds and held and not validation:
                X, y = (
                    pd.concat(parts, ignore_index=True)
                    for parts in zip((X, y), held, tests["test"], strict=True)
                )
                held, tests = None, {}

        rows = qjax.controls(
            estimator, X, y, trials=trials, steppers=stepper or (), baselines=baseline or ()
        )
        if estimator.resolve_settings(X).get("freeze") is False:
            say(f"Each row is fine-tuned {seeds * trials * (folds or 1)} times; see --freeze.")
        result = qjax.compare(
            rows,
            X,
            y,
            validation=held,
            test=tests or None,
            folds=folds,
            seeds=seeds,
            metric=metric,
            out=out,
            shard=share,
        )
        if share:
            say(f"This share is done; {result.missing} cells remain. To merge, leave --shard out.")
            return
        qjax.write_comparison(result, out)
        if as_json:
            print(to_json(result.summary), end="")
        else:
            print_comparison(result.summary)
        say(f"The report is {out / 'report.html'}.")


def _parse_shard(text: str | None) -> tuple[int, int] | None:
    """Read "i/n"."""
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d+)/(\d+)", text)):
        raise ValueError(f"--shard is {text!r}; write it like 0/4.")
    return int(match[1]), int(match[2])
