"""Flags that several commands share, and those made from the option groups."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

import typer

from qjax.config.options import GROUPS, OPTIONS

Command = Callable[..., None]

FILES, DEVICE = "Reading files", "Shots, noise and quantum devices"


def option(help: str, panel: str | None = None, metavar: str | None = None, **more: Any) -> Any:
    """Declare a flag that is named after its parameter."""
    return typer.Option(help=help, rich_help_panel=panel, metavar=metavar, **more)


Run = Annotated[str, typer.Argument(metavar="RUN", help="A folder written by qjax train.")]
_DATA = "A CSV, TSV, JSON Lines, Excel or Parquet file, or a corpus such as demo, itacola or cr."
Data = Annotated[str, typer.Argument(metavar="DATA", help=_DATA)]
OptionalData = Annotated[str | None, typer.Argument(metavar="[DATA]", help=_DATA)]
Texts = Annotated[list[str] | None, option("A text; repeat it for several, or for a dialogue.")]
Features = Annotated[
    Path | None, option("Modalities as arrays, with a row for each row of the table.", FILES, "NPZ")
]
Validation = Annotated[str | None, option("Examples on which to choose.", metavar="FILE")]
Config = Annotated[
    Path | None, option("Options as JSON or TOML, such as a run's settings.json.", metavar="FILE")
]
Split = Annotated[
    str | None, option("Part of a named corpus: train, validation or test (default).")
]
By = Annotated[
    str | None,
    option(
        "Also score each value of this column, or each length in words.", metavar="COLUMN|length"
    ),
]
Out = Annotated[Path | None, option("Write to a .csv, .tsv, .jsonl or .xlsx file.", metavar="FILE")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output.")]
Json = Annotated[bool, typer.Option("--json", help="Print the results as JSON.")]
Quiet = Annotated[bool, typer.Option("--quiet", help="Show no progress.")]
Distributed = Annotated[
    bool, typer.Option("--distributed", help="Join the processes that Slurm or a TPU pod started.")
]
ReadoutError = Annotated[float, option("Chance that each measured bit is flipped.", DEVICE)]
NoisyPreparation = Annotated[bool, option("Let noise act on state preparation too.", DEVICE)]
ShotSeed = Annotated[int, option("Fixes the shots.", DEVICE, min=0)]


@dataclass(frozen=True)
class Files:
    """How to read tables."""

    text_column: Annotated[str | None, option("Column of texts.", FILES)] = None
    label_column: Annotated[str | None, option("Column of labels.", FILES)] = None
    dialogue_column: Annotated[str | None, option("Column of dialogue ids.", FILES)] = None
    speaker_column: Annotated[str | None, option("Column of speakers.", FILES)] = None
    features: Features = None
    sheet: Annotated[str | None, option("Sheet of an Excel workbook.", FILES)] = None
    encoding: Annotated[str, option("Text encoding of the files.", FILES)] = "utf-8"


@dataclass(frozen=True)
class Measuring:
    """The fields of a `Backend`."""

    device: Annotated[str | None, option("Run the circuit on this PennyLane device.", DEVICE)] = (
        None
    )
    shots: Annotated[int | None, option("Measurements for each input.", DEVICE)] = None
    noise: Annotated[float, option("Chance of an error on each wire of each gate.", DEVICE)] = 0.0
    readout_error: ReadoutError = 0.0
    noisy_preparation: NoisyPreparation = True
    seed: ShotSeed = 0


def with_shared_flags(command: Command) -> Command:
    """Give a command a flag for each field of its `Files` and `Measuring`, and for `**options`."""
    own = inspect.signature(command).parameters.values()
    bundles = {p.name: p.annotation for p in own if p.annotation in (Files, Measuring)}
    parameters = [p for p in own if p.name not in bundles and p.kind is not p.VAR_KEYWORD]
    added = [(f.name, f.default, f.type) for bundle in bundles.values() for f in fields(bundle)]
    for group in GROUPS if any(p.kind is p.VAR_KEYWORD for p in own) else ():
        panel = str(group.__doc__).rstrip(".")
        added += [(name, None, _flag(name, panel)) for name in group.__dataclass_fields__]
    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters += [
        inspect.Parameter(name, keyword, default=default, annotation=kind)
        for name, default, kind in added
    ]

    @functools.wraps(command)
    def flagged(**values: Any) -> None:
        for name, bundle in bundles.items():
            values[name] = bundle(*(values.pop(field.name) for field in fields(bundle)))
        command(**values)

    vars(flagged)["__signature__"] = inspect.Signature(parameters)
    flagged.__annotations__ = {p.name: p.annotation for p in parameters}
    return flagged


def _flag(name: str, panel: str) -> Any:
    rule = OPTIONS[name]
    word = rule.flag or name.replace("_", "-")
    flag = f"--{word}/--no-{word}" if rule.kind is bool else f"--{word}"
    text = f"{rule.help} One of: {', '.join(rule.choices)}." if rule.choices else rule.help
    kind: Any = list[str] if rule.kind is list else rule.kind
    return Annotated[kind | None, typer.Option(flag, help=text, rich_help_panel=panel)]
