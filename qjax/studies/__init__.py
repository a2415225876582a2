"""Grids of estimators, folds and seeds, and the statistics that compare them."""

from qjax.studies.comparison import Comparison, compare
from qjax.studies.controls import controls
from qjax.studies.diagnostics import gradient_variance, meyer_wallach
from qjax.studies.folds import Fold, cross_validation_folds, fixed_fold
from qjax.studies.grid import run_grid
from qjax.studies.statistics import Difference, Paired, paired_difference
from qjax.studies.sweep import shot_sweep

__all__ = [
    "Comparison",
    "Difference",
    "Fold",
    "Paired",
    "compare",
    "controls",
    "cross_validation_folds",
    "fixed_fold",
    "gradient_variance",
    "meyer_wallach",
    "paired_difference",
    "run_grid",
    "shot_sweep",
]
