"""Each model's defaults and paper preset.

A model's defaults name exactly the options that it uses, given the choices made so far. None marks
a value that follows from the data or the encoder.
"""

from collections.abc import Callable
from typing import NamedTuple

from qjax.config.defaults import dialogues, qlm_ee, transfer, words
from qjax.config.defaults.common import ENCODER, TRAINING, Values

Layer = Callable[[Values], Values]


class Defaults(NamedTuple):
    """Two functions of the choices made so far."""

    usual: Layer
    preset: Layer | None = None


TEXT_MODELS = {
    "transfer": Defaults(transfer.transfer_defaults, transfer.transfer_preset),
    "qlm-ee": Defaults(qlm_ee.qlm_defaults, qlm_ee.qlm_preset),
    "nnqlm": Defaults(words.density_defaults, words.density_preset),
    "c-nnqlm": Defaults(words.density_defaults, words.density_preset),
    "text-cnn": Defaults(words.cnn_defaults, words.cnn_preset),
    "fasttext": Defaults(words.fasttext_defaults, words.fasttext_preset),
    "lstm": Defaults(words.lstm_defaults, words.lstm_preset),
}
DIALOGUE_MODELS = {
    "qmnn": Defaults(dialogues.qmnn_defaults, dialogues.qmnn_preset),
    "dialogue-rnn": Defaults(dialogues.rnn_defaults, dialogues.rnn_preset),
    "mult": Defaults(dialogues.mult_defaults, dialogues.mult_preset),
}
FEATURES = Defaults(transfer.features_defaults, transfer.transfer_preset)
OWN_ON_WORDS = Defaults(words.word_defaults)
OWN_ON_DIALOGUES = Defaults(dialogues.dialogue_defaults)

__all__ = [
    "DIALOGUE_MODELS",
    "ENCODER",
    "FEATURES",
    "OWN_ON_DIALOGUES",
    "OWN_ON_WORDS",
    "TEXT_MODELS",
    "TRAINING",
    "Defaults",
    "Layer",
    "Values",
]
