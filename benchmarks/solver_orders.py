"""The steppers' true orders, their drift over long times, and their error against run time.

Run `python benchmarks/solver_orders.py [FOLDER]`. It writes `orders.png`, `drift.png`,
`work.png` and `tables.md` to the folder, by default `docs/steppers`. All is in float64.
"""

import functools
import sys
from pathlib import Path

import diffrax
import jax
import jax.numpy as jnp
import numpy as np
from harness import header, race, ratio, row, start
from matplotlib import colormaps
from matplotlib.figure import Figure
from scipy.integrate import solve_ivp
from scipy.linalg import expm
from threadpoolctl import ThreadpoolController

import qjax

FIXED_STEP = [name for name in qjax.METHOD_NAMES if qjax.get_method(name).order]
COLOURS = dict(zip(qjax.METHOD_NAMES, colormaps["tab20"].colors, strict=False))
BLAS = ThreadpoolController()
DURATION, TARGET = 10.0, 1e-8


def hermitian(size, seed):
    """A random Hermitian matrix of norm 1."""
    square = np.random.default_rng(seed).normal(size=(size, size, 2)) @ [1, 1j]
    matrix = square + square.conj().T
    return matrix / np.abs(np.linalg.eigvalsh(matrix)).max()


def unit_states(count, size, seed=2):
    states = np.random.default_rng(seed).normal(size=(count, size, 2)) @ [1, 1j]
    return states / np.linalg.norm(states, axis=1, keepdims=True)


def hamiltonian_of(terms, cos=jnp.cos):
    """H₀, or H₀ + cos(3t)·H₁."""
    return terms[0] if len(terms) == 1 else lambda t: terms[0] + cos(3 * t) * terms[1]


def two_panels(titles, xlabel, ylabel):
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, title in zip(panels, titles, strict=True):
        axes.set(title=title, xlabel=xlabel, xscale="log", yscale="log")
        axes.grid(alpha=0.25)
    panels[0].set_ylabel(ylabel)
    return figure, panels


def save(figure, path):
    lines = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    figure.legend(lines.values(), lines, loc="outside right center", frameon=False)
    figure.savefig(path, dpi=100)


def style(method):
    """Unitary methods are solid."""
    solid = qjax.get_method(method).unitary
    return {"label": method, "color": COLOURS[method], "linestyle": "-" if solid else "--"}


def orders_and_drift(folder):
    terms, state = [hermitian(8, 0), hermitian(8, 1)], unit_states(1, 8)[0]
    orders, order_panels = two_panels(["Constant H", "H₀ + cos(3t)·H₁"], "Step", "Error at t = 2")
    drift, drift_panels = two_panels(["Norm", "Energy"], "Time, in steps of 0.1", "Absolute change")
    order_panels[0].set_ylim(1e-14, 10)
    drift_panels[0].set_ylim(1e-16, 1e2)
    times = np.arange(1.0, 1001)
    yield header(
        "method",
        "declared order",
        "fitted, constant H",
        "fitted, driven H",
        "norm drift",
        "energy drift",
    )
    for method in FIXED_STEP:
        reports = [qjax.measure_method(method, hamiltonian_of(terms[:k])) for k in (1, 2)]
        for axes, report in zip(order_panels, reports, strict=True):
            axes.plot(report.step_sizes, report.errors, **style(method))
        path = np.asarray(qjax.trajectory(terms[0], state, times, method=method, num_steps=10))
        energies = np.einsum("ti,ij,tj->t", path.conj(), terms[0], path).real
        changes = np.abs(
            [np.linalg.norm(path, axis=1) - 1, energies - (state.conj() @ terms[0] @ state).real]
        )
        for axes, change in zip(drift_panels, changes, strict=True):
            axes.plot(times, np.maximum.accumulate(change), **style(method))
        fitted = [f"{report.order:.2f}" for report in reports]
        yield row(
            f"`{method}`",
            qjax.get_method(method).order,
            *fitted,
            *(f"{c.max():.0e}" for c in changes),
        )
    save(orders, folder / "orders.png")
    save(drift, folder / "drift.png")


def with_qjax(method, num_steps, terms, states):
    return qjax.evolve(hamiltonian_of(terms), states, DURATION, method=method, num_steps=num_steps)


def with_diffrax(solver, tolerance, terms, states):
    """On real and imaginary parts, with one real product for each slope."""
    blocks = [jnp.block([[h.T.imag, -h.T.real], [h.T.real, h.T.imag]]) for h in terms]
    generator = hamiltonian_of(blocks)
    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(lambda t, y, _: y @ (generator(t) if callable(generator) else generator)),
        solver(),
        0.0,
        DURATION,
        None,
        jnp.concatenate([states.real, states.imag], axis=1),
        stepsize_controller=diffrax.PIDController(rtol=tolerance, atol=tolerance),
        max_steps=1024,
    )
    return jax.lax.complex(*jnp.split(solution.ys[0], 2, axis=1))


def with_diffrax_propagator(solver, tolerance, terms, states):
    return states @ with_diffrax(solver, tolerance, terms, jnp.eye(states.shape[1], dtype=complex))


@BLAS.wrap(limits=1)
def with_scipy(tolerance, terms, states):
    """`expm` for constant H, and DOP853 on the propagator for driven H. One thread is fastest."""
    if len(terms) == 1:
        return states @ expm(-1j * DURATION * terms[0]).T
    hamiltonian, identity = hamiltonian_of(terms, np.cos), np.eye(len(terms[0]), dtype=complex)

    def slope(t, flat):
        return (-1j * hamiltonian(t) @ flat.reshape(identity.shape)).ravel()

    solution = solve_ivp(
        slope, (0, DURATION), identity.ravel(), "DOP853", [DURATION], rtol=tolerance, atol=tolerance
    )
    return states @ solution.y.reshape(identity.shape).T


STEPS = [2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 56, 64, 80, 96, 128, 192, 256, 384, 512, 768]
TOLERANCES = [10 ** (-k / 2) for k in range(8, 25)]


def solver(name):
    """Return a function of a setting, the terms and the states; and its settings, loosest first."""
    if name == "SciPy":
        return with_scipy, TOLERANCES
    if name.startswith("diffrax"):
        run = with_diffrax_propagator if "propagator" in name else with_diffrax
        return jax.jit(
            functools.partial(run, getattr(diffrax, name.split()[1].strip(",")))
        ), TOLERANCES
    return jax.jit(functools.partial(with_qjax, name), static_argnums=0), STEPS


def tune(name, terms, states, reference, axes=None):
    """Return the solver at its loosest setting that meets the target, and the error there."""
    run, settings = solver(name)
    if name != "SciPy":
        terms, states = jax.device_put((terms, states))

    @functools.cache
    def error(index):
        return np.linalg.norm(run(settings[index], terms, states) - reference, axis=1).max()

    low, high = 0, len(settings) - 1
    while low < high and error(low) >= TARGET:
        middle = (low + high) // 2
        low, high = (low, middle) if error(middle) < TARGET else (middle + 1, high)
    assert error(low) < TARGET, f"{name} does not reach the target"
    if axes:
        shown = range(low % 3, low + 1, 3)[-4:]
        calls = {k: functools.partial(run, settings[k], terms, states) for k in shown}
        errors, seconds = [error(k) for k in shown], race(calls, rounds=1, seconds=0.05).values()
        look = (
            style(name)
            if name in COLOURS
            else {"label": name, "linestyle": ":", "color": PEER_COLOURS[name]}
        )
        axes.plot([1e3 * s for s in seconds], errors, marker="o", **look)
    return functools.partial(run, settings[low]), (terms, states), settings[low], error(low)


def with_gradient(run, probe):
    """The gradient is in the Hamiltonian's terms and in the states."""
    return jax.jit(
        jax.value_and_grad(lambda terms, states: jnp.sum(run(terms, states) * probe).real, (0, 1))
    )


def work(title, terms, states, names, axes=None):
    reference, probe = with_scipy(3e-14, terms, states), unit_states(*states.shape, seed=3)
    tuned = {name: tune(name, terms, states, reference, axes) for name in names}
    values = {
        name: functools.partial(run, *arguments) for name, (run, arguments, *_) in tuned.items()
    }
    gradients = {
        name: functools.partial(with_gradient(run, probe), *arguments)
        for name, (run, arguments, *_) in tuned.items()
        if name != "SciPy"
    }
    # Only the Hermitian part of a gradient in H has meaning.
    firsts = [np.asarray(call()[1][0][0]) for call in gradients.values()]
    for first in firsts:
        np.testing.assert_allclose(
            first + first.conj().T, firsts[0] + firsts[0].conj().T, atol=1e-5
        )
    timings = [race(calls, rounds=5, seconds=0.05) for calls in (values, gradients)]
    yield f"\n{title}"
    yield header(
        "solver", "steps or tolerance", "error", "value, ms", "speed", "with gradient, ms", "speed"
    )
    for name, (_, _, setting, error) in tuned.items():
        cells = []
        for seconds in timings:
            rival = min(seconds[peer] for peer in ON_STATES if peer in seconds)
            cells += (
                [1e3 * seconds[name], ratio(rival, seconds[name])] if name in seconds else ["", ""]
            )
        has_setting = name not in ("exact", "adaptive") and (name != "SciPy" or len(terms) > 1)
        yield row(
            name, f"{setting:.3g}" * has_setting, f"{error:.0e}" if error else "reference", *cells
        )


ON_STATES = ["diffrax Tsit5", "diffrax Dopri8"]
PEERS = [*ON_STATES, "diffrax Dopri8, propagator", "SciPy"]
PEER_COLOURS = dict(zip(PEERS, ["0.65", "black", "navy", "darkred"], strict=True))


def work_against_error(folder):
    terms, states = [hermitian(64, 0), hermitian(64, 1)], unit_states(256, 64)
    figure, panels = two_panels(["Constant H", "H₀ + cos(3t)·H₁"], "Time, ms", "Error")
    ours = ["rk4", "gauss6", "exact"]
    yield from work(
        "Constant H, 256 states of dimension 64:", terms[:1], states, ours + PEERS, panels[0]
    )
    ours = ["rk4", "gauss6", "magnus4", "magnus6"]
    yield from work("Driven H, 256 states of dimension 64:", terms, states, ours + PEERS, panels[1])
    save(figure, folder / "work.png")
    ours = ["taylor20", "adaptive", "exact"]
    yield from work(
        "Constant H, one state of dimension 1,024:",
        [hermitian(1024, 0)],
        unit_states(1, 1024),
        ours + ON_STATES,
    )


def cost_of_order():
    arguments = jax.device_put(([hermitian(64, 0)], unit_states(4096, 64)))
    calls = {
        name: functools.partial(solver(name)[0], 1, *arguments) for name in ("euler", "qrk4", "rk4")
    }
    seconds = race(calls, rounds=15)
    yield "\nOne step on 4,096 states of dimension 64:"
    yield header("method", "ms", "against `euler`")
    for name, value in seconds.items():
        yield row(name, 1e3 * value, f"{value / seconds['euler']:.2f}×")


def main(folder=Path(__file__).parents[1] / "docs" / "steppers"):
    jax.config.update("jax_enable_x64", True)
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    lines = [
        "# Stepper measurements\n",
        "Written by `benchmarks/solver_orders.py`.",
        start("diffrax", "scipy"),
    ]
    for section in (orders_and_drift(folder), work_against_error(folder), cost_of_order()):
        for line in section:
            print(line, flush=True)
            lines.append(line)
    (folder / "tables.md").write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
