"""Trained models in use: predicting, scoring, explaining and saving.

The estimators add fitting to these. They are apart so that a command which only predicts need not
import scikit-learn, which would be a quarter of its time.
"""

from qjax.predictors.base import Predictor
from qjax.predictors.dialogues import DialoguePredictor
from qjax.predictors.loading import load_predictor, load_with
from qjax.predictors.texts import TextPredictor

__all__ = ["DialoguePredictor", "Predictor", "TextPredictor", "load_predictor", "load_with"]
