"""Which examples form each step. The seed, the epoch and the data alone decide."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import jax
import numpy as np
from numpy.typing import NDArray

from qjax.config.defaults import Values
from qjax.data.inputs import Indices, Inputs
from qjax.training.step import Batch

_WARM_UP = 0.1


def count_steps(inputs: Inputs, batch_size: int) -> int:
    """Return the number of steps in an epoch."""
    return math.ceil(len(inputs.sizes) / batch_size)


def deal(sizes: Indices, num_steps: int, rng: np.random.Generator) -> list[Indices]:
    """Share the examples out at random, so that the steps have nearly equal total size.

    Each step gets one example from each band of sizes. Packed batches then share one shape, and
    the step is compiled once.
    """
    # The noise lets examples of similar size change bands from epoch to epoch.
    order = np.argsort(-sizes * rng.lognormal(sigma=0.1, size=len(sizes)))
    hands = np.full((num_steps, math.ceil(len(sizes) / num_steps)), -1)
    loads = rng.random(num_steps)
    for turn, start in enumerate(range(0, len(sizes), num_steps)):
        band = rng.permutation(order[start : start + num_steps])
        band = band[np.argsort(-sizes[band], kind="stable")]
        lightest = np.argsort(loads)[: len(band)]
        hands[lightest, turn] = band
        loads[lightest] += sizes[band]
    return [hand[hand >= 0] for hand in rng.permutation(hands)]


def paces(schedule: str, num_steps: int) -> NDArray[np.float32]:
    """Return the factor on the learning rates at each step."""
    if schedule == "constant":
        return np.ones(num_steps, np.float32)
    middles = (np.arange(num_steps) + 0.5) / num_steps
    peak = _WARM_UP if schedule == "linear" else 0
    return np.interp(middles, [0, peak, 1], [0, 1, 0]).astype(np.float32)


@dataclass(frozen=True)
class Labelled:
    """Featurised rows with their class indices."""

    inputs: Inputs
    labels: Indices


def epoch_calls(
    data: Labelled, class_weights: NDArray[np.float32], settings: Values, epoch: int, skip: int
) -> Iterator[tuple[Batch, int]]:
    """Yield stacked batches and their count, for an epoch counted from 0, after `skip` steps."""
    inputs, batch_size = data.inputs, settings["batch_size"]
    num_steps = count_steps(inputs, batch_size)
    rng = np.random.default_rng([settings["random_state"], epoch])
    hands = deal(inputs.sizes, num_steps, rng)
    keys = rng.integers(2**32, size=(num_steps, 2), dtype=np.uint32)
    pace = paces(settings["schedule"], num_steps * settings["epochs"])[epoch * num_steps :]

    def batch(index: int) -> Batch:
        arrays, units = inputs.batch(hands[index], batch_size)
        labels = data.labels[units].astype(np.int32)
        return Batch(arrays, labels, class_weights[labels] * (units >= 0), pace[index], keys[index])

    batches = map(batch, range(skip, num_steps))
    for _, alike in itertools.groupby(batches, lambda b: [x.shape for x in jax.tree.leaves(b)]):
        while call := list(itertools.islice(alike, inputs.steps_per_call)):
            filler = call[:1] * (inputs.steps_per_call - len(call))
            yield jax.tree.map(lambda *leaves: np.stack(leaves), *call, *filler), len(call)
