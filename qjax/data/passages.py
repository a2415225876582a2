"""Consecutive utterances joined into passages, which an encoder reads whole."""

import math
from collections.abc import Callable, Iterator, Sequence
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

    def vectors(
        self,
        dialogues: Sequence[Indices],
        has_text: NDArray[np.bool_],
        embed: Callable[[list[TokenInputs]], NDArray[np.float32]],
    ) -> NDArray[np.float32]:
        """Return each utterance's vector; `embed` gives those of a list of passages, in turn.

        The dialogues must cover all the utterances.
        """
        rows = np.concatenate(dialogues)
        passages = [rows[group] for group in self._groups(dialogues, has_text)]
        return embed(list(map(self.tokens.select, passages)))[np.argsort(np.concatenate(passages))]

    def pack(
        self, dialogues: Sequence[Indices], has_text: NDArray[np.bool_], slots: int
    ) -> tuple[Packed, NDArray[np.int32]]:
        """Pack the dialogues' passages.

        Also return, for each utterance in turn, where it starts in the flattened rows and how many
        tokens it has: `(slots, 2)`.
        """
        own = self.tokens.select(np.concatenate(dialogues))
        groups = self._groups(dialogues, has_text)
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

    def _groups(self, dialogues: Sequence[Indices], has_text: NDArray[np.bool_]) -> list[Indices]:
        """Return each passage's places among these utterances. One with no text joins no other."""
        rows = np.concatenate(dialogues)
        sizes, spoken = self.tokens.sizes[rows], has_text[rows]
        places = np.split(np.arange(len(rows)), np.cumsum(list(map(len, dialogues)))[:-1])
        return [
            *(group for run in places for group in _divide(run[spoken[run]], sizes, self.limit)),
            *np.flatnonzero(~spoken)[:, None],
        ]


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
