"""Texts laid end to end in rows, so that the encoder spends almost nothing on padding."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qjax.data.inputs import Chunk, Indices, padded, power_of_two, round_up

_SWEEP_TOKENS = 1024
_TEXTS_PACKED_TOGETHER = 512
_ATTEMPTS = 20
_NARROW, _WIDE = 48, 128


class Packed(NamedTuple):
    """A batch of texts. The first three arrays are `(rows, width)`, and the last `(texts,)`."""

    ids: NDArray[Any]
    """Or stored vectors in their place, `(rows, width, size)`."""
    positions: NDArray[np.int32]
    """Counted from 0 in each text."""
    segments: NDArray[np.int32]
    """Which text each token is from; −1 for padding."""
    starts: NDArray[np.int32]
    """Where each text begins, in the flattened rows."""


def fill_rows(lengths: Indices, width: int, attempt: int = 0) -> list[Indices]:
    """Assign texts no longer than `width` to rows, filling each in turn as fully as possible.

    Long texts go first. Later attempts blur that order, and may happen on a tighter packing.
    """
    sizes = lengths.tolist()
    blur = np.random.default_rng(attempt).lognormal(size=len(sizes)) if attempt else 1
    waiting = np.argsort(-lengths * blur, kind="stable").tolist()
    rows = []
    while waiting:
        row = [waiting.pop(0)]
        space = width - sizes[row[0]]
        # Subset sums: bit s of totals[k] is set if some of the first k waiting texts add up to s.
        totals = [1]
        for text in waiting:
            if totals[-1] >> space:
                break
            totals.append((totals[-1] | totals[-1] << sizes[text]) & ((2 << space) - 1))
        filled = totals[-1].bit_length() - 1
        for k in reversed(range(len(totals) - 1)):
            if not totals[k] >> filled & 1:
                row.append(waiting.pop(k))
                filled -= sizes[row[-1]]
        rows.append(np.array(row))
    return rows


@dataclass(frozen=True)
class TokenInputs:
    """The token ids of all texts, concatenated, and each text's count of them."""

    ids: NDArray[Any]
    sizes: Indices

    @property
    def num_units(self) -> int:
        """The number of texts."""
        return len(self.sizes)

    @property
    def steps_per_call(self) -> int:
        """Several short steps share one allocation of working memory."""
        return int(np.clip(256 // self.sizes.mean(), 1, 8))

    def batch(self, examples: Indices, batch_size: int) -> Chunk:
        """Pack a training batch; nearly all of a corpus's batches get the same shape."""
        lengths = self.sizes[examples]
        num_rows, width = self._usual_shape(batch_size)
        attempts = range(_ATTEMPTS if lengths.max() <= width else 0)
        packings = (fill_rows(lengths, width, attempt) for attempt in attempts)
        rows = next((rows for rows in packings if len(rows) <= num_rows), None)
        if rows is None:
            return self.pack(examples, batch_size, self.usual_width)
        return self._pack([examples[row] for row in rows], (num_rows, width), batch_size)

    def select(self, texts: Indices) -> "TokenInputs":
        """Return those texts, in that order."""
        sizes = self.sizes[texts]
        shifts = np.repeat(self.offsets[texts] - (np.cumsum(sizes) - sizes), sizes)
        return TokenInputs(self.ids[shifts + np.arange(len(shifts))], sizes)

    def pack(self, texts: Indices, slots: int, narrowest: int) -> Chunk:
        """Pack any texts, in the smallest of a few standard shapes."""
        width = power_of_two(max(narrowest, self.sizes[texts].max()))
        rows = [texts[row] for row in fill_rows(self.sizes[texts], width)]
        return self._pack(rows, (round_up(len(rows)), width), slots)

    def sweep(self) -> Iterator[Chunk]:
        """Pack all the texts, keeping long ones apart so that short ones get narrow rows."""
        for texts in (np.flatnonzero(self.sizes <= _WIDE), np.flatnonzero(self.sizes > _WIDE)):
            if len(texts):
                yield from self._sweep_group(texts)

    def _sweep_group(self, texts: Indices) -> Iterator[Chunk]:
        lengths = self.sizes[texts]
        width = power_of_two(max(16, lengths.max(), min(lengths.sum(), _NARROW)))
        blocks = np.array_split(texts, math.ceil(len(texts) / _TEXTS_PACKED_TOGETHER))
        rows = [block[row] for block in blocks for row in fill_rows(self.sizes[block], width)]
        num_rows = min(power_of_two(len(rows)), max(1, _SWEEP_TOKENS // width))
        chunks = [rows[start : start + num_rows] for start in range(0, len(rows), num_rows)]
        # A slot for every 4 tokens is enough for most corpora, so the shape seldom changes.
        slots = power_of_two(max(num_rows * width // 4, *(sum(map(len, c)) for c in chunks)))
        for chunk in chunks:
            yield self._pack(chunk, (num_rows, width), slots)

    def _usual_shape(self, batch_size: int) -> tuple[int, int]:
        mean, narrowest = self._mean_size, self.usual_width
        steps = math.ceil(len(self.sizes) / batch_size)
        tokens = 1.02 * mean * math.ceil(len(self.sizes) / steps) + 4
        num_rows = max(1, int(tokens // narrowest))
        return num_rows, math.ceil(max(narrowest, tokens / num_rows))

    @functools.cached_property
    def _mean_size(self) -> float:
        return float(self.sizes.mean())

    @functools.cached_property
    def usual_width(self) -> int:
        """A row width that leaves out only rare, very long texts."""
        usual = self.sizes[self.sizes <= max(_WIDE, np.quantile(self.sizes, 0.995))]
        return int(max(_NARROW, usual.max()))

    @functools.cached_property
    def offsets(self) -> Indices:
        """Where each text begins in `ids`."""
        return np.cumsum(self.sizes) - self.sizes

    def _pack(self, rows: list[Indices], shape: tuple[int, int], slots: int) -> Chunk:
        texts = np.concatenate(rows)
        lengths = self.sizes[texts]
        starts = np.concatenate(
            [
                k * shape[1] + np.cumsum(self.sizes[row]) - self.sizes[row]
                for k, row in enumerate(rows)
            ]
        )
        segments = np.repeat(np.arange(len(texts)), lengths)
        positions = np.arange(len(segments)) - (np.cumsum(lengths) - lengths)[segments]

        def grid(values: NDArray[Any], fill: int) -> NDArray[Any]:
            dtype = np.int32 if values.dtype.kind == "i" else values.dtype
            cells = np.full((*shape, *values.shape[1:]), fill, dtype)
            cells[np.divmod(starts[segments] + positions, shape[1])] = values
            return cells

        ids = self.select(texts).ids
        firsts = np.pad(starts, (0, slots - len(texts))).astype(np.int32)
        arrays = Packed(grid(ids, 0), grid(positions, 0), grid(segments, -1), firsts)
        return Chunk(arrays, padded(texts, slots))


@dataclass(frozen=True)
class EachToken:
    """The same texts, for a network that has one output for each token."""

    texts: TokenInputs

    @property
    def num_units(self) -> int:
        """The number of tokens."""
        return len(self.texts.ids)

    def sweep(self) -> Iterator[Chunk]:
        """Yield the packed texts, with each token's index in the whole."""
        for packed, texts in self.texts.sweep():
            indices = self.texts.offsets[texts[packed.segments]] + packed.positions
            yield Chunk(packed, np.where(packed.segments >= 0, indices, -1).ravel())
