"""From the flags of `train` and `compare` to an estimator and its data."""

import json
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import qjax
from qjax.cli.flags import Files
from qjax.cli.sources import Reader, is_corpus
from qjax.config.defaults import DIALOGUE_MODELS, Values
from qjax.config.settings import check
from qjax.notices import say

if TYPE_CHECKING:
    from qjax.estimators.base import Classifier


class Task(NamedTuple):
    """An unfitted estimator, with its training and validation examples."""

    estimator: "Classifier"
    reader: Reader
    train: tuple[Any, Any]
    validation: tuple[Any, Any] | None


def given_options(config: Path | None, flagged: Values) -> Values:
    """Lay the flags over the configuration file, and check each value."""
    flagged = {name: value for name, value in flagged.items() if value is not None}
    if "modalities" in flagged:
        flagged["modalities"] = _parse_modalities(flagged["modalities"])
    given = (_read_config(config) if config else {}) | flagged
    return {name: check(name, value) for name, value in given.items() if value is not None}


def read_task(
    data: str, validation: str | None, validation_features: Path | None, files: Files, given: Values
) -> Task:
    """Read a file or a corpus's training part, and make the estimator that suits the model."""
    if bool(validation_features) != bool(validation and files.features):
        raise ValueError("With --features, --validation and --validation-features go together.")
    reader = Reader(files, dialogues=str(given.get("model")) in DIALOGUE_MODELS)
    held = reader.other_examples(validation, validation_features) if validation else None
    modalities = {}
    if is_corpus(data):
        corpus = qjax.load_corpus(data)
        say(f"{data}: {corpus.description}.")
        table, modalities = corpus.train, corpus.modalities
        if not files.features:
            held = held or reader.examples(corpus.validation)
    else:
        table = reader.table(data)
    arrays = reader.arrays(table)
    X, y = reader.examples(table, arrays)
    say(f"Read {len(y)} examples of {y.nunique()} classes, labelled by column {y.name!r}.")
    if reader.dialogues:
        columns = {name: list(block.columns) for name, block in arrays.items()}
        given = given | {"modalities": given.get("modalities", modalities) | columns}
    kind = qjax.DialogueClassifier if reader.dialogues else qjax.TextClassifier
    if foreign := [name for name in given if name not in kind().get_params()]:
        model = given.get("model", "transfer")
        raise ValueError(
            f"{', '.join(foreign)} would have no effect with model={model}; leave it out."
        )
    return Task(kind(**given), reader, (X, y), held)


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
