"""Each model's defaults and paper preset.

A model's defaults name exactly the options that it uses, given the choices made so far. None marks
a value that follows from the data or the encoder.
"""

from collections.abc import Mapping
from typing import Any

Values = dict[str, Any]

TRAINING: Values = {
    "epochs": None,
    "batch_size": 32,
    "learning_rate": 1e-3,
    "schedule": "linear",
    "weight_decay": 0.01,
    "clip_norm": 1.0,
    "class_weight": "sqrt",
    "validation_fraction": 0.1,
    "select_by": "mcc",
    "patience": 3,
    "random_state": 0,
}
ENCODER: Values = {
    "encoder": "sentence-transformers/all-MiniLM-L6-v2",
    "pooling": "mean",
    "pool_layers": None,
    "max_length": None,
    "lowercase": None,
}
_ON_FIXED_FEATURES: Values = {
    "standardize": True,
    "dropout": 0.1,
    "learning_rate": 3e-3,
    "patience": 10,
}

_BUONAIUTO: Values = {
    "encoder": "dbmdz/bert-base-italian-xxl-cased",
    "pooling": "first",
    "pool_layers": "last",
    "standardize": False,
    "dropout": 0.0,
    "projection": False,
    "ansatz": "basic",
    "depth": 6,
    "pad_with": 0.01,
    "pad_first": False,
    "scale_readout": False,
    "batch_size": 32,
    "schedule": "constant",
    "weight_decay": 0.0,
    "clip_norm": 0.0,
    "class_weight": "none",
    "select_by": "last",
    "patience": 0,
}
_BUONAIUTO_QUANTUM: Values = {"epochs": 7, "learning_rate": 1e-5, "encoder_learning_rate": 1e-5}
_BUONAIUTO_CLASSICAL: Values = {
    "epochs": 5,
    "learning_rate": 2e-5,
    "encoder_learning_rate": 2e-5,
    "max_length": 64,
}


def transfer_preset(chosen: Mapping[str, Any]) -> Values:
    """The settings of Buonaiuto et al., for their quantum model or its classical twin."""
    quantum = chosen.get("head", "quantum") == "quantum"
    return _BUONAIUTO | (_BUONAIUTO_QUANTUM if quantum else _BUONAIUTO_CLASSICAL)


def features_defaults(chosen: Mapping[str, Any]) -> Values:
    """Defaults for a head on fixed features."""
    return {"preset": None} | _head(chosen, projection=True) | TRAINING | _ON_FIXED_FEATURES


def transfer_defaults(chosen: Mapping[str, Any]) -> Values:
    """Defaults for a head on a pretrained encoder."""
    common = {"model": "transfer", "preset": None, "freeze": False} | ENCODER
    if chosen.get("freeze"):
        return common | features_defaults(chosen)
    return (
        common
        | {"encoder_learning_rate": None, "encoder_dropout": None}
        | _head(chosen, projection=False)
        | TRAINING
    )


def _head(chosen: Mapping[str, Any], *, projection: bool) -> Values:
    head = chosen.get("head", "quantum")
    values: Values = {"head": head, "dropout": 0.1}
    if head == "mlp":
        values["hidden_size"] = 128
    if head != "quantum":
        return values
    projection = chosen.get("projection", projection)
    values |= {
        "projection": projection,
        "qubits": None,
        "ansatz": "strong" if projection else "basic",
        "depth": 2 if projection else 6,
        "entangle": True,
        "train_angles": True,
        "scale_readout": True,
    }
    return values if projection else values | {"pad_with": 0.01, "pad_first": False}
