"""fastText (Joulin et al., 2016): a linear map of the mean of word and word-pair vectors."""

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from qjax.config.defaults import Values
from qjax.data.packing import Packed
from qjax.nn.layers import Named, host_rng, prefixed, weight
from qjax.nn.segments import membership
from qjax.nn.words import WordVectors

_MULTIPLIER = np.uint32(116049371)


class FastTextNetwork(nnx.Module):
    """The pair of ids (a, b) has row (a·116049371 + b) mod 2³² mod `buckets` of a second table."""

    def __init__(
        self, settings: Values, words: WordVectors, num_classes: int, rngs: nnx.Rngs
    ) -> None:
        shape = (settings["buckets"], words.size)
        self.words = words
        self.pairs = weight(host_rng(rngs).uniform(-1 / words.size, 1 / words.size, shape))
        self.kernel = weight(np.zeros((words.size, num_classes)))

    def __call__(self, batch: Packed, key: Array | None = None) -> Array:
        """Return logits `(texts, classes)`."""
        ids, segments = self.words.drop(batch.ids.ravel(), key), jnp.ravel(batch.segments)
        vectors = self.words(ids)
        counts = jnp.ones(len(ids), vectors.dtype)
        if buckets := self.pairs.shape[0]:
            codes = jnp.roll(ids, 1).astype(jnp.uint32) * _MULTIPLIER + ids.astype(jnp.uint32)
            ends_pair = jnp.ravel(batch.positions) > 0
            vectors += ends_pair[:, None] * self.pairs[...][codes % buckets]
            counts += ends_pair
        members = membership(segments, len(batch.starts), vectors.dtype)
        return (members @ vectors / jnp.maximum(members @ counts, 1)[:, None]) @ self.kernel[...]

    def named(self) -> Named:
        """The weights, by their saved names."""
        return prefixed("words", self.words.named()) | {"pairs": self.pairs, "kernel": self.kernel}
