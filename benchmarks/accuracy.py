"""What the defaults score. Run `python benchmarks/accuracy.py [STUDY ...]`.

Every fit chooses its epoch or its penalty without seeing the rows that it is scored on.
"""

import sys

import numpy as np
import pandas as pd
from harness import header, row, start
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import qjax


def report(corpus, title, scores):
    print(row(corpus, title, f"{np.mean(scores):.3f} ± {np.std(scores, ddof=1):.3f}"), flush=True)


def cross_validate(name, title, estimator):
    """Report accuracy over 5 folds of a whole corpus."""
    corpus = qjax.load_corpus(name)
    table = pd.concat([corpus.train, corpus.validation, corpus.test], ignore_index=True)
    folds = StratifiedGroupKFold(5, shuffle=True, random_state=0)
    texts, labels = table["text"], table["label"]
    report(
        name,
        title,
        cross_val_score(estimator, texts, labels, groups=texts, cv=folds, error_score="raise"),
    )


def tuned():
    cross_validate("cr", "transfer, defaults", qjax.TextClassifier())


def frozen():
    cross_validate("cr", "transfer, `--freeze`", qjax.TextClassifier(freeze=True))
    grid = {
        "standardscaler": [StandardScaler(), None],
        "logisticregression__C": np.logspace(-4, 2, 13),
    }
    search = GridSearchCV(make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000)), grid)
    cross_validate(
        "cr", "tuned logistic regression, same features", make_pipeline(qjax.TextEncoder(), search)
    )


def qlm_ee():
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    search = GridSearchCV(LogisticRegression(solver="liblinear"), {"C": [1, 10, 100]}, cv=3)
    for name in ("cr", "mr"):
        cross_validate(name, "QLM-EE from scratch", qjax.TextClassifier(model="qlm-ee"))
        cross_validate(name, "tuned TF-IDF logistic regression", make_pipeline(words, search))


if __name__ == "__main__":
    start()
    print(header("corpus", "model", "score"))
    threadpool_limits(1, "blas")
    studies = {study.__name__: study for study in (tuned, frozen, qlm_ee)}
    for name in sys.argv[1:] or studies:
        studies[name]()
