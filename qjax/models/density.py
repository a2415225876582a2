"""NNQLM (Zhang et al., 2018) and C-NNQLM (Zhang et al., 2022): a text is ρ = Σₗ pₗ·wₗwₗᵀ.

In NNQLM wₗ is a unit word vector, and pₗ a trained weight of the position. In C-NNQLM
wₗ = E[j]·exp(i·l·ωⱼ) for word j at position l = 1, 2, …, and p is a softmax over the text's
positions. Complex arrays have their real and imaginary parts along an axis of length 2.
"""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array, lax

from qjax.circuits import normalize
from qjax.config.defaults import Values
from qjax.data.packing import Packed
from qjax.nn.layers import Affine, Named, dropout, host_rng, prefixed, weight
from qjax.nn.words import WordVectors


class RealFilters(nnx.Module):
    """Square filters with a bias and tanh, then the maximum of each row and each column."""

    def __init__(self, size: int, count: int, dimension: int, rng: np.random.Generator) -> None:
        self.kernel = weight(rng.uniform(-1 / size, 1 / size, (size, size, count)))
        self.bias = weight(np.zeros(count))
        self.num_features = 2 * count * (dimension - size + 1)

    def __call__(self, rho: Array) -> Array:
        """Map `(texts, D, D, 1)` to `(texts, num_features)`."""
        maps = _convolve(rho, self.kernel[...][:, :, None])
        # tanh rises, so it may follow the maximum.
        peaks = jnp.concatenate([maps.max(axis=2), maps.max(axis=1)], axis=1)
        return jnp.tanh(peaks + self.bias[...]).reshape(len(rho), -1)

    def named(self) -> Named:
        """The weights, by their saved names."""
        return {"kernel": self.kernel, "bias": self.bias}


class ComplexFilters(nnx.Module):
    """Square complex filters, giving [R; J; g·R·J] for the largest real and imaginary parts."""

    def __init__(self, size: int, count: int, dimension: int, rng: np.random.Generator) -> None:
        # Normal parts make a uniform phase and a Rayleigh modulus.
        self.kernel = weight(rng.normal(scale=size**-2, size=(2, size, size, count)))
        self.gate = weight(np.zeros(count))
        self.num_features = 3 * count

    def __call__(self, rho: Array) -> Array:
        """Map `(texts, D, D, 2)` to `(texts, num_features)`."""
        real, imag = self.kernel[...]
        kernel = jnp.stack(
            [jnp.concatenate([real, imag], -1), jnp.concatenate([-imag, real], -1)], 2
        )
        r, j = jnp.split(_convolve(rho, kernel).max(axis=(1, 2)), 2, axis=-1)
        return jnp.concatenate([r, j, self.gate[...] * r * j], axis=-1)

    def named(self) -> Named:
        """The weights, by their saved names."""
        return {"kernel": self.kernel, "gate": self.gate}


class DensityNetwork(nnx.Module):
    """The eight variants, by `model`, `density_features` and `phase_sharing`."""

    def __init__(
        self, settings: Values, words: WordVectors, num_classes: int, rngs: nnx.Rngs
    ) -> None:
        rng, size, is_complex = host_rng(rngs), words.size, settings["model"] == "c-nnqlm"
        sizes = settings.get("filter_sizes", [])
        if sizes and sizes[-1] > size:
            raise ValueError(f"filter_sizes {sizes} must be at most the dimension, {size}.")
        self.words, self.features = words, settings["density_features"]
        self.conjugate, self.dropout = settings.get("conjugate"), settings["dropout"]
        self.positions = weight(np.full(settings["max_length"], 0.0 if is_complex else 1.0))
        self.frequencies = nnx.data(weight(_frequencies(settings, words)) if is_complex else None)
        kind = ComplexFilters if is_complex else RealFilters
        self.filters = nnx.List(kind(k, settings["filters"], size, rng) for k in sizes)
        entries = (1 + is_complex) * (size if self.features == "diagonal" else size**2)
        width = sum(filters.num_features for filters in self.filters) or entries
        hidden = settings.get("hidden_size")
        self.hidden = nnx.data(Affine.random(width, hidden, rng) if hidden else None)
        self.readout = Affine.random(hidden or width, num_classes, rng, gain=float(is_complex))

    def density(self, batch: Packed, key: Array | None = None) -> Array:
        """Return ρ as `(texts, D, D, parts)`, or only its diagonal as `(texts, D, parts)`."""
        ids, positions = self.words.drop(batch.ids, key), jnp.asarray(batch.positions)
        # Each text reads the packed row that it lies in, with no weight on the others there.
        rows = jnp.asarray(batch.starts) // ids.shape[1]
        own = jnp.asarray(batch.segments)[rows] == jnp.arange(len(rows))[:, None]
        vectors, logits = self.words(ids), self.positions[...][positions][rows]

        def mixture(a: Array, b: Array) -> Array:
            if self.features == "diagonal":
                return jnp.einsum("nt,nti->ni", shares, (a * b)[rows])
            return (shares[..., None] * a[rows]).mT @ b[rows]

        if self.frequencies is None:
            shares, unit = own * logits, normalize(vectors)
            return mixture(unit, unit)[..., None]
        shares = own * jax.nn.softmax(jnp.where(own, logits, -1e30))
        omega = self.frequencies[...]
        angles = (positions[..., None] + 1) * (omega if len(omega) == 1 else omega[ids])
        real, imag = vectors * jnp.cos(angles), vectors * jnp.sin(angles)
        if self.conjugate:
            cross = mixture(imag, real)
            turned = cross if self.features == "diagonal" else cross.mT
            return jnp.stack([mixture(real, real) + mixture(imag, imag), cross - turned], -1)
        # With a = x + y and b = x − y, abᵀ has symmetric part xxᵀ − yyᵀ.
        parts = jnp.stack([mixture(real + imag, real - imag), 2 * mixture(real, imag)], -1)
        return parts if self.features == "diagonal" else (parts + parts.swapaxes(1, 2)) / 2

    def __call__(self, batch: Packed, key: Array | None = None) -> Array:
        """Return logits `(texts, classes)`."""
        rho = self.density(batch, key)
        if self.filters:
            features = jnp.concatenate([filters(rho) for filters in self.filters], axis=1)
        else:
            features = jnp.moveaxis(rho, -1, 1).reshape(len(rho), -1)
        features = dropout(features, self.dropout, key)
        return self.readout(features if self.hidden is None else jnp.tanh(self.hidden(features)))

    def named(self) -> Named:
        """The weights, by their saved names."""
        named = prefixed("words", self.words.named()) | prefixed("readout", self.readout.named())
        for filters in self.filters:
            named |= prefixed(f"filters{filters.kernel.shape[1]}", filters.named())
        if self.frequencies is not None:
            named["frequencies"] = self.frequencies
        hidden = prefixed("hidden", self.hidden.named()) if self.hidden else {}
        return named | hidden | {"positions": self.positions}


def _frequencies(settings: Values, words: WordVectors) -> np.ndarray:
    """Return ω, of length 1 along an axis that shares it."""
    by_word = 1 + settings["word_spread"] * np.arange(words.num_words)[:, None]
    by_dimension = 1e4 ** (-2 * np.arange(words.size)[None] / words.size)
    tables = {
        "none": by_word * by_dimension,
        "words": by_dimension,
        "dimensions": by_word * by_dimension.mean(),
    }
    return tables[settings["phase_sharing"]]


def _convolve(images: Array, kernel: Array) -> Array:
    """Slide filters `(k, k, channels, count)` over `(texts, D, D, channels)`, with no padding."""
    size, places = len(kernel), images.shape[1] - len(kernel) + 1
    if places > size:
        layout = ("NHWC", "HWIO", "NHWC")
        return lax.conv_general_dilated(images, kernel, (1, 1), "VALID", dimension_numbers=layout)
    # XLA's gradient is slow for large filters. So multiply bands of rows by shifted filters.
    bands = jnp.stack([images[:, i : i + size].reshape(len(images), -1) for i in range(places)], 1)
    shifted = [
        jnp.pad(kernel, [(0, 0), (j, places - 1 - j), (0, 0), (0, 0)]) for j in range(places)
    ]
    maps = bands @ jnp.concatenate(shifted, axis=-1).reshape(bands.shape[-1], -1)
    return maps.reshape(len(images), places, places, -1)
