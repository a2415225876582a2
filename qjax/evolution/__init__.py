"""Steppers for the Schrödinger equation dv/dt = −iHv, as pure functions."""

from qjax.evolution.adaptive import Adaptive
from qjax.evolution.diagnostics import MethodReport, measure_method
from qjax.evolution.evolve import evolve, evolve_density, propagator, trajectory
from qjax.evolution.method import Method
from qjax.evolution.registry import METHOD_NAMES, get_method
from qjax.evolution.tableau import Tableau

__all__ = [
    "METHOD_NAMES",
    "Adaptive",
    "Method",
    "MethodReport",
    "Tableau",
    "evolve",
    "evolve_density",
    "get_method",
    "measure_method",
    "propagator",
    "trajectory",
]
