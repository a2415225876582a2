"""Compilation that does not keep every program for ever."""

import functools
from collections.abc import Callable
from typing import Any

import jax


def bounded_jit(function: Callable[..., Any], most: int = 24, **options: Any) -> Callable[..., Any]:
    """Return `jax.jit` of a function, whose programs are all dropped once there are over `most`.

    Each new vocabulary or network needs its own programs. On CPU one takes hundreds of memory
    maps, and a process that passes Linux's 65,530 crashes.
    """
    held = 0

    @functools.wraps(function)
    def traced(*arguments: Any) -> Any:
        nonlocal held
        held += 1
        return function(*arguments)

    compiled: Any = jax.jit(traced, **options)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal held
        if held > most:
            compiled.clear_cache()
            held = 0
        return compiled(*arguments)

    return call
