"""Stratified splits that keep related rows together."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def held_out(
    groups: Sequence[bytes], labels: NDArray[Any], fraction: float, seed: int
) -> NDArray[np.bool_]:
    """Mark about `fraction` of each class, never parting rows of equal `groups`.

    Groups are ordered by a hash, so the split depends on no library's random numbers. A group
    counts towards its smallest label, and every class keeps at least one group for training.
    """
    salt = seed.to_bytes(8, "little")
    hashes = np.array(
        [hashlib.blake2b(key, digest_size=12, salt=salt).hexdigest() for key in groups]
    )
    _, group_of_row, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
    classes, codes = np.unique(labels, return_inverse=True)
    label_of_group = np.full(len(sizes), len(classes))
    np.minimum.at(label_of_group, group_of_row, codes)

    chosen = np.zeros(len(sizes), bool)
    for label in range(len(classes)):
        members = np.flatnonzero(label_of_group == label)
        midpoints = np.cumsum(sizes[members]) - sizes[members] / 2
        chosen[members[:-1]] = midpoints[:-1] <= fraction * sizes[members].sum()
    for label in np.setdiff1d(codes, codes[~chosen[group_of_row]]):
        chosen[group_of_row[np.argmax(codes == label)]] = False
    return np.asarray(chosen[group_of_row])


def table_keys(table: pd.DataFrame) -> list[bytes]:
    """Return bytes that identify each row by its values."""
    worded = {name: str for name, kind in table.dtypes.items() if kind.kind not in "biuf"}
    hashes = pd.util.hash_pandas_object(table.astype(worded), index=False)
    return [value.tobytes() for value in hashes.to_numpy()]


def row_hashes(keys: Sequence[bytes]) -> NDArray[np.uint64]:
    """Return 64 bits for each key, by which a row can be recognised later."""
    digests = b"".join(hashlib.blake2b(key, digest_size=8).digest() for key in keys)
    return np.frombuffer(digests, "<u8")
