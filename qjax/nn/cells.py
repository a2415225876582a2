"""Recurrent cells with PyTorch's equations, split so that inputs are projected all at once."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from qjax.nn.layers import Named, weight


class TwoWay(nnx.Module):
    """An affine map for each direction of reading, drawn from U(±1/√scale)."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        scale: int,
        rng: np.random.Generator,
        *,
        bias: bool = True,
    ) -> None:
        bound = scale**-0.5
        self.kernel = weight(rng.uniform(-bound, bound, (2, in_features, out_features)))
        self.bias = nnx.data(weight(np.zeros((2, 1, out_features))) if bias else None)

    def __call__(self, x: Array) -> Array:
        """Map `(2, rows, in_features)`, or rows that both directions read, to `(2, rows, out)`."""
        parts = (x, x) if x.ndim == 2 else x
        y = jnp.stack([part @ kernel for part, kernel in zip(parts, self.kernel[...], strict=True)])
        return y if self.bias is None else y + self.bias[...]

    def named(self) -> Named:
        """The weights, by their saved names."""
        return {"kernel": self.kernel} | ({} if self.bias is None else {"bias": self.bias})


def gru_update(from_input: Array, from_state: Array, state: Array) -> Array:
    """Return a GRU's next state, given the affine maps of its input and state to [r; z; n]."""
    (r, z, n), (state_r, state_z, state_n) = (jnp.split(x, 3, -1) for x in (from_input, from_state))
    keep = jax.nn.sigmoid(z + state_z)
    return (1 - keep) * jnp.tanh(n + jax.nn.sigmoid(r + state_r) * state_n) + keep * state


def lstm_update(gates: Array, memory: Array) -> tuple[Array, Array]:
    """Return an LSTM's next output and memory, given the gates [i; f; g; o] before activation."""
    enter, keep, new, leave = jnp.split(gates, 4, axis=-1)
    memory = jax.nn.sigmoid(keep) * memory + jax.nn.sigmoid(enter) * jnp.tanh(new)
    return jax.nn.sigmoid(leave) * jnp.tanh(memory), memory
