"""The grid runner: rows × folds × seeds, restartable and shardable."""

import contextlib
import functools
import itertools
import json
import os
import platform
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from qjax.config.custom import describe
from qjax.estimators.base import Classifier, versions
from qjax.estimators.together import fit_each
from qjax.notices import say, verbose, warn
from qjax.predictors.labels import class_indices
from qjax.runs.cells import CellStore
from qjax.studies.diagnostics import state_entanglement
from qjax.studies.folds import Fold, Part
from qjax.studies.statistics import METRICS
from qjax.training import metrics

Record = dict[str, Any]


class _Cell(NamedTuple):
    row: str
    fold: int
    seed: int
    name: str
    candidates: list[Any]


def run_grid(
    rows: Mapping[str, Any],
    folds: Sequence[Fold],
    seeds: Sequence[int],
    *,
    metric: str,
    out: str | os.PathLike[str] | None = None,
    shard: tuple[int, int] | None = None,
    keep_runs: bool = False,
    train: bool = True,
) -> list[Record]:
    """Fit every row on every fold with every seed, and return the finished cells' records.

    Args:
        rows: By name, a qjax or scikit-learn estimator, or a list of candidates. A cell fits each
            candidate, and tests only the one with the best validation `metric`.
        folds: The splits.
        seeds: The values for each estimator's `random_state`.
        metric: One of accuracy, mcc, macro_f1 and weighted_f1.
        out: A folder for the records. A cell that it holds, for the same settings and data, is not
            run again, and fine-tuning goes on from its checkpoint.
        shard: `(i, n)`, to run only the i-th of n shares of the cells, counted from 0.
        keep_runs: Keep each cell's chosen qjax model in `out`; its record has the path as "run".
        train: False only reads the records that exist.
    """
    index, count = shard or (0, 1)
    if metric not in METRICS:
        raise ValueError(f"metric is {metric!r}; use one of {', '.join(METRICS)}.")
    if not 0 <= index < count:
        raise ValueError(f"shard is {index}/{count}; write i/n, with i from 0 to n − 1.")
    if out is None and (shard or keep_runs):
        raise ValueError("shard and keep_runs need a folder, out.")
    store = None if out is None else CellStore(Path(out))
    cells = list(_cells(rows, folds, seeds, metric))
    if store and train:
        store.claim()
    records = {cell.name: store and store.read(cell.name) for cell in cells}
    todo = [cell for cell in cells[index::count] if train and not records[cell.name]]
    if train and (done := sum(map(bool, records.values()))):
        say(f"{done} of {len(cells)} cells are already finished.")
    for (row, number), group in itertools.groupby(todo, lambda cell: (cell.row, cell.fold)):
        say(f"Fitting {row}" + f", fold {number + 1} of {len(folds)}" * (len(folds) > 1) + ".")
        pending, fold = list(group), folds[number]
        saves = keep_runs or _fine_tunes(pending[0].candidates[0], fold)
        fits = _fit(pending, fold, store if saves else None)
        for cell in pending:
            with verbose(None if saves else False):
                record = _record(cell, itertools.islice(fits, len(cell.candidates)), fold, metric)
            if store and keep_runs:
                chosen = store.run_folder(cell.name) / str(record["chosen"])
                record["run"] = chosen.relative_to(store.folder).as_posix()
            records[cell.name] = json.loads(json.dumps(record, default=describe))
            if store:
                store.write(cell.name, record)
                if not keep_runs:
                    shutil.rmtree(store.run_folder(cell.name), ignore_errors=True)
    return [record for record in records.values() if record]


def _cells(
    rows: Mapping[str, Any], folds: Sequence[Fold], seeds: Sequence[int], metric: str
) -> Iterator[_Cell]:
    for (row, given), (number, fold), seed in itertools.product(
        rows.items(), enumerate(folds), seeds
    ):
        candidates = [
            _seeded(item, seed) for item in (given if isinstance(given, list) else [given])
        ]
        settings = [_settings(item, fold) for item in candidates]
        identity = settings, fold.checksum, metric, *_local_files(candidates[0])
        yield _Cell(row, number, seed, CellStore.name(row, number, seed, identity), candidates)


def _seeded(estimator: Any, seed: int) -> Any:
    names = [name for name in estimator.get_params() if name.split("__")[-1] == "random_state"]
    return clone(estimator).set_params(**dict.fromkeys(names, seed))


def _settings(estimator: Any, fold: Fold) -> Any:
    if not isinstance(estimator, Classifier):
        return estimator
    settings = estimator.resolve_settings(fold.train.X)
    return {name: value for name, value in settings.items() if value is not None}


def _local_files(estimator: Any) -> Iterator[tuple[str, int, int]]:
    """Yield the stamps of any encoder or vectors on disk, which may change under one name."""
    for name, value in estimator.get_params().items():
        if name.split("__")[-1] in ("encoder", "vectors") and isinstance(value, str | Path):
            path = Path(value).expanduser()
            for file in filter(Path.is_file, [path, *sorted(path.glob("*"))]):
                yield file.name, file.stat().st_size, file.stat().st_mtime_ns


def _fine_tunes(estimator: Any, fold: Fold) -> bool:
    return isinstance(estimator, Classifier) and _settings(estimator, fold).get("freeze") is False


def _fit(cells: list[_Cell], fold: Fold, store: CellStore | None) -> Iterator[tuple[Any, float]]:
    """Yield a fitted copy of each cell's candidates in turn, with the seconds that it took.

    One that diverged in its first epoch is unfitted.
    """
    X, y, _ = fold.train
    validation = fold.validation.X, fold.validation.y
    jobs = [(cell, k, item) for cell in cells for k, item in enumerate(cell.candidates)]
    if store is None and all(isinstance(item, Classifier) for *_, item in jobs):
        yield from fit_each((clone(item) for *_, item in jobs), X, y, validation)
        return
    for cell, k, item in jobs:
        start, fitted = time.perf_counter(), clone(item)
        if isinstance(fitted, Classifier):
            folder = store.run_folder(cell.name) / str(k) if store else None
            with contextlib.suppress(FloatingPointError):
                fitted.fit(X, y, validation, run_dir=folder, resume=bool(folder))
            # After a restart the clock has missed the earlier epochs.
            trained = sum(epoch["seconds"] for epoch in getattr(fitted, "history_", ()))
            start = min(start, time.perf_counter() - trained)
        else:
            # BLAS's waiting threads slow these small problems, and XLA after them.
            with threadpool_limits(1, "blas"):
                fitted.fit(X, y)
        yield fitted, time.perf_counter() - start


def _record(cell: _Cell, fits: Iterator[tuple[Any, float]], fold: Fold, metric: str) -> Record:
    """Choose among a cell's candidates on the validation rows, then score the test rows once."""

    def score(estimator: Any, part: Part) -> tuple[Record, list[int]]:
        true = class_indices(part.y, fold.classes)
        predicted = class_indices(np.asarray(estimator.predict(part.X)), fold.classes)
        majority = np.bincount(class_indices(fold.train.y, fold.classes)).argmax()
        report = metrics.report(true, predicted, fold.classes.tolist(), int(majority))
        return report, predicted.tolist()

    tried: list[float | None] = []
    highest = None
    for fitted, spent in fits:
        if isinstance(fitted, Classifier) and not hasattr(fitted, "model_"):
            tried.append(None)
            continue
        scores = getattr(fitted, "validation_scores_", None) or score(fitted, fold.validation)[0]
        if highest is None or scores[metric] > highest:
            best, seconds, highest = fitted, spent, scores[metric]
        tried.append(scores[metric])
    if None in tried:
        failure = (
            f"In row {cell.row!r}, the loss of {tried.count(None)} of {len(tried)} candidates "
            "stopped being finite in their first epoch"
        )
        if highest is None:
            raise FloatingPointError(f"{failure}; lower the learning rate, or check the data.")
        warn(f"{failure}; the choice is among the others.")
    record = {
        "row": cell.row,
        "fold": cell.fold,
        "seed": cell.seed,
        "chosen": tried.index(highest),
        "validation": {metric: tried},
        "seconds": round(seconds, 3),
        **_description(best, fold),
        "commit": _commit(),
        "versions": versions(),
        "hardware": f"{versions()['device']}, {os.cpu_count()} cores, {platform.machine()}",
    }
    tested = {name: score(best, part) for name, part in fold.tests.items()}
    record["scores"] = {name: _rounded(scores) for name, (scores, _) in tested.items()}
    return record | {"predictions": {name: indices for name, (_, indices) in tested.items()}}


def _description(fitted: Any, fold: Fold) -> Record:
    if not isinstance(fitted, Classifier):
        last = fitted[-1] if hasattr(fitted, "steps") else fitted
        sizes = [
            np.size(getattr(last, name)) for name in ("coef_", "intercept_") if hasattr(last, name)
        ]
        counts = {"circuit": 0, "classical": int(sum(sizes)) or None}
        return {"settings": " ".join(repr(fitted).split()), "parameters": counts}
    names = fitted.history_[0]
    return {
        "settings": fitted.settings_,
        "parameters": fitted.model_.count_parameters(),
        "best_epoch": fitted.best_epoch_,
        "history": _rounded({name: [epoch[name] for epoch in fitted.history_] for name in names}),
        "entanglement": _rounded(state_entanglement(fitted, fold.validation.X)),
    }


def _rounded(value: Any) -> Any:
    return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 5))


@functools.cache
def _commit() -> str | None:
    """The commit of qjax, if it runs from a checkout."""
    root = Path(__file__).parents[2]
    if not (root / ".git").exists() or not shutil.which("git"):
        return None
    command = ["git", "-C", str(root), "describe", "--always", "--dirty", "--exclude=*"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None
