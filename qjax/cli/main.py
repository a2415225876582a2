"""The `qjax` command."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

import qjax
from qjax.cli.compare import compare
from qjax.cli.entanglement import entanglement
from qjax.cli.evaluate import evaluate
from qjax.cli.explain import explain
from qjax.cli.flags import with_shared_flags
from qjax.cli.hardware import export, sweep
from qjax.cli.predict import predict
from qjax.cli.train import train

_OBJECTS_BETWEEN_COLLECTIONS = 100_000

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (train, predict, evaluate, explain, compare, entanglement, export, sweep):
    app.command()(with_shared_flags(command))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"qjax {qjax.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Train and use quantum and quantum-inspired text classifiers."""


def main() -> None:
    """Run the command line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected CSV must not depend on the locale, or have its line ends doubled on Windows.
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    # Imports make a million lasting objects. Searching them for cycles, on the way and again at
    # exit, would be a third of a short command.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    app(prog_name="qjax")
