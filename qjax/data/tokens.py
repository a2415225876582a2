"""Texts to the token ids of a pretrained encoder."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import tokenizers

from qjax.data.packing import TokenInputs
from qjax.data.text import canonical, warn_of_cuts

_TEXTS_PER_CALL = 4096


class Tokenizer:
    """A tokenizer that adds the special tokens and cuts at a fixed length."""

    def __init__(self, serialized: str) -> None:
        """Read the contents of a `tokenizer.json` that states its truncation."""
        self._backend = tokenizers.Tokenizer.from_str(serialized)

    @classmethod
    def from_checkpoint(cls, folder: Path, max_length: int, lowercase: bool | None) -> Self:
        """Load a checkpoint's tokenizer through Transformers, which knows its many layouts."""
        if not any(
            (folder / name).exists() for name in ("tokenizer.json", "vocab.txt", "vocab.json")
        ) and not any(folder.glob("*.model")):
            raise ValueError(f"{folder} has no tokenizer; save one there with save_pretrained.")
        from transformers import AutoTokenizer

        lowercase = _stated_or_inferred_case(folder) if lowercase is None else lowercase
        case = {} if lowercase is None else {"do_lower_case": lowercase}
        loaded = AutoTokenizer.from_pretrained(folder, trust_remote_code=False, **case)
        backend = loaded.backend_tokenizer
        if case and not isinstance(backend.model, tokenizers.models.WordPiece):
            raise ValueError("lowercase applies to WordPiece tokenizers only; leave it out.")
        backend.no_padding()
        backend.enable_truncation(max_length)
        return cls(backend.to_str())

    @property
    def vocabulary_size(self) -> int:
        """The number of distinct ids."""
        return int(self._backend.get_vocab_size())

    def to_json(self) -> str:
        """Return what the constructor reads."""
        return str(self._backend.to_str())

    def spell(self, ids: Sequence[int]) -> list[str]:
        """Return the token of each id."""
        return [self._backend.id_to_token(index) for index in ids]

    @property
    def mask_token(self) -> str:
        """The token that stood for a hidden word in pretraining."""
        for token in ("[MASK]", "<mask>"):
            if self._backend.token_to_id(token) is not None:
                return token
        raise ValueError("This encoder has no mask token; let masked words be deleted.")

    def pieces(self, words: Sequence[str]) -> TokenInputs:
        """Tokenise words as they are within a sentence, with no special tokens."""
        spaced = [f" {word}" for word in words]
        encodings = self._backend.encode_batch_fast(spaced, add_special_tokens=False)
        ids = np.array([token for item in encodings for token in item.ids], np.int32)
        return TokenInputs(ids, np.array(list(map(len, encodings)), np.intp))

    def __call__(self, texts: Sequence[str]) -> TokenInputs:
        """Tokenise texts, after composing their accents."""
        ids, cut = [np.zeros(0, np.int32)], 0
        lengths: list[int] = []
        for start in range(0, len(texts), _TEXTS_PER_CALL):
            block = [canonical(text) for text in texts[start : start + _TEXTS_PER_CALL]]
            encodings = self._backend.encode_batch_fast(block)
            ids.append(np.array([token for item in encodings for token in item.ids], np.int32))
            lengths += map(len, encodings)
            cut += sum(bool(item.overflowing) for item in encodings)
        warn_of_cuts(cut, len(texts), self._backend.truncation["max_length"])
        return TokenInputs(np.concatenate(ids), np.array(lengths, np.intp))


def _stated_or_inferred_case(folder: Path) -> bool | None:
    """Infer the case of a bare WordPiece vocabulary, which Transformers would always lower."""
    config, vocabulary = folder / "tokenizer_config.json", folder / "vocab.txt"
    if not vocabulary.exists() or (
        config.exists() and "do_lower_case" in json.loads(config.read_bytes())
    ):
        return None
    tokens = vocabulary.read_text("utf-8").split("\n")
    words = [token for token in tokens if not token.startswith(("[", "<"))]
    # Uncased vocabularies hold a few stray capitals, such as letterlike symbols.
    return sum(word != word.lower() for word in words) <= len(words) // 1000
