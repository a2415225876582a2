"""The transfer classifier of Buonaiuto et al.: a pretrained encoder, then a head."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from flax import nnx
from jax import Array
from numpy.typing import NDArray

from qjax.config.defaults import Values
from qjax.data.inputs import Inputs
from qjax.data.packing import Packed
from qjax.models.base import Duration, Model, Parts
from qjax.models.features import FeatureModel
from qjax.models.heads import Head, build_head, head_settings
from qjax.models.pretrained import PretrainedEncoder
from qjax.nn import Encoder
from qjax.nn.layers import assign, named_weights, prefixed, to_tensors, within


class TransferNetwork(nnx.Module):
    """Packed texts to logits."""

    def __init__(self, encoder: Encoder, head: Head) -> None:
        self.encoder = encoder
        self.head = head

    def __call__(self, batch: Packed, key: Array | None = None) -> Array:
        """Return `(texts, classes)`."""
        return self.head(self.encoder(batch, key), key)


@dataclass(eq=False)
class FineTunedTransfer(Model):
    """The encoder is trained together with the head."""

    pretrained: PretrainedEncoder

    @property
    def duration(self) -> Duration:
        """See `Model.duration`."""
        return Duration(usual_epochs=4, fewest_steps=150, most_epochs=20)

    @property
    def mask_token(self) -> str:
        """See `Model.mask_token`."""
        return self.pretrained.tokenizer.mask_token

    @classmethod
    def create(
        cls, settings: Values, X: Sequence[str], num_classes: int, rngs: nnx.Rngs
    ) -> tuple[Self, Inputs]:
        """See `Model.create`."""
        pretrained, settings, tokens = PretrainedEncoder.for_tuning(settings, X)
        size = pretrained.network.size
        settings = head_settings(settings, size, num_classes)
        network = TransferNetwork(pretrained.network, build_head(settings, size, num_classes, rngs))
        return cls(settings, network, pretrained), tokens

    def featurize(self, X: Sequence[str]) -> Inputs:
        """See `Model.featurize`."""
        return self.pretrained.tokenizer(X)

    def head_inputs(self, X: Sequence[str]) -> tuple[Any, NDArray[Any]]:
        """See `Model.head_inputs`."""
        return self.network.head, self.pretrained.embed(X)

    def export(self) -> Parts:
        """See `Model.export`."""
        head = prefixed("head", to_tensors(named_weights(self.network.head)))
        return self.pretrained.export() | Parts(head, {})

    @classmethod
    def restore(cls, settings: Values, parts: Parts, num_classes: int) -> Self:
        """See `Model.restore`."""
        pretrained = PretrainedEncoder.restore(parts)
        head = build_head(settings, pretrained.network.size, num_classes, nnx.Rngs(0))
        assign(named_weights(head), within("head", parts.tensors))
        return cls(settings, TransferNetwork(pretrained.network, head), pretrained)


@dataclass(eq=False)
class FrozenTransfer(Model):
    """Texts are embedded once, and the head is trained on the stored vectors."""

    pretrained: PretrainedEncoder
    on_vectors: FeatureModel

    @property
    def duration(self) -> Duration:
        """See `Model.duration`."""
        return self.on_vectors.duration

    @property
    def mask_token(self) -> str:
        """See `Model.mask_token`."""
        return self.pretrained.tokenizer.mask_token

    @classmethod
    def create(
        cls, settings: Values, X: Sequence[str], num_classes: int, rngs: nnx.Rngs
    ) -> tuple[Self, Inputs]:
        """See `Model.create`."""
        pretrained, settings = PretrainedEncoder.frozen(settings)
        inner, inputs = FeatureModel.create(settings, pretrained.embed(X), num_classes, rngs)
        return cls(inner.settings, inner.network, pretrained, inner), inputs

    def featurize(self, X: Sequence[str]) -> Inputs:
        """See `Model.featurize`."""
        return self.on_vectors.featurize(self.pretrained.embed(X))

    def head_inputs(self, X: Sequence[str]) -> tuple[Any, NDArray[Any]]:
        """See `Model.head_inputs`."""
        return self.on_vectors.head_inputs(self.pretrained.embed(X))

    def export(self) -> Parts:
        """See `Model.export`."""
        return self.pretrained.export() | self.on_vectors.export()

    @classmethod
    def restore(cls, settings: Values, parts: Parts, num_classes: int) -> Self:
        """See `Model.restore`."""
        inner = FeatureModel.restore(settings, parts, num_classes)
        return cls(settings, inner.network, PretrainedEncoder.restore(parts), inner)
