import numpy as np
import pytest

from qjax.config.defaults.transfer import transfer_defaults, transfer_preset
from qjax.config.settings import resolve


def settings(**given):
    return resolve(given, transfer_defaults, transfer_preset)


def test_paper_preset_is_as_published():
    quantum = settings(preset="paper")
    published = {"epochs": 7, "batch_size": 32, "learning_rate": 1e-5, "depth": 6, "pad_with": 0.01}
    assert quantum.items() >= (published | {"pooling": "first", "ansatz": "basic"}).items()
    twin = settings(preset="paper", head="linear")
    assert twin.items() >= {"epochs": 5, "encoder_learning_rate": 2e-5, "max_length": 64}.items()
    assert "depth" not in twin


def test_explicit_beats_preset_beats_default():
    chosen = settings(preset="paper", epochs=np.int64(2), batch_size=None)
    assert (chosen["epochs"], chosen["pooling"], chosen["random_state"]) == (2, "first", 0)
    assert type(chosen["epochs"]) is int


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"head": "linear", "depth": 2}, "depth would have no effect with .*head=linear"),
        ({"freeze": True, "encoder_learning_rate": 1.0}, "freeze=True"),
        ({"projection": True, "pad_with": 0.0}, "projection=True"),
        ({"epoch": 2}, "try 'epochs'"),
        ({"epochs": 0}, "at least 1"),
        ({"epochs": True}, "type int"),
        ({"freeze": "no"}, "type bool"),
        ({"dropout": 1}, "below 1"),
        ({"learning_rate": float("nan")}, "finite"),
        ({"head": "cnn"}, "quantum, linear, mlp"),
    ],
)
def test_unused_and_invalid_options_are_errors(given, message):
    with pytest.raises(ValueError, match=message):
        settings(**given)
