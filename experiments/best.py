"""Our best quantum recipes, beside the best published quantum-inspired scores.

All of them stand on a frozen RoBERTa, whose pretraining most of the published models lack.
"""

from typing import Any

from study import Study, lead, score

import qjax
from qjax.reports import Table

BASE, LARGE = "FacebookAI/roberta-base", "FacebookAI/roberta-large"
PUBLISHED = {
    "mr": "80.3, QITSA",
    "subj": "94.6, QLM-EE-QRK4",
    "cr": "85.2, QITSA",
    "mpqa": "87.5, QITSA",
    "meld": "at least 58.4, QMNN-QRK2",
}


def main() -> None:
    """Run each recipe beside its α = 0 control, and write the table."""
    study, lines = Study.start("best", __doc__, corpora=tuple(PUBLISHED)), []

    def add(corpus: str, title: str, model: Any, *grid: Any) -> None:
        rows = {title: model, "α = 0": model.variant(method="euler", alpha=0)}
        result = study.run(rows, *grid, corpus)
        ours = [*(score(result, row) for row in rows), lead(result, *rows, 1)]
        lines.append([f"{corpus.upper()}, {title}", *ours, PUBLISHED[corpus]])

    for corpus in ("mr", "subj", "cr", "mpqa"):
        model = qjax.TextClassifier(model="qlm-ee", encoder=BASE, freeze=True)
        add(corpus, "QLM-EE", model, study.ten_folds(corpus), 1, "accuracy")

    meld, split = qjax.load_corpus("meld"), study.official_split("meld")
    default = qjax.DialogueClassifier(encoder=BASE, modalities=meld.modalities)
    weights = (meld.train["label"].value_counts() ** -0.3).round(4).to_dict()
    best = qjax.DialogueClassifier(encoder=LARGE, context=128, class_weight=weights)
    add("meld", "QMNN", default, split, 5, "weighted_f1")
    add("meld", "QMNN on passages", best, split, 5, "weighted_f1")
    if not study.flags.quick:
        rival = "logistic regression on passages"
        candidates = qjax.controls(best, meld.train, meld.train["label"])["logistic regression"]
        result = study.run({rival: candidates}, split, 1, "weighted_f1", "meld")
        lines.append([f"MELD, {rival}", score(result, rival), *"–––"])

    if not study.flags.shard:
        header = ["", "on frozen RoBERTa", "with α = 0", "lead, with 95% interval", "published"]
        study.write("tables.md", {"Accuracy, and for MELD weighted F1": Table(header, lines)})


if __name__ == "__main__":
    main()
