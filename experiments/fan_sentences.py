"""Tables 2, 3 and 5 of Fan et al., on MR, SUBJ, CR and MPQA, with controls added."""

import re

from study import Study, lead, runs_of, score

import qjax
from qjax.reports import Table

CORPORA = ("mr", "subj", "cr", "mpqa")
ALPHAS = (0.5, 0.05, 1e-4, 1e-5)
PATIENCE = {"mr": 2, "subj": 2, "cr": 5, "mpqa": 5}
"""The epochs that a stepper is given to better its validation score."""

PUBLISHED = {
    "Text-CNN": (76.9, 90.7, 80.1, 84.5),
    "fastText": (72.6, 86.7, 75.2, 82.8),
    "NNQLM-I, diagonal": (62.9, 86.6, 75.5, 82.9),
    "NNQLM-I, full": (73.1, 89.4, 78.2, 84.9),
    "NNQLM-II": (74.8, 83.6, 77.8, 83.2),
    "C-NNQLM-I, diagonal": (73.9, 89.6, 78.1, 86.3),
    "C-NNQLM-I, full": (76.9, 90.1, 79.4, 85.5),
    "C-NNQLM-II": (76.2, 90.9, 83.3, 86.9),
    "C-NNQLM-II, shared by words": (75.1, 88.9, 77.8, 84.7),
    "C-NNQLM-II, shared by dimensions": (77.4, 89.1, 79.9, 85.3),
    "QLM-EE": (71.7, 89.6, 78.5, 80.9),
    "CRK2": (70.2, 86.5, 79.0, 79.4),
    "CRK3": (77.1, 91.8, 80.1, 81.5),
    "CRK4": (77.1, 91.8, 82.2, 81.5),
    "QRK2, α = 0.5": (69.9, 88.4, 73.7, 78.6),
    "QRK2, α = 0.05": (74.6, 90.7, 79.6, 81.0),
    "QRK2, α = 0.0001": (76.6, 90.8, 80.1, 81.4),
    "QRK2, α = 1e-05": (78.5, 93.2, 82.2, 85.3),  # Their Table 5 has 85.0 for MPQA.
    "QRK3, α = 0.5": (76.7, 90.8, 80.4, 81.7),
    "QRK3, α = 0.05": (77.5, 91.8, 80.1, 81.8),
    "QRK3, α = 0.0001": (76.5, 91.7, 80.3, 82.5),
    "QRK3, α = 1e-05": (77.8, 93.8, 83.8, 85.0),
    "QRK4, α = 0.5": (76.7, 90.8, 80.1, 82.3),
    "QRK4, α = 0.05": (77.4, 91.8, 80.1, 82.5),
    "QRK4, α = 0.0001": (76.9, 91.7, 79.8, 83.0),
    "QRK4, α = 1e-05": (78.8, 94.6, 84.4, 85.5),
}
BEST = "QRK4, α = 1e-05"


def qlm(method: str, **options: float) -> qjax.TextClassifier:
    """The published QLM-EE."""
    return qjax.TextClassifier(model="qlm-ee", preset="paper", method=method, **options)


def density(model: str, features: str, **options: str) -> qjax.TextClassifier:
    """One of the NNQLM family."""
    return qjax.TextClassifier(model=model, density_features=features, **options)


STEPPERS = {
    BEST: qlm("qrk4", alpha=1e-5),
    "QLM-EE": qlm("original"),
    "α = 0": qlm("euler", alpha=0),
    "CRK4 at QRK4's step": qlm("rk4", alpha=4e-5),
    **{f"CRK{order}": qlm(f"rk{order}") for order in (4, 3, 2)},
    **{f"QRK{n}, α = {a:g}": qlm(f"qrk{n}", alpha=a) for n in (4, 3, 2) for a in ALPHAS},
    **{f"{method}, unitary": qlm(method) for method in ("cayley", "gauss4", "exact")},
}
# Fan et al. give no settings for their baselines, so each has its own defaults.
BASELINES = {
    "Text-CNN": qjax.TextClassifier(model="text-cnn"),
    "fastText": qjax.TextClassifier(model="fasttext"),
    "NNQLM-I, diagonal": density("nnqlm", "diagonal"),
    "NNQLM-I, full": density("nnqlm", "full"),
    "NNQLM-II": density("nnqlm", "convolution"),
    "C-NNQLM-I, diagonal": density("c-nnqlm", "diagonal"),
    "C-NNQLM-I, full": density("c-nnqlm", "full"),
    "C-NNQLM-II": density("c-nnqlm", "convolution"),
    "C-NNQLM-II, shared by words": density("c-nnqlm", "convolution", phase_sharing="words"),
    "C-NNQLM-II, shared by dimensions": density(
        "c-nnqlm", "convolution", phase_sharing="dimensions"
    ),
}
ADDED = {
    "LSTM": qjax.TextClassifier(model="lstm"),
    "TF-IDF logistic regression": qjax.controls(BASELINES["fastText"], None, None)["TF-IDF"],
}
RIVALS = ("QLM-EE", "CRK4", "CRK4 at QRK4's step", "α = 0", "QRK4, α = 0.5", "gauss4, unitary")


def main() -> None:
    """Run the grid, and write the tables."""
    study = Study.start("fan", __doc__, corpora=CORPORA)
    results = {}
    for corpus in CORPORA:
        rows = {name: row.variant(patience=PATIENCE[corpus]) for name, row in STEPPERS.items()}
        # The original layer's score is too unsteady to stop it any sooner.
        rows["QLM-EE"].set_params(patience=max(PATIENCE.values()))
        rows |= BASELINES | ADDED
        if study.flags.quick:
            rows = {name: rows[name] for name in (BEST, "QLM-EE", "fastText")}
        results[corpus] = study.run(rows, study.ten_folds(corpus), 1, "accuracy", corpus)
    if study.flags.shard:
        return

    def table(names: list[str]) -> Table:
        header = ["", *(cell for name in CORPORA for cell in (name.upper(), "published"))]
        lines = [
            [row]
            + [
                cell
                for name, theirs in zip(CORPORA, PUBLISHED.get(row, "–" * 4), strict=True)
                for cell in (score(results[name], row), str(theirs))
            ]
            for row in names
        ]
        return Table(header, lines)

    def sizes(row: str) -> list[str]:
        counts = [run["parameters"] for run in runs_of(results["cr"], row)]
        return (
            [f"{counts[0]['circuit']:,}", f"{sum(counts[0].values()):,}"] if counts else ["–"] * 2
        )

    by_order = [row for n in (2, 3, 4) for row in (f"CRK{n}", f"QRK{n}, α = 1e-05")]
    added = [row for row in STEPPERS | ADDED if row not in PUBLISHED]
    leads = [[row, *(lead(results[c], BEST, row, len(RIVALS)) for c in CORPORA)] for row in RIVALS]
    study.write(
        "sentences.md",
        {
            "Table 2: accuracy": table([*BASELINES, "QLM-EE", "CRK4", BEST]),
            "Table 3: order": table(["QLM-EE", *by_order]),
            "Table 5: α": table([row for row in PUBLISHED if re.match("QRK", row)]),
            "Added controls": table(added),
            f"The lead of {BEST}, with 95% intervals that hold together in each column": Table(
                ["over", *map(str.upper, CORPORA)], leads
            ),
            "Stored parameters on CR": Table(
                ["", "entangling layer", "all", "published"],
                [
                    [row, *sizes(row), "298K" if row == "QLM-EE" else "249K"]
                    for row in ("QLM-EE", *by_order)
                ],
            ),
        },
    )


if __name__ == "__main__":
    main()
