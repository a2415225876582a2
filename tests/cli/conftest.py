import os

import pandas as pd
import pytest
from typer.testing import CliRunner

from qjax.cli.main import app


@pytest.fixture(scope="session")
def qjax_command():
    def invoke(*arguments):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(os, "environ", dict(os.environ))
            return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    return invoke


@pytest.fixture(scope="session")
def data(tmp_path_factory, reviews):
    file = tmp_path_factory.mktemp("cli") / "reviews.csv"
    columns = {"frase": reviews[0], "voto": reviews[1], "[red]source": ["[bold]", "b\x1b[2J"] * 120}
    pd.DataFrame(columns).to_csv(file, index=False)
    return file


@pytest.fixture(scope="session")
def run(qjax_command, data, tiny_bert):
    folder = data.parent / "run"
    rates = ("--learning-rate", 0.02, "--encoder-learning-rate", 0.02, "--epochs", 8)
    columns = ("--text-column", "frase", "--label-column", "voto")
    result = qjax_command("train", data, "--out", folder, "--encoder", tiny_bert, *rates, *columns)
    assert "majority" in result.stdout
    assert "Epoch 1/8" in result.stderr
    assert (folder / "curves.png").read_bytes().startswith(b"\x89PNG")
    return folder
