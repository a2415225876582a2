"""A text file, one line at a time."""

import functools
from collections.abc import Iterator
from pathlib import Path

MAX_LINE = 2**26


def read_lines(file: Path, encoding: str) -> Iterator[str]:
    """Yield the lines with their ends, and without any byte-order mark."""
    try:
        with file.open(encoding=encoding, newline="") as text:
            for number, line in enumerate(iter(functools.partial(text.readline, MAX_LINE), ""), 1):
                if len(line) == MAX_LINE:
                    raise ValueError(
                        f"{file}, line {number}, is over the limit of {MAX_LINE:,} characters."
                    )
                yield line.removeprefix("\ufeff") if number == 1 else line
    except LookupError:
        raise ValueError(f"Unknown encoding {encoding!r}; try utf-8, utf-16 or cp1252.") from None
    except UnicodeError as error:
        number = _first_bad_line(file, encoding) if isinstance(error, UnicodeDecodeError) else 1
        raise ValueError(
            f"{file}, line {number}, is not valid {encoding}; name the file's encoding with "
            "--encoding, such as cp1252 or utf-16."
        ) from None


def _first_bad_line(file: Path, encoding: str) -> int:
    """Python decodes in blocks, so its error has no line. Two ways of skipping it differ there."""
    with (
        file.open(encoding=encoding, errors="replace") as replaced,
        file.open(encoding=encoding, errors="backslashreplace") as escaped,
    ):
        pairs = enumerate(zip(replaced, escaped, strict=False), 1)
        return next((number for number, (a, b) in pairs if a != b), 1)
