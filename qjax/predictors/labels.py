"""Labels to class indices. The sorted `classes` array is the only record of their order."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qjax.data.inputs import Indices

MAX_CLASSES = 2000


def as_labels(y: Any, num_rows: int) -> NDArray[Any]:
    """Return one label a row, as a flat array."""
    from sklearn.utils.validation import check_array, column_or_1d

    if y is None:
        raise ValueError("A classifier requires y to be passed, but the target y is None.")
    labels = column_or_1d(y, warn=True)
    if len(labels) != num_rows:
        raise ValueError(f"There are {num_rows} examples but {len(labels)} labels.")
    # NumPy has already turned any NaN in a list of strings into "nan".
    if missing := np.flatnonzero(
        pd.isna(np.array(y, object) if isinstance(y, list) else labels)
    ).tolist():
        raise ValueError(
            f"Input y contains NaN: {len(missing)} label(s) are missing, first in row {missing[0]}."
        )
    if labels.dtype == object and not all(isinstance(label, str) for label in labels):
        raise ValueError("Unknown label type: labels must be all strings, or an array of numbers.")
    return np.asarray(check_array(labels, ensure_2d=False, dtype=None))


def find_classes(labels: NDArray[Any]) -> NDArray[Any]:
    """Return the sorted distinct labels."""
    from sklearn.utils.multiclass import check_classification_targets

    check_classification_targets(labels)
    classes = np.unique(labels)
    if len(classes) < 2:
        raise ValueError(
            f"The training data has only one class, {classes.tolist()[0]!r}; it needs two or more."
        )
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"There are {len(classes)} distinct labels, and the limit is {MAX_CLASSES}; "
            "check that the right column holds the labels."
        )
    return classes


def class_indices(labels: NDArray[Any], classes: NDArray[Any]) -> Indices:
    """Return each label's index. A label matches a class that equals it or is spelt the same."""
    known = classes.tolist()
    index_of = {_spelling(label): k for k, label in enumerate(known)}
    index_of |= {label: k for k, label in enumerate(known)}
    indices = np.array(
        [index_of.get(label, index_of.get(_spelling(label), -1)) for label in labels.tolist()],
        np.intp,
    )
    if (indices < 0).any():
        unseen = np.unique(labels[indices < 0]).tolist()
        raise ValueError(
            f"{(indices < 0).sum()} row(s) have labels that training never saw, {unseen[:5]}; "
            f"the classes are {known[:20]}."
        )
    return indices


def _spelling(label: Any) -> str:
    """One Boolean is `True` from pandas, `true` in JSON and `TRUE` from Excel."""
    text = str(label)
    return text.lower() if text.lower() in ("true", "false") else text
