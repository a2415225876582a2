"""What the models on word vectors share: the vocabulary, the initial vectors, and saving."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from flax import nnx
from numpy.typing import NDArray

from qjax.config.defaults import ENCODER, Values
from qjax.config.ranges import integer_list
from qjax.data.inputs import Inputs
from qjax.data.packing import TokenInputs
from qjax.data.vectors import read_vectors
from qjax.data.words import UNKNOWN, Vocabulary
from qjax.models.base import Duration, Model, Parts
from qjax.models.density import DensityNetwork
from qjax.models.fasttext import FastTextNetwork
from qjax.models.lstm import LstmNetwork
from qjax.models.pretrained import PretrainedEncoder
from qjax.models.text_cnn import TextCnnNetwork
from qjax.nn.layers import assign, host_rng, named_weights, prefixed, to_tensors, within
from qjax.nn.words import WordVectors
from qjax.notices import say, warn

WORD_NETWORKS: dict[str, Callable[..., nnx.Module]] = {
    "nnqlm": DensityNetwork,
    "c-nnqlm": DensityNetwork,
    "text-cnn": TextCnnNetwork,
    "fasttext": FastTextNetwork,
    "lstm": LstmNetwork,
}
_BOUND = 0.25
"""Random vectors are drawn from U(±0.25), which Kim chose to match word2vec's spread."""


@dataclass(eq=False)
class WordModel(Model):
    """A network on the words of the training texts.

    `settings["model"]` is a name, or anything to call as `(settings, words, num_classes, rngs)`
    with `words` a `WordVectors`. The network reads `Packed` word ids.
    """

    vocabulary: Vocabulary

    @property
    def duration(self) -> Duration:
        """See `Model.duration`."""
        return Duration(usual_epochs=5, fewest_steps=400, most_epochs=100)

    @property
    def mask_token(self) -> str:
        """See `Model.mask_token`."""
        return self.vocabulary.mask_token

    @classmethod
    def create(
        cls, settings: Values, X: Sequence[str], num_classes: int, rngs: nnx.Rngs
    ) -> tuple[Self, Inputs]:
        """See `Model.create`."""
        vocabulary = Vocabulary.fit(X, settings["lowercase"], settings["max_length"])
        table = _initial_table(settings, vocabulary.words, host_rng(rngs))
        settings = settings | {"dimension": table.shape[1]}
        if "filter_sizes" in settings:
            settings["filter_sizes"] = _filter_sizes(settings["filter_sizes"], table.shape[1])
        model = cls(settings, _network(settings, table, num_classes, rngs), vocabulary)
        return model, model.featurize(X)

    def featurize(self, X: Sequence[str]) -> TokenInputs:
        """See `Model.featurize`."""
        return self.vocabulary(X)

    def export(self) -> Parts:
        """See `Model.export`."""
        tensors = prefixed("network", to_tensors(named_weights(self.network)))
        return Parts(tensors, {"vocabulary.json": self.vocabulary.to_json()})

    @classmethod
    def restore(cls, settings: Values, parts: Parts, num_classes: int) -> Self:
        """See `Model.restore`."""
        words = json.loads(parts.files["vocabulary.json"])
        blank = np.zeros((len(words), settings["dimension"]), np.float32)
        network = _network(settings, blank, num_classes, nnx.Rngs(0))
        assign(named_weights(network), within("network", parts.tensors))
        return cls(
            settings, network, Vocabulary(words, settings["lowercase"], settings["max_length"])
        )


def _network(settings: Values, table: NDArray[Any], num_classes: int, rngs: nnx.Rngs) -> nnx.Module:
    words = WordVectors(table, trained=settings["train_vectors"], dropout=settings["input_dropout"])
    model = settings["model"]
    return (WORD_NETWORKS.get(model) or model)(settings, words, num_classes, rngs)


def _filter_sizes(chosen: Any, dimension: int) -> list[int]:
    """By default a filter covers nearly all of a density matrix, as the published ones do."""
    sizes = integer_list(max(1, dimension - 5) if chosen is None else chosen)
    if not sizes or sizes[0] < 1:
        raise ValueError(f"filter_sizes is {chosen!r}; give sizes such as 40 or 3-5.")
    return sizes


def _initial_table(settings: Values, words: list[str], rng: np.random.Generator) -> NDArray[Any]:
    """Return a vector for each word, of at most `dimension` values."""
    source, size = settings["vectors"], settings["dimension"]
    if source == "random":
        bound = 1 / size if settings["model"] == "fasttext" else _BOUND
        return rng.uniform(-bound, bound, (len(words), size))
    path = Path(source).expanduser()
    if is_file := path.is_file() or path.suffix in (".txt", ".vec"):
        table = read_vectors(path, words, settings["lowercase"])
    else:
        encoder, _ = PretrainedEncoder.frozen(ENCODER | {"encoder": source, "pool_layers": 0})
        table = encoder.embed_words(words)
    table[: UNKNOWN + 1] = 0
    known = np.count_nonzero(table, axis=1) > 0
    tell = say if known[UNKNOWN + 1 :].mean() > 0.5 else warn
    tell(f"{source} has vectors for {known.sum()} of {len(words) - UNKNOWN - 1} training words.")
    vectors = table[known] if is_file else table[known] - table[known].mean(axis=0)
    if vectors.shape[1] > size:
        _, axes = np.linalg.eigh(vectors.T.astype(float) @ vectors)
        vectors = vectors @ axes[:, ::-1][:, :size]
    bound = 3**0.5 * float(np.sqrt(np.mean(vectors**2))) or _BOUND
    table = rng.uniform(-bound, bound, (len(words), vectors.shape[1])).astype(np.float32)
    table[known] = vectors
    return table if is_file else table * (_BOUND / bound)
