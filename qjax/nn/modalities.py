"""The first layer of a network on dialogues."""

from collections.abc import Sequence

import jax.numpy as jnp
from flax import nnx
from jax import Array

from qjax.data.dialogues import DialogueBatch
from qjax.nn.encoder import Encoder
from qjax.nn.layers import dropout


class Modalities(nnx.Module):
    """Gives each modality's features, which are zero where it is absent.

    Args:
        widths: The number of features of each modality, with any text last.
        num_speakers: How many numbers `DialogueBatch.speakers` can take.
        encoder: The text's encoder, if it is trained with the network.
        dropout: The dropout rate on the features.
    """

    def __init__(
        self, widths: Sequence[int], num_speakers: int, encoder: Encoder | None, dropout: float
    ) -> None:
        self.widths, self.num_speakers, self.dropout = tuple(widths), num_speakers, dropout
        self.encoder = nnx.data(encoder)

    def __call__(self, batch: DialogueBatch, key: Array | None = None) -> list[Array]:
        """Return `(utterances, width)` for each modality."""
        features = [jnp.asarray(values) for values in batch.features]
        if self.encoder is not None and batch.text is not None:
            features.append(self.encoder(batch.text, key, batch.text_spans) * batch.present[:, -1:])
        return [dropout(x, self.dropout, key, site) for site, x in enumerate(features, 1)]
