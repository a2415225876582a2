"""Defaults that several models share."""

from typing import Any

Values = dict[str, Any]

TRAINING: Values = {
    "preset": None,
    "epochs": None,
    "batch_size": 32,
    "learning_rate": 1e-3,
    "schedule": "linear",
    "weight_decay": 0.01,
    "l2": 0.0,
    "optimizer": "adam",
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
    "precision": None,
    "max_length": None,
    "lowercase": None,
}
TUNING: Values = {"encoder_learning_rate": None, "encoder_dropout": 0.0}

PUBLISHED: Values = {
    "standardize": False,
    "scale_readout": False,
    "encoder_dropout": 0.1,
    "input_dropout": 0.0,
    "batch_size": 32,
    "schedule": "constant",
    "weight_decay": 0.0,
    "clip_norm": 0.0,
    "class_weight": "none",
    "patience": 0,
}
"""What every preset turns off, because neither paper uses it."""


def stepper(method: Any) -> Values:
    """The options of a stepper, or of a model's original layer."""
    return {"method": method} | ({} if method == "original" else {"alpha": 0.1})


def published_stepper(method: Any) -> Values:
    """Fan et al. give α for their quantum-like methods only; the others take a whole step."""
    return {"method": method, "alpha": 1e-5 if str(method).startswith("qrk") else 1.0}
