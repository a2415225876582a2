"""Opening a saved run."""

import os
from pathlib import Path
from typing import Any

from qjax.config.custom import describe, is_custom, with_code
from qjax.estimators.base import Classifier
from qjax.estimators.circuit import CircuitClassifier
from qjax.estimators.dialogue import DialogueClassifier
from qjax.estimators.text import TextClassifier
from qjax.notices import warn
from qjax.runs.folder import read_run

_ESTIMATORS = {
    kind.__name__: kind for kind in (CircuitClassifier, DialogueClassifier, TextClassifier)
}


def load(path: str | os.PathLike[str], **code: Any) -> Classifier:
    """Return the fitted estimator in a run folder. This needs no network and runs no saved code.

    If the run was trained with your own `head`, `method` or `model`, pass it under that name.
    """
    run = read_run(Path(path))
    for name, given in code.items():
        if not is_custom(saved := run.settings.get(name, {})):
            raise ValueError(f"The run in {path} needs no code for {name}; leave it out.")
        if describe(given) != saved:
            warn(f"This {name} differs in source or arguments from the run's {saved['custom']}.")
    run = run._replace(settings=with_code(run.settings, code))
    try:
        return _ESTIMATORS[run.manifest["estimator"]](**run.settings)._restore(run)
    except (KeyError, TypeError) as error:
        raise ValueError(f"The run in {path} is damaged, or from a newer qjax: {error}.") from error
