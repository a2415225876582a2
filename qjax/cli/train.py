"""`qjax train`."""

import json
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import qjax
from qjax.cli import flags
from qjax.cli.evaluate import show_scores
from qjax.cli.runtime import running
from qjax.config.settings import check
from qjax.notices import say

if TYPE_CHECKING:
    from qjax.estimators.base import Classifier


@flags.with_option_flags
def train(
    data: flags.Data,
    out: Annotated[Path, typer.Option(metavar="RUN", help="The folder to write the run to.")],
    validation: Annotated[
        str | None, typer.Option(metavar="FILE", help="Examples on which to choose the epoch.")
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Options as JSON or TOML, such as a run's settings.json."
        ),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the last checkpoint.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the run in RUN.")] = False,
    as_json: flags.Json = False,
    quiet: flags.Quiet = False,
    text_column: flags.TextColumn = None,
    label_column: flags.LabelColumn = None,
    dialogue_column: flags.DialogueColumn = None,
    speaker_column: flags.SpeakerColumn = None,
    features: flags.Features = None,
    validation_features: flags.Features = None,
    encoding: flags.Encoding = "utf-8",
    **options: Any,
) -> None:
    """Train a classifier on labelled texts, and save it."""
    with running(quiet):
        from qjax.cli.sources import Reader, is_corpus
        from qjax.data.modalities import read_arrays
        from qjax.runs.folder import CURVES, claim

        flagged = {name: value for name, value in options.items() if value is not None}
        if "modalities" in flagged:
            flagged["modalities"] = _parse_modalities(flagged["modalities"])
        given = (_read_config(config) if config else {}) | flagged
        given = {name: check(name, value) for name, value in given.items() if value is not None}
        if bool(validation_features) != bool(validation and features):
            raise ValueError("With --features, --validation and --validation-features go together.")
        claim(out, overwrite=overwrite, resume=resume)

        named = {
            "text": text_column,
            "label": label_column,
            "dialogue": dialogue_column,
            "speaker": speaker_column,
        }
        reader = Reader(encoding, named, dialogues=given.get("model") == "qmnn")
        held = (
            reader.examples(reader.table(validation), validation_features) if validation else None
        )
        modalities = {}
        if is_corpus(data):
            corpus = qjax.load_corpus(data)
            say(f"{data}: {corpus.description}.")
            table, modalities = corpus.train, corpus.modalities
            if not features:
                held = held or reader.examples(corpus.validation)
        else:
            table = reader.table(data)
        X, y = reader.examples(table, features)
        say(f"Read {len(y)} examples of {y.nunique()} classes, labelled by column {y.name!r}.")
        if reader.dialogues:
            arrays = {
                name: list(block.columns) for name, block in read_arrays(features, table).items()
            }
            given["modalities"] = given.get("modalities", modalities) | arrays

        classifier = _estimator(given, reader.dialogues)
        classifier.fit(X, y, validation=held, run_dir=out, resume=resume, overwrite=overwrite)
        qjax.plot_history(classifier.history_, out / CURVES, best_epoch=classifier.best_epoch_)
        say(f"Saved epoch {classifier.best_epoch_} to {out}, with its curves in {CURVES}.")
        if classifier.validation_scores_:
            show_scores(classifier.validation_scores_, "Validation", as_json)
        elif as_json:
            print("{}")


def _estimator(given: dict[str, Any], dialogues: bool) -> "Classifier":
    estimator = qjax.DialogueClassifier() if dialogues else qjax.TextClassifier()
    if foreign := [name for name in given if name not in estimator.get_params()]:
        model = given.get("model", "transfer")
        raise ValueError(
            f"{', '.join(foreign)} would have no effect with model={model}; leave it out."
        )
    estimator.set_params(**given)
    return estimator


def _parse_modalities(flagged: list[str]) -> dict[str, list[str]]:
    modalities: dict[str, list[str]] = {}
    for text in flagged:
        name, _, columns = text.partition("=")
        if not name or not columns:
            raise ValueError(
                f"--modality is {text!r}; write it like audio=pitch,energy or 'video=v_*'."
            )
        modalities.setdefault(name, []).extend(columns.split(","))
    return modalities


def _read_config(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text("utf-8-sig")
        values = tomllib.loads(text) if path.suffix == ".toml" else json.loads(text)
    except ValueError as error:
        raise ValueError(
            f"Cannot read {path} as JSON or, if it ends in .toml, TOML: {error}."
        ) from error
    if not isinstance(values, dict):
        raise ValueError(f"{path} must hold one object, from option names to values.")
    names = {name: name.replace("-", "_") for name in values} | {"seed": "random_state"}
    return {names[name]: value for name, value in values.items()}
