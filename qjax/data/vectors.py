"""Word vectors from GloVe and fastText text files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from qjax.data.text import canonical


def read_vectors(path: Path, words: Sequence[str], lowercase: bool) -> NDArray[np.float32]:
    """Return `(words, size)`, with zeros for a word that the file lacks.

    The file is streamed, and only the lines that are needed are parsed. With `lowercase`, a word
    that is not listed as it is takes its first spelling in any case.
    """
    rows = {word: row for row, word in enumerate(words)}
    found: dict[int, NDArray[np.float32]] = {}
    size = 0
    # Published files hold a few words that are not valid UTF-8; they match nothing.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            if not size:
                fields = line.split()
                is_header = len(fields) == 2 and all(map(str.isdecimal, fields))
                size = int(fields[1]) if is_header else max(len(fields) - 1, 0)
                if is_header:
                    continue
            spelt, _, rest = line.replace("\t", " ", 1).partition(" ")
            word = canonical(spelt)
            row = rows.get(word.lower() if lowercase else word)
            if row is None or (row in found and word not in rows):
                continue
            # GloVe's largest file has a few entries with spaces in them, such as ". . .".
            if len(values := rest.split()) <= size:
                found[row] = _parse(values, size, f"{path}, line {number},")
    if not found:
        raise ValueError(
            f"{path} has no vector for any training word; it must be UTF-8 text, with a word and "
            "its numbers on each line."
        )
    table = np.zeros((len(words), size), np.float32)
    table[list(found)] = list(found.values())
    return table


def _parse(values: list[str], size: int, where: str) -> NDArray[np.float32]:
    try:
        vector = np.array(values, np.float32)
    except ValueError:
        vector = np.zeros(0, np.float32)
    if len(vector) != size or not np.isfinite(vector).all():
        raise ValueError(f"{where} does not hold a word and {size} finite numbers.")
    return vector
