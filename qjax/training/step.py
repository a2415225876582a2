"""The one pure training step, and the compiled loop over it."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import nnx
from jax import Array, lax

from qjax.nn.devices import apply_network
from qjax.nn.programs import bounded_jit


class Program(NamedTuple):
    """The network's structure and the optimiser. As a pytree, its leaves are the rates."""

    graph: nnx.GraphDef[Any]
    optimizer: Callable[[Any], optax.GradientTransformation]


class State(NamedTuple):
    """What a step changes."""

    params: Any
    optimizer: optax.OptState


class Batch(NamedTuple):
    """All that a step reads. Padding has weight 0."""

    arrays: Any
    labels: Any
    weights: Any
    pace: Any
    """The schedule's value, by which the learning rates are multiplied."""
    key: Any
    """The two words of this step's random key."""


@bounded_jit
def initial_optimizer_state(program: Program, params: Any) -> optax.OptState:
    """Return the optimiser's state before the first step."""
    return program.optimizer(1.0).init(params)


def step(program: Program, fixed: Any, state: State, batch: Batch) -> tuple[State, Array]:
    """Descend the weighted mean cross-entropy once, and return that loss."""

    def loss_of(params: Any) -> Array:
        key = jax.random.wrap_key_data(batch.key, impl="threefry2x32")
        logits = apply_network(nnx.merge(program.graph, params, *fixed), batch.arrays, key)
        losses = optax.softmax_cross_entropy_with_integer_labels(logits, batch.labels)
        return jnp.sum(losses * batch.weights) / jnp.maximum(jnp.sum(batch.weights), 1e-12)

    loss, gradients = jax.value_and_grad(loss_of)(state.params)
    # For complex parameters JAX returns the conjugate of the direction of ascent.
    gradients = optax.tree.conj(gradients)
    updates, optimizer = program.optimizer(batch.pace).update(
        gradients, state.optimizer, state.params
    )
    return State(optax.apply_updates(state.params, updates), optimizer), loss


@functools.partial(bounded_jit, donate_argnums=2)
def run_steps(
    program: Program, fixed: Any, state: State, batches: Batch, count: int
) -> tuple[State, Array]:
    """Take a step on each of the first `count` stacked batches, and sum the losses."""

    def advance(index: Any, carry: tuple[State, Array]) -> tuple[State, Array]:
        state, loss = step(program, fixed, carry[0], jax.tree.map(lambda x: x[index], batches))
        return state, carry[1] + loss.astype(jnp.float32)

    return lax.fori_loop(0, count, advance, (state, jnp.zeros((), jnp.float32)))
