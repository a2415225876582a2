"""QLM-EE, the quantum language model with entanglement embedding, as a classifier."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import jax.numpy as jnp
import numpy as np
import pandas as pd
from flax import nnx
from jax import Array

from qjax.config.defaults import Values
from qjax.config.ranges import integer_list
from qjax.data.inputs import Inputs
from qjax.data.packing import EachToken, Packed, TokenInputs
from qjax.data.tokens import Tokenizer
from qjax.data.words import Vocabulary
from qjax.models.base import Duration, Model, Parts, run_network
from qjax.models.pretrained import PretrainedEncoder
from qjax.models.steppers import build_stepper, stepper_settings
from qjax.nn import DenseHead
from qjax.nn.entanglement import ContextStates, WindowMeasurement, WordStates, entanglement_entropy
from qjax.nn.layers import Named, assign, prefixed, to_tensors, within
from qjax.nn.operators import DenseMatrix

MAX_WINDOW_SIZE = 4096


class QlmNetwork(nnx.Module):
    """Word states, the pooled measurements of windows of each width, and an affine head."""

    def __init__(
        self, settings: Values, words: WordStates | ContextStates, num_classes: int, rngs: nnx.Rngs
    ) -> None:
        size, outcomes = settings["dimension"], settings["measurements"]

        def window(width: int) -> WindowMeasurement:
            entangler = None
            if width > 1:
                entangler = build_stepper(settings, size**width, rngs) or DenseMatrix(
                    size**width, settings.get("hidden_size"), rngs=rngs
                )
            return WindowMeasurement(
                width, size, outcomes, entangler, pooling=settings["window_pooling"], rngs=rngs
            )

        self.words = words
        self.windows = nnx.List(map(window, settings["ngrams"]))
        self.head = DenseHead(
            outcomes * len(self.windows), num_classes, dropout=settings["dropout"], rngs=rngs
        )
        self.size, self.scale_readout = size, settings["scale_readout"]

    def __call__(self, batch: Packed, key: Array | None = None) -> Array:
        """Return logits `(texts, classes)`."""
        states, segments = self.words(batch, key), jnp.ravel(batch.segments)
        features = []
        for window in self.windows:
            p = window(*states, segments, len(batch.starts))
            # Outcomes lie near 1/d. The gain makes the head's pace independent of their number.
            gain = 4 / (p.shape[1] * len(self.windows)) ** 0.5
            features.append(gain * (self.size**window.width * p - 1) if self.scale_readout else p)
        return self.head(jnp.concatenate(features, axis=1), key)

    def named(self) -> Named:
        """The weights after any encoder, by their saved names."""
        named = prefixed("words", self.words.named()) | prefixed("head", self.head.named())
        for window in self.windows:
            named |= prefixed(f"window{window.width}", window.named())
        return named


class _PairEntropies(nnx.Module):
    """The entanglement between each token and the one before it."""

    def __init__(self, network: QlmNetwork) -> None:
        self.words, self.size = network.words, network.size
        self.window = next(window for window in network.windows if window.width == 2)

    def __call__(self, batch: Packed, key: None) -> Array:
        states = self.window.states(*self.words(batch, key), jnp.ravel(batch.segments))
        return entanglement_entropy(states, self.size)


@dataclass(eq=False)
class QlmEE(Model):
    """Word states come from a table that is trained from scratch, or from a pretrained encoder."""

    source: Vocabulary | PretrainedEncoder

    @property
    def duration(self) -> Duration:
        """An encoder needs fewer epochs."""
        if "encoder" in self.settings:
            return Duration(usual_epochs=3, fewest_steps=150, most_epochs=20)
        return Duration(usual_epochs=6, fewest_steps=600, most_epochs=100)

    @property
    def mask_token(self) -> str:
        """See `Model.mask_token`."""
        return self._tokenizer.mask_token

    @classmethod
    def create(
        cls, settings: Values, X: Sequence[str], num_classes: int, rngs: nnx.Rngs
    ) -> tuple[Self, Inputs]:
        """See `Model.create`."""
        settings = stepper_settings(settings) | {"ngrams": _check_widths(settings)}
        source: Vocabulary | PretrainedEncoder
        tokens = None
        if "encoder" not in settings:
            source = Vocabulary.fit(X, settings["lowercase"], settings["max_length"])
        elif settings["freeze"]:
            source, settings = PretrainedEncoder.frozen(settings)
        else:
            source, settings, tokens = PretrainedEncoder.for_tuning(settings, X)
        model = cls._build(settings, source, num_classes, rngs)
        return model, tokens or model.featurize(X)

    def featurize(self, X: Sequence[str]) -> TokenInputs:
        """See `Model.featurize`."""
        if isinstance(self.source, PretrainedEncoder) and self.settings["freeze"]:
            return self.source.embed_tokens(X)
        return self._tokenizer(X)

    def entanglement(self, X: Sequence[str]) -> pd.DataFrame:
        """Return each adjacent pair of words with its count and mean entropy, the highest first."""
        if 2 not in self.settings["ngrams"]:
            raise ValueError("This model has no word pairs; train one whose ngrams include 2.")
        tokens = self._tokenizer(X)
        entropies = run_network(
            _PairEntropies(self.network), EachToken(self.featurize(X)), "Measuring"
        )
        words = np.array(self._tokenizer.spell(tokens.ids.tolist()), object)
        second = np.setdiff1d(np.arange(len(words)), np.cumsum(tokens.sizes) - tokens.sizes)
        pairs = pd.DataFrame(
            {
                "first": words[second - 1],
                "second": words[second],
                "entropy": entropies[second].astype(float),
            }
        )
        summary = pairs.groupby(["first", "second"], as_index=False).agg(
            count=("entropy", "size"), entropy=("entropy", "mean")
        )
        return summary.sort_values("entropy", ascending=False, kind="stable", ignore_index=True)

    def export(self) -> Parts:
        """See `Model.export`."""
        own = Parts(prefixed("qlm", to_tensors(self.network.named())), {})
        if isinstance(self.source, Vocabulary):
            return own | Parts({}, {"vocabulary.json": self.source.to_json()})
        return own | self.source.export()

    @classmethod
    def restore(cls, settings: Values, parts: Parts, num_classes: int) -> Self:
        """See `Model.restore`."""
        source: Vocabulary | PretrainedEncoder
        if "encoder" in settings:
            source = PretrainedEncoder.restore(parts)
        else:
            words = json.loads(parts.files["vocabulary.json"])
            source = Vocabulary(words, settings["lowercase"], settings["max_length"])
        model = cls._build(settings, source, num_classes, nnx.Rngs(0))
        assign(model.network.named(), within("qlm", parts.tensors))
        return model

    @property
    def _tokenizer(self) -> Vocabulary | Tokenizer:
        return self.source if isinstance(self.source, Vocabulary) else self.source.tokenizer

    @classmethod
    def _build(
        cls,
        settings: Values,
        source: Vocabulary | PretrainedEncoder,
        num_classes: int,
        rngs: nnx.Rngs,
    ) -> Self:
        size, rate = settings["dimension"], settings["input_dropout"]
        words: WordStates | ContextStates
        if isinstance(source, Vocabulary):
            words = WordStates(
                len(source.words), size, spread=settings["word_spread"], dropout=rate, rngs=rngs
            )
        else:
            encoder = None if settings["freeze"] else source.network
            words = ContextStates(encoder, source.network.size, size, dropout=rate, rngs=rngs)
        return cls(settings, QlmNetwork(settings, words, num_classes, rngs), source)


def _check_widths(settings: Values) -> list[int]:
    widths = integer_list(settings["ngrams"])
    if not widths or widths[0] < 1:
        raise ValueError(f"ngrams is {settings['ngrams']!r}; give window widths such as 2 or 1-3.")
    if settings["dimension"] ** widths[-1] > MAX_WINDOW_SIZE:
        raise ValueError(
            f"A window of {widths[-1]} words of dimension {settings['dimension']} has more than "
            f"{MAX_WINDOW_SIZE} amplitudes; lower ngrams or dimension."
        )
    return widths
