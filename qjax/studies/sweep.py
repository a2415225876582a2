"""A quantum head's score against shots and noise."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qjax.hardware import Backend
from qjax.predictors import Predictor
from qjax.predictors.labels import as_labels, class_indices
from qjax.predictors.measuring import measured_logits
from qjax.studies.statistics import METRICS
from qjax.training.metrics import confusion, summarize

SHOTS = tuple(4**k for k in range(1, 11))
NOISE = (0.0, 1e-5, 1e-4, 1e-3, 1e-2)


def shot_sweep(
    classifier: Predictor,
    X: Any,
    y: Any,
    *,
    shots: Sequence[int] = SHOTS,
    noise: Sequence[float] = NOISE,
    readout_error: float = 0.0,
    noisy_preparation: bool = True,
    metric: str = "mcc",
    tolerance: float = 0.01,
    repeats: int = 5,
    seed: int = 0,
) -> dict[str, Any]:
    """Score a fitted quantum head at each number of shots and each level of noise.

    Each entry of the result's "levels" has the `mean` and `std` over `repeats` for each number of
    shots, the `limit` for endless shots, and the `shots_needed`. That is the fewest from which on
    the mean stays within `tolerance` of the noiseless exact score, or None if there is none.
    """
    if metric not in METRICS:
        raise ValueError(f"metric is {metric!r}; use one of {', '.join(METRICS)}.")
    counts = sorted({Backend(shots=count).shots or 0 for count in shots})
    options = {"readout_error": readout_error, "noisy_preparation": noisy_preparation, "seed": seed}
    backends = [Backend(noise=level, **options) for level in sorted(set(noise))]  # type: ignore[arg-type]
    head, vectors = classifier.quantum_head(X)
    true = class_indices(as_labels(y, len(vectors)), classifier.classes_)

    def scores(backend: Backend, trials: list[int | None]) -> list[float]:
        predictions = measured_logits(head, vectors, backend, trials).argmax(axis=-1)
        return [
            summarize(confusion(true, row, len(classifier.classes_)))[metric] for row in predictions
        ]

    (exact,), levels = scores(Backend(), [None]), []
    for backend in backends:
        limit, *rest = scores(backend, [None, *np.repeat(counts, repeats).tolist()])
        table = np.reshape(rest, (len(counts), repeats))
        enough = [
            n for k, n in enumerate(counts) if table[k:].mean(axis=1).min() >= exact - tolerance
        ]
        levels.append(
            {
                "noise": backend.noise,
                "mean": table.mean(axis=1).tolist(),
                "std": table.std(axis=1).tolist(),
                "limit": limit,
                "shots_needed": min(enough, default=None),
            }
        )
    return {
        "metric": metric,
        "exact": exact,
        "tolerance": tolerance,
        "shots": counts,
        "levels": levels,
    }
