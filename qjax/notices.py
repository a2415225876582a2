"""How the library speaks while it works: warnings, and progress on standard error."""

import contextlib
import io
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextvars import ContextVar

_verbose = ContextVar("verbose", default=False)
_Tally = dict[tuple[str, str], tuple[list[int], object]]
_tally: ContextVar[_Tally | None] = ContextVar("tally", default=None)


class QjaxWarning(UserWarning):
    """Something about the data or the training that the user should know."""


def warn(message: str) -> None:
    """Issue a `QjaxWarning`."""
    warnings.warn(message, QjaxWarning, stacklevel=3)


def warn_of_count(template: str, *counts: int, name: str = "", line: object = None) -> None:
    """Warn if the first count is not zero.

    Within `tallied`, the counts of one template and name add up, and the first line is kept.
    """
    tally = _tally.get()
    if tally is not None:
        earlier, line = tally.get((template, name), ([0] * len(counts), line))
        tally[template, name] = [a + int(b) for a, b in zip(earlier, counts, strict=True)], line
    elif counts[0]:
        warn(template.format(*counts, name=name, line=line))


@contextlib.contextmanager
def tallied(*, report: bool = True) -> Iterator[None]:
    """Hold back the counted warnings of this block, and give their totals at its end."""
    tally: _Tally = {}
    token = _tally.set(tally)
    try:
        yield
    finally:
        _tally.reset(token)
    for (template, name), (counts, line) in tally.items() if report else ():
        warn_of_count(template, *counts, name=name, line=line)


@contextlib.contextmanager
def verbose(on: bool | None = True) -> Iterator[None]:
    """Show progress bars and each epoch's scores within this block. None changes nothing."""
    token = _verbose.set(_verbose.get() if on is None else on)
    try:
        yield
    finally:
        _verbose.reset(token)


def say(message: str) -> None:
    """Print a line of progress, above any bar."""
    if _verbose.get():
        from tqdm import tqdm

        tqdm.write(printable(message), file=sys.stderr)


@contextlib.contextmanager
def progress(description: str, total: int, done: int = 0) -> Iterator[Callable[[int], object]]:
    """Show a bar with the time left, and yield the function that advances it."""
    if not _verbose.get():
        yield lambda _: None
        return
    from tqdm import tqdm

    # A log file gets a plain line now and then, where a terminal gets a moving bar.
    moving = sys.stderr.isatty()
    with tqdm(
        desc=description,
        total=total,
        initial=done,
        leave=False,
        file=sys.stderr if moving else io.StringIO(),
        mininterval=0.1 if moving else 30,
        maxinterval=60,
        bar_format="{desc} {percentage:3.0f}% |{bar:30}| {elapsed} so far, {remaining} left",
    ) as bar:

        def advance(count: int) -> None:
            if bar.update(count) and not moving:
                say(str(bar))

        yield advance


def printable(text: str) -> str:
    """Spell out control characters, so that users' text cannot steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)
