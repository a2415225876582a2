"""Models: each is a featuriser, a network and an optimiser. See `Model`."""

from qjax.models.base import Duration, Model, Parts
from qjax.models.dialogues import DialogueModel
from qjax.models.features import FeatureModel
from qjax.models.pretrained import PretrainedEncoder
from qjax.models.qlm_ee import QlmEE, QlmNetwork
from qjax.models.qmnn import QmnnNetwork
from qjax.models.transfer import FineTunedTransfer, FrozenTransfer, TransferNetwork
from qjax.models.words import WordModel

__all__ = [
    "DialogueModel",
    "Duration",
    "FeatureModel",
    "FineTunedTransfer",
    "FrozenTransfer",
    "Model",
    "Parts",
    "PretrainedEncoder",
    "QlmEE",
    "QlmNetwork",
    "QmnnNetwork",
    "TransferNetwork",
    "WordModel",
]
