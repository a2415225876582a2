"""Opening a saved run."""

import os
from pathlib import Path

from qjax.estimators.base import Classifier
from qjax.estimators.circuit import CircuitClassifier
from qjax.estimators.dialogue import DialogueClassifier
from qjax.estimators.text import TextClassifier
from qjax.runs.folder import read_run

_ESTIMATORS = {
    kind.__name__: kind for kind in (CircuitClassifier, DialogueClassifier, TextClassifier)
}


def load(path: str | os.PathLike[str]) -> Classifier:
    """Return the fitted estimator in a run folder. This needs no network and runs no saved code."""
    run = read_run(Path(path))
    try:
        return _ESTIMATORS[run.manifest["estimator"]](**run.settings)._restore(run)
    except (KeyError, TypeError) as error:
        raise ValueError(f"The run in {path} is damaged, or from a newer qjax: {error}.") from error
