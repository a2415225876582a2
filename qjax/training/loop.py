"""The training loop: epochs, validation, the best epoch, early stopping and checkpoints."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

import jax
import numpy as np
from flax import nnx
from jax.tree_util import Partial
from numpy.typing import NDArray
from scipy.special import log_softmax

from qjax.models import Model
from qjax.models.base import run_network
from qjax.nn.devices import replicate
from qjax.notices import progress, say, warn
from qjax.runs.checkpoint import Checkpoint
from qjax.training.batches import Labelled, count_steps, epoch_calls
from qjax.training.metrics import by_class, confusion, summarize
from qjax.training.step import Batch, Program, State, initial_optimizer_state, run_steps

Record = dict[str, Any]

_SECONDS_BETWEEN_CHECKPOINTS = 300


@dataclass
class Position:
    """How far training has come. With the arrays, it is all that resuming needs."""

    history: list[Record] = field(default_factory=list)
    best_epoch: int = 0
    steps: int = 0
    """Steps taken in the current epoch; `loss` and `seconds` are their totals."""
    loss: float = 0.0
    seconds: float = 0.0


class Trainer:
    """Trains a model's network in place, and leaves it with the best epoch's weights."""

    def __init__(
        self,
        model: Model,
        data: Labelled,
        validation: Labelled | None,
        class_weights: NDArray[np.float32],
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self.model, self.network, self.settings = model, model.network, model.settings
        self.data, self.validation, self.class_weights = data, validation, class_weights
        self.checkpoint = checkpoint
        self.steps_per_epoch = count_steps(data.inputs, self.settings["batch_size"])
        nnx.update(self.network, replicate(nnx.state(self.network)))
        graph, params, *self.fixed = nnx.split(self.network, nnx.Param, ...)
        optimizer = model.optimizer()
        is_plain_function = jax.tree_util.all_leaves([optimizer])
        self.program = Program(graph, Partial(optimizer) if is_plain_function else optimizer)
        self.state = State(params, replicate(initial_optimizer_state(self.program, params)))
        self.diverged = False
        self.best: Any = None
        self.position = Position()
        if checkpoint and (saved := checkpoint.read()):
            self._resume(*saved)

    @property
    def finished(self) -> bool:
        """Whether the epochs or the patience have run out, or the loss has diverged."""
        done = len(self.position.history)
        stale = 0 < self.settings["patience"] <= done - self.position.best_epoch
        return bool(self.diverged or stale or done >= self.settings["epochs"])

    def run(self, callback: Callable[[Record], object] | None = None) -> None:
        """Train to the end, calling `callback` with each epoch's record."""
        position, epochs = self.position, self.settings["epochs"]
        done = len(position.history) * self.steps_per_epoch + position.steps
        with progress("Training", epochs * self.steps_per_epoch, done) as advance:
            while not self.finished:
                self._train_epoch(advance)
                if record := self.end_epoch():
                    say(f"Epoch {record['epoch']}/{epochs}: {_describe(record)}")
                    if callback:
                        callback(dict(record))
        self.keep_best()

    def calls(self, epoch: int, skip: int = 0) -> Iterator[tuple[Batch, int]]:
        """Yield the stacked batches of an epoch; see `epoch_calls`."""
        return epoch_calls(self.data, self.class_weights, self.settings, epoch, skip)

    def end_epoch(self) -> Record | None:
        """Validate and record the epoch whose steps were just taken, unless it diverged."""
        values = map(np.asarray, jax.tree.leaves((self.position.loss, self.state.params)))
        if all(np.isfinite(value).all() for value in values):
            return self._close_epoch()
        self.diverged = True
        if self.best is not None:
            warn(f"{self._divergence()} Epoch {self.position.best_epoch} is kept.")
        return None

    def keep_best(self) -> None:
        """Leave the best epoch's weights in the network; an error if the first one diverged."""
        if self.best is None:
            raise FloatingPointError(self._divergence())
        nnx.update(self.network, replicate(self.best))

    def _train_epoch(self, advance: Callable[[int], object]) -> None:
        position = self.position
        calls = self.calls(len(position.history), position.steps)
        clock = saved_at = time.perf_counter()
        upcoming = next(calls, None)
        while upcoming:
            batches, count = upcoming
            self.state, loss = run_steps(self.program, self.fixed, self.state, batches, count)
            # The host prepares the next call while the device works on this one.
            upcoming = next(calls, None)
            position.loss += float(loss)
            if not math.isfinite(position.loss):
                return
            now = time.perf_counter()
            position.steps += count
            position.seconds += now - clock
            clock = now
            advance(count)
            if now - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                self._save()
                clock = saved_at = time.perf_counter()

    def _close_epoch(self) -> Record:
        position = self.position
        record: Record = {
            "epoch": len(position.history) + 1,
            "loss": position.loss / position.steps,
            "seconds": position.seconds,
        } | self._validate()
        position.history.append(record)
        position.steps, position.loss, position.seconds = 0, 0.0, 0.0
        if not position.best_epoch or self._merit(record) > self._merit(
            position.history[position.best_epoch - 1]
        ):
            position.best_epoch = len(position.history)
            # A copy on the host, because the next step overwrites these buffers.
            self.best = jax.tree.map(np.array, self.state.params)
        self._save()
        return record

    def _validate(self) -> Record:
        if self.validation is None:
            return {}
        nnx.update(self.network, self.state.params)
        logits = run_network(self.network, self.validation.inputs, "Validating")
        labels = self.validation.labels
        losses = -log_softmax(logits.astype(float), axis=1)[np.arange(len(labels)), labels]
        weights = self.class_weights[labels].astype(float)
        counts = confusion(labels, logits.argmax(axis=1), logits.shape[1])
        scores: Record = {"loss": float(losses @ weights / max(weights.sum(), 1e-12))}
        scores |= summarize(counts) | {"f1": by_class(counts)["f1"].round(4).tolist()}
        return {f"validation_{name}": value for name, value in scores.items()}

    def _merit(self, record: Record) -> tuple[float, ...]:
        """Rank epochs by the chosen score, and equal scores by validation loss."""
        score = self.settings["select_by"]
        if self.validation is None or score == "last":
            return (record["epoch"],)
        loss = (-record["validation_loss"],)
        return loss if score == "loss" else (record[f"validation_{score}"], *loss)

    def _divergence(self) -> str:
        return (
            f"The loss stopped being finite in epoch {len(self.position.history) + 1}; "
            "lower the learning rate, or check the data for extreme values."
        )

    def _save(self) -> None:
        if self.checkpoint and jax.process_index() == 0:
            arrays = jax.device_get(jax.tree.leaves((self.state, self.best)))
            self.checkpoint.write(arrays, asdict(self.position))

    def _resume(self, arrays: list[NDArray[Any]], position: dict[str, Any]) -> None:
        self.position = Position(**position)
        best = self.state.params if self.position.best_epoch else None
        expected, structure = jax.tree.flatten((self.state, best))
        if list(map(np.shape, arrays)) != list(map(np.shape, expected)):
            raise ValueError("The checkpoint does not fit this model; start again with overwrite.")
        state, self.best = jax.tree.unflatten(structure, arrays)
        self.state = replicate(state)
        say(f"Resuming in epoch {len(self.position.history) + 1}.")


def _describe(record: Record) -> str:
    text = f"loss {record['loss']:.4f}"
    if "validation_loss" in record:
        text += (
            f", validation loss {record['validation_loss']:.4f}, accuracy "
            f"{record['validation_accuracy']:.3f}, MCC {record['validation_mcc']:.3f}"
        )
    return f"{text} ({record['seconds']:.1f} s)"
