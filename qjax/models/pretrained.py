"""A pretrained encoder with its tokenizer, and the store of texts that it has embedded."""

import dataclasses
import json
import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
from cachetools import LRUCache
from flax import nnx
from jax import Array
from numpy.typing import NDArray

from qjax.config.defaults import ENCODER, Values
from qjax.config.ranges import integer_list
from qjax.data.packing import EachToken, Packed, TokenInputs
from qjax.data.tokens import Tokenizer
from qjax.models.base import Parts, run_network
from qjax.nn import Encoder, EncoderConfig
from qjax.nn.checkpoints import Checkpoint, open_checkpoint, read_tensors
from qjax.nn.layers import prefixed, within

Vectors = NDArray[np.float32]
Key = TypeVar("Key", bound=Hashable)

_PASSAGES_AT_ONCE = 512
"""Bounds the token vectors that are held before they are pooled."""

_lock = threading.Lock()
_frozen: LRUCache[Hashable, "PretrainedEncoder"] = LRUCache(maxsize=1)
_embedded: LRUCache[tuple[Hashable, str, Hashable], Vectors] = LRUCache(
    2**30, lambda vector: vector.nbytes
)


class _TokenVectors(nnx.Module):
    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder

    def __call__(self, batch: Packed, key: None) -> Array:
        return self.encoder.token_vectors(batch)


@dataclass(frozen=True, eq=False)
class PretrainedEncoder:
    """Texts to vectors. `identity` is set while the weights are those of a checkpoint."""

    tokenizer: Tokenizer
    network: Encoder
    revision: str | None
    identity: Hashable = None

    @classmethod
    def frozen(cls, settings: Values) -> tuple["PretrainedEncoder", Values]:
        """Load an encoder, or share the one loaded last; also return the completed settings."""
        checkpoint, settings = _open(settings)
        files = sorted((f.name, f.stat().st_mtime_ns) for f in checkpoint.folder.iterdir())
        choices = [settings.get(name) for name in ENCODER]
        identity = repr((checkpoint.folder, files, choices))
        with _lock:
            if identity not in _frozen:
                tokenizer = _tokenizer(checkpoint, settings)
                network = _network(checkpoint, settings, None)
                _frozen[identity] = cls(tokenizer, network, _revision(checkpoint), identity)
            return _frozen[identity], settings

    @classmethod
    def for_tuning(cls, settings: Values, texts: Sequence[str]) -> tuple[Self, Values, TokenInputs]:
        """Load a private copy to train on `texts`; also return the settings and their tokens."""
        checkpoint, settings = _open(settings)
        if settings["encoder_learning_rate"] is None:
            # Wider encoders need smaller steps: 1e-4 at width 384, and 3.5e-5 at 768.
            rate = 1e-4 * min(10, (384 / checkpoint.size) ** 1.5)
            settings = settings | {"encoder_learning_rate": float(f"{rate:.2g}")}
        tokenizer = _tokenizer(checkpoint, settings)
        tokens = tokenizer(texts)
        network = _network(checkpoint, settings, tokens.ids)
        return cls(tokenizer, network, _revision(checkpoint)), settings, tokens

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return one vector for each text, `(texts, size)`."""

        def compute(new: list[str]) -> Iterable[Vectors]:
            return run_network(self.network, self.tokenizer(new), "Embedding")

        vectors = self._remembered("text", texts, compute)
        return np.array(vectors, np.float32).reshape(-1, self.network.size)

    def embed_tokens(self, texts: Sequence[str]) -> TokenInputs:
        """Return the texts with a vector in place of each token's id."""

        def compute(new: list[str]) -> Iterable[Vectors]:
            return self._token_vectors(self.tokenizer(new))

        return _joined(self._remembered("tokens", texts, compute))

    def embed_passages(self, passages: Sequence[TokenInputs]) -> Vectors:
        """Read each passage's texts as one, and return a vector for each text, `(texts, size)`."""
        keys = [(passage.ids.tobytes(), passage.sizes.tobytes()) for passage in passages]
        passage_of = dict(zip(keys, passages, strict=True))

        def compute(new: list[tuple[bytes, bytes]]) -> Iterable[Vectors]:
            for start in range(0, len(new), _PASSAGES_AT_ONCE):
                block = [passage_of[key] for key in new[start : start + _PASSAGES_AT_ONCE]]
                whole = _joined([passage.ids for passage in block])
                yield from map(self._pool, self._token_vectors(whole), block)

        return np.concatenate(self._remembered("passage", keys, compute))

    def _token_vectors(self, tokens: TokenInputs) -> list[Vectors]:
        vectors = run_network(_TokenVectors(self.network), EachToken(tokens), "Embedding")
        return np.split(vectors, tokens.offsets[1:])

    def _pool(self, vectors: Vectors, texts: TokenInputs) -> Vectors:
        if self.network.config.pooling == "first":
            return vectors[texts.offsets]
        return np.array([own.mean(axis=0) for own in np.split(vectors, texts.offsets[1:])])

    def _remembered(
        self, kind: str, texts: Sequence[Key], compute: Callable[[list[Key]], Iterable[Vectors]]
    ) -> list[Vectors]:
        """Compute each distinct text once. A checkpoint's results are kept, up to 1 GiB of them."""
        with _lock:
            known = {text: _embedded.get((self.identity, kind, text)) for text in texts}
        if new := [text for text, vectors in known.items() if vectors is None]:
            known.update(zip(new, compute(new), strict=True))
            if self.identity is not None:
                with _lock:
                    _embedded.update({(self.identity, kind, t): known[t].copy() for t in new})
        return [known[text] for text in texts]

    def embed_words(self, words: Sequence[str]) -> Vectors:
        """Return the mean of each word's pieces in the embedding table, `(words, size)`."""
        pieces = self.tokenizer.pieces(words)
        rows = np.asarray(self.network.words.table[...])
        sums = np.zeros((len(words), rows.shape[1]), np.float32)
        np.add.at(sums, np.repeat(np.arange(len(words)), pieces.sizes), rows[pieces.ids])
        return np.asarray(sums / np.maximum(pieces.sizes, 1)[:, None], np.float32)

    def export(self) -> Parts:
        """Return the weights, the tokenizer and the architecture."""
        config = dataclasses.asdict(self.network.config) | {"revision": self.revision}
        files = {
            "tokenizer.json": self.tokenizer.to_json(),
            "encoder.json": json.dumps(config, indent=2),
        }
        return Parts(prefixed("encoder", self.network.tensors()), files)

    @classmethod
    def restore(cls, parts: Parts) -> Self:
        """Rebuild the encoder from the result of `export`."""
        config = json.loads(parts.files["encoder.json"])
        revision = config.pop("revision")
        config["pool_layers"] = tuple(config["pool_layers"])
        network = Encoder(EncoderConfig(**config), within("encoder", parts.tensors))
        return cls(Tokenizer(parts.files["tokenizer.json"]), network, revision)


def _joined(texts: list[NDArray[Any]]) -> TokenInputs:
    return TokenInputs(np.concatenate(texts), np.array(list(map(len, texts)), np.intp))


def _open(settings: Values) -> tuple[Checkpoint, Values]:
    checkpoint = open_checkpoint(settings["encoder"])
    max_length = settings["max_length"] or checkpoint.max_length
    layers = _pool_layers(settings["pool_layers"], checkpoint)
    return checkpoint, settings | {
        "max_length": min(max_length, checkpoint.max_length),
        "pool_layers": layers,
    }


def _pool_layers(chosen: Any, checkpoint: Checkpoint) -> list[int]:
    top = checkpoint.num_layers
    if chosen is None:
        # The top layers of a masked language model specialise in predicting words.
        return [top if checkpoint.embeds_sentences else top - top // 4]
    layers = integer_list(chosen.replace("last", str(top)) if isinstance(chosen, str) else chosen)
    if not layers or layers[-1] > top:
        raise ValueError(
            f"pool_layers is {chosen!r}; give layers from 0 to {top}, such as 1-{top} or last."
        )
    return layers


def _tokenizer(checkpoint: Checkpoint, settings: Values) -> Tokenizer:
    tokenizer = Tokenizer.from_checkpoint(
        checkpoint.folder, settings["max_length"], settings["lowercase"]
    )
    if tokenizer.vocabulary_size > checkpoint.table_rows:
        raise ValueError(
            f"The tokenizer of {settings['encoder']} has {tokenizer.vocabulary_size} tokens, but "
            f"the model embeds only {checkpoint.table_rows}; they do not belong together."
        )
    return tokenizer


def _network(
    checkpoint: Checkpoint, settings: Values, trained_ids: NDArray[np.int32] | None
) -> Encoder:
    layers = tuple(settings["pool_layers"])
    config = EncoderConfig(
        **checkpoint.architecture,
        pooling=settings.get("pooling", "mean"),
        pool_layers=layers,
        precision=settings["precision"],
    )
    if (rate := settings.get("encoder_dropout")) is not None:
        config = dataclasses.replace(config, hidden_dropout=rate, attention_dropout=rate)
    return Encoder(config, read_tensors(checkpoint, max(layers)), trained_ids)


def _revision(checkpoint: Checkpoint) -> str | None:
    return checkpoint.folder.name if checkpoint.folder.parent.name == "snapshots" else None
