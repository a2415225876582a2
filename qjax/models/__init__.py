"""Models: each is a featuriser, a network and an optimiser. See `Model`."""

from qjax.models.base import Model, Parts
from qjax.models.features import FeatureModel
from qjax.models.pretrained import PretrainedEncoder
from qjax.models.qlm_ee import QlmEE, QlmNetwork
from qjax.models.qmnn import Qmnn, QmnnNetwork
from qjax.models.transfer import FineTunedTransfer, FrozenTransfer, TransferNetwork

__all__ = [
    "FeatureModel",
    "FineTunedTransfer",
    "FrozenTransfer",
    "Model",
    "Parts",
    "PretrainedEncoder",
    "QlmEE",
    "QlmNetwork",
    "Qmnn",
    "QmnnNetwork",
    "TransferNetwork",
]
