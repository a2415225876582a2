"""`qjax explain`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qjax.cli import flags
from qjax.cli.output import check_output, write_output
from qjax.cli.runtime import running
from qjax.notices import say
from qjax.runs.files import check_writable

if TYPE_CHECKING:
    from qjax.cli.sources import Reader
    from qjax.data.inputs import Indices
    from qjax.predictors import Predictor
    from qjax.reports import Table


def explain(
    files: flags.Files,
    run: flags.Run,
    out: Annotated[Path, flags.option("The page to write.", metavar="HTML")],
    data: flags.OptionalData = None,
    text: flags.Texts = None,
    against: Annotated[str | None, flags.option("Show this run beside RUN.", metavar="RUN")] = None,
    by: flags.By = None,
    errors: Annotated[
        bool, typer.Option("--errors", help="Explain only rows that a run gets wrong.")
    ] = False,
    first: Annotated[
        int, flags.option("Explain only the first N rows; 0 for all.", metavar="N", min=0)
    ] = 100,
    values: Annotated[
        Path | None, flags.option("Also write the values as a table.", metavar="CSV")
    ] = None,
    figures: Annotated[
        Path | None, flags.option("Also write each figure to this folder.", metavar="DIR")
    ] = None,
    figure_format: Annotated[str, flags.option("pdf, svg or png.")] = "pdf",
    mask: Annotated[
        str | None,
        flags.option(
            "delete an absent word (default), or use the mask token.", metavar="delete|token"
        ),
    ] = None,
    exact_up_to: Annotated[int, flags.option("Most words for exact Shapley values.")] = 8,
    max_evals: Annotated[int, flags.option("Most scores for a longer row's Owen values.")] = 2000,
    overwrite: flags.Overwrite = False,
    split: flags.Split = None,
    quiet: flags.Quiet = False,
) -> None:
    """Show which words, or which utterances and modalities, made each prediction."""
    with running(quiet):
        if (data is None) == (not text):
            raise ValueError("Give either DATA or --text.")
        check_output(out, overwrite, (".html", ".htm"))
        check_output(values, overwrite)
        if figures:
            _check_figures(figures, figure_format, overwrite)
        from qjax.reports.drawing import save_figure
        from qjax.reports.explanation import Case, value_table, write_explanation

        runs, reader = _open_runs([run, against] if against else [run], files)
        classifier = next(iter(runs.values()))
        classes = [str(label) for label in classifier.classes_]
        if mask and reader.dialogues:
            raise ValueError("--mask is for texts; an absent utterance is always deleted.")

        table = reader.given(data, text, split)
        X = reader.rows(table, reader.arrays(table).values())
        true = reader.true_classes(table, classifier.classes_, required=errors or bool(by))
        predicted = {
            name: fitted.predict_proba(X).argmax(axis=1)
            for name, fitted in runs.items()
            if errors or by
        }
        groups = reader.groups(table, by).to_numpy() if by else None
        scores = _score_groups(by, groups, runs, true, predicted) if by else None
        rows, selection = _select(true, predicted if errors else {}, first)

        limits: dict[str, Any] = {"exact_up_to": exact_up_to, "max_evals": max_evals}
        limits |= {"rows": rows} if reader.dialogues else {"mask": mask or "delete"}
        shares = {
            name: fitted.attribute(X if reader.dialogues else X.iloc[rows], **limits)
            for name, fitted in runs.items()
        }
        texts = list(X.get("text", [""] * len(X)) if reader.dialogues else X)
        cases = [
            Case(
                row + 1,
                texts[row],
                classes[true[row]] if true[row] >= 0 else None,
                None if groups is None else groups[row],
                {name: shares[name][k] for name in runs},
            )
            for k, row in enumerate(rows.tolist())
        ]
        if values:
            write_output(values, *value_table(cases, classes))
        write_explanation(out, cases, classes, selection, scores)
        if figures:
            for case in cases:
                save_figure(case.figure(classes), figures / f"row-{case.row}.{figure_format}")
        say(f"The report is {out}.")


def _open_runs(folders: list[str], files: flags.Files) -> tuple[dict[str, "Predictor"], "Reader"]:
    """Return the runs by the shortest names that tell them apart, and the first one's reader."""
    from qjax.cli.sources import open_run

    predictors, readers = zip(*(open_run(folder, files) for folder in folders), strict=True)
    if len({(type(fitted), *map(str, fitted.classes_)) for fitted in predictors}) > 1:
        raise ValueError("The two runs must read the same kind of rows, with the same classes.")
    names = [Path(folder).name for folder in folders]
    names = names if len(set(names) - {""}) == len(folders) else folders
    return dict(zip(names, predictors, strict=True)), readers[0]


def _score_groups(
    by: str,
    groups: Any,
    runs: dict[str, "Predictor"],
    true: "Indices",
    predicted: dict[str, "Indices"],
) -> "Table":
    """Print and return each run's scores by group, on the rows that have a label."""
    from qjax.reports.scores import group_table

    known = true >= 0
    scores = {
        name: runs[name].score_groups(true[known], classes[known], groups[known])
        for name, classes in predicted.items()
    }
    table = group_table(by, scores)
    table.print()
    return table


def _select(true: "Indices", predicted: dict[str, "Indices"], first: int) -> tuple["Indices", str]:
    """Choose the first rows, of those wrongly predicted if there are predictions, and name them."""
    import numpy as np

    wanted, kind = np.arange(len(true)), "row(s)"
    if predicted:
        wrong = (true >= 0) & (np.array(list(predicted.values())) != true).any(axis=0)
        wanted, kind = wanted[wrong], "wrongly predicted row(s)"
    rows, selection = wanted[: first or None], f"{len(wanted)} {kind}"
    if len(rows) < len(wanted):
        selection = f"The first {len(rows)} of {selection}"
        say(f"{selection} will be explained; --first 0 takes them all.")
    return rows, selection


def _check_figures(folder: Path, suffix: str, overwrite: bool) -> None:
    if suffix not in ("pdf", "svg", "png"):
        raise ValueError(f"--figure-format is {suffix!r}; use pdf, svg or png.")
    if any(folder.glob(f"row-*.{suffix}")) and not overwrite:
        raise FileExistsError(
            f"{folder} holds figures; choose another folder, or pass --overwrite."
        )
    check_writable(folder)
