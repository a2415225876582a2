"""The sentence baselines, which read word vectors."""

from qjax.config.defaults.common import ENCODER, PUBLISHED, TRAINING, Values

_WORDS: Values = TRAINING | {
    "vectors": ENCODER["encoder"],
    "train_vectors": True,
    "dimension": 300,
    "lowercase": True,
    "max_length": 4096,
    "input_dropout": 0.1,
    "patience": 0,
}
_DENSITY: Values = {
    "dimension": 50,
    "max_length": 512,
    "dropout": 0.1,
    "input_dropout": 0.3,
    "learning_rate": 3e-3,
}
_FILTERS: Values = {"filters": 32, "filter_sizes": None}
_PAPER: Values = PUBLISHED | {"select_by": "accuracy"}


def word_defaults(chosen: Values) -> Values:
    """Defaults for a user's own network on word vectors."""
    return {"model": chosen["model"]} | _WORDS


def density_defaults(chosen: Values) -> Values:
    """Defaults for NNQLM and C-NNQLM."""
    features = chosen.get("density_features", "full")
    values = word_defaults(chosen) | _DENSITY | {"density_features": features}
    if features == "convolution":
        values |= _FILTERS
    elif features == "diagonal":
        values |= {"learning_rate": 9e-3}
    if chosen["model"] == "nnqlm":
        return values
    values |= {"phase_sharing": "none", "conjugate": False, "word_spread": 0.0}
    return values if features == "full" else values | {"hidden_size": 128}


def density_preset(chosen: Values) -> Values:
    """The sizes of the released code; its classification script trains with Adam."""
    sizes = {"dimension": 50, "filters": 65, "filter_sizes": 40, "word_spread": 1.0}
    return _PAPER | sizes | {"learning_rate": 1e-3, "l2": 1e-4, "epochs": 20}


def cnn_defaults(chosen: Values) -> Values:
    """Defaults for Text-CNN."""
    own = {"filters": 100, "filter_sizes": "3-5", "dropout": 0.5, "max_norm": 3.0}
    return word_defaults(chosen) | own | {"learning_rate": 2e-3, "input_dropout": 0.3}


def cnn_preset(chosen: Values) -> Values:
    """Kim's settings."""
    return _PAPER | {"optimizer": "adadelta", "learning_rate": 1.0, "batch_size": 50, "epochs": 25}


def fasttext_defaults(chosen: Values) -> Values:
    """Defaults for fastText."""
    own = {"vectors": "random", "dimension": 16, "buckets": 2**17, "learning_rate": 1e-2}
    return word_defaults(chosen) | own | {"input_dropout": 0.3}


def fasttext_preset(chosen: Values) -> Values:
    """The defaults of the fastText program, since Fan et al. give none."""
    training = {"optimizer": "sgd", "learning_rate": 0.1, "schedule": "decay", "batch_size": 1}
    return _PAPER | training | {"dimension": 100, "buckets": 0, "epochs": 5, "select_by": "last"}


def lstm_defaults(chosen: Values) -> Values:
    """Defaults for the LSTM."""
    return word_defaults(chosen) | {"hidden_size": 64, "dropout": 0.5, "learning_rate": 3e-3}


def lstm_preset(chosen: Values) -> Values:
    """After the English CoLA baseline, since Trotta et al. give no settings."""
    return PUBLISHED | {"learning_rate": 1e-3, "epochs": 20, "select_by": "mcc"}
