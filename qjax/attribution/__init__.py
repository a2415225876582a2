"""Shapley values of any scoring function, for many games at once."""

from qjax.attribution.games import Attribution, Game, Limits, solve
from qjax.attribution.to_shap import to_explanation
from qjax.attribution.trees import Merge

__all__ = ["Attribution", "Game", "Limits", "Merge", "solve", "to_explanation"]
