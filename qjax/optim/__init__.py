"""Optimisers, as optax transformations."""

from qjax.optim.recipe import Recipe
from qjax.optim.unitary import unitary_rmsprop, unitary_sgd

__all__ = ["Recipe", "unitary_rmsprop", "unitary_sgd"]
