"""The models of dialogues."""

from qjax.config.defaults.common import (
    ENCODER,
    PUBLISHED,
    TRAINING,
    TUNING,
    Values,
    published_stepper,
    stepper,
)

_UTTERANCES: Values = TRAINING | {
    "modalities": {},
    "use_text": True,
    "standardize": True,
    "input_dropout": 0.2,
    "batch_size": 16,
    "select_by": "weighted_f1",
    "patience": 0,
}
_QMNN: Values = {
    "speakers": False,
    "dimension": 50,
    "hidden_size": 64,
    "scale_readout": True,
    "tanh_logits": False,
    "dropout": 0.1,
    "unitary_learning_rate": 1e-3,
    "learning_rate": 2.5e-3,
    "weight_decay": 3.0,
}
_DIALOGUE_RNN: Values = {
    "dimension": 150,
    "hidden_size": 100,
    "simple_attention": False,
    "active_listener": False,
    "inner_dropout": 0.1,
    "dropout": 0.25,
    "input_dropout": 0.5,
    "learning_rate": 2e-3,
    "weight_decay": 1.0,
}
_MULT: Values = {
    "dimension": 30,
    "layers": 5,
    "attention_heads": 5,
    "embedding_dropout": 0.25,
    "inner_dropout": 0.1,
    "dropout": 0.0,
    "learning_rate": 3e-3,
    "weight_decay": 1.0,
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


def dialogue_defaults(chosen: Values, own: Values | None = None) -> Values:
    """Defaults for a network on utterances, whose encoder is frozen unless that is turned off."""
    values = {"model": chosen["model"]} | _UTTERANCES | (own or {})
    if not chosen.get("use_text", True):
        return values
    values |= ENCODER | {"freeze": True, "context": None}
    return values if chosen.get("freeze", True) else values | TUNING | _TUNED


def qmnn_defaults(chosen: Values) -> Values:
    """Defaults for QMNN."""
    return dialogue_defaults(chosen, _QMNN | stepper(chosen.get("method", "original")))


def qmnn_preset(chosen: Values) -> Values:
    """Fan et al.'s QMNN-QRK2, at the sizes of the example that QMNN's authors released."""
    return PUBLISHED | _PAPER | published_stepper(chosen.get("method", "qrk2"))


def rnn_defaults(chosen: Values) -> Values:
    """Defaults for DialogueRNN."""
    return dialogue_defaults(chosen, _DIALOGUE_RNN)


def rnn_preset(chosen: Values) -> Values:
    """The released settings for MELD, but with the epoch chosen on validation data."""
    training = {"learning_rate": 5e-4, "l2": 1e-5, "batch_size": 30, "epochs": 100}
    return PUBLISHED | training | {"select_by": "loss"}


def mult_defaults(chosen: Values) -> Values:
    """Defaults for MulT."""
    return dialogue_defaults(chosen, _MULT)


def mult_preset(chosen: Values) -> Values:
    """The released settings."""
    training = {"learning_rate": 1e-3, "clip_norm": 0.8, "batch_size": 24, "epochs": 40}
    return PUBLISHED | training | {"select_by": "loss"}
