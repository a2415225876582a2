"""Our best quantum recipes, beside the best published quantum-inspired scores.

All of them stand on RoBERTa, whose pretraining most of the published models lack.
"""

from study import Study, lead, score

import qjax
from qjax.reports import Table

ROBERTA = "FacebookAI/roberta-base"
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
    for name in PUBLISHED:
        if name == "meld":
            audio = qjax.load_corpus(name).modalities
            model, title = qjax.DialogueClassifier(encoder=ROBERTA, modalities=audio), "QMNN"
            grid = study.official_split(name), 5, "weighted_f1"
        else:
            model, title = (
                qjax.TextClassifier(model="qlm-ee", encoder=ROBERTA, freeze=True),
                "QLM-EE",
            )
            grid = study.ten_folds(name), 1, "accuracy"
        result = study.run(
            {title: model, "α = 0": model.variant(method="euler", alpha=0)}, *grid, name
        )
        ours = [score(result, title), score(result, "α = 0"), lead(result, title, "α = 0", 1)]
        lines.append([f"{name.upper()}, {title}", *ours, PUBLISHED[name]])
    if not study.flags.shard:
        header = ["", "on frozen RoBERTa", "with α = 0", "lead, with 95% interval", "published"]
        study.write("tables.md", {"Accuracy, and for MELD weighted F1": Table(header, lines)})


if __name__ == "__main__":
    main()
