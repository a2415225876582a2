"""Heads, which map a vector of features to logits."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from qjax.circuits import Ansatz, amplitude_encode, apply_ansatz, expect_z, normalize, qubits_for
from qjax.circuits.shots import measure_z
from qjax.circuits.states import check_memory
from qjax.nn.layers import Affine, Named, dropout, host_rng, prefixed, weight


class Circuit(nnx.Module):
    """An ansatz with its angles, drawn from U(0, 2π): at zero, real states have no gradient."""

    def __init__(self, ansatz: Ansatz, depth: int, *, trained: bool = True, rngs: nnx.Rngs) -> None:
        self.ansatz = ansatz
        angles = host_rng(rngs).uniform(0, 2 * np.pi, ansatz.weight_shape(depth))
        self.angles = weight(angles, trained=trained)

    def __call__(self, state: Array) -> Array:
        """Apply the circuit to states `(..., 2**n)`."""
        return apply_ansatz(state, self.angles[...], self.ansatz)


class QuantumHead(nnx.Module):
    """Amplitude encoding, a circuit, ⟨Z⟩ on each wire, and an affine map to the classes.

    Args:
        in_features: The number of features.
        num_classes: The number of logits.
        circuit: The circuit, which sets the number of qubits n.
        projection: Map the features to 2**n − 1 values by a trained affine map, and append a 1.
            ⟨Z⟩ is quadratic in the amplitudes; the constant gives it a linear term.
        pad_with: Without a projection, the value of the amplitudes past the features.
        pad_first: Pad the raw features, as PennyLane does. Otherwise they are normalised, padded
            and normalised again, as in Buonaiuto et al.
        scale_readout: Multiply ⟨Z⟩ by 2**(n/2), since a random state's spreads by the inverse.
        shots: In training, estimate ⟨Z⟩ and its parameter-shift gradient from this many shots.
        dropout: The dropout rate on the features.
        rngs: The source of the initial weights.
    """

    def __init__(
        self,
        in_features: int,
        num_classes: int,
        circuit: Circuit,
        *,
        projection: bool = False,
        pad_with: float = 0.0,
        pad_first: bool = False,
        scale_readout: bool = True,
        shots: int | None = None,
        dropout: float = 0.0,
        rngs: nnx.Rngs,
    ) -> None:
        num_qubits = circuit.ansatz.num_qubits
        if not projection and in_features > 2**num_qubits:
            raise ValueError(
                f"{num_qubits} qubit(s) cannot hold {in_features} features; use at least "
                f"{qubits_for(in_features)} qubits, or a projection."
            )
        check_memory(num_qubits, (in_features if projection else 1,))
        rng = host_rng(rngs)
        # The projected values start out no longer, together, than the constant beside them.
        self.projection = nnx.data(
            Affine.random(in_features, 2**num_qubits - 1, rng, 2 ** (-num_qubits / 2))
            if projection
            else None
        )
        self.circuit = circuit
        self.readout = Affine.random(num_qubits, num_classes, rng)
        self.pad_with, self.pad_first, self.dropout = pad_with, pad_first, dropout
        self.shots = shots
        self.readout_scale = 2 ** (num_qubits / 2) if scale_readout else 1.0

    def encode(self, features: Array) -> Array:
        """Return the states `(..., 2**n)` that enter the circuit."""
        features, num_qubits = jnp.asarray(features), self.circuit.ansatz.num_qubits
        if self.projection is not None:
            return amplitude_encode(self.projection(features), num_qubits, pad_with=1.0)
        features = features if self.pad_first else normalize(features)
        return amplitude_encode(features, num_qubits, pad_with=self.pad_with)

    def __call__(self, features: Array, key: Array | None = None) -> Array:
        """Map `(..., in_features)` to `(..., num_classes)`."""
        state, circuit = self.encode(dropout(features, self.dropout, key)), self.circuit
        if self.shots and key is not None:
            z = measure_z(state, circuit.angles[...], circuit.ansatz, shots=self.shots, key=key)
            return self.read(z)
        return self.read(expect_z(circuit(state)))

    def read(self, z: Array) -> Array:
        """Map each wire's ⟨Z⟩, however it was measured, to logits."""
        return self.readout(self.readout_scale * z)

    def named(self) -> Named:
        """The weights, by their saved names."""
        projection = prefixed("projection", self.projection.named()) if self.projection else {}
        return (
            projection | {"angles": self.circuit.angles} | prefixed("readout", self.readout.named())
        )


class DenseHead(nnx.Module):
    """A classical head: dropout and an affine map, after one GELU layer if `hidden_size` is set."""

    def __init__(
        self,
        in_features: int,
        num_classes: int,
        *,
        hidden_size: int | None = None,
        random_hidden: bool = False,
        dropout: float = 0.0,
        rngs: nnx.Rngs,
    ) -> None:
        rng = host_rng(rngs)
        self.hidden = nnx.data(
            Affine.random(in_features, hidden_size, rng, trained=not random_hidden)
            if hidden_size
            else None
        )
        self.readout = Affine.random(hidden_size or in_features, num_classes, rng)
        self.dropout = dropout

    def __call__(self, features: Array, key: Array | None = None) -> Array:
        """Map `(..., in_features)` to `(..., num_classes)`."""
        x = dropout(jnp.asarray(features), self.dropout, key)
        return self.readout(x if self.hidden is None else jax.nn.gelu(self.hidden(x)))

    def named(self) -> Named:
        """The weights, by their saved names."""
        hidden = prefixed("hidden", self.hidden.named()) if self.hidden else {}
        return hidden | prefixed("readout", self.readout.named())
