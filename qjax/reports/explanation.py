"""The report of `qjax explain`: a page, a table of values, and a figure for each row."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from qjax.attribution import Attribution
from qjax.reports.dendrograms import plot_dendrograms
from qjax.reports.pages import write_page
from qjax.reports.tables import Table


class Case(NamedTuple):
    """One row of the data, as each run explains it."""

    row: int
    text: str
    label: str | None
    group: str | None
    attributions: Mapping[str, Attribution]

    def figure(self, classes: Sequence[str]) -> Figure:
        """Draw the attributions for the label, or else for the first run's prediction."""
        first = next(iter(self.attributions.values()))
        column = int(first.score.argmax()) if self.label is None else classes.index(self.label)
        titled = {
            f"{f'{run}: ' * (len(self.attributions) > 1)}P({classes[column]}) = "
            f"{item.score[column]:.3f}, base {item.base[column]:.3f}": item
            for run, item in self.attributions.items()
        }
        return plot_dendrograms(titled, column)


def write_explanation(
    path: Path, cases: Sequence[Case], classes: Sequence[str], selection: str, groups: Table | None
) -> None:
    """Write the page. `selection` says which rows the cases are."""
    values = {"cases": cases, "classes": classes, "selection": selection, "groups": groups}
    write_page(path, "explanation.html", title="Why the model decided", **values)


def value_table(
    cases: Sequence[Case], classes: Sequence[str]
) -> tuple[list[str], Iterator[list[Any]]]:
    """Return a header, and a line for each part of each row in each run. Position 0 is the base."""
    header = ["row", "run", "method", "position", "part", *(f"value_{label}" for label in classes)]
    lines = (
        [case.row, run, item.method, position, part, *values.round(8).tolist()]
        for case in cases
        for run, item in case.attributions.items()
        for position, (part, values) in enumerate(
            zip(["", *item.players], [item.base, *item.values], strict=True)
        )
    )
    return header, lines
