"""One Transformer encoder for the BERT family, on packed texts."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array, lax
from numpy.typing import NDArray

from qjax.data.packing import Packed
from qjax.nn.layers import (
    Affine,
    Fixed,
    LayerNorm,
    Named,
    Tensors,
    dropout,
    prefixed,
    to_tensors,
    weight,
    within,
)
from qjax.nn.products import choose_products
from qjax.nn.segments import segment_means, span_means

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    # jax.nn.gelu's exact form goes through erfc, which is much slower than erf.
    "gelu": lambda x: 0.5 * x * (1 + lax.erf(x / math.sqrt(2))),
    "gelu_new": jax.nn.gelu,
    "relu": jax.nn.relu,
}
_FIRST_SITE = 1000
"""Dropout sites below this are left to the layers that follow the encoder."""
_RECOMPUTE_ABOVE = 2**20
"""Attention scores a head, past which layers are recomputed for the gradient and not stored."""


@dataclass(frozen=True)
class EncoderConfig:
    """What the weights' shapes do not tell. Layer 0 is the embeddings."""

    num_heads: int
    activation: str
    epsilon: float
    hidden_dropout: float
    attention_dropout: float
    pooling: str
    pool_layers: tuple[int, ...]
    precision: str | None = None
    """Of the layers' products: "float32", "bfloat16", or None for bfloat16 on accelerators."""


class WordTable(nnx.Module):
    """Word embeddings, of which only chosen rows are trained.

    Adam never moves a row that has no gradient, so training the rows that occur in the training
    text gives the same result as training them all.
    """

    def __init__(self, table: NDArray[Any], trained_ids: NDArray[np.integer] | None) -> None:
        ids = np.unique([0] if trained_ids is None else trained_ids)
        row_of_id = np.full(len(table), -1, np.int32)
        row_of_id[ids] = np.arange(len(ids))
        self.table = weight(table, trained=False)
        self.rows = weight(table[ids])
        self.row_of_id = Fixed(jax.device_put(row_of_id))

    def __call__(self, ids: Array) -> Array:
        """Look up `(...)` ids, giving `(..., size)`."""
        row = self.row_of_id[...][ids]
        return jnp.where(row[..., None] >= 0, self.rows[...][row], self.table[...][ids])

    def merged(self) -> NDArray[np.float32]:
        """Return the whole table, with the trained rows in their places."""
        table = np.array(self.table[...])
        table[np.asarray(self.row_of_id[...]) >= 0] = self.rows[...]
        return table


class EncoderLayer(nnx.Module):
    """Self-attention within each text, then a feed-forward block, each followed by a norm."""

    def __init__(self, config: EncoderConfig, tensors: Tensors) -> None:
        self.config = config
        self.qkv = Affine(tensors["qkv.kernel"], tensors["qkv.bias"])
        self.mix = Affine(tensors["mix.kernel"], tensors["mix.bias"])
        self.mix_norm = LayerNorm(**within("mix_norm", tensors), epsilon=config.epsilon)
        self.up = Affine(tensors["up.kernel"], tensors["up.bias"])
        self.down = Affine(tensors["down.kernel"], tensors["down.bias"])
        self.down_norm = LayerNorm(**within("down_norm", tensors), epsilon=config.epsilon)

    def __call__(
        self, x: Array, visible: Array, wanted: Array | None, key: Array | None, site: int
    ) -> Array:
        """Transform tokens `(rows·width, size)`, or only those at the indices `wanted`.

        `visible` is `(rows, width, width)`, true where two tokens are from the same text.
        """
        config = self.config
        rows, width, _ = visible.shape
        # Sums, norms, the softmax and the weights themselves stay in single precision.
        dense, product = choose_products(config.precision)

        def affine(layer: Affine, values: Array) -> Array:
            return dense(values, layer.kernel[...]) + layer.bias[...]

        heads = affine(self.qkv, x).reshape(rows, width, 3, config.num_heads, -1)
        query, keys, values = heads.transpose(2, 0, 3, 1, 4)
        scores = product(query, keys.mT) / math.sqrt(query.shape[-1])
        attention = jax.nn.softmax(jnp.where(visible[:, None], scores, -1e30))
        attention = dropout(attention, config.attention_dropout, key, site)
        context = product(attention, values).transpose(0, 2, 1, 3).reshape(x.shape)
        if wanted is not None:
            x, context = x[wanted], context[wanted]
        x = self.mix_norm(
            x + dropout(affine(self.mix, context), config.hidden_dropout, key, site + 1)
        )
        update = affine(self.down, ACTIVATIONS[config.activation](affine(self.up, x)))
        return self.down_norm(x + dropout(update, config.hidden_dropout, key, site + 2))

    def named(self) -> Named:
        """The weights, by their saved names."""
        return (
            prefixed("qkv", self.qkv.named())
            | prefixed("mix", self.mix.named())
            | prefixed("mix_norm", self.mix_norm.named())
            | prefixed("up", self.up.named())
            | prefixed("down", self.down.named())
            | prefixed("down_norm", self.down_norm.named())
        )


class Encoder(nnx.Module):
    """BERT, ELECTRA, RoBERTa, XLM-R or DistilBERT, up to the highest layer that is pooled.

    Args:
        config: The architecture and the pooling.
        tensors: The weights, as `tensors()` and `qjax.nn.checkpoints` give them.
        trained_ids: The token ids whose embeddings may be trained.
    """

    def __init__(
        self,
        config: EncoderConfig,
        tensors: Tensors,
        trained_ids: NDArray[np.integer] | None = None,
    ) -> None:
        self.config = config
        self.words = WordTable(tensors["words"], trained_ids)
        self.positions = weight(tensors["positions"])
        self.token_type = nnx.data(
            weight(tensors["token_type"]) if "token_type" in tensors else None
        )
        self.norm = LayerNorm(**within("norm", tensors), epsilon=config.epsilon)
        widen = within("widen", tensors)
        self.widen = nnx.data(Affine(widen["kernel"], widen["bias"]) if widen else None)
        self.layers = nnx.List(
            EncoderLayer(config, within(f"layer{number}", tensors))
            for number in range(1, max(config.pool_layers) + 1)
        )

    @property
    def size(self) -> int:
        """The length of the vectors that come out."""
        return int((self.widen or self.norm).bias.shape[0])

    def __call__(
        self, batch: Packed, key: Array | None = None, spans: NDArray[np.int32] | None = None
    ) -> Array:
        """Return one vector for each text, `(texts, size)`, or for each (start, length) given."""
        if self.config.pooling == "first":
            starts = batch.starts if spans is None else spans[:, 0]
            return self.token_vectors(batch, key, jnp.asarray(starts))
        vectors = self.token_vectors(batch, key)
        if spans is not None:
            return span_means(vectors, jnp.asarray(spans))
        return segment_means(vectors, jnp.ravel(batch.segments), len(batch.starts))

    def token_vectors(
        self, batch: Packed, key: Array | None = None, wanted: Array | None = None
    ) -> Array:
        """Average the pooled layers for each token of the flattened rows, or for those `wanted`."""
        config, depth = self.config, len(self.layers)
        x = self.words(jnp.ravel(batch.ids)) + self.positions[...][batch.positions.ravel()]
        if self.token_type is not None:
            x += self.token_type[...]
        x = dropout(self.norm(x), config.hidden_dropout, key, _FIRST_SITE)
        x = x if self.widen is None else self.widen(x)

        visible = batch.segments[:, :, None] == batch.segments[:, None, :]
        apply = _recomputed_layer if visible.size > _RECOMPUTE_ABOVE else _layer
        pooled = []
        for number in range(depth + 1):
            trim = wanted if 0 < number == depth else None
            if number:
                x = apply(self.layers[number - 1], x, visible, trim, key, _FIRST_SITE + 3 * number)
            if number in config.pool_layers:
                pooled.append(x if wanted is None or trim is not None else x[wanted])
        return functools.reduce(jnp.add, pooled) / len(pooled)

    def tensors(self) -> Tensors:
        """Return the weights as the constructor takes them."""
        named = {"positions": self.positions} | prefixed("norm", self.norm.named())
        if self.token_type is not None:
            named["token_type"] = self.token_type
        if self.widen is not None:
            named |= prefixed("widen", self.widen.named())
        for number, layer in enumerate(self.layers, 1):
            named |= prefixed(f"layer{number}", layer.named())
        return {"words": self.words.merged()} | to_tensors(named)


# Under jit, all the layers share one trace.
_layer = jax.jit(EncoderLayer.__call__)
_recomputed_layer = jax.checkpoint(_layer)
