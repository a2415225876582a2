"""Optimisers, as optax transformations."""

from qjax.optim.adam import Adam
from qjax.optim.unitary import unitary_rmsprop, unitary_sgd

__all__ = ["Adam", "unitary_rmsprop", "unitary_sgd"]
