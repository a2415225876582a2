"""What the defaults score. Run `python benchmarks/accuracy.py [cr] [cr-frozen] [itacola]`."""

import sys

import numpy as np
import pandas as pd
from harness import header, row, start, timed
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import qjax


def cross_validate(title, estimator):
    """Score 5 folds of all of CR. Each fit chooses its epoch or penalty within its own rows."""
    corpus = qjax.load_corpus("cr")
    table = pd.concat([corpus.train, corpus.validation, corpus.test], ignore_index=True)
    folds = StratifiedGroupKFold(5, shuffle=True, random_state=0)
    scores, seconds = timed(
        lambda: cross_val_score(
            estimator, table["text"], table["label"], groups=table["text"], cv=folds
        )
    )
    print(
        row(
            f"CR, {title}", f"accuracy {scores.mean():.3f} ± {scores.std(ddof=1):.3f}", seconds / 5
        ),
        flush=True,
    )


def cr():
    cross_validate("defaults", qjax.TextClassifier())


def cr_frozen():
    cross_validate("`--freeze`", qjax.TextClassifier(freeze=True))
    grid = {
        "standardscaler": [StandardScaler(), None],
        "logisticregression__C": np.logspace(-4, 2, 13),
    }
    search = GridSearchCV(make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000)), grid)
    cross_validate(
        "tuned logistic regression, same features", make_pipeline(qjax.TextEncoder(), search)
    )


def itacola():
    corpus = qjax.load_corpus("itacola")
    train, validation, test = (
        (t["text"], t["label"]) for t in (corpus.train, corpus.validation, corpus.test)
    )
    for head in ("quantum", "linear"):
        model = qjax.TextClassifier(encoder="FacebookAI/xlm-roberta-base", head=head)
        _, seconds = timed(lambda model=model: model.fit(*train, validation=validation))
        scores = model.evaluate(*test)
        text = f"test MCC {scores['mcc']:.3f}, accuracy {scores['accuracy']:.3f}"
        print(row(f"ItaCoLA, XLM-R, {head} head", text, seconds), flush=True)


if __name__ == "__main__":
    start()
    print(header("model", "score", "s a fit"))
    studies = {"cr": cr, "cr-frozen": cr_frozen, "itacola": itacola}
    for name in sys.argv[1:] or studies:
        studies[name]()
