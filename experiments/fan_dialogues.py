"""Tables 1 and 4 and Figure 3 of Fan et al., on MELD, with controls added.

The features are frozen RoBERTa vectors and 8 prosody measurements, and so differ from theirs.
"""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from study import Study, lead, runs_of, score, spread

import qjax
from qjax.reports import Table, save_figure, tidy
from qjax.studies import Comparison

EMOTIONS = ("neutral", "surprise", "sadness", "joy", "anger")
PUBLISHED = {
    # F1 and precision for each emotion in turn.
    "MulT": (76.46, 71.74, 47.50, 41.34, 22.52, 36.17, 52.40, 51.82, 46.64, 42.75),
    "DialogueRNN": (74.70, 72.13, 47.76, 41.13, 15.58, 24.00, 49.48, 51.62, 46.09, 34.51),
    "QMNN": (77.00, 71.23, 49.76, 45.81, 16.50, 24.30, 52.08, 53.48, 43.17, 42.86),
    "CRK2": (76.50, 71.27, 48.96, 44.47, 21.71, 26.76, 51.65, 52.77, 38.65, 43.06),
    "QRK2, α = 1e-05": (77.61, 73.13, 49.51, 51.00, 22.77, 31.41, 53.52, 55.10, 42.78, 49.05),
    "QRK2, α = 0.0001": (76.51, 72.58, 47.93, 47.12, 19.54, 27.59, 52.51, 53.56, 43.00, 45.28),
    "QRK2, α = 0.05": (76.07, 70.65, 47.92, 46.78, 17.39, 21.90, 51.97, 49.65, 38.43, 45.75),
    "QRK2, α = 0.5": (75.64, 70.11, 47.86, 44.05, 16.00, 23.81, 50.75, 47.00, 35.93, 43.00),
    "α = 0": (75.52, 70.90, 46.28, 42.43, 2.80, 13.33, 47.33, 43.61, 28.21, 39.32),
}
BEST, RESCALED = "QRK2, α = 1e-05", "QMNN, rescaled head"
CURVES = (BEST, "CRK2", "QMNN", "DialogueRNN", RESCALED)


def rows() -> dict[str, qjax.DialogueClassifier]:
    """The published settings, on standardised features, and stopped after 8 idle epochs."""
    shared = {"encoder": "FacebookAI/roberta-base", "preset": "paper", "standardize": True}
    audio = qjax.load_corpus("meld").modalities

    def model(**options: Any) -> qjax.DialogueClassifier:
        return qjax.DialogueClassifier(**shared, modalities=audio, patience=8, **options)

    return {
        **{f"QRK2, α = {a:g}": model(method="qrk2", alpha=a) for a in (1e-5, 1e-4, 0.05, 0.5)},
        "α = 0": model(method="euler", alpha=0),
        "QMNN": model(method="original"),
        "CRK2": model(method="rk2"),
        "CRK2 at QRK2's step": model(method="rk2", alpha=2e-5),
        RESCALED: model(method="original", scale_readout=True, tanh_logits=False),
        "DialogueRNN": model(model="dialogue-rnn"),
        "MulT": model(model="mult"),
        **{
            f"{title}, our defaults": model(model=name).variant(preset=None, patience=None)
            for title, name in (("DialogueRNN", "dialogue-rnn"), ("MulT", "mult"))
        },
    }


def by_emotion(result: Comparison, names: list[str]) -> Table:
    """Set each row's F1 and precision above the published ones."""
    columns = [(emotion, kind) for emotion in EMOTIONS for kind in ("f1", "precision")]
    lines = []
    for row in names:
        classes = [run["scores"]["test"]["classes"] for run in runs_of(result, row)]
        lines.append([row, *(spread(c[e][kind] for c in classes if e in c) for e, kind in columns)])
        lines.append(["published", *(f"{value:.1f}" for value in PUBLISHED[row])])
    return Table(["", *(f"{e} {'F1' if kind == 'f1' else 'P'}" for e, kind in columns)], lines)


def plot_curves(result: Comparison) -> Figure:
    """Draw the validation F1 of two emotions by epoch, as the mean and range of the seeds."""
    figure = Figure(figsize=(9.5, 3.3), layout="constrained")
    classes = result.folds[0].classes.tolist()
    for axes, emotion in zip(figure.subplots(1, 2), ("neutral", "joy"), strict=True):
        for row in CURVES:
            if curves := [run["history"]["validation_f1"][:20] for run in runs_of(result, row)]:
                epochs = np.arange(1, 1 + min(map(len, curves)))
                f1 = 100 * np.array([c[: len(epochs)] for c in curves])[..., classes.index(emotion)]
                axes.plot(epochs, f1.mean(axis=0), ".-", label=row)
                axes.fill_between(epochs, f1.min(axis=0), f1.max(axis=0), alpha=0.15)
        tidy(axes, xlabel="Epoch", ylabel=f"Validation F1 of {emotion}", xticks=[1, 5, 10, 15, 20])
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return figure


def main() -> None:
    """Run the grid, and write the tables and the figure."""
    study, models = Study.start("fan", __doc__), rows()
    chosen = {name: models[name] for name in (BEST, "QMNN")} if study.flags.quick else models
    result = study.run(chosen, study.official_split("meld"), 5, "weighted_f1", "meld")
    if study.flags.shard:
        return

    def overall(row: str) -> list[str]:
        runs = runs_of(result, row)
        return [
            row,
            score(result, row),
            "–" if row == BEST else lead(result, BEST, row, len(models) - 1),
            spread(run["history"]["validation_weighted_f1"][0] for run in runs),
            spread((run["best_epoch"] for run in runs), 1, ".0f"),
        ]

    header = ["", "test weighted F1", f"lead of {BEST}", "validation, first epoch", "epoch kept"]
    study.write(
        "dialogues.md",
        {
            "All classes, with 95% intervals that hold together": Table(
                header, list(map(overall, models))
            ),
            "Table 1: models": by_emotion(result, list(PUBLISHED)[:5]),
            "Table 4: α": by_emotion(result, list(PUBLISHED)[4:]),
        },
    )
    save_figure(plot_curves(result), study.pages / "curves.png")


if __name__ == "__main__":
    main()
