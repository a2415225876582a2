import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from scipy.interpolate import pade
from scipy.linalg import expm
from scipy.stats import unitary_group

import qjax

X, Z = np.array([[0.0, 1], [1, 0]]), np.diag([1.0, -1])
UNITARY = ["cayley", "gauss4", "gauss6", "magnus4", "magnus6"]
ORDERS = {"euler": 1, "rk2": 2, "rk3": 3, "rk4": 4, "qrk2": 1, "qrk3": 1, "qrk4": 1}
ORDERS |= {"qrk3-chain": 1, "qrk4-chain": 1} | dict(zip(UNITARY, [2, 4, 6, 4, 6], strict=True))


def taylor(degree):
    return lambda z: sum(z**k / math.factorial(k) for k in range(degree + 1))


POLYNOMIALS = {
    "euler": taylor(1),
    **{f"rk{n}": taylor(n) for n in (2, 3, 4)},
    "taylor7": taylor(7),
    **{f"qrk{n}": lambda z, n=n: (1 + z / n) ** n for n in (2, 3, 4, 40)},
    **{
        f"qrk{n}-chain": lambda z, n=n: 1 + sum((n + 1 - k) * (z / n) ** k for k in range(1, n + 1))
        for n in (3, 4, 9)
    },
}


def with_spectrum(energies, seed=0):
    basis = unitary_group.rvs(len(energies), random_state=seed)
    return (basis * energies) @ basis.conj().T, basis


def states(count, size, seed=0):
    vectors = np.random.default_rng(seed).normal(size=(count, size, 2)) @ [1, 1j]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


H0, H1 = with_spectrum([-1, -0.2, 0.5, 0.9])[0], with_spectrum([-0.7, 0, 0.3, 1], 1)[0]


def driven(t):
    return H0 + jnp.cos(3 * t) * H1


def scipy_propagator(t, t0=0.0):
    def slope(time, flat):
        return (-1j * (H0 + np.cos(3 * time) * H1) @ flat.reshape(4, 4)).ravel()

    start = np.eye(4, dtype=complex).ravel()
    return solve_ivp(slope, (t0, t), start, "DOP853", rtol=1e-13, atol=1e-14).y[:, -1].reshape(4, 4)


@pytest.mark.parametrize("changing", [False, True])
@pytest.mark.parametrize("method", ORDERS)
def test_fitted_order_is_the_declared_one(method, changing, float64):
    hamiltonian, exact = (driven, scipy_propagator(2.0)) if changing else (H0, expm(-2j * H0))
    counts = np.array([12, 24] if ORDERS[method] == 6 else [50, 100])
    results = [qjax.propagator(hamiltonian, 2.0, method=method, num_steps=n) for n in counts]
    errors = [np.linalg.norm(result - exact) for result in results]
    assert qjax.get_method(method).order == ORDERS[method]
    assert np.log2(errors[0] / errors[1]) == pytest.approx(ORDERS[method], abs=0.15)
    report = qjax.measure_method(method, hamiltonian)
    assert report.order == pytest.approx(ORDERS[method], abs=0.15)
    assert (
        (report.norm_drifts.max() < 1e-12) == (method in UNITARY) == qjax.get_method(method).unitary
    )


spectra = st.sampled_from([2, 3, 12]).flatmap(
    lambda size: st.lists(
        st.floats(-8, 8) | st.sampled_from([0.0, 1.0]), min_size=size, max_size=size
    )
)
problems = {"energies": spectra, "h": st.floats(-1, 1), "num_steps": st.sampled_from([1, 3, 10])}


@given(method=st.sampled_from([*UNITARY, "exact"]), changing=st.booleans(), **problems)
@example(method="magnus6", changing=True, energies=[-8, 1, 1], h=1.0, num_steps=10)
@example(method="gauss6", changing=True, energies=[-8, 1, 1], h=1.0, num_steps=10)
@example(method="exact", changing=False, energies=[-8, 1, 1], h=1.0, num_steps=10)
def test_unitary_methods_keep_inner_products_and_reverse(method, changing, energies, h, num_steps):
    fixed, drive = (with_spectrum(energies, seed)[0] for seed in (0, 1))
    hamiltonian = (
        (lambda t: fixed + jnp.sin(t) * drive) if changing and method != "exact" else fixed
    )
    before, t, options = (
        states(3, len(energies)),
        h * num_steps,
        {"method": method, "num_steps": num_steps},
    )
    with jax.enable_x64(True):
        after = np.asarray(qjax.evolve(hamiltonian, before, t, **options))
        assert_allclose(after.conj() @ after.T, before.conj() @ before.T, atol=1e-11)
        assert_allclose(qjax.evolve(hamiltonian, after, 0.0, t0=t, **options), before, atol=1e-11)


@pytest.mark.parametrize("method", POLYNOMIALS)
@given(energies=spectra, h=st.floats(-0.3, 0.3))
def test_other_methods_drift_as_their_polynomial_predicts(method, energies, h):
    (hamiltonian, basis), before = with_spectrum(energies), states(2, len(energies))
    gains = np.abs(POLYNOMIALS[method](-1j * h * np.array(energies))) ** 5
    with jax.enable_x64(True):
        after = qjax.evolve(hamiltonian, before, 5 * h, method=method, num_steps=5)
    assert_allclose(
        np.linalg.norm(after, axis=1),
        np.linalg.norm(before @ basis.conj() * gains, axis=1),
        rtol=1e-11,
    )


@given(method=st.sampled_from([*ORDERS, "exact"]), **problems)
def test_density_matrices_stay_hermitian_and_positive(method, energies, h, num_steps):
    hamiltonian, pure = with_spectrum(energies)[0], states(2, len(energies))
    options = {"t": h * num_steps / 4, "method": method, "num_steps": num_steps}
    with jax.enable_x64(True):
        rho = np.asarray(qjax.evolve_density(hamiltonian, pure.T @ pure.conj() / 2, **options))
        after = np.asarray(qjax.evolve(hamiltonian, pure, **options))
    tolerance = 1e-12 * np.trace(rho).real
    assert_allclose(rho, rho.conj().T, atol=tolerance)
    assert np.linalg.eigvalsh(rho).min() > -tolerance
    assert_allclose(rho, after.T @ after.conj() / 2, atol=tolerance)


@pytest.mark.parametrize("hamiltonian", [H0, lambda t: H0])
def test_quantum_like_methods_follow_the_papers_stage_equations(hamiltonian, float64):
    v, alpha = states(1, 4)[0], 0.2

    def f(state):
        return -1j * H0 @ state

    def step(method, stages):
        return qjax.evolve(hamiltonian, v, stages * alpha, method=method, num_steps=1)

    k1 = f(v)
    k2 = f(v + alpha * k1)
    k3 = f(v + alpha * k1 + alpha * k2)
    k4 = f(v + alpha * k1 + alpha * k2 + alpha * k3)
    assert_allclose(step("qrk2", 2), v + alpha * (k1 + k2), atol=1e-14)
    assert_allclose(step("qrk3", 3), v + alpha * (k1 + k2 + k3), atol=1e-14)
    assert_allclose(step("qrk4", 4), v + alpha * (k1 + k2 + k3 + k4), atol=1e-14)
    k3 = f(v + alpha * k2)
    k4 = f(v + alpha * k3)
    assert_allclose(step("qrk3-chain", 3), v + alpha * (k1 + k2 + k3), atol=1e-14)
    assert_allclose(step("qrk4-chain", 4), v + alpha * (k1 + k2 + k3 + k4), atol=1e-14)


@pytest.mark.parametrize(("method", "degree"), [("cayley", 1), ("gauss4", 2), ("gauss6", 3)])
def test_a_gauss_step_is_the_pade_approximant_at_any_size(method, degree, float64):
    energies = np.linspace(-1, 1, 20)
    hamiltonian, basis = with_spectrum(energies)
    above, below = pade([1 / math.factorial(k) for k in range(2 * degree + 1)], degree)
    for h in np.geomspace(0.01, 5, 40):
        gains = above(-1j * h * energies) / below(-1j * h * energies)
        step = qjax.propagator(hamiltonian, h, method=method, num_steps=1)
        assert_allclose(step, (basis * gains) @ basis.conj().T, rtol=0, atol=2e-14)


def test_a_hundred_quantum_like_stages_do_not_keep_the_norm():
    final = qjax.evolve(Z, [1, 0], 10.0, method="qrk100", num_steps=1)
    assert np.linalg.norm(final) == pytest.approx(1.01**50, rel=1e-3)


def test_the_gradient_is_right_at_repeated_eigenvalues():
    slope = jax.grad(lambda a: qjax.evolve(np.eye(2) + a * X, [1, 0], 1.0)[1].imag)(0.0)
    assert slope == pytest.approx(-np.cos(1), abs=1e-6)


@pytest.mark.parametrize("t", [7.8, 1000.0, 1e6])
@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_exact_evolution_stays_right_at_long_times(t, dtype):
    assert_allclose(
        qjax.evolve(X.astype(dtype), [1, 0], t), [np.cos(t), -1j * np.sin(t)], atol=1e-5
    )


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("exact", [0.540302, -0.841471j]),
        ("adaptive", [0.540302, -0.841471j]),
        ("rk4", [0.540303, -0.841470j]),
        ("euler", [0.570790, -0.882508j]),
    ],
)
def test_real_states_are_promoted_and_not_renormalised(method, expected):
    final = qjax.evolve(X, [1.0, 0.0], 1.0, method=method, num_steps=10)
    assert final.dtype == np.complex64
    assert_allclose(final, expected, atol=1e-5)


def test_normalising_is_an_option_that_survives_huge_growth():
    options = {"method": "euler", "num_steps": 400, "normalize": True}
    final = qjax.evolve(np.diag([1.0, 0.5]), [[3, 4], [0, 0]], 400.0, **options)
    assert_allclose(final, [[1, 0], [0, 0]], atol=1e-4)
    rho = qjax.evolve_density(np.diag([1.0, 0.5]), np.eye(2), 400.0, **options)
    assert_allclose(rho, np.diag([1, 0]), atol=1e-4)


def hermitian_gradient(method, hamiltonian, t, num_steps):
    def loss(a):
        final = qjax.evolve(
            (a + a.conj().T) / 2, states(3, 4), t, method=method, num_steps=num_steps
        )
        return jnp.sum(jnp.abs(final @ states(2, 4, 1).T) ** 2)

    return np.asarray(jax.jit(jax.grad(loss))(hamiltonian))


@pytest.mark.parametrize("method", qjax.METHOD_NAMES)
def test_single_precision_keeps_the_gradient_of_a_tiny_step(method):
    single = hermitian_gradient(method, H0, 1e-5, 1)
    with jax.enable_x64(True):
        double = hermitian_gradient(method, H0, 1e-5, 1)
    assert (single.dtype, double.dtype) == (np.complex64, np.complex128)
    assert np.linalg.norm(single - double) < 1e-3 * np.linalg.norm(double)


@pytest.mark.parametrize("hamiltonian", [H0, lambda t: H0])
def test_single_precision_adds_up_steps_below_its_resolution(hamiltonian):
    result = qjax.propagator(hamiltonian, 1e-3, method="rk2", num_steps=50_000)
    assert_allclose(result, expm(-1e-3j * H0), atol=1e-6)


@pytest.mark.parametrize("method", ["exact", "adaptive", "gauss6", "magnus6", "taylor9"])
def test_gradients_in_h_state_and_time_match_scipy(method, float64):
    v, dv, probe = states(3, 4)

    def ours(s):
        return (
            qjax.evolve(H0 + s[0] * H1, v + s[1] * dv, 1.3 + s[2], method=method, num_steps=20)
            @ probe
        ).real

    def theirs(s):
        return (expm(-1j * (1.3 + s[2]) * (H0 + s[0] * H1)) @ (v + s[1] * dv) @ probe).real

    differences = [(theirs(step) - theirs(-step)) / 2e-5 for step in 1e-5 * np.eye(3)]
    assert_allclose(jax.jit(jax.grad(ours))(np.zeros(3)), differences, atol=1e-8)


@pytest.mark.parametrize("method", ["adaptive", "gauss6", "magnus6", "rk4"])
def test_driven_batches_and_time_gradients_match_scipy(method, float64):
    batch, exact = states(6, 4).reshape(2, 3, 4), scipy_propagator(1.5, 0.5)
    final, pull_back = jax.vjp(
        lambda t: qjax.evolve(driven, batch, t, t0=0.5, method=method, num_steps=200), 1.5
    )
    assert_allclose(final, batch @ exact.T, atol=1e-8)
    rate = -1j * batch @ (np.asarray(driven(1.5)) @ exact).T
    assert pull_back(jnp.asarray(batch))[0] == pytest.approx(np.sum(rate * batch).real, abs=1e-7)


@pytest.mark.parametrize(
    ("size", "count", "num_steps"), [(80, 1, 3), (80, 1, 13), (80, 90, 13), (5, 1, 1)]
)
def test_every_route_gives_the_same_polynomial(size, count, num_steps, float64):
    hamiltonian, batch = with_spectrum(np.linspace(-2, 2, size))[0], states(count, size)
    z = -1j * hamiltonian / num_steps
    step = np.linalg.matrix_power(np.eye(size) + z + z @ z / 2, num_steps)
    for given_as in (hamiltonian, lambda t: hamiltonian):
        assert_allclose(
            qjax.evolve(given_as, batch, 1.0, method="rk2", num_steps=num_steps),
            batch @ step.T,
            atol=1e-12,
        )


@pytest.mark.parametrize("method", ["exact", "gauss6", "adaptive"])
def test_one_hamiltonian_each_under_vmap(method):
    batch = states(2, 4)
    final = jax.vmap(lambda h, v: qjax.evolve(h, v, 1.0, method=method, num_steps=8))(
        np.stack([H0, H1]), batch
    )
    assert_allclose(final, [expm(-1j * H0) @ batch[0], expm(-1j * H1) @ batch[1]], atol=1e-5)


def test_trajectories_visit_each_time(float64):
    times, batch = [0.5, 0.5, 2.0, 1.0], states(2, 4)
    expected = [batch @ expm(-1j * (t - 0.5) * H0).T for t in times]
    assert_allclose(qjax.trajectory(H0, batch, times, t0=0.5), expected, atol=1e-12)
    expected = [batch @ scipy_propagator(t).T for t in times]
    assert_allclose(
        qjax.trajectory(driven, batch, times, method="magnus6", num_steps=40), expected, atol=1e-8
    )


@dataclass(frozen=True)
class FrozenMidpoint:
    name, order, unitary = "frozen midpoint", 2, True

    def increment(self, hamiltonian, columns, t, h):
        return qjax.propagator(hamiltonian(t + h / 2), h) @ columns - columns


@pytest.mark.parametrize(
    ("method", "order", "unitary"),
    [
        (qjax.Tableau([[], [2 / 3]], [1 / 4, 3 / 4], order=2), 2, False),
        (qjax.Tableau([[5 / 12, -1 / 12], [3 / 4, 1 / 4]], [3 / 4, 1 / 4], order=3), 3, False),
        (qjax.Tableau([[1 / 4], [1 / 2, 1 / 4]], [1 / 2, 1 / 2], order=2), 2, True),
        (FrozenMidpoint(), 2, True),
    ],
)
def test_own_tableaus_and_method_objects(method, order, unitary, float64):
    report = qjax.measure_method(method, driven)
    assert report.order == pytest.approx(order, abs=0.15)
    assert (report.norm_drifts.max() < 1e-11) == unitary == method.unitary
    shortcut, stages = (
        qjax.propagator(h, 1.0, method=method, num_steps=3) for h in (H0, lambda t: H0)
    )
    assert_allclose(shortcut, stages, atol=1e-13)


SKEWED = np.array([[0.0, 1], [0, -0.5j]])


def test_explicit_methods_take_a_matrix_that_is_not_hermitian():
    assert_allclose(
        qjax.propagator(SKEWED, 1.0, method="rk4", num_steps=20), expm(-1j * SKEWED), atol=1e-6
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: qjax.evolve(np.ones((2, 3)), [1, 0], 1.0), "one square"),
        (lambda: qjax.evolve(np.ones((3, 2, 2)), [1, 0], 1.0), "jax.vmap"),
        (lambda: qjax.evolve(X, [1, 0, 0], 1.0), "2 amplitudes on the state's last axis"),
        (lambda: qjax.evolve(X, [1, 0], 1.0, method="rk5"), "use one of euler"),
        (lambda: qjax.evolve(X, [1, 0], 1.0, method=object()), "a Tableau"),
        (lambda: qjax.evolve(lambda t: X, [1, 0], 1.0), "method='magnus6'"),
        (lambda: qjax.evolve(X, [1, 0], 1.0, method="rk4"), "pass num_steps"),
        (lambda: qjax.evolve(X, [1, 0], 1.0, method="rk4", num_steps=0), "1 or more"),
        (lambda: qjax.evolve(X, [1, 0], [1.0, 2.0]), "trajectory"),
        (lambda: qjax.evolve_density(X, [1, 0], 1.0), "use evolve"),
        (
            lambda: qjax.propagator(lambda t: t * SKEWED, 1.0, method="magnus4", num_steps=1),
            "Hermitian",
        ),
        (lambda: jax.jit(lambda t: qjax.propagator(SKEWED, t))(1.0), "Hermitian"),
        *[
            (lambda m=m: qjax.propagator(SKEWED, 1.0, method=m, num_steps=1), "'rk4'")
            for m in [*UNITARY, "exact"]
        ],
        (lambda: qjax.Tableau([[], [1]], [1, 1], order=1), "sum to 1"),
        (lambda: qjax.Tableau([[]], [0.5, 0.5], order=1), "2 rows"),
    ],
)
def test_mistakes_name_the_remedy(call, message):
    with pytest.raises(ValueError, match=message):
        call()
