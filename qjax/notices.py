"""How the library speaks while it works: warnings, and progress on standard error."""

import contextlib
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

    with tqdm(
        desc=description,
        total=total,
        initial=done,
        delay=1,
        leave=False,
        # A log file gets a line now and then, not ten a second.
        mininterval=0.1 if sys.stderr.isatty() else 30,
        maxinterval=60,
        bar_format="{desc} {percentage:3.0f}% |{bar}| {elapsed} so far, {remaining} left",
    ) as bar:
        yield bar.update


def printable(text: str) -> str:
    """Spell out control characters, so that users' text cannot steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)
