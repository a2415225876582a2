from . import circuits as circuits
from . import models as models
from . import nn as nn
from . import optim as optim
from .circuits import Ansatz as Ansatz
from .circuits import Gate as Gate
from .circuits import amplitude_encode as amplitude_encode
from .circuits import angle_encode as angle_encode
from .circuits import apply_ansatz as apply_ansatz
from .circuits import basic_ansatz as basic_ansatz
from .circuits import basic_entangler as basic_entangler
from .circuits import expect_pauli as expect_pauli
from .circuits import expect_z as expect_z
from .circuits import probabilities as probabilities
from .circuits import strong_ansatz as strong_ansatz
from .circuits import strong_entangler as strong_entangler
from .data.corpora import Corpus as Corpus
from .data.corpora import load_corpus as load_corpus
from .data.tables import read_table as read_table
from .estimators import CircuitClassifier as CircuitClassifier
from .estimators import TextClassifier as TextClassifier
from .estimators import TextEncoder as TextEncoder
from .estimators import load as load
from .notices import QjaxWarning as QjaxWarning
from .notices import verbose as verbose
from .reports.curves import plot_history as plot_history

__version__: str
