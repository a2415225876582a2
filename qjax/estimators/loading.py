"""Opening a saved run as an estimator."""

import os
from typing import Any

from qjax.estimators.base import Classifier
from qjax.estimators.circuit import CircuitClassifier
from qjax.estimators.dialogue import DialogueClassifier
from qjax.estimators.text import TextClassifier
from qjax.predictors import load_with

_ESTIMATORS = {
    kind.__name__: kind for kind in (CircuitClassifier, DialogueClassifier, TextClassifier)
}


def load(path: str | os.PathLike[str], **code: Any) -> Classifier:
    """Return the fitted estimator in a run folder. This needs no network and runs no saved code.

    If the run was trained with your own `head`, `method` or `model`, pass it under that name.
    """
    return load_with(path, lambda run: _ESTIMATORS[run.manifest["estimator"]](**run.settings), code)
