"""Trains four models on one layout of devices: FOLDER [PORT PROCESS]."""

import json
import sys
from pathlib import Path

import jax
import numpy as np
import pandas as pd

ENCODER = str(Path(__file__).parents[1] / "nn" / "reference" / "bert")


def tasks():
    """No count of rows is a multiple of the batch size, nor any batch size of the devices."""
    import qjax

    rng = np.random.default_rng(0)
    texts = [
        " ".join(rng.choice(["good", "bad", "film", "a"], rng.integers(1, 20))) for _ in range(75)
    ]
    y, X = ["good" in text[:9] for text in texts], rng.normal(size=(75, 5))
    table = pd.DataFrame({"x": X[:, 0], "dialogue": np.arange(75) // 4})
    shared = {"epochs": 2, "batch_size": 14, "learning_rate": 0.01, "validation_fraction": 0.3}
    return {
        "tuned": (qjax.TextClassifier(encoder=ENCODER, encoder_dropout=0.1, **shared), texts, y),
        "head": (qjax.CircuitClassifier(head="mlp", **shared), X, y),
        "qlm-ee": (qjax.TextClassifier(model="qlm-ee", dimension=2, **shared), texts, y),
        "qmnn": (qjax.DialogueClassifier(modalities={"a": ["x"]}, dimension=4, **shared), table, y),
    }


if __name__ == "__main__":
    folder, *cluster = sys.argv[1:]
    if cluster:
        address = f"127.0.0.1:{cluster[0]}"
        jax.distributed.initialize(
            address,
            2,
            int(cluster[1]),
            cluster_detection_method="deactivate",
            coordinator_bind_address=address,
        )
    import qjax

    results = {"devices": jax.device_count()}
    for name, (model, X, y) in tasks().items():
        model.fit(X, y, run_dir=Path(folder, name))
        results[name] = qjax.load(Path(folder, name)).predict_proba(X).tolist()
    print(json.dumps(results))
