"""Attributions in the form that shap's plots read."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qjax.attribution.games import Attribution


def to_explanation(attributions: Sequence[Attribution], classes: Sequence[Any]) -> Any:
    """Return a `shap.Explanation` with `(players, classes)` values a row.

    Its attribute `methods` lists each row's `Attribution.method`.
    """
    import shap

    if not attributions:
        raise ValueError("There is nothing to explain.")
    words = [np.array(item.players, object) for item in attributions]
    explanation = shap.Explanation(
        _packed([item.values for item in attributions]),
        np.array([item.base for item in attributions]),
        tuple(words),
        feature_names=[list(item.players) for item in attributions],
        output_names=[str(label) for label in classes],
    )
    explanation.methods = [item.method for item in attributions]
    return explanation


def _packed(arrays: list[Any]) -> Any:
    """Stack arrays of one shape, and otherwise hold them as objects, as shap's explainers do."""
    if len({array.shape for array in arrays}) == 1:
        return np.array(arrays)
    return np.fromiter(arrays, object, len(arrays))
