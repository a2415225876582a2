"""Consecutive utterances joined into passages, which an encoder reads whole."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qjax.data.inputs import Indices
from qjax.data.packing import Packed, TokenInputs


@dataclass(frozen=True)
class Passages:
    """Each utterance's tokens, and the most tokens that a passage of several may have.

    A limit of 0 leaves every utterance alone.
    """

    tokens: TokenInputs
    limit: int

    def select(self, rows: Indices) -> "Passages":
        """Return those utterances, in that order."""
        return Passages(self.tokens.select(rows), self.limit)

    def pack(
        self, dialogues: Sequence[Indices], has_text: NDArray[np.bool_], slots: int
    ) -> tuple[Packed, NDArray[np.int32]]:
        """Pack the dialogues' passages. An utterance with no text joins none.

        Also return, for each utterance in turn, where it starts in the flattened rows and how many
        tokens it has: `(slots, 2)`.
        """
        rows = np.concatenate(dialogues)
        own = self.tokens.select(rows)
        places = np.split(np.arange(len(rows)), np.cumsum(list(map(len, dialogues)))[:-1])
        spoken = has_text[rows]
        groups = [
            *(
                group
                for run in places
                for group in _divide(run[spoken[run]], own.sizes, self.limit)
            ),
            *np.flatnonzero(~spoken)[:, None],
        ]
        joined = TokenInputs(
            own.select(np.concatenate(groups)).ids, np.array([own.sizes[g].sum() for g in groups])
        )
        narrowest = max(self.limit, self.tokens.usual_width)
        packed, order = joined.pack(np.arange(len(groups)), slots, narrowest)
        spans = np.zeros((slots, 2), np.int32)
        for start, number in zip(packed.starts, order[: len(groups)], strict=False):
            sizes = own.sizes[groups[number]]
            spans[groups[number]] = np.column_stack([start + np.cumsum(sizes) - sizes, sizes])
        return packed, spans


def _divide(run: Indices, sizes: Indices, limit: int) -> Iterator[Indices]:
    """Cut a run of utterances into passages of about equal length that keep to the limit."""
    ends = np.cumsum(sizes[run])
    if len(run) < 2 or limit == 0:
        yield from run[:, None]
    elif ends[-1] <= limit:
        yield run
    else:
        parts = math.ceil(ends[-1] / limit)
        cut = 1 + np.abs(ends[:-1] - ends[-1] * (parts // 2) / parts).argmin()
        yield from _divide(run[:cut], sizes, limit)
        yield from _divide(run[cut:], sizes, limit)
