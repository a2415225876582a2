"""Text-CNN (Kim, 2014): filters over windows of words, and the maximum of each over the text."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from qjax.config.defaults import Values
from qjax.data.packing import Packed
from qjax.nn.devices import divided
from qjax.nn.layers import Affine, Named, dropout, host_rng, prefixed, weight
from qjax.nn.peaks import peak_products
from qjax.nn.words import WordVectors


class TextCnnNetwork(nnx.Module):
    """Each text has, on either side, one zero vector fewer than the widest filter."""

    def __init__(
        self, settings: Values, words: WordVectors, num_classes: int, rngs: nnx.Rngs
    ) -> None:
        rng, count = host_rng(rngs), settings["filters"]
        self.words, self.widths = words, tuple(settings["filter_sizes"])
        self.filters = nnx.List(Affine.random(w * words.size, count, rng) for w in self.widths)
        self.capped = weight(np.zeros((count * len(self.widths), num_classes)))
        self.bias = weight(np.zeros(num_classes))
        self.dropout = settings["dropout"]

    def __call__(self, batch: Packed, key: Array | None = None) -> Array:
        """Return logits `(texts, classes)`."""
        count, gap = len(batch.starts), self.widths[-1] - 1
        segments = jnp.ravel(batch.segments)
        # The texts are spread out, with a gap of zeros after each that the next one shares.
        size = len(segments) + gap * count
        slots = jnp.where(segments >= 0, jnp.arange(len(segments)) + gap * segments, size)
        ids = jnp.full(size, -1).at[slots].set(self.words.drop(batch.ids.ravel(), key), mode="drop")
        vectors = jnp.pad(self.words(ids) * (ids >= 0)[:, None], ((gap, 0), (0, 0)))
        # A window belongs to the text of its last word or, in a gap, to the text before it.
        reach = slots[:, None] + jnp.arange(gap + 1)
        owners = jnp.full(size, -1).at[reach].max(segments[:, None], mode="drop")

        peaks = []
        for width, layer in zip(self.widths, self.filters, strict=True):
            windows = jnp.hstack([vectors[k : k + size] for k in range(gap + 1 - width, gap + 1)])
            filters = layer.kernel[...].T[None]
            highest = peak_products(divided(windows), filters, owners, count, _only_part)
            peaks.append(jax.nn.relu(highest[0] + layer.bias[...]))
        has_words = (segments == jnp.arange(count)[:, None]).any(axis=1, keepdims=True)
        features = jnp.hstack(peaks) * has_words
        return dropout(features, self.dropout, key) @ self.capped[...] + self.bias[...]

    def named(self) -> Named:
        """The weights, by their saved names."""
        named = {"readout.kernel": self.capped, "readout.bias": self.bias}
        for width, layer in zip(self.widths, self.filters, strict=True):
            named |= prefixed(f"filters{width}", layer.named())
        return named | prefixed("words", self.words.named())


def _only_part(products: Array) -> Array:
    return products[0]
