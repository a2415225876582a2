"""From a grid's records to a table of rows, their differences from the first, and a verdict."""

import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from qjax.data.splits import row_hashes
from qjax.studies.controls import REMOVES
from qjax.studies.diagnostics import gradient_table
from qjax.studies.folds import Fold, Pair, cross_validation_folds, fixed_fold
from qjax.studies.grid import Record, run_grid
from qjax.studies.statistics import Difference, Paired, paired_difference


def compare(
    estimators: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    validation: Pair | None = None,
    test: Pair | Mapping[str, Pair] | None = None,
    folds: int | None = None,
    groups: Any = None,
    seeds: int = 5,
    metric: str | None = None,
    out: str | os.PathLike[str] | None = None,
    shard: tuple[int, int] | None = None,
) -> "Comparison":
    """Compare the first estimator with each of the others, on the same splits and seeds.

    Args:
        estimators: By name, any qjax or scikit-learn classifier, or a list of candidates to choose
            among on validation data. `controls` makes the usual rows.
        X: The examples.
        y: Their labels.
        validation: `(X, y)` to choose on. By default an eighth of the training rows.
        test: `(X, y)`, or several by name. By default a fifth of the rows.
        folds: Cross-validate with this many folds, in place of `validation` and `test`.
        groups: A value a row, equal for rows that a split must keep together.
        seeds: How many seeds each row is trained with.
        metric: By default weighted F1 for dialogues, MCC if one class has over three quarters of
            the rows, and otherwise accuracy.
        out: A folder that keeps the finished cells, so that a stopped comparison can go on.
        shard: `(i, n)`, to run only one share of the cells. A call without it merges them.
    """
    if len(estimators) < 2 or seeds < 1:
        raise ValueError("A comparison needs two or more estimators, and at least one seed.")
    if folds is None:
        splits = [fixed_fold(X, y, validation, test, groups)]
    elif validation is None and test is None:
        splits = cross_validation_folds(X, y, folds, groups)
    else:
        raise ValueError("Cross-validation makes its own parts; leave validation and test out.")
    if metric is None:
        is_skewed = pd.Series(splits[0].train.y).value_counts(normalize=True).max() > 0.75
        is_dialogue = "dialogue" in getattr(X, "columns", ())
        metric = "weighted_f1" if is_dialogue else "mcc" if is_skewed else "accuracy"
    records = run_grid(estimators, splits, range(seeds), metric=metric, out=out, shard=shard)
    missing = len(estimators) * len(splits) * seeds - len(records)
    return Comparison(records, splits, metric, missing)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The records of a grid, whose first row is the model in question.

    Attributes:
        records: One for each row, fold and seed.
        folds: The splits.
        metric: The score that is compared.
        missing: The cells that other shards have yet to finish. There is no result until it is 0.
    """

    records: Sequence[Record]
    folds: Sequence[Fold]
    metric: str
    missing: int = 0

    def difference(
        self, first: str, second: str, test: str = "test", comparisons: int = 1
    ) -> Difference:
        """Return one row's lead over another, on the folds and seeds that both have."""
        ours, theirs = (
            {(r["fold"], r["seed"]): r["predictions"][test] for r in self._runs[row]}
            for row in (first, second)
        )
        pairs = []
        for number, fold in enumerate(self.folds):
            if shared := [key for key in ours if key in theirs and key[0] == number]:
                sides = (np.array([side[key] for key in shared]) for side in (ours, theirs))
                pairs.append(
                    Paired(
                        fold.true(test),
                        next(sides),
                        next(sides),
                        row_hashes(fold.tests[test].groups),
                    )
                )
        return paired_difference(pairs, self.metric, comparisons)

    @functools.cached_property
    def rows(self) -> list[dict[str, Any]]:
        """For each test set and row: its scores, sizes and time, and the first row's lead."""
        reference, tests = next(iter(self._runs)), self.folds[0].tests
        comparisons = (len(self._runs) - 1) * len(tests)
        rows = []
        for test in tests:
            for name, runs in self._runs.items():
                scores = [run["scores"][test][self.metric] for run in runs]
                lead = (
                    None
                    if name == reference
                    else self.difference(reference, name, test, comparisons)
                )
                rows.append(
                    {
                        "test": test,
                        "row": name,
                        "mean": float(np.mean(scores)),
                        "std": float(np.std(scores, ddof=1)) if len(runs) > 1 else None,
                        "scores": scores,
                        "circuit_parameters": runs[0]["parameters"]["circuit"],
                        "classical_parameters": runs[0]["parameters"]["classical"],
                        "seconds": float(np.mean([run["seconds"] for run in runs])),
                        "lead": lead and lead._asdict() | {"sign": lead.sign},
                    }
                )
        return rows

    @property
    def verdict(self) -> list[str]:
        """What the differences show, in sentences."""
        tests = self.folds[0].tests
        return [
            (f"On {test}: " if len(tests) > 1 else "") + sentence
            for test in tests
            for sentence in _verdict([row for row in self.rows if row["test"] == test])
        ]

    @property
    def table(self) -> pd.DataFrame:
        """`rows` as a table."""
        return pd.json_normalize(
            [row | {"lead": row["lead"] or {}} for row in self.rows], sep="_"
        ).drop(columns="scores")

    def predictions(self) -> pd.DataFrame:
        """Return every prediction, with a line for each test row and a column for each run."""
        blocks = []
        for number, fold in enumerate(self.folds):
            for test, part in fold.tests.items():
                texts = pd.DataFrame(part.X).reset_index(drop=True)
                texts = (
                    texts.set_axis(["text"], axis=1)
                    if texts.shape[1] == 1
                    else texts.filter(["dialogue", "text"])
                )
                runs = {
                    f"{run['row']}, seed {run['seed']}": fold.classes[run["predictions"][test]]
                    for run in self.records
                    if run["fold"] == number
                }
                place = {"test": test, "fold": number, "position": np.arange(len(part.y))}
                blocks.append(pd.DataFrame({**place, **texts, "label": part.y, **runs}))
        return pd.concat(blocks, ignore_index=True)

    @functools.cached_property
    def summary(self) -> dict[str, Any]:
        """Everything that the reports show, as JSON data."""
        first, folds = self.records[0], self.folds
        entangled = {
            name: [run.get("entanglement") for run in runs] for name, runs in self._runs.items()
        }
        return {
            "metric": self.metric,
            "reference": first["row"],
            "seeds": len({run["seed"] for run in self.records}),
            "folds": len(folds),
            "examples": {
                test: sum(len(fold.tests[test].y) for fold in folds) for test in folds[0].tests
            },
            "verdict": self.verdict,
            "rows": self.rows,
            "entanglement": {
                name: pd.DataFrame(runs).mean().to_dict()
                for name, runs in entangled.items()
                if all(runs)
            },
            "gradient_variance": gradient_table(first["settings"]) if "history" in first else [],
            "settings": first["settings"],
            "versions": first["versions"],
        }

    def __repr__(self) -> str:
        if self.missing:
            return f"Comparison({self.missing} cells to go)"
        return "\n".join([self.table.round(3).to_string(index=False), *self.verdict])

    @functools.cached_property
    def _runs(self) -> dict[str, list[Record]]:
        if self.missing:
            raise ValueError(f"{self.missing} cells are not finished; run the other shards.")
        runs: dict[str, list[Record]] = {}
        for record in self.records:
            runs.setdefault(record["row"], []).append(record)
        return runs


def _verdict(rows: list[dict[str, Any]]) -> list[str]:
    first, *others = rows
    if others[0]["lead"]["low"] is None:
        return ["There is no verdict: it takes two or more runs to tell a difference from chance."]
    sentences = []
    for row in others:
        if part := REMOVES.get(row["row"]):
            sign = row["lead"]["sign"]
            finding = f"{part} {'hurt' if sign < 0 else 'helped'}."
            sentences.append(
                finding[0].upper() + finding[1:] if sign else f"There is no evidence that {finding}"
            )
    openings = {
        1: "“{}” is better than",
        -1: "“{}” is worse than",
        0: "There is no evidence that “{}” differs from",
    }
    for sign, opening in openings.items():
        rivals = [
            f"“{row['row']}”"
            for row in others
            if row["lead"]["sign"] == sign and row["row"] not in REMOVES
        ]
        if rivals:
            joined = (
                f"{', '.join(rivals[:-1])} {'and' if sign else 'or'} " * (len(rivals) > 1)
                + rivals[-1]
            )
            sentences.append(f"{opening.format(first['row'])} {joined}.")
    return sentences
