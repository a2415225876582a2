"""Several trainings as one program, with the step under `vmap`."""

import time
from collections.abc import Hashable, Sequence
from typing import Any

import jax
import numpy as np

from qjax.data.inputs import FeatureInputs
from qjax.nn.programs import bounded_jit
from qjax.training.loop import Trainer
from qjax.training.step import run_steps

_run_steps = bounded_jit(jax.vmap(run_steps, in_axes=(0, 0, 0, 0, None)), donate_argnums=2)


def likeness(trainer: Trainer) -> Hashable:
    """Return a key that is equal for trainers that can run together, or None if it cannot.

    They can if they read stored vectors, and differ only in seeds, rates and weights.
    """
    inputs = trainer.data.inputs
    if not isinstance(inputs, FeatureInputs) or trainer.checkpoint or jax.device_count() > 1:
        return None
    leaves, structure = jax.tree.flatten((trainer.program, trainer.fixed, trainer.state))
    lengths = [trainer.settings[name] for name in ("epochs", "batch_size")]
    return structure, *map(np.shape, leaves), inputs.values.shape, *lengths


def run_together(trainers: Sequence[Trainer]) -> None:
    """Do what each trainer's `run` would, for trainers of equal `likeness`.

    One that diverges in its first epoch stops no other, and is left with no `best`.
    """
    programs, fixed, state = _stack([(t.program, t.fixed, t.state) for t in trainers])
    epoch = 0
    # One that has stopped early still takes steps, unrecorded, so that no shape changes.
    while active := [k for k, trainer in enumerate(trainers) if not trainer.finished]:
        start, losses = time.perf_counter(), []
        for calls in zip(*(trainer.calls(epoch) for trainer in trainers), strict=True):
            batches = _stack([batches for batches, _ in calls])
            state, loss = _run_steps(programs, fixed, state, batches, calls[0][1])
            losses.append(loss)
        totals, params = np.sum(losses, axis=0), jax.tree.map(np.array, state.params)
        seconds = (time.perf_counter() - start) / len(trainers)
        for k in active:
            trainer, position = trainers[k], trainers[k].position
            trainer.state = trainer.state._replace(params=jax.tree.map(lambda x, k=k: x[k], params))
            position.steps, position.loss = trainer.steps_per_epoch, float(totals[k])
            position.seconds = seconds
            trainer.end_epoch()
        epoch += 1
    for trainer in trainers:
        if trainer.best is not None:
            trainer.keep_best()


def _stack(trees: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)
