"""What the option `model` may be: a name, a builder of a network, or a subclass of `Model`."""

from collections.abc import Mapping
from typing import Any

from flax import nnx

from qjax.config.defaults import TRAINING, Defaults
from qjax.models.base import own_model


def model_defaults(model: Any, named: Mapping[str, Defaults], for_network: Defaults) -> Defaults:
    """Return the defaults of a model of any of the three kinds."""
    if isinstance(model, str):
        return named[model]
    if own := own_model(model):
        return Defaults(lambda _: {"model": own} | TRAINING | own.defaults)
    if not callable(model) or isinstance(model, nnx.Module):
        raise ValueError(
            "model must be a name, a subclass of qjax.models.Model, or a class or function that "
            "builds an NNX network; pass the class, not an instance."
        )
    return for_network
