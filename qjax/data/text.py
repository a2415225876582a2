"""What counts as a text, and when two are the same."""

import bisect
import re
import unicodedata
from typing import Any

import numpy as np
import regex

from qjax.notices import warn_of_count

MAX_CHARACTERS = 10**7

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
"""The scripts that are written without spaces, in which each character counts as a word."""

_SPACED_WORD = regex.compile(rf"(?:(?![\s{UNSPACED}])\X)+|(?!\s)\X|\S+")
_SURROGATE = re.compile("[\ud800-\udfff]")


def canonical(text: str) -> str:
    """Trim a text and compose its accents."""
    return unicodedata.normalize("NFC", text).strip()


def spelling_key(name: str) -> str:
    """Return a form that a label or a name keeps however it is typed.

    >>> [spelling_key(name) for name in ("Very  good.", "ＡＮＮ", "1.0", "1.5")]
    ['very good', 'ann', '1', '1.5']
    """
    plain = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return re.sub(r"(?<=\d)\.0+$|(?<=\w)\.$", "", plain)


def length_band(text: str) -> str:
    """Name the band that a text's number of words is in.

    >>> [length_band("a " * count) for count in (0, 4, 5, 9, 13, 40)]
    ['0–4 words', '0–4 words', '5–6 words', '9–12 words', '13–16 words', '33–64 words']
    """
    count = len(find_words(text))
    edges = [-1, 4, 6, 8, 12, 16, 24, *(2**k for k in range(5, 25))]
    upper = bisect.bisect_left(edges, count)
    return f"{edges[upper - 1] + 1}–{edges[upper]} words"


def find_words(text: str) -> list[Any]:
    """Return the matches of what lies between spaces, or of characters in a script without any."""
    return list(_SPACED_WORD.finditer(text))


def as_texts(texts: Any, first_row: int = 0) -> list[str]:
    """Return a sequence, or a table of one column, as a list of strings."""
    if isinstance(texts, str | bytes):
        raise ValueError("Give a list of texts, not a single string.")
    if getattr(texts, "ndim", 1) != 1:
        if texts.shape[1:] != (1,):
            raise ValueError(f"The texts have shape {texts.shape}; select their one column.")
        texts = np.asarray(texts)[:, 0]
    listed = list(texts)
    for row, text in enumerate(listed, first_row):
        if not isinstance(text, str):
            raise ValueError(
                f"The text in row {row} is {text!r}, not a string. If pandas read it, pass "
                "dtype=str and keep_default_na=False, or use qjax.read_table."
            )
        if len(text) > MAX_CHARACTERS:
            raise ValueError(
                f"The text in row {row} is over the limit of {MAX_CHARACTERS:,} characters."
            )
        if not text.isascii() and _SURROGATE.search(text):
            raise ValueError(
                f"The text in row {row} holds half a surrogate pair; repair or drop it."
            )
    return listed


def warn_of_cuts(num_cut: int, num_texts: int, limit: int) -> None:
    """Count the texts that were longer than the limit, if any were."""
    warn_of_count(f"{{}} of {{}} texts were cut to their first {limit} tokens.", num_cut, num_texts)
