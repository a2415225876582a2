"""Each model's defaults and paper preset.

A model's defaults name exactly the options that it uses, given the choices made so far. None marks
a value that follows from the data or the encoder.
"""

from collections.abc import Mapping
from typing import Any

from qjax.config.ranges import integer_list

Values = dict[str, Any]

TRAINING: Values = {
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
    "max_length": None,
    "lowercase": None,
}
# Strong decay regularises a head better than stopping early on a few hundred rows does.
_ON_FIXED_FEATURES: Values = {
    "standardize": True,
    "learning_rate": 3e-3,
    "weight_decay": 1.0,
    "select_by": "last",
    "patience": 0,
}
_TUNING: Values = {"encoder_learning_rate": None, "encoder_dropout": 0.0}

_PUBLISHED: Values = {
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
_BUONAIUTO: Values = _PUBLISHED | {
    "encoder": "dbmdz/bert-base-italian-xxl-cased",
    "pooling": "first",
    "pool_layers": "last",
    "dropout": 0.0,
    "projection": False,
    "ansatz": "basic",
    "depth": 6,
    "pad_with": 0.01,
    "pad_first": False,
    "select_by": "last",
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
    values = {"preset": None} | _head(chosen, projection=True) | TRAINING | _ON_FIXED_FEATURES
    return values | ({"weight_decay": 5.0} if values.get("projection") else {})


def transfer_defaults(chosen: Mapping[str, Any]) -> Values:
    """Defaults for a head on a pretrained encoder."""
    common = {"model": "transfer", "preset": None, "freeze": False} | ENCODER
    if chosen.get("freeze"):
        return common | features_defaults(chosen)
    return common | _TUNING | _head(chosen, projection=False) | TRAINING


def qlm_defaults(chosen: Mapping[str, Any]) -> Values:
    """Defaults for QLM-EE, from scratch unless an encoder is named."""
    values: Values = {
        "model": "qlm-ee",
        "preset": None,
        "ngrams": 2,
        "dimension": 8,
        "measurements": 128,
        "window_pooling": "mean",
    }
    values |= {"scale_readout": True, "dropout": 0.0, "input_dropout": 0.1} | TRAINING
    if integer_list(chosen.get("ngrams", 2)) != [1]:
        values |= _stepper(chosen, "gauss4")
    if values.get("method") == "original":
        values["entangling_layers"] = chosen.get("entangling_layers", 2)
        values |= {"hidden_size": 256} if values["entangling_layers"] == 2 else {}
    if "encoder" not in chosen:
        values |= {"learning_rate": 4e-3, "input_dropout": 0.5, "patience": 0}
        return values | {"lowercase": True, "max_length": 4096, "word_spread": 0.02}
    values |= {name: value for name, value in ENCODER.items() if name != "pooling"}
    return values | {"freeze": False} | ({} if chosen.get("freeze") else _TUNING)


def qlm_preset(chosen: Mapping[str, Any]) -> Values:
    """Fan et al.'s QLM-EE-QRK4. They give ranges, of which these match their parameter count."""
    sizes = {"ngrams": 2, "dimension": 8, "measurements": 1000, "word_spread": 1.0, "dropout": 0.1}
    training = {"epochs": 50, "learning_rate": 5e-4, "l2": 1e-3, "select_by": "accuracy"}
    return _PUBLISHED | sizes | {"window_pooling": "max"} | training | _fan_stepper(chosen, "qrk4")


def qmnn_defaults(chosen: Mapping[str, Any]) -> Values:
    """Defaults for QMNN, whose encoder is frozen unless that is turned off."""
    values: Values = {
        "model": "qmnn",
        "preset": None,
        "modalities": {},
        "use_text": True,
        "speakers": True,
    }
    values |= {"standardize": True, "dimension": 100, "hidden_size": 64, "scale_readout": True}
    values |= {"tanh_logits": False, "dropout": 0.1, "input_dropout": 0.1} | _stepper(
        chosen, "original"
    )
    values |= TRAINING | {"unitary_learning_rate": 1e-3, "select_by": "weighted_f1", "patience": 5}
    if not chosen.get("use_text", True):
        return values
    values |= ENCODER | {"freeze": True}
    return values if chosen.get("freeze", True) else values | _TUNING | {"batch_size": 4}


def qmnn_preset(chosen: Mapping[str, Any]) -> Values:
    """Fan et al.'s QMNN-QRK2, at the sizes of the example that QMNN's authors released."""
    sizes = {
        "dimension": 50,
        "hidden_size": 24,
        "dropout": 0.1,
        "tanh_logits": True,
        "speakers": False,
    }
    training = {"optimizer": "rmsprop", "learning_rate": 1e-3, "unitary_learning_rate": 1e-3}
    training |= {"epochs": 100, "clip_norm": 0.8, "select_by": "loss"}
    return _PUBLISHED | sizes | training | _fan_stepper(chosen, "qrk2")


def _stepper(chosen: Mapping[str, Any], default: str) -> Values:
    method = chosen.get("method", default)
    return {"method": method} | ({} if method == "original" else {"alpha": 0.1})


def _fan_stepper(chosen: Mapping[str, Any], default: str) -> Values:
    method = chosen.get("method", default)
    return {"method": method, "alpha": 1e-5 if str(method).startswith("qrk") else 1.0}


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
