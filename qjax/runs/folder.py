"""Writing and reading a finished run.

Files are written under `.partial`. Renaming that to `.ready` commits them, and they are then moved
up. Readers look in `.ready` first, so the folder holds one whole run at every moment.
"""

import json
import os
import shutil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from qjax.config.custom import describe
from qjax.runs.files import check_writable, flush

FORMAT_VERSION = 1

MANIFEST, SETTINGS, WEIGHTS = "run.json", "settings.json", "weights.safetensors"
CHECKPOINT, CURVES = "checkpoint.safetensors", "curves.png"
PARTIAL, _READY = ".partial", ".ready"


class Run(NamedTuple):
    """A trained estimator as plain data."""

    manifest: dict[str, Any]
    settings: dict[str, Any]
    tensors: dict[str, NDArray[Any]]
    files: dict[str, str]


def is_finished(folder: Path) -> bool:
    """Tell whether the folder holds a finished run."""
    return _locate(folder, MANIFEST).exists()


def settings_file(folder: Path) -> Path:
    """Return the file of a finished run's settings."""
    if not is_finished(folder):
        raise FileNotFoundError(f"{folder} is not a finished qjax run.")
    return _locate(folder, SETTINGS)


def claim(folder: Path, *, overwrite: bool, resume: bool = False) -> None:
    """Check that a run may be written here, and can be, before any work is spent on it."""
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file; a run needs a folder.")
    if folder.exists() and not overwrite:
        unfinished = (folder / CHECKPOINT).exists()
        if unfinished or is_finished(folder):
            if not resume:
                kind, remedy = ("an unfinished", "resume or ") if unfinished else ("a finished", "")
                raise FileExistsError(
                    f"{folder} holds {kind} run; choose another folder, or {remedy}overwrite it."
                )
        elif any(entry.name != PARTIAL for entry in folder.iterdir()):
            raise FileExistsError(
                f"{folder} holds other files; choose another folder, or ask to overwrite."
            )
    check_writable(folder)


def write_run(folder: Path, run: Run) -> None:
    """Write a run over any earlier one. Files that are not part of a run are left alone."""
    _move_up(folder)
    partial = folder / PARTIAL
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    manifest = {"format_version": FORMAT_VERSION, "files": sorted(run.files)} | run.manifest
    texts = run.files | {MANIFEST: to_json(manifest), SETTINGS: to_json(run.settings)}
    for name, text in texts.items():
        (partial / name).write_text(text, "utf-8")
        flush(partial / name)
    write_tensors(partial / WEIGHTS, run.tensors)
    # safetensors makes its file private, whatever the umask.
    shutil.copymode(partial / MANIFEST, partial / WEIGHTS)
    partial.rename(folder / _READY)
    for stale in (CHECKPOINT, CURVES):
        (folder / stale).unlink(missing_ok=True)
    _move_up(folder)


def read_run(folder: Path) -> Run:
    """Read a finished run."""
    if not is_finished(folder):
        if (folder / CHECKPOINT).exists():
            raise FileNotFoundError(f"{folder} holds an unfinished run; resume its training.")
        raise FileNotFoundError(f"{folder} is not a qjax run: it has no {MANIFEST}.")
    try:
        manifest = json.loads(_locate(folder, MANIFEST).read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise ValueError(
                f"{folder} is in run format {manifest['format_version']}, but this qjax reads up "
                f"to {FORMAT_VERSION}; upgrade qjax."
            )
        return Run(
            manifest,
            json.loads(_locate(folder, SETTINGS).read_bytes()),
            load_file(_locate(folder, WEIGHTS)),
            {
                name: _locate(folder, Path(name).name).read_text("utf-8")
                for name in manifest["files"]
            },
        )
    except (
        json.JSONDecodeError,
        UnicodeError,
        KeyError,
        FileNotFoundError,
        SafetensorError,
    ) as error:
        raise ValueError(f"The run in {folder} is damaged or incomplete: {error}.") from error


def write_tensors(
    path: Path, tensors: dict[str, NDArray[Any]], notes: dict[str, str] | None = None
) -> None:
    """Write arrays to disk as safetensors."""
    # safetensors silently scrambles an array that is not contiguous.
    contiguous = {name: np.asarray(value, order="C") for name, value in tensors.items()}
    try:
        save_file(contiguous, path, notes)
    except SafetensorError as error:
        raise OSError(f"Cannot write {path}: {error}.") from error
    flush(path)


def to_json(value: dict[str, Any]) -> str:
    """Return the text of a JSON file, in which a user's own code is only described."""
    return json.dumps(value, indent=2, ensure_ascii=False, default=describe) + "\n"


def _locate(folder: Path, name: str) -> Path:
    ready = folder / _READY / name
    return ready if ready.exists() else folder / name


def _move_up(folder: Path) -> None:
    if (ready := folder / _READY).exists():
        for file in list(ready.iterdir()):
            os.replace(file, folder / file.name)
        ready.rmdir()
