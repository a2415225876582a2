"""Flax NNX layers. Each owns parameters and calls pure functions.

Layers with dropout take a `key`, and are deterministic without one.
"""

from qjax.nn.encoder import Encoder, EncoderConfig
from qjax.nn.hamiltonian import HamiltonianLayer
from qjax.nn.heads import Circuit, DenseHead, QuantumHead
from qjax.nn.layers import Affine, assign, dropout, named_weights, to_tensors
from qjax.nn.modalities import Modalities
from qjax.nn.segments import segment_means
from qjax.nn.words import WordVectors

__all__ = [
    "Affine",
    "Circuit",
    "DenseHead",
    "Encoder",
    "EncoderConfig",
    "HamiltonianLayer",
    "Modalities",
    "QuantumHead",
    "WordVectors",
    "assign",
    "dropout",
    "named_weights",
    "segment_means",
    "to_tensors",
]
