"""From the options that a user gave to the complete, checked settings of a run."""

import difflib
import math
import numbers
import os
from collections.abc import Mapping
from typing import Any

from qjax.config.custom import is_custom
from qjax.config.defaults import Layer, Values
from qjax.config.options import OPTIONS

_DECIDING = (
    "model",
    "freeze",
    "head",
    "projection",
    "method",
    "entangling_layers",
    "use_text",
    "density_features",
)


def resolve(given: Mapping[str, Any], defaults: Layer, preset: Layer | None = None) -> Values:
    """Lay the given options over the preset, and that over the model's defaults.

    Options that are None count as not given. One that the model does not use is an error.
    """
    explicit = {name: check(name, value) for name, value in given.items() if value is not None}
    if "preset" in explicit and preset is None:
        raise ValueError("Only the built-in models have a preset; leave it out.")
    chosen = (preset(explicit) if preset and "preset" in explicit else {}) | explicit
    settings = {name: chosen.get(name, default) for name, default in defaults(chosen).items()}
    if unused := [name for name in explicit if name not in settings]:
        context = ", ".join(f"{name}={settings[name]}" for name in _DECIDING if name in settings)
        raise ValueError(f"{', '.join(unused)} would have no effect with {context}; leave it out.")
    return settings


def check(name: str, value: Any) -> Any:
    """Return an option's value as a plain Python one, or say what is wrong with it."""
    if name not in OPTIONS:
        close = difflib.get_close_matches(name, OPTIONS, n=1)
        raise ValueError(f"Unknown option {name!r}" + (f"; try {close[0]!r}." if close else "."))
    rule = OPTIONS[name]
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    elif type(value).__module__ == "numpy":
        value = value.tolist()
    if is_custom(value):
        raise ValueError(f"{name} stands for the code {value['custom']}; pass that from Python.")
    if rule.takes_objects and not isinstance(value, str):
        return value
    accepted = numbers.Real if rule.kind is float else rule.kind
    if not isinstance(value, accepted) or isinstance(value, bool) != (rule.kind is bool):
        raise ValueError(f"{name} is {value!r}, but must be of type {rule.kind.__name__}.")
    value = rule.kind(value)
    if rule.choices and value not in rule.choices:
        raise ValueError(f"{name} is {value!r}; use one of {', '.join(rule.choices)}.")
    if rule.kind is float and not math.isfinite(value):
        raise ValueError(f"{name} is {value}, but must be finite.")
    if rule.minimum is not None and value < rule.minimum:
        raise ValueError(f"{name} is {value}, but must be at least {rule.minimum}.")
    if rule.below is not None and value >= rule.below:
        raise ValueError(f"{name} is {value}, but must be below {rule.below}.")
    return value
