"""What counts as a text, and when two are the same."""

import re
import unicodedata
from typing import Any

import numpy as np

from qjax.notices import warn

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


def as_texts(texts: Any) -> list[str]:
    """Return a sequence, or a table of one column, as a list of strings."""
    if isinstance(texts, str | bytes):
        raise ValueError("Give a list of texts, not a single string.")
    if getattr(texts, "ndim", 1) != 1:
        if texts.shape[1:] != (1,):
            raise ValueError(f"The texts have shape {texts.shape}; select their one column.")
        texts = np.asarray(texts)[:, 0]
    listed = list(texts)
    for row, text in enumerate(listed):
        if not isinstance(text, str):
            raise ValueError(
                f"The text in row {row} is {text!r}, not a string. If pandas read it, pass "
                "dtype=str and keep_default_na=False, or use qjax.read_table."
            )
        if not text.isascii() and _SURROGATE.search(text):
            raise ValueError(
                f"The text in row {row} holds half a surrogate pair; repair or drop it."
            )
    return listed


def warn_of_cuts(num_cut: int, num_texts: int, limit: int) -> None:
    """Count the texts that were longer than the limit, if any were."""
    if num_cut:
        warn(f"{num_cut} of {num_texts} texts were cut to their first {limit} tokens.")
