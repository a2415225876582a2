"""Fitting many estimators on the same data."""

import contextlib
import time
from collections.abc import Iterable, Iterator
from typing import Any

from qjax.estimators.base import Classifier
from qjax.training.loop import Trainer
from qjax.training.together import likeness, run_together

_MOST_TOGETHER, _MOST_BYTES = 16, 2**30


def fit_each(
    classifiers: Iterable[Classifier], X: Any, y: Any, validation: tuple[Any, Any] | None
) -> Iterator[tuple[Classifier, float]]:
    """Yield each classifier as `fit` would leave it, in order, with its share of the seconds.

    Neighbours that are heads on stored vectors, and differ only in seeds and rates, are trained
    as one program. Others are trained one at a time, so that only one is in memory. One that
    diverges in its first epoch is left unfitted.
    """
    waiting: list[tuple[Classifier, Trainer]] = []
    for classifier in classifiers:
        trainer = classifier._begin(X, y, validation)
        assert trainer is not None
        key = likeness(trainer)
        if waiting and key != likeness(waiting[0][1]):
            yield from _finish(waiting)
        waiting.append((classifier, trainer))
        size = getattr(trainer.data.inputs, "nbytes", 0)
        del trainer
        if key is None or len(waiting) >= min(_MOST_TOGETHER, _MOST_BYTES / size):
            yield from _finish(waiting)
    yield from _finish(waiting)


def _finish(waiting: list[tuple[Classifier, Trainer]]) -> list[tuple[Classifier, float]]:
    """Train all that are waiting, and empty the list."""
    start = time.perf_counter()
    if len(waiting) > 1:
        run_together([trainer for _, trainer in waiting])
    elif waiting:
        with contextlib.suppress(FloatingPointError):
            waiting[0][1].run()
    for classifier, trainer in waiting:
        if trainer.best is not None:
            classifier._end(trainer)
    fitted = [
        (classifier, (time.perf_counter() - start) / len(waiting)) for classifier, _ in waiting
    ]
    waiting.clear()
    return fitted
