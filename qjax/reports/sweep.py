"""The result of `shot_sweep`, as a table and a figure."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from qjax.reports.drawing import save_figure, tidy
from qjax.reports.scores import METRIC_NAMES
from qjax.reports.tables import Table, number


def print_sweep(sweep: Mapping[str, Any]) -> None:
    """Print the scores, and how many shots each level of noise needs."""
    levels, metric = sweep["levels"], METRIC_NAMES[sweep["metric"]]
    print(f"Exact {metric}: {sweep['exact']:.3f}")
    rows = [
        [f"{n:,}", *(number(level["mean"][k]) for level in levels)]
        for k, n in enumerate(sweep["shots"])
    ]
    rows.append(["endless", *(number(level["limit"]) for level in levels)])
    Table(["shots", *(f"noise {level['noise']:g}" for level in levels)], rows).print()
    print(f"\nTo stay within {sweep['tolerance']:g} of the exact {metric}:")
    for level in levels:
        needed = level["shots_needed"]
        answer = (
            f"it needs {needed:,} shots an input"
            if needed
            else f"{sweep['shots'][-1]:,} shots are not enough"
        )
        print(f"  at noise {level['noise']:g}, {answer}.")


def plot_sweep(sweep: Mapping[str, Any], path: str | os.PathLike[str] | None = None) -> Figure:
    """Draw the score against shots, with a line for each level of noise."""
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.axhline(sweep["exact"], color="black", linestyle=":", label="exact")
    for level in sweep["levels"]:
        mean, spread = np.array(level["mean"]), np.array(level["std"])
        axes.semilogx(sweep["shots"], mean, ".-", label=f"noise {level['noise']:g}")
        axes.fill_between(sweep["shots"], mean - spread, mean + spread, alpha=0.15)
    tidy(axes, xlabel="Shots for each input", ylabel=METRIC_NAMES[sweep["metric"]])
    figure.legend(loc="outside right upper", frameon=False)
    if path is not None:
        save_figure(figure, path)
    return figure
