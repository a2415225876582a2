"""Each model's defaults and paper preset.

A model's defaults name exactly the options that it uses, given the choices made so far. None marks
a value that follows from the data or the encoder.
"""

from qjax.config.defaults.common import ENCODER, Values
from qjax.config.defaults.qlm_ee import qlm_defaults, qlm_preset
from qjax.config.defaults.qmnn import qmnn_defaults, qmnn_preset
from qjax.config.defaults.transfer import features_defaults, transfer_defaults, transfer_preset

__all__ = [
    "ENCODER",
    "Values",
    "features_defaults",
    "qlm_defaults",
    "qlm_preset",
    "qmnn_defaults",
    "qmnn_preset",
    "transfer_defaults",
    "transfer_preset",
]
