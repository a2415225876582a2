"""Flax NNX layers. Each owns parameters and calls pure functions.

Layers with dropout take a `key`, and are deterministic without one.
"""

from qjax.nn.encoder import Encoder, EncoderConfig
from qjax.nn.hamiltonian import HamiltonianLayer
from qjax.nn.heads import Circuit, DenseHead, QuantumHead
from qjax.nn.layers import Affine

__all__ = [
    "Affine",
    "Circuit",
    "DenseHead",
    "Encoder",
    "EncoderConfig",
    "HamiltonianLayer",
    "QuantumHead",
]
