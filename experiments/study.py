"""What the experiments share: their flags, the grid, and writing tables from its records."""

import argparse
import dataclasses
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import qjax
from qjax.reports import Table, number
from qjax.studies import Comparison, Fold, cross_validation_folds, fixed_fold, run_grid

ROOT = Path(__file__).parents[1]
NOT_RUN = "not run"

_TINY_ENCODER = str(ROOT / "tests" / "nn" / "reference" / "bert")
_QUICK_ROWS = 96


@dataclasses.dataclass(frozen=True)
class Study:
    """One invocation of a script."""

    flags: argparse.Namespace
    records: Path
    pages: Path

    @classmethod
    def start(cls, name: str, summary: str | None, **lists: Sequence[Any]) -> "Study":
        """Read the command line. Each keyword adds a flag that takes a list, with that default."""
        parser = argparse.ArgumentParser(description=summary)
        add = parser.add_argument
        add("--quick", action="store_true", help="check the script on a tiny model and sample")
        add("--report", action="store_true", help="train nothing, and use the records that exist")
        add("--shard", metavar="I/N", help="run share I, from 0, of N, and write no report")
        add("--only", metavar="TEXT", default="", help="train only rows whose names hold this")
        add("--seeds", type=int, help="train at most this many seeds")
        add("--folds", type=int, help="train at most this many folds")
        add("--bfloat16", action="store_true", help="fine-tune in bfloat16 on a CPU too")
        add("--root", type=Path, default=ROOT, help="where experiments/records and docs are")
        for flag, default in lists.items():
            add(f"--{flag}", nargs="+", default=default, help=f"default: {' '.join(default)}")
        flags = parser.parse_args()
        if flags.quick and flags.root == ROOT:
            flags.root = Path(tempfile.mkdtemp(prefix="qjax-quick-"))
        if flags.quick and "corpora" in flags:
            flags.corpora = ["mpqa", "meld"]
        return cls(flags, flags.root / "experiments" / "records" / name, flags.root / "docs" / name)

    def official_split(self, name: str) -> list[Fold]:
        """Return a corpus's own three parts as one fold."""
        corpus = qjax.load_corpus(name)
        train, validation, test = map(self._pair, (corpus.train, corpus.validation, corpus.test))
        return [fixed_fold(*train, validation, test)]

    def ten_folds(self, name: str) -> list[Fold]:
        """Return ten folds of a whole corpus."""
        corpus = qjax.load_corpus(name)
        table = pd.concat([corpus.test, corpus.validation, corpus.train], ignore_index=True)
        return cross_validation_folds(*self._pair(table), 10)

    def run(
        self,
        rows: Mapping[str, Any],
        folds: list[Fold],
        seeds: int,
        metric: str,
        part: str,
        keep_runs: bool = False,
    ) -> Comparison:
        """Train what the flags ask for and the records lack, and return all the records."""
        flags = self.flags
        grid: dict[str, Any] = {"metric": metric, "out": self.records / part}
        if flags.quick:
            rows, folds, seeds = {name: _shrunk(row) for name, row in rows.items()}, folds[:1], 2
        rounded = {name: _in_bfloat16(row) for name, row in rows.items()}
        if not flags.report and part in getattr(flags, "corpora", [part]):
            shard = flags.shard and tuple(map(int, flags.shard.split("/")))
            source = rounded if flags.bfloat16 else rows
            wanted = {name: row for name, row in source.items() if flags.only in name}
            with qjax.verbose():
                run_grid(
                    wanted,
                    folds[: flags.folds],
                    range(seeds)[: flags.seeds],
                    shard=shard,
                    keep_runs=keep_runs,
                    **grid,
                )
        # Where a cell has been run in both precisions, the row's own is the one reported.
        records = {
            (record["row"], record["fold"], record["seed"]): record
            for source in (rounded, rows)
            for record in run_grid(source, folds, range(seeds), train=False, **grid)
        }
        return Comparison(list(records.values()), folds, metric)

    def write(self, name: str, tables: Mapping[str, Table]) -> None:
        """Write titled tables to a page of the docs."""
        script = Path(argparse.ArgumentParser().prog).name
        sections = [f"## {title}\n\n{table.markdown()}" for title, table in tables.items()]
        opening = (
            f"# Tables of `experiments/{script}`\n\nThe script writes this page from its records. "
            "A cell is the mean ± standard deviation (number of runs).\n"
        )
        self.pages.mkdir(parents=True, exist_ok=True)
        (self.pages / name).write_text("\n".join([opening, *sections]), "utf-8")
        print(f"Wrote {self.pages / name}")

    def _pair(self, table: pd.DataFrame) -> tuple[Any, Any]:
        if self.flags.quick:
            table = table.groupby("label").head(_QUICK_ROWS // table["label"].nunique())
        return table.drop(columns="label") if "dialogue" in table else table["text"], table["label"]


def runs_of(result: Comparison, row: str) -> list[dict[str, Any]]:
    """Return a row's records."""
    return [record for record in result.records if record["row"] == row]


def spread(values: Iterable[float], scale: float = 100, style: str = ".1f") -> str:
    """Format runs as mean ± standard deviation (count)."""
    scaled = scale * np.array(list(values))
    if len(scaled) == 0:
        return NOT_RUN
    deviation = f" ± {scaled.std(ddof=1):{style}}" if len(scaled) > 1 else ""
    return f"{number(scaled.mean(), style)}{deviation} ({len(scaled)})"


def score(result: Comparison, row: str, metric: str | None = None) -> str:
    """Format a row's test score: MCC as a fraction, and the others in per cent."""
    metric = metric or result.metric
    values = (run["scores"]["test"][metric] for run in runs_of(result, row))
    return spread(values, 1, ".3f") if metric == "mcc" else spread(values)


def lead(result: Comparison, first: str, second: str, comparisons: int) -> str:
    """Format one row's lead over another, with its corrected 95% interval."""
    cells = [
        {(run["fold"], run["seed"]) for run in runs_of(result, row)} for row in (first, second)
    ]
    if not cells[0] & cells[1]:
        return NOT_RUN
    scale, style = (1, "+.3f") if result.metric == "mcc" else (100, "+.1f")
    difference = result.difference(first, second, comparisons=comparisons)
    mean, low, high = (number(value and scale * value, style) for value in difference[:3])
    return mean if difference.low is None else f"{mean} ({low} to {high})"


def _in_bfloat16(estimator: Any) -> Any:
    is_ours = hasattr(estimator, "resolve_settings")
    fine_tunes = is_ours and estimator.resolve_settings().get("freeze") is False
    return estimator.variant(precision="bfloat16") if fine_tunes else estimator


def _shrunk(estimator: Any) -> Any:
    """Return an estimator that takes the same path through the code in far less time."""
    settings = estimator.resolve_settings()
    small = {"epochs": 2, "encoder": _TINY_ENCODER, "vectors": "random", "measurements": 8}
    small |= {"filters": 2, "layers": 1, "pool_layers": "last"}
    return estimator.variant(**{name: value for name, value in small.items() if name in settings})
