"""Scores as tables."""

from collections.abc import Mapping
from typing import Any

from qjax.notices import printable
from qjax.reports.tables import Table

METRIC_NAMES = {
    "accuracy": "accuracy",
    "mcc": "MCC",
    "macro_f1": "macro F1",
    "weighted_f1": "weighted F1",
}
_BY_CLASS = {"precision": "precision", "recall": "recall", "f1": "F1", "support": "rows"}


def print_scores(scores: Mapping[str, Any], title: str, group_name: str = "group") -> None:
    """Print the result of an estimator's `evaluate`."""
    print(printable(f"{title}: {scores['examples']} rows"))
    majority = scores["majority"]
    _table("", METRIC_NAMES, {"model": scores, f"majority ({majority['label']})": majority}).print()
    _table("class", _BY_CLASS, scores["classes"]).print()
    if "groups" in scores:
        group_table(group_name, {"": scores["groups"]}).print()


def group_table(name: str, runs: Mapping[str, Mapping[str, Any]]) -> Table:
    """Set several runs' scores by group side by side. A group of one class shows its recall."""

    def cells(group: Mapping[str, Any]) -> list[str]:
        present = [label for label, scores in group["classes"].items() if scores["support"]]
        if len(present) == 1:
            return [f"{group['accuracy']:.3f} (recall of {present[0]})", "–"]
        return [f"{group['accuracy']:.3f}", f"{group['mcc']:.3f}"]

    header = [f"{score}, {run}" if run else score for run in runs for score in ("accuracy", "MCC")]
    rows = [
        [value or "(none)", str(group["examples"]), f"{group['majority']['accuracy']:.3f}"]
        + [cell for groups in runs.values() for cell in cells(groups[value])]
        for value, group in next(iter(runs.values())).items()
    ]
    return Table([name, "rows", "majority", *header], rows)


def _table(corner: str, columns: Mapping[str, str], rows: Mapping[str, Mapping[str, Any]]) -> Table:
    cells = [
        [name, *(f"{v:.3f}" if isinstance(v, float) else str(v) for v in map(row.get, columns))]
        for name, row in rows.items()
    ]
    return Table([corner, *columns.values()], cells)
