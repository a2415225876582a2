"""What papers on quantum machine learning report beside scores."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from qjax.circuits import Ansatz, apply_ansatz, expect_z
from qjax.circuits.states import as_inexact, count_qubits
from qjax.estimators.base import Classifier, take
from qjax.models import QlmEE
from qjax.models.heads import build_ansatz
from qjax.nn import QuantumHead

_ROWS, _MOST_AMPLITUDES = 256, 2**24
_QUBITS, _DEPTHS = (2, 4, 6, 8, 10), (1, 2, 4, 8)


def meyer_wallach(state: ArrayLike) -> Array:
    """Return Q = 2·(1 − the mean purity of a wire), for unit states `(..., 2**n)`.

    Q is 0 for a product state and 1 for a Bell or GHZ state.
    """
    return _meyer_wallach(as_inexact(state))


def gradient_variance(ansatz: Ansatz, depth: int, *, samples: int = 200, seed: int = 0) -> float:
    """Return the variance of ∂⟨Z₀⟩/∂θ, averaged over the angles θ.

    Each sample has uniform angles and a random real state, as amplitude encoding gives. A variance
    that falls exponentially with the qubits is a barren plateau.
    """
    rng = np.random.default_rng(seed)
    states = rng.normal(size=(samples, 2**ansatz.num_qubits)).astype(np.float32)
    states /= np.linalg.norm(states, axis=1, keepdims=True)
    angles = rng.uniform(0, 2 * np.pi, (samples, *ansatz.weight_shape(depth))).astype(np.float32)
    return float(np.asarray(_gradients(angles, states, ansatz)).var(axis=0).mean())


def gradient_table(settings: dict[str, Any]) -> list[dict[str, float]]:
    """Return the gradient variance of a quantum head's ansatz, by qubits and then by depth."""
    if settings.get("head") != "quantum" or not settings["depth"]:
        return []
    qubits, depth = settings["qubits"], settings["depth"]
    widths = _QUBITS if isinstance(settings["ansatz"], str) else ()
    sizes = sorted({*((n, depth) for n in (*widths, qubits)), *((qubits, d) for d in _DEPTHS)})
    ansatzes = {n: build_ansatz(settings | {"qubits": n}) for n, _ in sizes}
    return [
        {"qubits": n, "depth": d, "variance": gradient_variance(ansatzes[n], d)}
        for n, d in sizes
        if n <= 14 and np.prod(ansatzes[n].layer_shape)
    ]


def state_entanglement(fitted: Classifier, X: Any) -> dict[str, float]:
    """Return the mean entanglement that a model gives the first rows of X, if it has any.

    For a quantum head that is `meyer_wallach` before and after the circuit, and for QLM-EE the
    entropy of word pairs.
    """
    model, sample = fitted.model_, take(X, np.arange(min(len(X), _ROWS)))
    if isinstance(model, QlmEE) and 2 in model.settings["ngrams"]:
        pairs = model.entanglement(list(sample))
        return {
            "pair_entropy": float(pairs["entropy"] @ pairs["count"] / max(pairs["count"].sum(), 1))
        }
    if model.settings.get("head") != "quantum":
        return {}
    head, vectors = fitted.quantum_head(sample)
    rows = max(1, _MOST_AMPLITUDES >> model.settings["qubits"])
    before, after = map(float, _before_and_after(head, vectors[:rows]))
    return {"input": before, "output": after}


@jax.jit
def _before_and_after(head: QuantumHead, vectors: Array) -> list[Array]:
    states = head.encode(vectors)
    return [meyer_wallach(states).mean(), meyer_wallach(head.circuit(states)).mean()]


@jax.jit
def _meyer_wallach(state: Array) -> Array:
    def purity(wire: int) -> Array:
        zero, one = jnp.unstack(state.reshape(*state.shape[:-1], 2**wire, 2, -1), axis=-2)
        a, b, c = (
            jnp.abs(jnp.sum(x * y.conj(), (-2, -1)))
            for x, y in ((zero, zero), (one, one), (zero, one))
        )
        return a**2 + b**2 + 2 * c**2

    return jnp.maximum(
        2 - 2 * jnp.mean(jnp.stack([purity(k) for k in range(count_qubits(state))]), 0), 0
    )


@functools.partial(jax.jit, static_argnums=2)
@functools.partial(jax.grad)
def _gradients(angles: Array, states: Array, ansatz: Ansatz) -> Array:
    """Each sample has its own angles, so the gradient of the sum holds each one's."""
    return expect_z(apply_ansatz(states, angles, ansatz))[:, 0].sum()
