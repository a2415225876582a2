"""How the library speaks while it works: warnings, and progress on standard error."""

import contextlib
import io
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextvars import ContextVar

_verbose = ContextVar("verbose", default=False)


class QjaxWarning(UserWarning):
    """Something about the data or the training that the user should know."""


def warn(message: str) -> None:
    """Issue a `QjaxWarning`."""
    warnings.warn(message, QjaxWarning, stacklevel=3)


@contextlib.contextmanager
def verbose(on: bool = True) -> Iterator[None]:
    """Show progress bars and each epoch's scores within this block."""
    token = _verbose.set(on)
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
