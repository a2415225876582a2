import os
import sys
from pathlib import Path

import hypothesis
import numpy as np
import pytest

hypothesis.settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=12, database=None
)
hypothesis.settings.load_profile("quick")


@pytest.fixture(autouse=True)
def forget_embedded_texts():
    """A stored vector carries the rounding of the batch that it was in, perhaps another test's."""
    if module := sys.modules.get("qjax.models.pretrained"):
        module._embedded.clear()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def float64():
    import jax

    with jax.enable_x64(True):
        yield


@pytest.fixture(scope="session")
def tiny_bert():
    return str(Path(__file__).parent / "nn" / "reference" / "bert")


@pytest.fixture(scope="session")
def reviews():
    """Texts in the tiny vocabulary, of which one word decides the label."""
    draw = np.random.default_rng(1)
    cues = {"pos": "good", "neg": "bad", "mixed": "fine"}
    filler = ["the", "film", "was", "a", "very", "plot", "and"]
    labels = list(cues) * 80
    texts = [
        " ".join(draw.permutation([cues[label], *draw.choice(filler, draw.integers(2, 6))]))
        for label in labels
    ]
    return texts, labels


@pytest.fixture
def corpus_folder():
    if "QJAX_DATA" not in os.environ:
        pytest.skip("set QJAX_DATA to check the named corpora")


@pytest.fixture
def hub():
    if not os.environ.get("QJAX_TEST_HUB"):
        pytest.skip("set QJAX_TEST_HUB=1 to download 2.5 GB of encoders")
