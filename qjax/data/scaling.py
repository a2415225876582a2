"""Standardising features."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray


class Standardizer(NamedTuple):
    """The map x ↦ (x − mean)·scale, in double precision."""

    mean: NDArray[np.float64]
    scale: NDArray[np.float64]

    @classmethod
    def identity(cls, size: int) -> Self:
        """Change nothing."""
        return cls(np.zeros(size), np.ones(size))

    @classmethod
    def fit(cls, features: NDArray[Any]) -> Self:
        """Give each column unit variance, or zero weight if it holds only rounding noise.

        Noise is a spread that is negligible beside the column's own mean, or that is tiny both
        outright and beside the typical column, as in an encoder's dead dimensions. NaN is
        a missing value.
        """
        known = np.where(np.isnan(features).all(axis=0), 0, features)
        mean = np.nanmean(known, axis=0, dtype=np.float64)
        spread = np.nanstd(known, axis=0, dtype=np.float64)
        resolution = np.finfo(features.dtype).eps * np.abs(mean)
        live = spread > np.maximum(resolution, min(1e-6, 1e-4 * np.median(spread)))
        return cls(np.asarray(mean), np.divide(1, spread, out=np.zeros_like(spread), where=live))

    def __call__(self, features: NDArray[Any]) -> NDArray[np.float32]:
        """Standardise `(rows, columns)`."""
        return ((features - self.mean) * self.scale).astype(np.float32)
