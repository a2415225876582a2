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
    support, claimed = counts.sum(axis=1).astype(float), counts.sum(axis=0).astype(float)
    total, f1 = support.sum(), _by_class(counts)["f1"]
    spread = np.sqrt((total**2 - support @ support) * (total**2 - claimed @ claimed))
    return {
        "accuracy": float(counts.trace() / total),
        "mcc": float(_ratio(counts.trace() * total - support @ claimed, spread)),
        "macro_f1": float(f1[support + claimed > 0].mean()),
        "weighted_f1": float(f1 @ support / total),
    }


def report(
    true: Indices, predicted: Indices, classes: Sequence[Any], majority: int
) -> dict[str, Any]:
    """Return all the scores, beside those of always answering class `majority`."""
    counts = confusion(true, predicted, len(classes))
    baseline = confusion(true, np.full_like(true, majority), len(classes))
    columns = _by_class(counts) | {"support": counts.sum(axis=1)}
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


def _by_class(counts: NDArray[np.intp]) -> dict[str, NDArray[Any]]:
    hits, support, claimed = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    return {
        "precision": _ratio(hits, claimed),
        "recall": _ratio(hits, support),
        "f1": _ratio(2 * hits, support + claimed),
    }


def _ratio(numerator: Any, denominator: Any) -> NDArray[np.float64]:
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.inf))
