"""Utterances grouped into dialogues, and packed end to end for a network."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qjax.data.inputs import Chunk, Indices, padded, power_of_two, round_up
from qjax.data.packing import Packed
from qjax.data.passages import Passages

_SWEEP_UTTERANCES, _SWEEP_DIALOGUES = 256, 64


class DialogueBatch(NamedTuple):
    """Whole dialogues in spoken order, then padding. The first axis counts utterances."""

    features: tuple[NDArray[np.float32], ...]
    """One array for each stored modality."""
    present: NDArray[np.bool_]
    """Which modalities each utterance has, with any `text` last."""
    speakers: NDArray[np.int32]
    """The same in every dialogue; 0 for anyone unknown."""
    parties: NDArray[np.bool_]
    """Who speaks, one-hot among the people in that dialogue."""
    positions: NDArray[np.int32]
    lengths: NDArray[np.int32]
    """Of each dialogue, then zeros."""
    span: NDArray[np.bool_]
    """Its length is a bound on the dialogues' lengths, which a network needs as a shape."""
    text: Packed | None
    """The tokens, if the encoder is part of the network."""
    text_spans: NDArray[np.int32] | None
    """Where each utterance starts among the packed tokens, and how many it has."""


@dataclass(frozen=True)
class DialogueInputs:
    """An example is a dialogue, and its units are its rows."""

    dialogues: list[Indices]
    features: tuple[NDArray[np.float32], ...]
    present: NDArray[np.bool_]
    speakers: NDArray[np.int32]
    parties: NDArray[np.int32]
    tokens: Passages | None

    @staticmethod
    def group(ids: pd.Series) -> list[Indices]:
        """Return the rows of each dialogue, in their order; they need not be adjacent."""
        codes = pd.factorize(ids)[0]
        return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])

    @functools.cached_property
    def sizes(self) -> Indices:
        """The utterances in each dialogue."""
        return np.array([len(rows) for rows in self.dialogues], np.intp)

    @property
    def num_units(self) -> int:
        """The number of utterances."""
        return len(self.speakers)

    @property
    def steps_per_call(self) -> int:
        """Batches with tokens vary in shape, and take long enough to run singly."""
        return 8 if self.tokens is None else 1

    def batch(self, examples: Indices, batch_size: int) -> Chunk:
        """Pack a training batch; most of a corpus's batches get the same shape."""
        steps = math.ceil(len(self.sizes) / batch_size)
        # A multiple of 8 divides evenly among most sets of devices.
        usual = 8 * math.ceil(1.02 * self.sizes.mean() * math.ceil(len(self.sizes) / steps) / 8 + 1)
        total = self.sizes[examples].sum()
        return self._pack(examples, usual if total <= usual else power_of_two(total), batch_size)

    def sweep(self) -> Iterator[Chunk]:
        """Pack the dialogues in order."""
        capacity = min(_SWEEP_UTTERANCES, power_of_two(max(16, self.num_units)))
        ends, start = np.cumsum(self.sizes), 0
        while start < len(ends):
            room = max(capacity, power_of_two(self.sizes[start]))
            stop = int(np.searchsorted(ends, ends[start] - self.sizes[start] + room, "right"))
            slots = min(_SWEEP_DIALOGUES, room)
            stop = min(stop, start + slots)
            slots = slots if self.sizes[start:stop].max() <= 64 else power_of_two(stop - start)
            yield self._pack(np.arange(start, stop), room, slots)
            start = stop

    def excerpts(self, rows: list[Indices], kept: NDArray[np.bool_]) -> "DialogueInputs":
        """Return new dialogues made of those rows, end to end, with only the modalities `kept`."""
        every = np.concatenate(rows)
        present = self.present[every] & kept
        return DialogueInputs(
            np.split(np.arange(len(every)), np.cumsum(list(map(len, rows)))[:-1]),
            tuple(values[every] * present[:, [k]] for k, values in enumerate(self.features)),
            present,
            self.speakers[every],
            self.parties[every],
            self.tokens and self.tokens.select(every),
        )

    @functools.cached_property
    def _most_parties(self) -> int:
        return round_up(max(4, self.parties.max() + 1))

    @functools.cached_property
    def _usual_span(self) -> int:
        """The longest dialogue, leaving out those far longer than most."""
        return int(self.sizes[self.sizes <= 4 * np.median(self.sizes)].max())

    def _pack(self, examples: Indices, capacity: int, num_dialogues: int) -> Chunk:
        dialogues = [self.dialogues[example] for example in examples]
        rows = np.concatenate(dialogues)
        positions = np.concatenate([np.arange(size) for size in self.sizes[examples]])
        units, longest = padded(rows, capacity), self.sizes[examples].max()
        text = spans = None
        if self.tokens is not None:
            text, spans = self.tokens.pack(dialogues, self.present[:, -1], capacity)
        arrays = DialogueBatch(
            tuple(values[units] for values in self.features),
            self.present[units],
            self.speakers[units],
            self.parties[units, None] == np.arange(self._most_parties),
            np.pad(positions, (0, capacity - len(rows))).astype(np.int32),
            np.pad(self.sizes[examples], (0, num_dialogues - len(examples))).astype(np.int32),
            np.zeros(
                round_up(self._usual_span)
                if longest <= self._usual_span
                else power_of_two(longest),
                bool,
            ),
            text,
            spans,
        )
        return Chunk(arrays, units)
