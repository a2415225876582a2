"""QMNN."""

from qjax.config.defaults.common import (
    ENCODER,
    PUBLISHED,
    TRAINING,
    TUNING,
    Values,
    published_stepper,
    stepper,
)

_NETWORK: Values = {
    "model": "qmnn",
    "modalities": {},
    "use_text": True,
    "speakers": False,
    "standardize": True,
    "dimension": 50,
    "hidden_size": 64,
    "scale_readout": True,
    "tanh_logits": False,
    "dropout": 0.1,
    "input_dropout": 0.2,
}
_TRAINING: Values = {
    "batch_size": 16,
    "unitary_learning_rate": 1e-3,
    "learning_rate": 2.5e-3,
    "weight_decay": 3.0,
    "select_by": "weighted_f1",
    "patience": 0,
}
_TUNED: Values = {
    "batch_size": 4,
    "input_dropout": 0.1,
    "learning_rate": 1e-3,
    "weight_decay": 0.01,
}
_PAPER: Values = {
    "dimension": 50,
    "hidden_size": 24,
    "dropout": 0.1,
    "tanh_logits": True,
    "speakers": False,
    "optimizer": "rmsprop",
    "learning_rate": 1e-3,
    "unitary_learning_rate": 1e-3,
    "epochs": 100,
    "clip_norm": 0.8,
    "select_by": "loss",
}


def qmnn_defaults(chosen: Values) -> Values:
    """Defaults for QMNN, whose encoder is frozen unless that is turned off."""
    values = _NETWORK | stepper(chosen.get("method", "original")) | TRAINING | _TRAINING
    if not chosen.get("use_text", True):
        return values
    values |= ENCODER | {"freeze": True}
    return values if chosen.get("freeze", True) else values | TUNING | _TUNED


def qmnn_preset(chosen: Values) -> Values:
    """Fan et al.'s QMNN-QRK2, at the sizes of the example that QMNN's authors released."""
    return PUBLISHED | _PAPER | published_stepper(chosen.get("method", "qrk2"))
