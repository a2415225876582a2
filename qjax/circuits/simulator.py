"""Apply a circuit to a batch of states, by the fastest exact route."""

import functools
import math
from collections.abc import Sequence
from typing import Literal

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from qjax.circuits import blocks, closed_form
from qjax.circuits.ansatz import Ansatz, basic_ansatz, strong_ansatz
from qjax.circuits.states import as_inexact, check_memory, count_qubits

Gradient = Literal["adjoint", "autodiff"]

_MAX_OPERATOR_SIZE = 256


def apply_ansatz(
    state: ArrayLike, weights: ArrayLike, ansatz: Ansatz, *, gradient: Gradient = "adjoint"
) -> Array:
    """Return U(weights)·state.

    Args:
        state: Amplitudes `(..., 2**n)`. Wire 0 is the most significant bit.
        weights: Angles in radians, `(depth, *ansatz.layer_shape)`. Further leading axes broadcast
            against the state's, which gives each example its own angles.
        ansatz: The circuit.
        gradient: "adjoint" undoes the circuit on the way back, so memory is flat in depth. It
            serves `grad`, `jacrev` and `hessian`. "autodiff" also serves `jvp` and `jacfwd`.

    Returns:
        The final states, in the wider precision of the two inputs. They are real only if the
        input and every gate are real.
    """
    states, angles = as_inexact(state), as_inexact(weights)
    if count_qubits(states) != ansatz.num_qubits:
        raise ValueError(
            f"state has {count_qubits(states)} qubit(s) but the ansatz has {ansatz.num_qubits}; "
            f"encode with num_qubits={ansatz.num_qubits}."
        )
    rank = len(ansatz.layer_shape)
    if angles.ndim <= rank or angles.shape[angles.ndim - rank :] != ansatz.layer_shape:
        raise ValueError(
            f"weights has shape {angles.shape}, but on {ansatz.num_qubits} qubit(s) this ansatz "
            f"takes (layers, {', '.join(map(str, ansatz.layer_shape))})."
        )
    if jnp.iscomplexobj(angles):
        raise ValueError("weights is complex, but angles must be real.")
    if gradient not in ("adjoint", "autodiff"):
        raise ValueError(f"gradient is {gradient!r}; use 'adjoint' or 'autodiff'.")
    try:
        batch = jnp.broadcast_shapes(states.shape[:-1], angles.shape[: -rank - 1])
    except ValueError:
        raise ValueError(
            f"The batch axes of state {states.shape[:-1]} and of weights "
            f"{angles.shape[: -rank - 1]} do not broadcast; give one set of weights, or one each."
        ) from None
    check_memory(ansatz.num_qubits, batch)
    return _apply(states, angles, ansatz, batch, gradient == "adjoint")


def basic_entangler(
    state: ArrayLike, weights: ArrayLike, *, rotation: str = "X", gradient: Gradient = "adjoint"
) -> Array:
    """Apply PennyLane's `BasicEntanglerLayers`, with weights `(layers, n)`; see `apply_ansatz`.

    >>> basic_entangler([1, 0], [[jnp.pi / 2]], rotation="Y").round(3)
    Array([0.707, 0.707], dtype=float32)
    """
    states = as_inexact(state)
    ansatz = basic_ansatz(count_qubits(states), rotation)
    return apply_ansatz(states, weights, ansatz, gradient=gradient)


def strong_entangler(
    state: ArrayLike,
    weights: ArrayLike,
    *,
    ranges: Sequence[int] | None = None,
    gradient: Gradient = "adjoint",
) -> Array:
    """Apply PennyLane's `StronglyEntanglingLayers`, with weights `(layers, n, 3)`.

    In layer l, wire k controls wire k + `ranges[l]`; the default cycles through 1 to n − 1.
    See `apply_ansatz` for the rest.
    """
    states, angles = as_inexact(state), as_inexact(weights)
    reaches = None if ranges is None else tuple(map(int, ranges))
    if reaches is not None and angles.ndim >= 3 and len(reaches) != angles.shape[-3]:
        raise ValueError(
            f"ranges has {len(reaches)} entries, but needs one for each of "
            f"{angles.shape[-3]} layers."
        )
    ansatz = strong_ansatz(count_qubits(states), reaches)
    return apply_ansatz(states, angles, ansatz, gradient=gradient)


@functools.partial(jax.jit, static_argnums=(2, 3, 4))
def _apply(
    states: Array, weights: Array, ansatz: Ansatz, batch: tuple[int, ...], adjoint: bool
) -> Array:
    weights = weights.astype(jnp.promote_types(weights.dtype, states.real.dtype))
    states = states.astype(jnp.promote_types(weights.dtype, states.dtype))
    size, count = states.shape[-1], math.prod(batch)
    states = jnp.broadcast_to(states, (*batch, size)).reshape(count, size)
    run = functools.partial(_apply_shared, ansatz=ansatz, adjoint=adjoint)
    shape = weights.shape[-len(ansatz.layer_shape) - 1 :]
    if weights.shape == shape:
        states = run(states, weights)
    else:
        weights = jnp.broadcast_to(weights, (*batch, *shape)).reshape(count, *shape)
        states = jax.vmap(run)(states[:, None], weights)
    return states.reshape(*batch, size)


def _apply_shared(states: Array, weights: Array, *, ansatz: Ansatz, adjoint: bool) -> Array:
    count, size = states.shape
    if len(weights) == 0 or count == 0:
        return states
    if closed_form.rotation_axis(ansatz):
        return closed_form.apply(states, weights, ansatz)
    if size <= _MAX_OPERATOR_SIZE and count >= 4 * size:
        # With more states than basis vectors, it is cheaper to simulate the basis.
        operator = blocks.apply(
            jnp.eye(size, dtype=weights.dtype), weights, ansatz, adjoint=adjoint
        )
        return jnp.matmul(states, operator, precision="highest")
    return blocks.apply(states, weights, ansatz, adjoint=adjoint)
