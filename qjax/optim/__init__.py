"""Optimisers, as optax transformations."""

from qjax.optim.adam import Adam

__all__ = ["Adam"]
