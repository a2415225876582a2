"""A vocabulary of whole words, learned from the training texts."""

import itertools
import json
from collections import Counter
from collections.abc import Sequence
from typing import Self

import numpy as np
import regex

from qjax.data.packing import TokenInputs
from qjax.data.text import UNSPACED, canonical, warn_of_cuts

BOUNDARY, UNKNOWN = 0, 1

_WORD = regex.compile(rf"[^\W{UNSPACED}]+(?:'[^\W{UNSPACED}]+)*|(?!\s)\X")


def split_words(text: str, lowercase: bool) -> list[str]:
    """Split a text into words and single other characters.

    >>> split_words("It’s GOOD, no?", lowercase=True)
    ["it's", 'good', ',', 'no', '?']
    """
    text = canonical(text).replace("’", "'")
    return list(_WORD.findall(text.lower() if lowercase else text))


class Vocabulary:
    """Words to ids. An empty text is one boundary token, so that every text has a window."""

    mask_token = "\U0010ffff"
    """Not a character, and so an unknown word."""

    def __init__(self, words: Sequence[str], lowercase: bool, max_length: int) -> None:
        self.words, self.lowercase, self.max_length = list(words), lowercase, max_length
        self._ids = {word: index for index, word in enumerate(self.words)}

    @classmethod
    def fit(cls, texts: Sequence[str], lowercase: bool, max_length: int) -> Self:
        """Take every word of the texts, the commonest first."""
        counts = Counter(
            word for text in texts for word in split_words(text, lowercase)[:max_length]
        )
        return cls(
            ["<boundary>", "<unknown>", *(word for word, _ in counts.most_common())],
            lowercase,
            max_length,
        )

    def to_json(self) -> str:
        """Return the words in the order of their ids."""
        return json.dumps(self.words, ensure_ascii=False)

    def spell(self, ids: Sequence[int]) -> list[str]:
        """Return the word of each id."""
        return [self.words[index] for index in ids]

    def __call__(self, texts: Sequence[str]) -> TokenInputs:
        """Tokenise texts."""
        split = [split_words(text, self.lowercase) or [self.words[BOUNDARY]] for text in texts]
        warn_of_cuts(
            sum(len(words) > self.max_length for words in split), len(texts), self.max_length
        )
        kept = [words[: self.max_length] for words in split]
        ids = [self._ids.get(word, UNKNOWN) for word in itertools.chain.from_iterable(kept)]
        return TokenInputs(np.array(ids, np.int32), np.array(list(map(len, kept)), np.intp))
