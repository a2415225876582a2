"""Featurised examples, in the one form that training and prediction read."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]


class Chunk(NamedTuple):
    """What a network reads, and which row of the data each of its outputs is for (−1: padding)."""

    arrays: Any
    units: Indices


class Sweepable(Protocol):
    """Data that a network can be run over, as arrays of a few fixed shapes."""

    @property
    def num_units(self) -> int:
        """How many outputs there are to be; one example may have several."""

    def sweep(self) -> Iterator[Chunk]:
        """Yield every example once, in whatever order and grouping is fastest."""


class Inputs(Sweepable, Protocol):
    """Examples that a network can also be trained on."""

    @property
    def sizes(self) -> Indices:
        """The cost of each example, which training spreads evenly over the steps."""

    @property
    def steps_per_call(self) -> int:
        """How many consecutive steps of one shape to run in one compiled loop."""

    def batch(self, examples: Indices, batch_size: int) -> Chunk:
        """Return up to `batch_size` examples as one training batch."""


def padded(units: Indices, size: int) -> Indices:
    """Extend `units` to that size with −1."""
    return np.concatenate([units, np.full(size - len(units), -1, np.intp)])


def power_of_two(size: int) -> int:
    """Round up to a power of two."""
    return 1 << max(0, int(size) - 1).bit_length()


def round_up(size: int) -> int:
    """Round up to one of four sizes in each doubling: 1 to 8, 10, 12, 14, 16, 20 and so on."""
    stride = max(1, power_of_two(size) // 8)
    return stride * -(-int(size) // stride)


@dataclass(frozen=True)
class FeatureInputs:
    """One stored vector for each example."""

    values: NDArray[np.float32]
    steps_per_call = 64
    sweep_size = 256

    @property
    def sizes(self) -> Indices:
        """All examples cost the same."""
        return np.ones(len(self.values), np.intp)

    @property
    def nbytes(self) -> int:
        """The memory that the vectors take."""
        return self.values.nbytes

    @property
    def num_units(self) -> int:
        """The number of vectors."""
        return len(self.values)

    def batch(self, examples: Indices, batch_size: int) -> Chunk:
        """Return the examples' vectors, `(batch_size, features)`."""
        units = padded(examples, batch_size)
        return Chunk(self.values[units], units)

    def sweep(self) -> Iterator[Chunk]:
        """Yield the vectors in order."""
        for start in range(0, len(self.values), self.sweep_size):
            stop = min(start + self.sweep_size, len(self.values))
            yield self.batch(np.arange(start, stop), self.sweep_size)
