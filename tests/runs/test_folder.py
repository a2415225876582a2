import json
import os

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from qjax.runs.folder import Run, claim, read_run, write_run


def run(mark):
    matrix = np.arange(6.0).reshape(2, 3).T + mark
    return Run({"mark": mark}, {"mark": mark}, {"matrix": matrix}, {"notes.json": str(mark)})


def assert_is(folder, mark):
    saved = read_run(folder)
    assert (saved.manifest["mark"], saved.settings, saved.files) == (
        mark,
        {"mark": mark},
        run(mark).files,
    )
    assert_array_equal(saved.tensors["matrix"], run(mark).tensors["matrix"])


@pytest.mark.parametrize(("name", "survivor"), [("fsync", 1), ("replace", 2)])
@pytest.mark.parametrize("calls", range(4))
def test_an_interrupted_overwrite_leaves_one_whole_run(
    tmp_path, monkeypatch, name, survivor, calls
):
    write_run(tmp_path, run(1))
    (tmp_path / "mine.txt").write_text("keep")
    allowed, real = iter(range(calls)), getattr(os, name)
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(os, name, lambda *args: (next(allowed), real(*args)))
        write_run(tmp_path, run(2))
    assert_is(tmp_path, survivor)
    write_run(tmp_path, run(3))
    assert_is(tmp_path, 3)
    assert (tmp_path / "mine.txt").read_text() == "keep"


def test_used_folders_are_not_taken_unasked(tmp_path):
    write_run(tmp_path / "run", run(1))
    with pytest.raises(FileExistsError, match="a finished run"):
        claim(tmp_path / "run", overwrite=False)
    with pytest.raises(FileExistsError, match="other files"):
        claim(tmp_path, overwrite=False, resume=True)
    with pytest.raises(OSError, match="Cannot write"):
        claim(tmp_path / "run" / "run.json" / "inside", overwrite=True)


def test_damaged_and_newer_runs_are_explained(tmp_path):
    with pytest.raises(FileNotFoundError, match="not a qjax run"):
        read_run(tmp_path)
    write_run(tmp_path, run(1))
    os.truncate(tmp_path / "weights.safetensors", 90)
    with pytest.raises(ValueError, match="damaged"):
        read_run(tmp_path)
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(ValueError, match="upgrade qjax"):
        read_run(tmp_path)
