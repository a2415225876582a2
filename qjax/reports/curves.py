"""Training curves."""

import os
from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qjax.reports.drawing import save_figure, tidy

_PANELS = {
    "Weighted cross-entropy": {"loss": "training", "validation_loss": "validation"},
    "Validation score": {"validation_accuracy": "accuracy", "validation_mcc": "MCC"},
}


def plot_history(
    history: Sequence[Mapping[str, float]],
    path: str | os.PathLike[str] | None = None,
    *,
    best_epoch: int | None = None,
) -> Figure:
    """Draw an estimator's `history_`, and save it in the format of `path` if one is given."""
    panels = {title: keys for title, keys in _PANELS.items() if keys.keys() & history[0].keys()}
    figure = Figure(figsize=(4.5 * len(panels), 3.4), layout="constrained")
    epochs = [record["epoch"] for record in history]
    for axes, (title, keys) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        for key, label in keys.items():
            if key in history[0]:
                axes.plot(epochs, [record[key] for record in history], ".-", label=label)
        if best_epoch is not None:
            axes.axvline(best_epoch, color="0.6", linestyle=":", label="epoch kept")
        tidy(axes, title=title, xlabel="Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.legend(frameon=False)
    if path is not None:
        save_figure(figure, path)
    return figure
