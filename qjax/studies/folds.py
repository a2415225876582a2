"""The splits that every row of a grid shares."""

import functools
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qjax.data.inputs import Indices
from qjax.data.splits import held_out, row_hashes, table_keys
from qjax.data.text import canonical
from qjax.estimators.base import take
from qjax.notices import warn
from qjax.predictors.labels import as_labels, class_indices, find_classes

Pair = tuple[Any, Any]

_SEED = 2024


class Part(NamedTuple):
    """Examples, their labels, and a key that is equal for rows that are not independent."""

    X: Any
    y: NDArray[Any]
    groups: list[bytes]

    @classmethod
    def of(cls, X: Any, y: Any, groups: Any = None) -> "Part":
        """By default a group is a dialogue, or the copies of one text or vector."""
        X = X if hasattr(X, "take") else list(X)
        if len(X) == 0:
            raise ValueError("A part of the data has no rows.")
        if groups is None and isinstance(X, pd.DataFrame) and "dialogue" in X:
            groups = X["dialogue"]
        keys = (
            _row_keys(X) if groups is None else [canonical(str(group)).encode() for group in groups]
        )
        if len(keys) != len(X):
            raise ValueError(f"There are {len(X)} examples but {len(keys)} groups.")
        return cls(X, as_labels(y, len(X)), keys)

    def select(self, chosen: NDArray[np.bool_]) -> "Part":
        """Return the marked rows."""
        rows = np.flatnonzero(chosen)
        return Part(take(self.X, rows), self.y[rows], [self.groups[row] for row in rows])

    def cut(self, fraction: float) -> tuple["Part", "Part"]:
        """Return what remains, and a stratified share of whole groups."""
        chosen = held_out(self.groups, self.y, fraction, _SEED)
        if not chosen.any():
            raise ValueError(f"{len(self.y)} rows are too few to split; give more data.")
        return self.select(~chosen), self.select(chosen)


@dataclass(frozen=True, eq=False)
class Fold:
    """Rows to train on, rows to choose on, and named sets of rows to score once."""

    train: Part
    validation: Part
    tests: dict[str, Part]

    def __post_init__(self) -> None:
        seen = row_hashes(_row_keys(self.train.X))
        for name, part in self.tests.items():
            self.true(name)
            if repeats := np.isin(row_hashes(_row_keys(part.X)), seen).sum():
                warn(f"{repeats} row(s) of {name!r} also occur in the training data.")

    @functools.cached_property
    def classes(self) -> NDArray[Any]:
        """The sorted labels of the training rows."""
        return find_classes(self.train.y)

    def true(self, test: str) -> Indices:
        """Return the class indices of a test set."""
        return class_indices(self.tests[test].y, self.classes)

    @functools.cached_property
    def checksum(self) -> str:
        """A digest of every row, label and name."""
        digest = hashlib.sha256(repr([*self.tests, *getattr(self.train.X, "columns", ())]).encode())
        for part in (self.train, self.validation, *self.tests.values()):
            digest.update(row_hashes(_row_keys(part.X)).tobytes() + repr(part.y.tolist()).encode())
        return digest.hexdigest()


def fixed_fold(
    X: Any,
    y: Any,
    validation: Pair | None = None,
    test: Pair | Mapping[str, Pair] | None = None,
    groups: Any = None,
) -> Fold:
    """Use the parts given; otherwise test on a fifth, and validate on an eighth of the rest."""
    train = Part.of(X, y, groups)
    if test is None:
        train, held = train.cut(1 / 5)
        tests = {"test": held}
    else:
        named = test if isinstance(test, Mapping) else {"test": test}
        tests = {str(name): Part.of(*pair) for name, pair in named.items()}
    if validation is None:
        return Fold(*train.cut(1 / 8), tests)
    return Fold(train, Part.of(*validation), tests)


def cross_validation_folds(X: Any, y: Any, count: int, groups: Any = None) -> list[Fold]:
    """Test on each of `count` stratified parts in turn, validating on a ninth of the rest."""
    if count < 2:
        raise ValueError(f"folds is {count}; cross-validation needs 2 or more.")
    whole = Part.of(X, y, groups)
    fold_of = np.full(len(whole.y), count - 1)
    for fold in range(count - 1):
        left = np.flatnonzero(fold_of >= fold)
        keys = [whole.groups[row] for row in left]
        fold_of[left[held_out(keys, whole.y[left], 1 / (count - fold), _SEED + 1)]] = fold
    if len(set(fold_of)) < count:
        raise ValueError(f"{len(whole.y)} rows are too few for {count} folds.")
    return [
        Fold(*whole.select(fold_of != fold).cut(1 / 9), {"test": whole.select(fold_of == fold)})
        for fold in range(count)
    ]


def _row_keys(X: Any) -> list[bytes]:
    table = pd.DataFrame(X)
    if table.shape[1] == 1:
        return [canonical(str(value)).encode(errors="replace") for value in table.iloc[:, 0]]
    return table_keys(table)
