"""Classification scores, as fractions, from class indices."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qjax.data.inputs import Indices


def confusion(true: Indices, predicted: Indices, num_classes: int) -> NDArray[np.intp]:
    """Count examples by true class (rows) and predicted class (columns)."""
    cells = np.bincount(true * num_classes + predicted, minlength=num_classes**2)
    return cells.reshape(num_classes, num_classes)


def summarize(counts: NDArray[np.intp]) -> dict[str, float]:
    """Return accuracy, Matthews correlation and mean F1 scores. Undefined ratios are 0."""
    scores = from_margins(counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0))
    return {name: float(value) for name, value in scores.items()}


def from_margins(hits: Any, support: Any, claimed: Any) -> dict[str, NDArray[np.float64]]:
    """Score any number of confusion matrices, given their diagonals, row sums and column sums."""
    hits, support, claimed = (np.asarray(counts, float) for counts in (hits, support, claimed))
    total, right, f1 = support.sum(-1), hits.sum(-1), _ratio(2 * hits, support + claimed)
    spread = (total**2 - np.vecdot(support, support)) * (total**2 - np.vecdot(claimed, claimed))
    return {
        "accuracy": _ratio(right, total),
        "mcc": _ratio(right * total - np.vecdot(support, claimed), np.sqrt(spread)),
        "macro_f1": _ratio(f1.sum(-1), (support + claimed > 0).sum(-1)),
        "weighted_f1": _ratio(np.vecdot(f1, support), total),
    }


def report(
    true: Indices, predicted: Indices, classes: Sequence[Any], majority: int
) -> dict[str, Any]:
    """Return all the scores, beside those of always answering class `majority`."""
    counts = confusion(true, predicted, len(classes))
    baseline = confusion(true, np.full_like(true, majority), len(classes))
    columns = by_class(counts) | {"support": counts.sum(axis=1)}
    return {
        "examples": len(true),
        **summarize(counts),
        "classes": {
            str(label): {name: column[index].item() for name, column in columns.items()}
            for index, label in enumerate(classes)
        },
        "confusion": counts.tolist(),
        "majority": {"label": str(classes[majority]), **summarize(baseline)},
    }


def class_weights(choice: Any, classes: Sequence[Any], counts: Indices) -> NDArray[np.float32]:
    """Return each class's weight in the loss, for a named rule or a mapping from labels."""
    if isinstance(choice, str):
        power = {"balanced": 1, "sqrt": 0.5, "none": 0}[choice]
        return np.asarray((counts.mean() / counts) ** power, np.float32)
    given = {str(k): v for k, v in choice.items()} if isinstance(choice, Mapping) else None
    names = [str(label) for label in classes]
    if given is None or set(given) - set(names) or not all(0 <= v < np.inf for v in given.values()):
        raise ValueError(
            f"class_weight is {choice!r}; give a rule's name, or weights of 0 or more for labels "
            f"among {names}."
        )
    return np.array([given.get(name, 1) for name in names], np.float32)


def by_class(counts: NDArray[np.intp]) -> dict[str, NDArray[Any]]:
    """Return each class's precision, recall and F1."""
    hits, support, claimed = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    return {
        "precision": _ratio(hits, claimed),
        "recall": _ratio(hits, support),
        "f1": _ratio(2 * hits, support + claimed),
    }


def _ratio(numerator: Any, denominator: Any) -> NDArray[np.float64]:
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.inf))
