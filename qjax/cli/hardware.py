"""`qjax export` and `qjax sweep`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import qjax
from qjax.cli import flags
from qjax.cli.output import FIGURE_SUFFIXES, check_output
from qjax.cli.runtime import running
from qjax.runs.files import atomic_path


def export(
    run: flags.Run,
    text: Annotated[str, flags.option("The text whose state the circuit prepares.")],
    out: Annotated[Path | None, flags.option("Write to a .qasm file.", metavar="FILE")] = None,
    overwrite: flags.Overwrite = False,
) -> None:
    """Print a text's whole circuit as OpenQASM 2, and its qubits, depth and CNOTs."""
    with running(quiet=True):
        check_output(out, overwrite, (".qasm",))
        from qjax.cli.sources import open_run

        ((qasm, qubits, costs),) = open_run(run, flags.Files())[0].to_qasm([text])
        if out is None:
            print(qasm, end="")
        else:
            with atomic_path(out) as draft:
                draft.write_text(qasm, "utf-8")
        lines = [f"{f'{qubits} qubits':<12}{'gates':>8}{'CNOTs':>8}{'depth':>8}"]
        lines += [f"{name:<12}" + "".join(f"{n:>8}" for n in cost) for name, cost in costs.items()]
        print(*lines, sep="\n", file=sys.stdout if out else sys.stderr)


def sweep(
    files: flags.Files,
    run: flags.Run,
    data: flags.Data,
    out: Annotated[
        Path | None, flags.option("Draw to a .pdf, .svg or .png file.", metavar="FILE")
    ] = None,
    shots: Annotated[
        list[int] | None, flags.option("Repeatable; by default powers of 4.", flags.DEVICE)
    ] = None,
    noise: Annotated[
        list[float] | None, flags.option("Repeatable; by default 0 to 0.01.", flags.DEVICE)
    ] = None,
    readout_error: flags.ReadoutError = 0.0,
    noisy_preparation: flags.NoisyPreparation = True,
    seed: flags.ShotSeed = 0,
    metric: Annotated[str, flags.option("accuracy, mcc, macro_f1 or weighted_f1.")] = "mcc",
    tolerance: Annotated[
        float, flags.option("The loss of score that is acceptable.", min=0)
    ] = 0.01,
    overwrite: flags.Overwrite = False,
    split: flags.Split = None,
    as_json: flags.Json = False,
    quiet: flags.Quiet = False,
) -> None:
    """Score a quantum head against shots and noise, and say how many shots it needs."""
    with running(quiet):
        check_output(out, overwrite, FIGURE_SUFFIXES)
        from qjax.cli.sources import open_run
        from qjax.reports.sweep import plot_sweep, print_sweep

        classifier, reader = open_run(run, files)
        grids: dict[str, Any] = {
            name: given for name, given in (("shots", shots), ("noise", noise)) if given
        }
        result = qjax.shot_sweep(
            classifier,
            *reader.examples(reader.table(data, split)),
            **grids,
            readout_error=readout_error,
            noisy_preparation=noisy_preparation,
            metric=metric,
            tolerance=tolerance,
            seed=seed,
        )
        if out:
            plot_sweep(result, out)
        if as_json:
            print(json.dumps(result, indent=2))
        else:
            print_sweep(result)
