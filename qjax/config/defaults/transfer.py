"""The transfer classifier, and its head on fixed features."""

from qjax.config.defaults.common import ENCODER, PUBLISHED, TRAINING, TUNING, Values

# Strong decay regularises a head better than stopping early on a few hundred rows does.
_ON_FIXED_FEATURES: Values = {
    "standardize": True,
    "learning_rate": 3e-3,
    "weight_decay": 1.0,
    "select_by": "last",
    "patience": 0,
}
_MLP: Values = {"hidden_size": 128, "random_hidden": None}
_QUANTUM: Values = {
    "qubits": None,
    "entangle": True,
    "train_angles": True,
    "scale_readout": True,
    "shots": None,
}
_PROJECTED: Values = {"projection": True, "ansatz": "strong", "depth": 2}
_PADDED: Values = {
    "projection": False,
    "ansatz": "basic",
    "depth": 6,
    "pad_with": 0.01,
    "pad_first": False,
}

_PAPER: Values = {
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
_PAPER_QUANTUM: Values = {"epochs": 7, "learning_rate": 1e-5, "encoder_learning_rate": 1e-5}
_PAPER_CLASSICAL: Values = {
    "epochs": 5,
    "learning_rate": 2e-5,
    "encoder_learning_rate": 2e-5,
    "max_length": 64,
}


def transfer_defaults(chosen: Values) -> Values:
    """Defaults for a head on a pretrained encoder."""
    common = {"model": "transfer", "freeze": False} | ENCODER
    if chosen.get("freeze"):
        return common | features_defaults(chosen)
    return common | TUNING | _head(chosen, projection=False) | TRAINING


def features_defaults(chosen: Values) -> Values:
    """Defaults for a head on fixed features."""
    values = _head(chosen, projection=True) | TRAINING | _ON_FIXED_FEATURES
    return values | ({"weight_decay": 5.0} if values.get("projection") else {})


def transfer_preset(chosen: Values) -> Values:
    """The settings of Buonaiuto et al., for their quantum model or its classical twin."""
    quantum = chosen.get("head", "quantum") == "quantum"
    return PUBLISHED | _PAPER | (_PAPER_QUANTUM if quantum else _PAPER_CLASSICAL)


def _head(chosen: Values, *, projection: bool) -> Values:
    head = chosen.get("head", "quantum")
    quantum = _QUANTUM | (_PROJECTED if chosen.get("projection", projection) else _PADDED)
    own: dict[str, Values] = {"quantum": quantum, "linear": {}, "mlp": _MLP}
    return {"head": head, "dropout": 0.1} | (own[head] if isinstance(head, str) else {})
