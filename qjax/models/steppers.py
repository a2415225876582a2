"""From the options `method` and `alpha` to a layer."""

import dataclasses

from flax import nnx

from qjax.config.defaults import Values
from qjax.evolution import Tableau, get_method
from qjax.nn import HamiltonianLayer


def stepper_settings(settings: Values) -> Values:
    """Check the method, and turn a `Tableau` into data that can be saved."""
    method = settings.get("method", "original")
    if isinstance(method, Tableau):
        return settings | {"method": dataclasses.asdict(method)}
    if method != "original" and not isinstance(method, dict):
        get_method(method)
    return settings


def build_stepper(settings: Values, size: int, rngs: nnx.Rngs) -> HamiltonianLayer | None:
    """Return the chosen stepper, or None for the model's original layer."""
    method = settings["method"]
    if method == "original":
        return None
    method = Tableau(**method) if isinstance(method, dict) else method
    return HamiltonianLayer(size, method=method, alpha=settings["alpha"], rngs=rngs)
