"""A table of word vectors."""

import jax.numpy as jnp
from flax import nnx
from jax import Array
from numpy.typing import ArrayLike

from qjax.data.words import UNKNOWN
from qjax.nn.layers import Named, dropout, weight

_WORD_SITE = 1


def drop_words(ids: Array, rate: float, key: Array | None) -> Array:
    """Replace each word by the unknown word with probability `rate`; with no key, do nothing."""
    return jnp.where(dropout(jnp.ones(ids.shape), rate, key, _WORD_SITE) > 0, ids, UNKNOWN)


class WordVectors(nnx.Module):
    """A vector for each word of a vocabulary. `dropout` is the rate of `drop_words`."""

    def __init__(self, table: ArrayLike, *, trained: bool = True, dropout: float = 0.0) -> None:
        self.table = weight(table, trained=trained)
        self.num_words, self.size = self.table.shape
        self.dropout = dropout

    def drop(self, ids: ArrayLike, key: Array | None) -> Array:
        """Return the ids that training is to see."""
        return drop_words(jnp.asarray(ids), self.dropout, key)

    def __call__(self, ids: ArrayLike, key: Array | None = None) -> Array:
        """Look up ids `(...)`, giving `(..., size)`."""
        return self.table[...][self.drop(ids, key)]

    def named(self) -> Named:
        """The weights, by their saved names."""
        return {"table": self.table}
