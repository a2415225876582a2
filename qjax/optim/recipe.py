"""The optimiser of the built-in models, which keeps each parameter within its constraint."""

from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array

from qjax.optim.unitary import unitary_rmsprop

_RULES = {
    "adam": optax.scale_by_adam(),
    "rmsprop": optax.scale_by_rms(0.99, eps_in_sqrt=False),
    "adadelta": optax.scale_by_adadelta(0.95, 1e-6),
    "sgd": optax.identity(),
}


def _static(default: Any) -> Any:
    return field(default=default, metadata={"static": True})


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Recipe:
    """An optimiser as data, so that those which differ in rates share one compiled step.

    A parameter is treated by the attribute names on its path. Those under `encoder` have their own
    rate, a `unitary` stays unitary, `unit_rows` keep rows of length 1, and the columns of `capped`
    stay within `max_norm`. Only a `kernel` decays, so biases, norms, embeddings and angles are
    left alone.
    """

    learning_rate: float
    encoder_learning_rate: float = 0.0
    unitary_learning_rate: float = 0.0
    weight_decay: float = 0.0
    l2: float = _static(0.0)
    clip_norm: float = _static(0.0)
    optimizer: str = _static("adam")
    max_norm: float = _static(0.0)

    def __call__(self, pace: float | Array) -> optax.GradientTransformation:
        """Return the transformation with its rates multiplied by `pace`, the schedule's value."""
        ordinary = self._descent(pace * self.learning_rate)
        groups = {
            "encoder": self._descent(pace * self.encoder_learning_rate),
            "unitary": unitary_rmsprop(pace * self.unitary_learning_rate),
            "unit_rows": optax.chain(ordinary, optax.stateless_with_tree_map(_keep_unit_rows)),
        }
        if self.max_norm:
            groups["capped"] = optax.chain(ordinary, optax.stateless_with_tree_map(self._cap))
        return optax.chain(
            optax.add_decayed_weights(self.l2, _kernels) if self.l2 else optax.identity(),
            optax.clip_by_global_norm(self.clip_norm) if self.clip_norm else optax.identity(),
            optax.partition(groups | {"": ordinary}, lambda params: _labels(params, *groups)),
        )

    def _descent(self, rate: Any) -> optax.GradientTransformation:
        return optax.chain(
            _RULES[self.optimizer],
            optax.add_decayed_weights(self.weight_decay, _kernels),
            optax.scale_by_learning_rate(rate),
        )

    def _cap(self, update: Any, columns: Any) -> Array:
        moved = columns + update
        return moved / jnp.maximum(jnp.linalg.norm(moved, axis=0) / self.max_norm, 1) - columns


def _labels(params: Any, *names: str) -> Any:
    """Label each parameter by the first of the names on its path, or else by ""."""
    return jax.tree.map_with_path(
        lambda path, _: next((name for name in names if jax.tree_util.DictKey(name) in path), ""),
        params,
    )


def _kernels(params: Any) -> Any:
    return jax.tree.map(bool, _labels(params, "kernel"))


def _keep_unit_rows(update: Any, rows: Any) -> Array:
    moved = rows + update
    # XLA sums many short rows far faster as a product than as a reduction.
    squares = jnp.matmul(moved**2, jnp.ones(rows.shape[-1], rows.dtype), precision="highest")
    return moved / jnp.sqrt(squares)[..., None] - rows
