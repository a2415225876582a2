"""The layers of QLM-EE (Chen, Pan and Dong, 2021): word states, windows and their measurement."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array, lax

from qjax.circuits import normalize
from qjax.data.packing import Packed
from qjax.data.words import BOUNDARY
from qjax.evolution.algebra import product, side_by_side
from qjax.nn.encoder import Encoder
from qjax.nn.layers import Affine, Named, dropout, host_rng, prefixed, weight
from qjax.nn.operators import Operator, squared_overlaps
from qjax.nn.peaks import peak_products
from qjax.nn.segments import segment_means
from qjax.nn.words import drop_words

_VECTOR_SITE = 2


def polar(amplitudes: Array, phases: Array) -> Array:
    """Return the unit states (r/‖r‖)·exp(iφ)."""
    # Not by cos and sin, which XLA would recompute for each amplitude of a tensor product.
    return normalize(amplitudes) * jnp.exp(1j * phases)


class WordStates(nnx.Module):
    """A trained state for each word of a vocabulary.

    Args:
        num_words: The size of the vocabulary.
        size: The dimension D of a state.
        spread: At 1 the states start independent and random, as published. Below it they start
            close to one shared state, so that rare words add little noise.
        dropout: How often training replaces a word by the unknown word.
        rngs: The source of the initial weights.
    """

    def __init__(
        self,
        num_words: int,
        size: int,
        *,
        spread: float = 1.0,
        dropout: float = 0.0,
        rngs: nnx.Rngs,
    ) -> None:
        rng = host_rng(rngs)
        amplitudes = (1 - spread) + spread * rng.normal(size=(num_words, size))
        self.unit_rows = weight(amplitudes / np.linalg.norm(amplitudes, axis=1, keepdims=True))
        self.phases = weight(spread * rng.uniform(0, 2 * np.pi, (num_words, size)))
        self.dropout = dropout

    def __call__(self, batch: Packed, key: Array | None) -> tuple[Array, Array]:
        """Return each token's state `(tokens, D)`, and the state beyond a text's ends `(D,)`."""
        ids = drop_words(jnp.ravel(batch.ids), self.dropout, key)
        rows, phases = self.unit_rows[...], self.phases[...]
        return polar(rows[ids], phases[ids]), polar(rows[BOUNDARY], phases[BOUNDARY])

    def named(self) -> Named:
        """The weights, by their saved names."""
        return {"amplitudes": self.unit_rows, "phases": self.phases}


class ContextStates(nnx.Module):
    """Word states whose amplitudes and phases are an affine map of an encoder's token vectors.

    Without an encoder, the batch holds the vectors in place of the token ids.
    """

    def __init__(
        self,
        encoder: Encoder | None,
        in_features: int,
        size: int,
        *,
        dropout: float = 0.0,
        rngs: nnx.Rngs,
    ) -> None:
        self.encoder = nnx.data(encoder)
        self.projection = Affine.random(in_features, 2 * size, host_rng(rngs))
        self.dropout = dropout

    def __call__(self, batch: Packed, key: Array | None) -> tuple[Array, Array]:
        """See `WordStates`. Beyond a text's ends is the state of the zero vector."""
        if self.encoder is None:
            vectors = jnp.reshape(batch.ids, (batch.segments.size, -1))
        else:
            vectors = self.encoder.token_vectors(batch, key)
        vectors = dropout(vectors, self.dropout, key, _VECTOR_SITE)

        def state(mapped: Array) -> Array:
            amplitudes, phases = jnp.split(mapped, 2, axis=-1)
            # The offset gives the quadratic measurement a term that is linear in the vectors.
            return polar(1 + amplitudes, phases)

        return state(self.projection(vectors)), state(self.projection.bias[...])

    def named(self) -> Named:
        """The weights after the encoder, by their saved names."""
        return prefixed("projection", self.projection.named())


class WindowMeasurement(nnx.Module):
    """Entangle each window of `width` words, measure it, and pool the outcomes over each text.

    The window at position l starts at word l − ⌊width/2⌋. Its state is s = w₁ ⊗ … ⊗ w_width, and
    outcome j has probability |vⱼ†e|² for e = Ws/‖Ws‖ and trained unit vectors vⱼ. `pooling`
    is "max", as published, or "mean", which measures the mixture of a text's windows.
    """

    def __init__(
        self,
        width: int,
        size: int,
        num_outcomes: int,
        entangler: Operator | None,
        *,
        pooling: str = "max",
        rngs: nnx.Rngs,
    ) -> None:
        self.width, self.pooling = width, pooling
        self.entangler = nnx.data(entangler)
        draw = host_rng(rngs).normal(size=(num_outcomes, 2 * size**width))
        left, _, right = np.linalg.svd(draw, full_matrices=False)
        vectors = left @ right
        self.unit_rows = weight(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    def states(self, words: Array, boundary: Array, segments: Array) -> Array:
        """Return the entangled state e at every token, `(tokens, D**width)`."""

        def neighbour(offset: int) -> Array:
            index = np.arange(len(segments)) + offset
            same_text = (
                (jnp.roll(segments, -offset) == segments) & (index >= 0) & (index < len(segments))
            )
            # Part by part, since XLA fails to sum the boundary's complex gradient over devices.
            pairs = (words.real, boundary.real), (words.imag, boundary.imag)
            return lax.complex(
                *(jnp.where(same_text[:, None], jnp.roll(w, -offset, axis=0), b) for w, b in pairs)
            )

        members = [neighbour(k - self.width // 2) for k in range(self.width)]
        joint = functools.reduce(jax.vmap(jnp.kron), members)
        if self.entangler is None:
            return joint
        return normalize(product(joint, self.entangler.propagator().T))

    def __call__(self, words: Array, boundary: Array, segments: Array, num_texts: int) -> Array:
        """Return the pooled probabilities, `(num_texts, num_outcomes)`."""
        vectors = lax.complex(*jnp.split(self.unit_rows[...], 2, axis=1))
        states = self.states(words, boundary, segments)
        if self.pooling == "mean":
            return segment_means(squared_overlaps(states, vectors.conj()), segments, num_texts)
        filters = jnp.stack([side_by_side(vectors), side_by_side(1j * vectors)])
        return _squared_modulus(
            peak_products(side_by_side(states), filters, segments, num_texts, _squared_modulus)
        )

    def named(self) -> Named:
        """The weights, by their saved names."""
        entangler = prefixed("entangler", self.entangler.named()) if self.entangler else {}
        return entangler | {"vectors": self.unit_rows}


def _squared_modulus(parts: Array) -> Array:
    return parts[0] ** 2 + parts[1] ** 2


def entanglement_entropy(states: Array, size: int) -> Array:
    """Return the von Neumann entropy, in nats, between the first `size` dimensions and the rest.

    >>> product_and_bell = jnp.array([[1, 0, 0, 0], [0.5**0.5, 0, 0, 0.5**0.5]])
    >>> print(entanglement_entropy(product_and_bell, 2).round(3))
    [0.    0.693]
    """
    matrices = states.reshape(*states.shape[:-1], size, -1)
    weights = jnp.linalg.svd(matrices, compute_uv=False) ** 2
    return jnp.maximum(jnp.sum(jax.scipy.special.entr(weights), axis=-1), 0)
