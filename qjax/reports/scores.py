"""Scores as terminal tables."""

from collections.abc import Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from qjax.notices import printable

_OVERALL = {
    "accuracy": "accuracy",
    "mcc": "MCC",
    "macro_f1": "macro F1",
    "weighted_f1": "weighted F1",
}
_BY_CLASS = {"precision": "precision", "recall": "recall", "f1": "F1", "support": "rows"}


def print_scores(scores: Mapping[str, Any], title: str, group_name: str = "group") -> None:
    """Print the result of an estimator's `evaluate`."""
    console = Console(highlight=False, markup=False, emoji=False)
    console.print(printable(f"{title}: {scores['examples']} rows"))
    majority = scores["majority"]
    rivals = {"model": scores, f"majority ({majority['label']})": majority}
    console.print(_table("", _OVERALL, rivals))
    console.print(_table("class", _BY_CLASS, scores["classes"]))
    if "groups" in scores:
        groups = {
            name or "(none)": group | {"baseline": group["majority"]["accuracy"]}
            for name, group in scores["groups"].items()
        }
        columns = {"examples": "rows", "accuracy": "accuracy", "baseline": "majority", "mcc": "MCC"}
        console.print(_table(group_name, columns, groups))


def _table(corner: str, columns: Mapping[str, str], rows: Mapping[str, Mapping[str, Any]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, title=" ")
    table.add_column(Text(printable(corner)), overflow="fold")
    for heading in columns.values():
        table.add_column(heading, justify="right")
    for name, values in rows.items():
        cells = [f"{v:.3f}" if isinstance(v, float) else str(v) for v in map(values.get, columns)]
        table.add_row(Text(printable(name)), *cells)
    return table
