"""scikit-learn estimators: fit, predict, save and load."""

from qjax.estimators.circuit import CircuitClassifier
from qjax.estimators.dialogue import DialogueClassifier
from qjax.estimators.loading import load
from qjax.estimators.text import TextClassifier, TextEncoder

__all__ = ["CircuitClassifier", "DialogueClassifier", "TextClassifier", "TextEncoder", "load"]
