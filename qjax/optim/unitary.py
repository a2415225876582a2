"""Descent on the unitary group (Wisdom et al., 2016).

As everywhere in optax, complex gradients are G = ∂L/∂Re W + i·∂L/∂Im W. That is the conjugate of
what `jax.grad` returns, so pass `optax.tree.conj(gradients)`.
"""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array

from qjax.evolution.algebra import product
from qjax.evolution.tableau import gauss_legendre

_CAYLEY = gauss_legendre(1, "cayley")


def unitary_sgd(learning_rate: optax.ScalarOrSchedule) -> optax.GradientTransformation:
    """W ← (1 + ηB/2)⁻¹(1 − ηB/2)·W with B = GW† − WG†, for unitary parameters `(..., d, d)`.

    B is skew-Hermitian, so its Cayley transform is unitary. This must come last in a chain.
    """

    def retract(steps: Any, params: Any) -> Any:
        if params is None:
            raise ValueError("The unitary optimiser needs the parameters; pass them to update.")
        return jax.tree.map(_cayley_update, steps, params)

    scale = optax.scale_by_learning_rate(learning_rate, flip_sign=False)
    return optax.chain(scale, optax.stateless(retract))


def unitary_rmsprop(
    learning_rate: optax.ScalarOrSchedule, decay: float = 0.99, eps: float = 1e-8
) -> optax.GradientTransformation:
    """`unitary_sgd` after RMSprop's scaling of the real and imaginary parts, as QMNN trains."""
    scaling = optax.scale_by_rms(decay, eps, eps_in_sqrt=False)
    return optax.chain(optax.contrib.split_real_and_imaginary(scaling), unitary_sgd(learning_rate))


def _cayley_update(step: Array, matrix: Array) -> Array:
    if matrix.ndim < 2 or matrix.shape[-1] != matrix.shape[-2]:
        raise ValueError(
            f"A parameter of shape {matrix.shape} is not square; send it to another optimiser "
            "with optax.partition."
        )
    if matrix.ndim > 2:
        return jax.vmap(_cayley_update)(step, matrix)
    outer = product(step, matrix.conj().T)
    change = _CAYLEY.apply_stability_function(outer.conj().T - outer, matrix)
    # One Newton step towards the nearest unitary keeps rounding from adding up over training.
    moved, identity = matrix + change, jnp.eye(len(matrix), dtype=matrix.dtype)
    return change + product(moved, identity - product(moved.conj().T, moved)) / 2
