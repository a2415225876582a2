"""Runs in `format1` were saved by the first release. Never regenerate them."""

import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import qjax

FOLDER = Path(__file__).parent / "format1"
ROWS = pd.DataFrame(
    {
        "text": ["the film was good", "a very bad plot", ""],
        "dialogue": 1,
        "speaker": ["Ann", "Bo", "Cy"],
        "pitch": [0.5, -1.0, 2.0],
    }
)
INPUTS = {"circuit": ROWS[["pitch"]], "qmnn": ROWS}


@pytest.mark.parametrize("name", ["circuit", "frozen", "tuned", "qlm-ee", "qmnn"])
def test_a_released_run_still_gives_its_probabilities(name):
    expected = json.loads((FOLDER / "probabilities.json").read_text())[name]
    actual = qjax.load(FOLDER / name).predict_proba(INPUTS.get(name, ROWS["text"]))
    assert_allclose(actual, expected, atol=1e-5)
