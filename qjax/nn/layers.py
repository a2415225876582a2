"""Small building blocks, and the names under which their weights are saved."""

from collections.abc import Mapping
from typing import Any, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from numpy.typing import ArrayLike, NDArray

Tensors = dict[str, NDArray[Any]]
Named = dict[str, nnx.Variable[Array]]
"""Variables by their saved names, which belong to the run format and outlive attribute names."""

T = TypeVar("T")


class Fixed(nnx.Variable[Array]):
    """An array that is part of a model but is not trained."""


def weight(value: ArrayLike, *, trained: bool = True) -> nnx.Variable[Array]:
    """Wrap host values as a single-precision variable."""
    array = jax.device_put(np.asarray(value, np.float32, order="C"))
    return nnx.Param(array) if trained else Fixed(array)


def host_rng(rngs: nnx.Rngs) -> np.random.Generator:
    """Draw initial weights on the host, where JAX would compile a program for each shape."""
    return np.random.default_rng(np.asarray(jax.random.key_data(rngs.params())))


def prefixed(prefix: str, named: Mapping[str, T]) -> dict[str, T]:
    """Put `prefix.` before each name."""
    return {f"{prefix}.{name}": value for name, value in named.items()}


def within(prefix: str, named: Mapping[str, T]) -> dict[str, T]:
    """Select the names that start with `prefix.`, and take it off."""
    start = f"{prefix}."
    return {name[len(start) :]: value for name, value in named.items() if name.startswith(start)}


def named_weights(module: nnx.Module) -> Named:
    """Return what the module's `named` method does, or else its variables by attribute path."""
    if hasattr(module, "named"):
        return dict(module.named())
    nodes = nnx.iter_graph(module)
    return {".".join(map(str, at)): node for at, node in nodes if isinstance(node, nnx.Variable)}


def to_tensors(named: Named) -> Tensors:
    """Bring variables to the host."""
    return {name: np.asarray(variable[...]) for name, variable in named.items()}


def assign(named: Named, tensors: Tensors) -> None:
    """Fill variables from saved tensors, which must match in names and shapes."""
    wanted = {name: variable.shape for name, variable in named.items()}
    found = {name: tensor.shape for name, tensor in tensors.items()}
    if odd := sorted(name for name in wanted | found if wanted.get(name) != found.get(name)):
        raise ValueError(f"The saved weights do not fit the settings: {', '.join(odd)}.")
    for name, variable in named.items():
        variable.set_value(jax.device_put(tensors[name]))


def dropout(x: Array, rate: float, key: Array | None, site: int | Array = 0) -> Array:
    """Zero each value with probability `rate` and rescale the rest; with no key, do nothing.

    Calls with one key and different `site` numbers are independent. The mask is a hash of key,
    site and position, which fuses into its neighbours; `jax.random.bernoulli` would add about a
    tenth to a fine-tuning step on CPU.
    """
    if key is None or rate == 0:
        return x
    words = jax.random.key_data(key)
    salt = _scramble(words[-1] + _scramble(jnp.asarray(site, jnp.uint32)))
    position = jax.lax.iota(jnp.uint32, x.size).reshape(x.shape)
    noise = _scramble(_scramble(position + words[0]) ^ salt)
    return jnp.where(noise < np.uint32(rate * 2**32), 0, x / (1 - rate))


def _scramble(bits: Array) -> Array:
    """MurmurHash3's 32-bit finaliser."""
    bits = (bits ^ bits >> 16) * np.uint32(0x85EBCA6B)
    bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
    return bits ^ bits >> 16


class Affine(nnx.Module):
    """x ↦ x·kernel + bias."""

    def __init__(self, kernel: ArrayLike, bias: ArrayLike, *, trained: bool = True) -> None:
        self.kernel = weight(kernel, trained=trained)
        self.bias = weight(bias, trained=trained)

    @classmethod
    def random(
        cls,
        in_features: int,
        out_features: int,
        rng: np.random.Generator,
        gain: float = 1.0,
        *,
        trained: bool = True,
    ) -> Self:
        """Draw the kernel from U(±gain/√in_features), with zero bias."""
        bound = gain / in_features**0.5
        return cls(
            rng.uniform(-bound, bound, (in_features, out_features)),
            np.zeros(out_features),
            trained=trained,
        )

    def __call__(self, x: Array) -> Array:
        """Map `(..., in_features)` to `(..., out_features)`."""
        return x @ self.kernel[...] + self.bias[...]

    def named(self) -> Named:
        """The weights, by their saved names."""
        return {"kernel": self.kernel, "bias": self.bias}


def layer_norm(x: Array, scale: Array, bias: Array, *, epsilon: float = 1e-5) -> Array:
    """Give the last axis zero mean and unit variance, and then that scale and bias."""
    centred = x - x.mean(axis=-1, keepdims=True)
    variance = jnp.mean(centred * centred, axis=-1, keepdims=True)
    return centred * jax.lax.rsqrt(variance + epsilon) * scale + bias


class LayerNorm(nnx.Module):
    """Layer normalisation with given weights."""

    def __init__(self, scale: ArrayLike, bias: ArrayLike, epsilon: float) -> None:
        self.scale = weight(scale)
        self.bias = weight(bias)
        self.epsilon = epsilon

    def __call__(self, x: Array) -> Array:
        """Normalise the last axis."""
        return layer_norm(x, self.scale[...], self.bias[...], epsilon=self.epsilon)

    def named(self) -> Named:
        """The weights, by their saved names."""
        return {"scale": self.scale, "bias": self.bias}
