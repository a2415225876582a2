"""Flags that several commands share, and those made from the option groups."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from qjax.config.options import GROUPS, OPTIONS

_FILES = "Reading files"

Run = Annotated[str, typer.Argument(metavar="RUN", help="A folder written by qjax train.")]
DATA_HELP = "A CSV, TSV or JSON Lines file, or a corpus such as demo, itacola or cr."
Data = Annotated[str, typer.Argument(metavar="DATA", help=DATA_HELP)]
TextColumn = Annotated[str | None, typer.Option(help="Column of texts.", rich_help_panel=_FILES)]
LabelColumn = Annotated[str | None, typer.Option(help="Column of labels.", rich_help_panel=_FILES)]
DialogueColumn = Annotated[
    str | None, typer.Option(help="Column of dialogue ids.", rich_help_panel=_FILES)
]
SpeakerColumn = Annotated[
    str | None, typer.Option(help="Column of speakers.", rich_help_panel=_FILES)
]
Features = Annotated[
    Path | None,
    typer.Option(
        metavar="NPZ",
        help="Modalities as arrays, with a row for each row of the table.",
        rich_help_panel=_FILES,
    ),
]
Encoding = Annotated[str, typer.Option(help="Text encoding of the files.", rich_help_panel=_FILES)]
Split = Annotated[
    str | None, typer.Option(help="Part of a named corpus: train, validation or test (default).")
]
Out = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write to a .csv, .tsv or .jsonl file.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace FILE.")]
Json = Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")]
Quiet = Annotated[bool, typer.Option("--quiet", help="Show no progress.")]


def with_option_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `**options` by one flag for every option."""
    signature = inspect.signature(command)
    parameters = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
    for group in GROUPS:
        for name in group.__dataclass_fields__:
            annotation = _flag(name, panel=str(group.__doc__).rstrip("."))
            command.__annotations__[name] = annotation
            keyword = inspect.Parameter.KEYWORD_ONLY
            parameters.append(inspect.Parameter(name, keyword, default=None, annotation=annotation))
    vars(command)["__signature__"] = signature.replace(parameters=parameters)
    return command


def _flag(name: str, panel: str) -> Any:
    rule = OPTIONS[name]
    word = rule.flag or name.replace("_", "-")
    flag = f"--{word}/--no-{word}" if rule.kind is bool else f"--{word}"
    text = f"{rule.help} One of: {', '.join(rule.choices)}." if rule.choices else rule.help
    kind: Any = list[str] if rule.kind is list else rule.kind
    return Annotated[kind | None, typer.Option(flag, help=text, rich_help_panel=panel)]
