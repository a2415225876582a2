import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score, matthews_corrcoef

from qjax.studies import Paired, paired_difference

TRIALS = 1000


def simulated(rng, gaps, rows=400, seeds=5, group=1, seed_spread=0.01):
    """Return the true labels, and the runs of models whose accuracy is 0.8 plus each gap.

    Every model finds the same rows hard, but has its own likes among groups of rows, which all its
    seeds share. Each seed has its own luck too, overall and row by row.
    """
    true, hard = (rng.random(rows) < 0.7).astype(int), rng.normal(size=rows)
    runs = []
    for gap in gaps:
        likes = np.repeat(rng.normal(size=rows // group), group)
        noise = 0.9 * hard + 0.35 * likes + 0.26 * rng.normal(size=(seeds, rows))
        accuracy = 0.8 + gap + seed_spread * rng.normal(size=(seeds, 1))
        runs.append(np.where(noise < stats.norm.ppf(accuracy), true, 1 - true))
    return true, runs


@pytest.mark.parametrize(
    ("metric", "controls", "options"),
    [
        ("accuracy", 1, {}),
        ("mcc", 1, {"rows": 100}),
        ("accuracy", 1, {"rows": 2000, "seeds": 3, "seed_spread": 0.03}),
        ("weighted_f1", 1, {"group": 10}),
        ("accuracy", 4, {}),
        ("accuracy", 1, {"rows": 2000, "seed_spread": 0.03}),
    ],
)
def test_equal_models_are_seldom_told_apart(rng, metric, controls, options):
    claims = 0
    for _ in range(TRIALS):
        true, (first, *others) = simulated(rng, [0] * (1 + controls), **options)
        groups = np.arange(len(true)) // options.get("group", 1)
        pairs = (Paired(true, first, other, groups) for other in others)
        claims += any(paired_difference([pair], metric, controls).sign for pair in pairs)
    print(f"{claims} false claims in {TRIALS}")
    assert 0 < claims <= 0.07 * TRIALS


@pytest.mark.parametrize(("gap", "controls"), [(0.04, 1), (0.06, 8)])
def test_a_real_gap_on_a_thousand_rows_is_found(rng, gap, controls):
    found = 0
    for _ in range(TRIALS):
        true, runs = simulated(rng, [gap, 0], rows=1000)
        found += paired_difference([Paired(true, *runs)], "accuracy", controls).sign == 1
    print(f"found in {found} of {TRIALS}")
    assert found >= 0.8 * TRIALS


@pytest.mark.parametrize(
    ("metric", "reference"),
    [("mcc", matthews_corrcoef), ("macro_f1", lambda *pair: f1_score(*pair, average="macro"))],
)
def test_the_interval_matches_a_literal_jackknife(rng, metric, reference):
    true, (first, second) = simulated(rng, [0.05, 0], rows=60, seeds=1)

    def gap(rows):
        return reference(true[rows], first[0, rows]) - reference(true[rows], second[0, rows])

    error = np.sqrt(59 * np.var([gap(np.arange(60) != row) for row in range(60)]))
    result = paired_difference([Paired(true, first[[0, 0]], second[[0, 0]])], metric)
    assert result.mean == pytest.approx(gap(slice(None)))
    assert result.high - result.mean == pytest.approx(stats.t.isf(0.025, 59) * error, rel=0.02)


def test_an_interval_stays_within_what_is_possible(rng):
    true, (first, second) = simulated(rng, [0, 0], seeds=2, seed_spread=0.08)
    assert paired_difference([Paired(true, first, second)], "accuracy", 100)[1:] == (-1, 1)


def test_one_run_gives_no_interval_and_equal_runs_no_claim(rng):
    true, (first, second) = simulated(rng, [0.15, 0])
    assert paired_difference([Paired(true, first[:1], second[:1])], "accuracy")[1:] == (None, None)
    same = paired_difference([Paired(true, first, first)], "mcc")
    assert (same.sign, same.mean) == (0, 0)
