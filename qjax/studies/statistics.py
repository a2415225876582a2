"""The difference between two models' scores, with an interval for seeds and test sampling."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from qjax.data.inputs import Indices
from qjax.training.metrics import from_margins

METRICS = ("accuracy", "mcc", "macro_f1", "weighted_f1")


class Paired(NamedTuple):
    """Two models' class indices on one test set, each `(seeds, rows)`, beside the true ones."""

    true: Indices
    first: Indices
    second: Indices
    groups: Any = None
    """A value a row, equal for rows that are not independent."""


class Difference(NamedTuple):
    """The first model's mean score less the second's. A single run has no interval."""

    mean: float
    low: float | None
    high: float | None

    @property
    def sign(self) -> int:
        """1 if the interval lies above zero, −1 if below, and otherwise 0."""
        if self.low is None or self.high is None:
            return 0
        return (self.low > 0) - (self.high < 0)


def paired_difference(
    folds: Sequence[Paired], metric: str, comparisons: int = 1, level: float = 0.95
) -> Difference:
    """Compare two models that were scored on the same rows, in one fold or several.

    The variance has two terms. Test sampling's is the jackknife over groups of the difference
    averaged over seeds. Training's is that of the mean of the runs' differences. The critical
    value is the mean of their Student quantiles, weighted by the terms (Cochran and Cox);
    Satterthwaite's rule claims too much with three seeds. With Bonferroni's correction, that many
    `comparisons` all hold together at `level`.
    """
    runs: list[float] = []
    sampling, freedom = 0.0, 0
    for true, first, second, groups in folds:
        ours, theirs = ([_jackknife(true, run, metric) for run in side] for side in (first, second))
        runs += [a[0] - b[0] for a, b in zip(ours, theirs, strict=True)]
        effects = np.mean([a[1] - b[1] for a, b in zip(ours, theirs, strict=True)], axis=0)
        codes = np.unique(range(len(true)) if groups is None else groups, return_inverse=True)[1]
        totals = np.bincount(codes, effects - effects.mean())
        sampling += float(totals @ totals) * len(totals) / max(len(totals) - 1, 1) / len(folds) ** 2
        freedom += len(totals) - 1
    mean = float(np.mean(runs))
    if len(runs) < 2 or not freedom:
        return Difference(mean, None, None)
    terms = np.array([sampling, np.var(runs, ddof=1) / len(runs)])
    quantiles = stats.t.isf((1 - level) / 2 / comparisons, [freedom, len(runs) - 1])
    # The floor, far below any real error, keeps rounding from passing for a difference.
    reach = float(max(quantiles @ terms / np.sqrt(max(terms.sum(), 1e-24)), 1e-12))
    widest = 2.0 if metric == "mcc" else 1.0
    return Difference(mean, max(mean - reach, -widest), min(mean + reach, widest))


def _jackknife(true: Indices, predicted: Indices, metric: str) -> tuple[float, NDArray[np.float64]]:
    """Return the score, and each row's effect on it. Rows in one confusion cell have the same."""
    count = 1 + int(max(true.max(), predicted.max()))
    cells, cell_of_row, sizes = np.unique(
        true * count + predicted, return_inverse=True, return_counts=True
    )
    truths, claims = np.eye(count)[cells // count], np.eye(count)[cells % count]
    one_row = (truths * claims, truths, claims)
    score = float(from_margins(*(sizes @ margin for margin in one_row))[metric])
    without = from_margins(*(sizes @ margin - margin for margin in one_row))[metric]
    return score, (score - without[cell_of_row]) * (len(true) - 1) / len(true)
