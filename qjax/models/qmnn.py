"""QMNN, the quantum measurement network of Li et al. (2021), for utterances in dialogues."""

from dataclasses import dataclass
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from flax import nnx
from jax import Array

from qjax.config.defaults import Values
from qjax.data.dialogues import DialogueBatch
from qjax.data.inputs import Inputs
from qjax.models.base import Duration, Model, Parts
from qjax.models.steppers import build_stepper, stepper_settings
from qjax.models.utterances import UtteranceFeaturizer
from qjax.nn.entanglement import polar
from qjax.nn.layers import (
    Affine,
    Named,
    assign,
    dropout,
    host_rng,
    prefixed,
    to_tensors,
    weight,
    within,
)
from qjax.nn.operators import UnitaryMatrix
from qjax.nn.recurrence import measure_dialogues


class QmnnNetwork(nnx.Module):
    """Each modality becomes a pure state; their mixture goes through the cell and is measured."""

    def __init__(
        self, settings: Values, featurizer: UtteranceFeaturizer, num_classes: int, rngs: nnx.Rngs
    ) -> None:
        rng, size = host_rng(rngs), settings["dimension"]
        self.encoder = nnx.data(featurizer.encoder)
        self.projections = nnx.List(Affine.random(width, size, rng) for width in featurizer.widths)
        draws = rng.uniform(size=(1 + len(featurizer.speakers), size))
        self.speaker_phases = weight(6.28 / (1 + np.exp(-draws)), trained=False)
        self.hidden = Affine.random(size, settings["hidden_size"], rng)
        self.readout = Affine.random(settings["hidden_size"], num_classes, rng)
        self.input_map = build_stepper(settings, size, rngs) or UnitaryMatrix(size)
        self.memory_map = build_stepper(settings, size, rngs) or UnitaryMatrix(size)
        self.measurement = UnitaryMatrix(size)
        self.mixing_logit = weight(0.5)
        self.input_dropout, self.dropout = settings["input_dropout"], settings["dropout"]
        self.scale_readout, self.tanh_logits = settings["scale_readout"], settings["tanh_logits"]

    def states(self, batch: DialogueBatch, key: Array | None = None) -> Array:
        """Return √π·ψ, `(utterances, modalities, d)`, where π is 0 for an absent modality."""
        features = [jnp.asarray(values) for values in batch.features]
        if self.encoder is not None and batch.text is not None:
            features.append(self.encoder(batch.text, key)[batch.text_slots] * batch.present[:, -1:])
        projected = [
            jax.nn.relu(projection(dropout(values, self.input_dropout, key, site)))
            for site, (projection, values) in enumerate(
                zip(self.projections, features, strict=True), 1
            )
        ]
        amplitudes = jnp.stack(projected, axis=1)
        strengths = jnp.sqrt(jnp.sum(amplitudes**2, axis=-1) + 1e-10)
        root_shares = jnp.exp(jax.nn.log_softmax(jnp.where(batch.present, strengths, -1e9)) / 2)
        size = amplitudes.shape[-1]
        frequencies = (1e4 ** (-np.arange(size) / size)).astype(amplitudes.dtype)
        phases = batch.positions[:, None] * frequencies + self.speaker_phases[...][batch.speakers]
        return root_shares[..., None] * polar(amplitudes, phases[:, None])

    def probabilities(self, batch: DialogueBatch, key: Array | None = None) -> Array:
        """Return the outcome of the measurement after each utterance, `(utterances, d)`."""
        return measure_dialogues(
            self.states(batch, key),
            jnp.asarray(batch.positions),
            len(batch.span),
            self.input_map.propagator(),
            self.memory_map.propagator(),
            self.measurement.propagator(),
            self.mixing_logit[...],
        )

    def __call__(self, batch: DialogueBatch, key: Array | None = None) -> Array:
        """Return logits `(utterances, classes)`."""
        p = self.probabilities(batch, key)
        hidden = jax.nn.relu(self.hidden(p.shape[-1] * p - 1 if self.scale_readout else p))
        logits = self.readout(dropout(hidden, self.dropout, key))
        return jnp.tanh(logits) if self.tanh_logits else logits

    def named(self) -> Named:
        """The weights after any encoder, by their saved names."""
        named = {"speaker_phases": self.speaker_phases, "mixing_logit": self.mixing_logit}
        for index, projection in enumerate(self.projections):
            named |= prefixed(f"projection{index}", projection.named())
        return (
            named
            | prefixed("input_map", self.input_map.named())
            | prefixed("memory_map", self.memory_map.named())
            | prefixed("measurement", self.measurement.named())
            | prefixed("hidden", self.hidden.named())
            | prefixed("readout", self.readout.named())
        )


@dataclass(eq=False)
class Qmnn(Model):
    """QMNN on a table of utterances."""

    featurizer: UtteranceFeaturizer

    @property
    def duration(self) -> Duration:
        """Fine-tuning needs fewer epochs."""
        if self.featurizer.encoder is not None:
            return Duration(usual_epochs=3, fewest_steps=150, most_epochs=20)
        return Duration(usual_epochs=6, fewest_steps=200, most_epochs=100)

    @classmethod
    def create(
        cls, settings: Values, X: pd.DataFrame, num_classes: int, rngs: nnx.Rngs
    ) -> tuple[Self, Inputs]:
        """See `Model.create`."""
        featurizer, inputs = UtteranceFeaturizer.fit(stepper_settings(settings), X)
        settings = featurizer.settings
        return cls(
            settings, QmnnNetwork(settings, featurizer, num_classes, rngs), featurizer
        ), inputs

    def featurize(self, X: pd.DataFrame) -> Inputs:
        """See `Model.featurize`."""
        return self.featurizer(X)

    def export(self) -> Parts:
        """See `Model.export`."""
        return self.featurizer.export() | Parts(
            prefixed("qmnn", to_tensors(self.network.named())), {}
        )

    @classmethod
    def restore(cls, settings: Values, parts: Parts, num_classes: int) -> Self:
        """See `Model.restore`."""
        featurizer = UtteranceFeaturizer.restore(settings, parts)
        network = QmnnNetwork(settings, featurizer, num_classes, nnx.Rngs(0))
        assign(network.named(), within("qmnn", parts.tensors))
        return cls(settings, network, featurizer)
