"""The reports of a comparison: tables in four formats, figures, predictions and a page."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from qjax.data.export import write_table
from qjax.notices import printable
from qjax.reports.drawing import BLUE, GREY, ORANGE, plain, save_figure, tidy
from qjax.reports.pages import write_page
from qjax.reports.scores import METRIC_NAMES
from qjax.reports.tables import Table, latex_text, markdown_text, number
from qjax.runs.files import atomic_path
from qjax.runs.folder import to_json
from qjax.studies import Comparison

Summary = Mapping[str, Any]

_METHOD = (
    "A score is the mean and standard deviation of its runs. A lead is the first row's score less "
    "that row's. The intervals cover both seeds and test sampling, and hold all together with 95% "
    "confidence. They do not cover a change of training data. “No evidence” does not mean “no "
    "difference”: the interval says how large one could be."
)
_ENTANGLEMENT = {
    "input": "Q before the circuit",
    "output": "Q after it",
    "pair_entropy": "entropy of pairs",
}


def write_comparison(comparison: Comparison, folder: str | os.PathLike[str]) -> None:
    """Write `report.html`, `predictions.csv`, and `comparison` as JSON, Markdown, LaTeX and PDF."""
    folder, summary = Path(folder), comparison.summary
    tables, figure = _tables(summary), plot_comparison(summary)
    markdown = [
        f"{markdown_text(caption)}\n\n{table.markdown()}" for caption, table in tables.items()
    ]
    verdict = "".join(f"- {markdown_text(sentence)}\n" for sentence in summary["verdict"])
    texts = {
        "json": to_json(summary),
        "md": "\n".join([*markdown, verdict, f"{_METHOD}\n"]),
        "tex": "\n".join(
            f"% {latex_text(caption)}\n{table.latex()}" for caption, table in tables.items()
        ),
    }
    for suffix, text in texts.items():
        with atomic_path(folder / f"comparison.{suffix}") as draft:
            draft.write_text(text, "utf-8")
    predictions = comparison.predictions()
    cells = predictions.astype(object).where(predictions.notna(), None).to_numpy().tolist()
    with atomic_path(folder / "predictions.csv") as draft:
        write_table(draft, list(predictions.columns), cells)
    save_figure(figure, folder / "comparison.pdf")
    gradients = _plot_gradients(summary) if summary["gradient_variance"] else None
    if gradients:
        save_figure(gradients, folder / "gradients.pdf")
    write_page(
        folder / "report.html",
        "comparison.html",
        title=f"“{summary['reference']}” against its rivals",
        summary=summary,
        tables=tables,
        figure=figure,
        method=_METHOD,
        entanglement=_entanglement(summary["entanglement"]),
        gradients=gradients,
        settings=to_json({key: summary[key] for key in ("settings", "versions")}),
    )


def print_comparison(summary: Summary) -> None:
    """Print the tables and the verdict."""
    for caption, table in _tables(summary).items():
        print(printable(caption))
        table.print()
        print()
    print(*map(printable, summary["verdict"]), sep="\n")


def plot_comparison(summary: Summary) -> Figure:
    """Draw every run's score, beside the first row's lead over each of the others."""
    tests, metric = summary["examples"], METRIC_NAMES[summary["metric"]]
    figure = Figure(
        figsize=(9, 0.3 * len(summary["rows"]) + 0.9 * len(tests)), layout="constrained"
    )
    for test, (left, right) in zip(
        tests, figure.subplots(len(tests), 2, sharey="row", squeeze=False), strict=True
    ):
        rows = [row for row in summary["rows"] if row["test"] == test]
        for y, row in enumerate(rows):
            left.plot(row["scores"], [y] * len(row["scores"]), "o", color=GREY, alpha=0.5, ms=4)
            left.plot(row["mean"], y, "|", color="black", ms=12, mew=2)
            if lead := row["lead"]:
                colour = (GREY, BLUE, ORANGE)[lead["sign"]]
                right.plot(lead["mean"], y, "o", color=colour)
                if lead["low"] is not None:
                    right.plot([lead["low"], lead["high"]], [y, y], color=colour, lw=2)
        left.set_yticks(
            range(len(rows)),
            [plain(row["row"], 36)[0] for row in rows],
            **plain("".join(row["row"] for row in rows))[1],
        )
        left.set_ylim(len(rows) - 0.5, -0.5)
        right.axvline(0, color="black", lw=0.8)
        for axes, label in ((left, f"{metric} on {test}"), (right, f"lead of {rows[0]['row']}")):
            text, style = plain(label, 50)
            axes.set_xlabel(text, **style)
            axes.grid(axis="y", color="0.93")
            tidy(axes, axisbelow=True)
    return figure


def _tables(summary: Summary) -> dict[str, Table]:
    def cells(row: Mapping[str, Any]) -> list[str]:
        lead = row["lead"] or dict.fromkeys(("mean", "low", "high"))
        interval = f"{number(lead['low'], '+.3f')} to {number(lead['high'], '+.3f')}"
        return [
            row["row"],
            number(row["mean"]) + ("" if row["std"] is None else f" ± {row['std']:.3f}"),
            number(lead["mean"], "+.3f"),
            "–" if lead["low"] is None else interval,
            *(number(row[f"{kind}_parameters"], ",") for kind in ("circuit", "classical")),
            number(row["seconds"], ".1f"),
        ]

    sizes = ["circuit parameters", "classical parameters", "seconds a fit"]
    header = ["", METRIC_NAMES[summary["metric"]], "lead of first", "95% interval", *sizes]
    runs = f"{summary['seeds']} seed(s)" + f" on each of {summary['folds']} folds" * (
        summary["folds"] > 1
    )
    return {
        f"{test}: {count} rows, {runs}": Table(
            header, [cells(row) for row in summary["rows"] if row["test"] == test]
        )
        for test, count in summary["examples"].items()
    }


def _entanglement(by_row: Mapping[str, Mapping[str, float]]) -> Table:
    keys = [key for key in _ENTANGLEMENT if any(key in values for values in by_row.values())]
    rows = [[name, *(number(values.get(key)) for key in keys)] for name, values in by_row.items()]
    return Table(["", *(_ENTANGLEMENT[key] for key in keys)], rows)


def _plot_gradients(summary: Summary) -> Figure:
    figure = Figure(figsize=(7.5, 2.8), layout="constrained")
    panels = (("qubits", "depth"), ("depth", "qubits"))
    for axes, (varied, held) in zip(figure.subplots(1, 2, sharey=True), panels, strict=True):
        value = summary["settings"][held]
        points = [point for point in summary["gradient_variance"] if point[held] == value]
        sizes = [point[varied] for point in points]
        axes.semilogy(sizes, [point["variance"] for point in points], "o-", color=BLUE)
        tidy(axes, xlabel=f"{varied}, with {held} = {value}", xticks=sizes)
    figure.axes[0].set_ylabel("gradient variance")
    return figure
