"""AdamW with a separate rate for a pretrained encoder."""

from dataclasses import dataclass
from typing import Any

import jax
import optax
from jax.typing import ArrayLike


@dataclass(frozen=True)
class Adam:
    """A recipe for an optimiser. Equal recipes share one compiled training step.

    Only kernels decay, so biases, norms, embeddings and angles are left alone.
    """

    learning_rate: float
    encoder_learning_rate: float = 0.0
    weight_decay: float = 0.0
    clip_norm: float = 0.0

    def __call__(self, pace: ArrayLike) -> optax.GradientTransformation:
        """Return the transformation with its rates multiplied by `pace`, the schedule's value."""
        rates = {
            "encoder": optax.scale_by_learning_rate(pace * self.encoder_learning_rate),
            "other": optax.scale_by_learning_rate(pace * self.learning_rate),
        }
        return optax.chain(
            optax.clip_by_global_norm(self.clip_norm) if self.clip_norm else optax.identity(),
            optax.scale_by_adam(),
            optax.add_decayed_weights(self.weight_decay, lambda p: under("kernel", p, True, False)),
            optax.partition(rates, lambda params: under("encoder", params, "encoder", "other")),
        )


def under(attribute: str, params: Any, inside: Any, outside: Any) -> Any:
    """Label each parameter by whether it is reached through an attribute of that name."""
    return jax.tree.map_with_path(
        lambda path, _: inside if jax.tree_util.DictKey(attribute) in path else outside, params
    )
