"""Timing and reporting that the benchmarks share."""

import multiprocessing
import os
import platform
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version

import jax


def timed(function):
    """Return the result of one call, and its seconds."""
    start = time.perf_counter()
    result = jax.block_until_ready(function())
    return result, time.perf_counter() - start


def race(functions, rounds=7, seconds=0.15):
    """Return each warm function's median seconds a call.

    The functions take turns, so that a change in the machine's load falls on all of them.
    """
    samples = {name: [] for name in functions}
    for _ in range(rounds):
        for name, function in functions.items():
            turn = [timed(function)[1]]
            while sum(turn) < seconds:
                turn.append(timed(function)[1])
            samples[name].append(statistics.median(turn))
    return {name: statistics.median(turns) for name, turns in samples.items()}


def in_new_process(function, *arguments):
    """Call a function where nothing has been traced or compiled yet."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def start(*packages):
    """Turn the compilation cache off, and print and return what the figures are measured on."""
    os.environ["JAX_ENABLE_COMPILATION_CACHE"] = "false"
    jax.config.update("jax_enable_compilation_cache", False)
    versions = ", ".join(f"{name} {version(name)}" for name in ("jax", *packages))
    device = jax.devices()[0].device_kind
    machine = f"{device}, {os.cpu_count()} cores, Python {platform.python_version()}, {versions}"
    print(machine)
    return machine


def row(*cells):
    """Format one line of a Markdown table, with three significant digits."""
    texts = [f"{float(f'{c:.3g}'):g}" if isinstance(c, float) else str(c) for c in cells]
    return f"| {' | '.join(texts)} |"


def header(*cells):
    """Format the first two lines of a Markdown table."""
    return f"\n{row(*cells)}\n{'|---' * len(cells)}|"


def ratio(theirs, ours):
    """Format how many times smaller our figure is."""
    return f"{theirs / ours:.1f}×"
