"""Commands that are killed, run out of room, or are given too much."""

import errno
import os
import signal
import subprocess
import sys
import time

import pytest
from numpy.testing import assert_array_equal

import qjax
from qjax.runs import folder

OPTIONS = [
    "--model",
    "fasttext",
    "--buckets",
    "64",
    "--text-column",
    "frase",
    "--label-column",
    "voto",
]
# A test run in the background would pass on its deafness to Ctrl-C.
INTERRUPTIBLE = """import signal; signal.signal(signal.SIGINT, signal.default_int_handler)
from qjax.cli.main import main; main()"""
LONG = [*OPTIONS, "--epochs", "120"]


def assert_same_weights(first, second):
    ours, theirs = (folder.read_run(run).tensors for run in (first, second))
    assert ours.keys() == theirs.keys()
    for name in ours:
        assert_array_equal(ours[name], theirs[name])


@pytest.fixture(scope="module")
def unbroken(qjax_command, data):
    qjax_command("train", data, "--out", data.parent / "unbroken", *LONG)
    return data.parent / "unbroken"


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_killed_run_resumes_to_the_same_weights(qjax_command, data, unbroken, tmp_path, name):
    command = ["train", str(data), "--out", str(tmp_path), *LONG]
    with subprocess.Popen(
        [sys.executable, "-c", INTERRUPTIBLE, *command, "--quiet"],
        stderr=subprocess.PIPE,
    ) as process:
        while not (tmp_path / folder.CHECKPOINT).exists() and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(getattr(signal, name))
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    assert "unfinished run" in qjax_command(*command).stderr
    assert "Resuming in epoch" in qjax_command(*command, "--resume").stderr
    assert_same_weights(tmp_path, unbroken)


@pytest.mark.parametrize("writes", [3, 120])
def test_a_full_disk_keeps_the_earlier_run_and_the_checkpoint(
    qjax_command, data, unbroken, tmp_path, monkeypatch, writes
):
    command = ["train", data, "--out", tmp_path]
    qjax_command(*command, *OPTIONS, "--epochs", 2)
    allowed, real = iter(range(writes)), folder.save_file

    def save_file(tensors, path, notes):
        real(tensors, path, notes)
        if next(allowed, None) is None:
            os.truncate(path, 100)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(folder, "save_file", save_file)
        result = qjax_command(*command, *LONG, "--overwrite", "--quiet")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert len(qjax.load(tmp_path).history_) == 2
    qjax_command(*command, *LONG, "--resume")
    assert_same_weights(tmp_path, unbroken)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
def test_input_past_each_limit_is_refused_under_a_memory_cap(tiny_bert, tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2**31 + 1)
    (tmp_path / "classes.csv").write_text("text,label\n" + "".join(f"a,{k}\n" for k in range(2001)))
    (tmp_path / "long.csv").write_text(f"text,label\n{'a ' * 5_000_001},1\nb,0\n")
    (tmp_path / "ok.csv").write_text("text,label\ngood,1\nbad,0\n")
    script = f"""
import resource
resource.setrlimit(resource.RLIMIT_DATA, (2**32, 2**32))
from qjax.cli.main import app
wide = ["ok.csv", "--qubits=28", "--batch-size=4096"]
for given in ["huge.csv"], ["classes.csv"], ["long.csv"], ["ok.csv", "--qubits=40"], wide:
    command = ["train", *given, "--out=run", "--quiet", "--encoder", {tiny_bert!r}]
    print(app(command, standalone_mode=False))
"""
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert result.stdout.split() == ["1"] * 5, result.stderr
    causes = (
        "limit of 2 GiB",
        "limit is 2000",
        "10,000,000 characters",
        "limit is 29 qubits",
        "use fewer qubits",
    )
    errors = [line for line in result.stderr.splitlines() if line.startswith("Error")]
    for line, cause in zip(errors, causes, strict=True):
        assert cause in line, result.stderr
