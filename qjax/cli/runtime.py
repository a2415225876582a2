"""What every command runs inside: the compilation cache, warnings, and errors as one line."""

import contextlib
import functools
import os
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import typer

from qjax.notices import printable, say, verbose


@contextlib.contextmanager
def running(quiet: bool, distributed: bool = False) -> Iterator[None]:
    """Set up the process for a command, and turn its failures into a message and status 1."""
    _set_environment(quiet)
    try:
        if distributed:
            quiet = not _join_cluster() or quiet
        with verbose(not quiet), warnings.catch_warnings():
            warnings.showwarning = functools.partial(_show_warning, set())
            yield
    except BrokenPipeError:
        raise
    except (ValueError, OSError, FloatingPointError, MemoryError) as error:
        print(f"Error: {printable(str(error) or type(error).__name__)}", file=sys.stderr)
        raise typer.Exit(1) from error


def is_leader() -> bool:
    """Tell whether this is the only process, or the one of several that writes the results."""
    import jax

    return jax.process_index() == 0


def _join_cluster() -> bool:
    import jax

    try:
        if not jax.distributed.is_initialized():
            jax.distributed.initialize()
    except (ValueError, RuntimeError) as error:
        raise ValueError(
            f"--distributed found no cluster; start qjax with srun, mpirun or on a TPU pod. {error}"
        ) from error
    return is_leader()


def _set_environment(quiet: bool) -> None:
    """These are read when JAX and the hub are imported. The user's own values win."""
    from platformdirs import user_cache_path

    defaults = {
        "JAX_COMPILATION_CACHE_DIR": str(user_cache_path("qjax") / "compiled"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "TRANSFORMERS_NO_ADVISORY_WARNINGS": "1",
        "HF_HUB_DISABLE_PROGRESS_BARS": str(int(quiet or not sys.stderr.isatty())),
    }
    for name, value in defaults.items():
        os.environ.setdefault(name, value)


def _show_warning(shown: set[str], message: Warning | str, *_: Any, **__: Any) -> None:
    """Show each warning once, however many fits repeat it."""
    with verbose(str(message) not in shown):
        say(f"Warning: {message}")
    shown.add(str(message))
