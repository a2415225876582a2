"""QMNN, the quantum measurement network of Li et al. (2021), for utterances in dialogues."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from qjax.config.defaults import Values
from qjax.data.dialogues import DialogueBatch
from qjax.models.steppers import build_stepper
from qjax.nn.entanglement import polar
from qjax.nn.layers import Affine, Named, dropout, host_rng, prefixed, weight
from qjax.nn.modalities import Modalities
from qjax.nn.operators import UnitaryMatrix
from qjax.nn.recurrence import measure_dialogues


class QmnnNetwork(nnx.Module):
    """Each modality becomes a pure state; their mixture goes through the cell and is measured."""

    sees_later_utterances = False

    def __init__(
        self, settings: Values, modalities: Modalities, num_classes: int, rngs: nnx.Rngs
    ) -> None:
        rng, size = host_rng(rngs), settings["dimension"]
        self.features = modalities
        self.projections = nnx.List(Affine.random(width, size, rng) for width in modalities.widths)
        draws = rng.uniform(size=(modalities.num_speakers, size))
        self.speaker_phases = weight(6.28 / (1 + np.exp(-draws)), trained=False)
        self.hidden = Affine.random(size, settings["hidden_size"], rng)
        self.readout = Affine.random(settings["hidden_size"], num_classes, rng)
        self.input_map = build_stepper(settings, size, rngs) or UnitaryMatrix(size)
        self.memory_map = build_stepper(settings, size, rngs) or UnitaryMatrix(size)
        self.measurement = UnitaryMatrix(size)
        self.mixing_logit = weight(0.5)
        self.dropout = settings["dropout"]
        self.scale_readout, self.tanh_logits = settings["scale_readout"], settings["tanh_logits"]

    def states(self, batch: DialogueBatch, key: Array | None = None) -> Array:
        """Return √π·ψ, `(utterances, modalities, d)`, where π is 0 for an absent modality."""
        projected = [
            jax.nn.relu(projection(values))
            for projection, values in zip(self.projections, self.features(batch, key), strict=True)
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
