"""Attributions as bars, beside the tree in which their spans were merged."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from qjax.attribution import Attribution
from qjax.reports.drawing import BLUE, GREY, ORANGE, plain, save_figure

_LINE, _TOP, _LETTER = 0.235, 0.4, 0.078
"""Inches for a player's line, for the title, and for a character."""
_BARS, _NUMBER, _TREE = 1.1, 0.62, 1.5
_LONGEST = 44


def plot_dendrograms(
    attributions: Mapping[str, Attribution],
    column: int,
    path: str | os.PathLike[str] | None = None,
) -> Figure:
    """Draw attributions side by side, by title, for the class in that column of the probabilities.

    A word or a span is blue if it pushes towards the class, and orange if it pushes away. An arc's
    width is the size of its span's total. The panels share one scale.
    """
    items = list(attributions.values())
    longest = max(
        (
            len(name) + sum(ord(c) >= 0x2E80 for c in name)
            for item in items
            for name in item.players
        ),
        default=0,
    )
    margin = 0.25 + _LETTER * min(max(longest, 4), _LONGEST + 2)
    panel = margin + _BARS + _NUMBER + _TREE + 0.2
    height = _TOP + _LINE * max(1, *(len(item.players) for item in items)) + 0.05
    figure = Figure(figsize=(panel * len(items), height))
    # Without axes, in inches: a report draws hundreds of these.
    inches = figure.dpi_scale_trans
    scale = max(np.abs(item.values[:, column]).max(initial=0.01) for item in items)
    for k, (title, item) in enumerate(attributions.items()):
        text, style = plain(title, int(panel / 0.085))
        figure.text(
            k * panel + 0.1, height - 0.22, text, size=9.5, weight="bold", transform=inches, **style
        )
        _draw(figure, item, item.values[:, column], scale, (k * panel + margin, height - _TOP))
    if path is not None:
        save_figure(figure, path)
    return figure


def _draw(
    figure: Figure, item: Attribution, values: Any, scale: float, corner: tuple[float, float]
) -> None:
    inches, (left, top) = figure.dpi_scale_trans, corner
    middle, root = left + _BARS / 2, left + _BARS + _NUMBER
    ys = top - _LINE * (np.arange(len(values)) + 0.5)
    shared: dict[str, Any] = {"va": "center", "ha": "right", "transform": inches}
    for name, value, y in zip(item.players, values, ys, strict=True):
        text, style = plain(name, _LONGEST)
        figure.text(left - 0.08, y, text, size=9.5, **shared, **style)
        figure.text(
            root - 0.08, y, f"{value:+.3f}".replace("-", "−"), size=8, color="#555", **shared
        )
    ends = middle + values / scale * _BARS / 2
    bars = [
        [(middle, y - 0.075), (x, y - 0.075), (x, y + 0.075), (middle, y + 0.075)]
        for x, y in zip(ends, ys, strict=True)
    ]
    figure.add_artist(PolyCollection(bars, facecolors=list(map(_colour, values)), transform=inches))

    nodes = [(0, y) for y in ys]
    for merge in item.merges:
        (a, upper), (b, lower) = nodes[merge.left], nodes[merge.right]
        nodes.append((max(a, b) + 1, (upper + lower) / 2))
    step = min(0.3, _TREE / max((level for level, _ in nodes[len(ys) :]), default=1))
    turn = np.linspace(0, np.pi, 17)
    lines, totals = [np.array([(middle, top), (middle, top - _LINE * len(ys))])], [0.0]
    for merge, (level, centre) in zip(item.merges, nodes[len(ys) :], strict=True):
        (a, upper), (b, lower) = nodes[merge.left], nodes[merge.right]
        arc = np.column_stack([level - 1 + np.sin(turn), centre + (upper - centre) * np.cos(turn)])
        lines.append(np.vstack([(a, upper), arc, (b, lower)]) * (step, 1) + (root, 0))
        totals.append(values[merge.start : merge.stop].sum())
    widths = 0.7 + 2.3 * np.abs(totals) / max(scale, *np.abs(totals))
    figure.add_artist(
        LineCollection(
            lines, colors=list(map(_colour, totals)), linewidths=widths, transform=inches
        )
    )


def _colour(value: float) -> str:
    return GREY if abs(value) < 5e-4 else BLUE if value > 0 else ORANGE
