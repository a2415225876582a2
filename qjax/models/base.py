"""What every model supplies, and how any network is run over a data set."""

import functools
import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple, Self

import jax
import numpy as np
import optax
from flax import nnx
from jax import Array
from numpy.typing import NDArray

from qjax.config.defaults import Values
from qjax.data.inputs import Indices, Inputs, Sweepable
from qjax.nn import Circuit
from qjax.nn.devices import apply_network, replicate
from qjax.nn.layers import Tensors
from qjax.nn.operators import Operator
from qjax.nn.programs import bounded_jit
from qjax.notices import progress
from qjax.optim import Recipe


class Parts(NamedTuple):
    """A model as data: its arrays, and text files such as the tokenizer."""

    tensors: Tensors
    files: dict[str, str]

    def __or__(self, other: "Parts") -> "Parts":
        return Parts(self.tensors | other.tensors, self.files | other.files)


class Duration(NamedTuple):
    """The default length of training: more than the usual epochs if small data needs them."""

    usual_epochs: int
    fewest_steps: int
    most_epochs: int

    def epochs(self, steps_per_epoch: int) -> int:
        """Return the number of epochs for data of that size."""
        needed = math.ceil(self.fewest_steps / steps_per_epoch)
        return min(max(self.usual_epochs, needed), self.most_epochs)


@dataclass(eq=False)
class Model(ABC):
    """A featuriser, a network and an optimiser.

    The network is called as `network(arrays, key)` on a `Chunk` of the featuriser's `Inputs`, and
    returns logits `(units, classes)`. The key, for dropout, is None outside training.
    """

    settings: Values
    network: Any
    defaults: ClassVar[Values] = {}
    """For a user's own model, the options that it takes beyond those of training."""

    def __post_init__(self) -> None:
        # The step is pure, so such state would silently stay as it started.
        if jax.tree.leaves(nnx.state(self.network, (nnx.RngState, nnx.BatchStat))):
            raise ValueError(
                "A network may hold no random streams or batch statistics; use qjax.nn.dropout "
                "with the key that it is called with, and nnx.LayerNorm."
            )

    @property
    def mask_token(self) -> str:
        """The text that stands for a hidden word."""
        raise ValueError("This model has no mask token; let masked words be deleted.")

    @property
    @abstractmethod
    def duration(self) -> Duration:
        """How long to train by default."""

    @classmethod
    @abstractmethod
    def create(
        cls, settings: Values, X: Any, num_classes: int, rngs: nnx.Rngs
    ) -> tuple[Self, Inputs]:
        """Fit the featuriser on training rows, fill in open settings, and return those rows too."""

    @abstractmethod
    def featurize(self, X: Any) -> Inputs:
        """Turn rows into what the network reads."""

    @abstractmethod
    def export(self) -> Parts:
        """Return all that `restore` needs beyond the settings."""

    @classmethod
    @abstractmethod
    def restore(cls, settings: Values, parts: Parts, num_classes: int) -> Self:
        """Rebuild a trained model."""

    def head_inputs(self, X: Any) -> tuple[Any, NDArray[np.float32]]:
        """For a model that ends in a head on one vector a row, return the head and the vectors."""
        raise ValueError("This model does not end in a head on one vector for each row.")

    def count_parameters(self) -> dict[str, int]:
        """Count the trained real numbers in circuits and evolution operators, and the others."""

        def count(module: nnx.Module) -> int:
            leaves = jax.tree.leaves(nnx.state(module, nnx.Param))
            return sum(leaf.size * (1 + np.iscomplexobj(leaf)) for leaf in leaves)

        nodes = [node for _, node in nnx.iter_graph(self.network)]
        quantum = [node for node in nodes if isinstance(node, Circuit | Operator)]
        # At α = 0 a Hamiltonian takes no part.
        active = [node for node in quantum if getattr(node, "duration", None) != 0]
        classical = count(self.network) - sum(map(count, quantum))
        return {"circuit": sum(map(count, active)), "classical": classical}

    def optimizer(self) -> Callable[[Any], optax.GradientTransformation]:
        """Return a hashable function from the schedule's value to a transformation."""
        names = [field.name for field in fields(Recipe) if field.name in self.settings]
        return Recipe(**{name: self.settings[name] for name in names})


def own_model(model: Any) -> type[Model] | None:
    """Return `model` if it is a subclass of `Model`."""
    return model if isinstance(model, type) and issubclass(model, Model) else None


def run_network(network: Any, inputs: Sweepable, description: str) -> NDArray[np.float32]:
    """Return the network's output for every unit of non-empty `inputs`, in their order."""
    if jax.device_count() > 1:
        nnx.update(network, replicate(nnx.state(network)))
    graph, state = nnx.split(network)
    units: list[Indices] = []
    outputs: list[NDArray[np.float32]] = []
    pending: deque[tuple[Indices, Array]] = deque()

    def collect() -> None:
        indices, output = pending.popleft()
        units.append(indices[indices >= 0])
        outputs.append(np.asarray(output)[: len(indices)][indices >= 0])
        advance(len(units[-1]))

    with progress(description, inputs.num_units) as advance:
        for chunk in inputs.sweep():
            # The host packs the next chunk while the device works on this one.
            pending.append((chunk.units, _forward(graph, state, chunk.arrays)))
            if len(pending) > 1:
                collect()
        collect()
    return np.concatenate(outputs)[np.argsort(np.concatenate(units))]


# These programs are small, and one network meets texts of many shapes.
@functools.partial(bounded_jit, most=64, static_argnums=0)
def _forward(graph: nnx.GraphDef[Any], state: Any, arrays: Any) -> Array:
    return apply_network(nnx.merge(graph, state), arrays, None)
