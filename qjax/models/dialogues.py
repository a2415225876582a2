"""What the models of dialogues share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import pandas as pd
from flax import nnx

from qjax.config.defaults import Values
from qjax.data.dialogues import DialogueInputs
from qjax.data.inputs import Inputs
from qjax.models.base import Duration, Model, Parts
from qjax.models.dialogue_rnn import DialogueRnnNetwork
from qjax.models.mult import MultNetwork
from qjax.models.qmnn import QmnnNetwork
from qjax.models.steppers import stepper_settings
from qjax.models.utterances import UtteranceFeaturizer
from qjax.nn.layers import Named, assign, named_weights, prefixed, to_tensors, within
from qjax.nn.modalities import Modalities

DIALOGUE_NETWORKS: dict[str, Callable[..., nnx.Module]] = {
    "qmnn": QmnnNetwork,
    "dialogue-rnn": DialogueRnnNetwork,
    "mult": MultNetwork,
}


@dataclass(eq=False)
class DialogueModel(Model):
    """A network on a table of utterances.

    `settings["model"]` is a name, or anything to call as `(settings, modalities, num_classes,
    rngs)` with `modalities` a `Modalities`. The network reads a `DialogueBatch`.
    """

    featurizer: UtteranceFeaturizer

    @property
    def duration(self) -> Duration:
        """Fine-tuning needs fewer epochs."""
        if self.featurizer.encoder is not None:
            return Duration(usual_epochs=3, fewest_steps=150, most_epochs=20)
        return Duration(usual_epochs=6, fewest_steps=200, most_epochs=100)

    @property
    def sees_later_utterances(self) -> bool:
        """Whether an output may depend on what is said later; so unless the network denies it."""
        in_network = getattr(self.network, "sees_later_utterances", True)
        return bool(in_network or self.settings.get("context"))

    @classmethod
    def create(
        cls, settings: Values, X: pd.DataFrame, num_classes: int, rngs: nnx.Rngs
    ) -> tuple[Self, Inputs]:
        """See `Model.create`."""
        featurizer, inputs = UtteranceFeaturizer.fit(stepper_settings(settings), X)
        return cls._build(featurizer, num_classes, rngs), inputs

    def featurize(self, X: pd.DataFrame) -> DialogueInputs:
        """See `Model.featurize`."""
        return self.featurizer(X)

    def export(self) -> Parts:
        """See `Model.export`."""
        own = prefixed(self._prefix, to_tensors(self._weights()))
        return self.featurizer.export() | Parts(own, {})

    @classmethod
    def restore(cls, settings: Values, parts: Parts, num_classes: int) -> Self:
        """See `Model.restore`."""
        model = cls._build(UtteranceFeaturizer.restore(settings, parts), num_classes, nnx.Rngs(0))
        assign(model._weights(), within(model._prefix, parts.tensors))
        return model

    @property
    def _prefix(self) -> str:
        return "qmnn" if self.settings["model"] == "qmnn" else "network"

    def _weights(self) -> Named:
        """Leave out the encoder's, which the featuriser saves."""
        encoder = self.featurizer.encoder
        saved = {id(v) for v in named_weights(encoder).values()} if encoder else set()
        return {name: v for name, v in named_weights(self.network).items() if id(v) not in saved}

    @classmethod
    def _build(cls, featurizer: UtteranceFeaturizer, num_classes: int, rngs: nnx.Rngs) -> Self:
        settings = featurizer.settings
        modalities = Modalities(
            featurizer.widths,
            1 + len(featurizer.speakers),
            featurizer.encoder,
            settings["input_dropout"],
        )
        build = DIALOGUE_NETWORKS.get(settings["model"]) or settings["model"]
        return cls(settings, build(settings, modalities, num_classes, rngs), featurizer)
