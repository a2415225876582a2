"""The LSTM baseline of ItaCoLA (Trotta et al., 2021): both directions, and a maximum over time."""

import jax.numpy as jnp
from flax import nnx
from jax import Array, lax

from qjax.config.defaults import Values
from qjax.data.packing import Packed
from qjax.nn import DenseHead
from qjax.nn.cells import TwoWay, lstm_update
from qjax.nn.layers import Named, host_rng, prefixed
from qjax.nn.segments import segment_peaks
from qjax.nn.words import WordVectors


class LstmNetwork(nnx.Module):
    """The scan runs along packed rows, and clears its state wherever the text changes."""

    def __init__(
        self, settings: Values, words: WordVectors, num_classes: int, rngs: nnx.Rngs
    ) -> None:
        rng, size = host_rng(rngs), settings["hidden_size"]
        self.words = words
        self.from_input = TwoWay(words.size, 4 * size, size, rng)
        self.from_state = TwoWay(size, 4 * size, size, rng, bias=False)
        self.head = DenseHead(2 * size, num_classes, dropout=settings["dropout"], rngs=rngs)

    def __call__(self, batch: Packed, key: Array | None = None) -> Array:
        """Return logits `(texts, classes)`."""
        rows, width = batch.segments.shape
        segments = jnp.asarray(batch.segments).T
        projected = self.from_input(self.words(batch.ids.ravel(), key))
        ahead, back = projected.reshape(2, rows, width, -1).swapaxes(1, 2)
        gates = jnp.stack([ahead, back[::-1]], axis=1)
        texts = jnp.stack([segments, segments[::-1]], axis=1)
        continues = (texts == jnp.roll(texts, 1, axis=0))[..., None]

        def step(
            carry: tuple[Array, Array], token: tuple[Array, Array]
        ) -> tuple[tuple[Array, Array], Array]:
            output, memory = (state * token[1] for state in carry)
            output, memory = lstm_update(token[0] + self.from_state(output), memory)
            return (output, memory), output

        zero = jnp.zeros((2, rows, gates.shape[-1] // 4), gates.dtype)
        _, outputs = lax.scan(step, (zero, zero), (gates, continues))
        both = jnp.concatenate([outputs[:, 0], outputs[::-1, 1]], axis=-1).reshape(width * rows, -1)
        # Outputs lie above −1, and the pooling takes values that are not negative.
        return self.head(segment_peaks(both + 1, segments.ravel(), len(batch.starts)) - 1, key)

    def named(self) -> Named:
        """The weights, by their saved names."""
        return (
            prefixed("words", self.words.named())
            | prefixed("from_input", self.from_input.named())
            | prefixed("from_state", self.from_state.named())
            | prefixed("head", self.head.named())
        )
