"""Runs in `format1` were saved by the release that brought each model. Never regenerate them."""

import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import qjax
from qjax.config.defaults import DIALOGUE_MODELS, TEXT_MODELS

FOLDER = Path(__file__).parent / "format1"
ROWS = pd.DataFrame(
    {
        "text": ["the film was good", "a very bad plot", ""],
        "dialogue": 1,
        "speaker": ["Ann", "Bo", "Cy"],
        "pitch": [0.5, -1.0, 2.0],
    }
)
INPUTS = {"circuit": ROWS[["pitch"]], **dict.fromkeys(DIALOGUE_MODELS, ROWS)}


EXPECTED = {
    name: values
    for file in FOLDER.glob("*.json")
    for name, values in json.loads(file.read_text()).items()
}


def test_every_model_has_a_run():
    assert set(EXPECTED) == {*TEXT_MODELS, *DIALOGUE_MODELS, "circuit", "frozen", "tuned"} - {
        "transfer"
    }


@pytest.mark.parametrize("name", sorted(EXPECTED))
def test_a_released_run_still_gives_its_probabilities(name):
    actual = qjax.load(FOLDER / name).predict_proba(INPUTS.get(name, ROWS["text"]))
    assert_allclose(actual, EXPECTED[name], atol=1e-5)
