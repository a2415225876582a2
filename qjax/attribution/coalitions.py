"""How the algorithms ask for scores.

A coalition is an integer whose bit k is set if player k is present. An algorithm is a generator:
it yields the coalitions that it needs, and finds their scores in its `Scores` when it is resumed.
So one driver can score the requests of many games in the same batches.
"""

from collections.abc import Generator, Iterable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")

Vector = NDArray[np.float64]
Scores = dict[int, Vector]
Asking = Generator[Iterable[int], None, T]


def span(start: int, stop: int) -> int:
    """Return the coalition of the players from `start` up to, but not including, `stop`."""
    return (1 << stop) - (1 << start)


def members(coalition: int) -> list[int]:
    """Return a coalition's players.

    >>> members(span(1, 3) | 1 << 5)
    [1, 2, 5]
    """
    return [player for player in range(coalition.bit_length()) if coalition >> player & 1]
