"""Opening a saved run."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from qjax.config.custom import describe, is_custom, with_code
from qjax.notices import warn
from qjax.predictors.base import Predictor
from qjax.predictors.dialogues import DialoguePredictor
from qjax.predictors.texts import TextPredictor
from qjax.runs.folder import Run, read_run

P = TypeVar("P", bound=Predictor)


def load_predictor(path: str | os.PathLike[str]) -> Predictor:
    """Return the predictor of a run on texts or dialogues."""

    def blank(run: Run) -> Predictor:
        if run.manifest["estimator"] == "CircuitClassifier":
            raise ValueError(
                f"{path} classifies numeric features; use it from Python, with qjax.load."
            )
        kinds = {kind._kind: kind for kind in (TextPredictor, DialoguePredictor)}
        return kinds[run.manifest["estimator"]]()

    return load_with(path, blank, {})


def load_with(
    path: str | os.PathLike[str], blank: Callable[[Run], P], code: Mapping[str, Any]
) -> P:
    """Read a run, put the caller's own code in its settings, and restore it into `blank(run)`."""
    run = read_run(Path(path))
    for name, given in code.items():
        if not is_custom(saved := run.settings.get(name, {})):
            raise ValueError(f"The run in {path} needs no code for {name}; leave it out.")
        if describe(given) != saved:
            warn(f"This {name} differs in source or arguments from the run's {saved['custom']}.")
    run = run._replace(settings=with_code(run.settings, code))
    try:
        return blank(run)._restore(run)
    except (KeyError, TypeError) as error:
        raise ValueError(f"The run in {path} is damaged, or from a newer qjax: {error}.") from error
