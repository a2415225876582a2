"""Utterances that lie end to end, rearranged into a row for each dialogue and back."""

from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import Array

from qjax.circuits.states import device_memory
from qjax.data.dialogues import DialogueBatch


class Grid(NamedTuple):
    """`sources` and `real` are `(dialogues, turns)`, and `cells` has an entry an utterance."""

    sources: Array
    real: Array
    cells: Array

    @classmethod
    def of(cls, batch: DialogueBatch, *, reverse: bool = False) -> Self:
        """Lay out a batch, with each dialogue in spoken order or reversed, and padding last."""
        lengths, turns = jnp.asarray(batch.lengths)[:, None], jnp.arange(len(batch.span))
        real = turns < lengths
        starts = jnp.cumsum(lengths, axis=0) - lengths
        sources = jnp.where(real, starts + (lengths - 1 - turns if reverse else turns), 0)
        count = len(batch.positions)
        places = jnp.where(real, sources, count).ravel()
        cells = jnp.zeros(count, int).at[places].set(jnp.arange(real.size), mode="drop")
        return cls(sources, real, cells)

    def check_memory(self, values_per_pair: int) -> None:
        """Refuse a batch if that many values for each pair of turns in a dialogue cannot fit."""
        count, turns = self.real.shape
        if (needed := 4 * values_per_pair * count * turns**2) > device_memory():
            raise ValueError(
                f"A batch of {count} dialogues of up to {turns} utterances needs about "
                f"{needed / 2**30:.0f} GiB; lower batch_size, split the longest, or use qmnn."
            )

    def spread(self, values: Array) -> Array:
        """Map `(utterances, ...)` to `(dialogues, turns, ...)`."""
        return jnp.asarray(values)[self.sources]

    def gather(self, values: Array) -> Array:
        """Map `(dialogues, turns, ...)` to `(utterances, ...)`."""
        return values.reshape(-1, *values.shape[2:])[self.cells]
