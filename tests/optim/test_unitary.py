import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import unitary_group

from qjax.optim import unitary_rmsprop, unitary_sgd


def descend(optimizer, start, target, steps):
    def distance(w):
        return jnp.sum((w - target).real ** 2 + (w - target).imag ** 2)

    def step(carry, _):
        w, state = carry
        updates, state = optimizer.update(optax.tree.conj(jax.grad(distance)(w)), state, w)
        return (optax.apply_updates(w, updates), state), distance(w)

    start = jnp.asarray(start)
    (final, _), losses = jax.lax.scan(step, (start, optimizer.init(start)), length=steps)
    return np.asarray(final), np.asarray(losses)


@given(size=st.sampled_from([2, 7, 50]), rate=st.floats(0.01, 0.2), seed=st.integers(0, 999))
def test_it_descends_far_from_the_identity_and_stays_unitary(size, rate, seed):
    start, target = unitary_group.rvs(size, 2, random_state=seed)
    final, losses = descend(unitary_sgd(rate), start, target, 5)
    assert (np.diff(losses) < 0).all()
    assert_allclose(final.conj().T @ final, np.eye(size), atol=2e-6)


def test_a_step_is_the_cayley_transform(float64):
    w, g = unitary_group.rvs(4, 2, random_state=0)
    b, optimizer = g @ w.conj().T - w @ g.conj().T, unitary_sgd(0.6)
    expected = np.linalg.solve(np.eye(4) + 0.3 * b, (np.eye(4) - 0.3 * b) @ w)
    assert_allclose(w + optimizer.update(g, optimizer.init(w), w)[0], expected, atol=1e-13)


def test_rounding_does_not_add_up_over_long_training():
    start, target = unitary_group.rvs(6, 2, random_state=0)
    final, losses = descend(unitary_rmsprop(0.003), start, target, 20_000)
    assert losses[-1] < 0.01 * losses[0]
    assert_allclose(final.conj().T @ final, np.eye(6), atol=1e-6)


def test_other_shapes_are_refused():
    with pytest.raises(ValueError, match=r"optax\.partition"):
        descend(unitary_sgd(0.1), np.ones(3, complex), np.zeros(3), 1)
