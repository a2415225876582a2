"""QLM-EE."""

from qjax.config.defaults.common import (
    ENCODER,
    PUBLISHED,
    TRAINING,
    TUNING,
    Values,
    published_stepper,
    stepper,
)
from qjax.config.ranges import integer_list

_NETWORK: Values = {
    "model": "qlm-ee",
    "ngrams": 2,
    "dimension": 8,
    "measurements": 128,
    "window_pooling": "mean",
    "scale_readout": True,
    "dropout": 0.0,
    "input_dropout": 0.1,
}
_FROM_SCRATCH: Values = {
    "lowercase": True,
    "max_length": 4096,
    "word_spread": 0.02,
    "input_dropout": 0.5,
    "learning_rate": 4e-3,
    "patience": 0,
}
_PAPER: Values = {
    "ngrams": 2,
    "dimension": 8,
    "measurements": 1000,
    "window_pooling": "max",
    "word_spread": 1.0,
    "dropout": 0.1,
    "epochs": 50,
    "learning_rate": 5e-4,
    "l2": 1e-3,
    "select_by": "accuracy",
}


def qlm_defaults(chosen: Values) -> Values:
    """Defaults for QLM-EE, from scratch unless an encoder is named."""
    values = _NETWORK | _entangler(chosen) | TRAINING
    if "encoder" not in chosen:
        return values | _FROM_SCRATCH
    values |= {name: value for name, value in ENCODER.items() if name != "pooling"}
    return values | {"freeze": False} | ({} if chosen.get("freeze") else TUNING)


def qlm_preset(chosen: Values) -> Values:
    """Fan et al.'s QLM-EE-QRK4. They give ranges, of which these match their parameter count."""
    return PUBLISHED | _PAPER | published_stepper(chosen.get("method", "qrk4"))


def _entangler(chosen: Values) -> Values:
    if integer_list(chosen.get("ngrams", _NETWORK["ngrams"])) == [1]:
        return {}
    values = stepper(chosen.get("method", "gauss4"))
    if values["method"] != "original":
        return values
    layers = chosen.get("entangling_layers", 2)
    return values | {"entangling_layers": layers} | ({"hidden_size": 256} if layers == 2 else {})
