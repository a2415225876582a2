"""The state of unfinished training, in one file that is replaced atomically."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from qjax.runs.folder import CHECKPOINT, PARTIAL, Run, is_finished, read_run, to_json, write_tensors


@dataclass(frozen=True)
class Checkpoint:
    """A folder's checkpoint, for training with these settings on data of this checksum."""

    folder: Path
    settings: dict[str, Any]
    checksum: str
    resume: bool

    def finished_run(self) -> Run | None:
        """Return the folder's run, if resuming it leaves nothing to do."""
        if not self.resume or (self.folder / CHECKPOINT).exists() or not is_finished(self.folder):
            return None
        run = read_run(self.folder)
        self._check_same(run.settings | {"data": run.manifest["data_checksum"]})
        return run

    def write(self, arrays: list[NDArray[Any]], position: dict[str, Any]) -> None:
        """Replace the checkpoint; an interruption leaves the last one whole."""
        partial = self.folder / PARTIAL
        partial.mkdir(parents=True, exist_ok=True)
        notes = {"identity": self._identity(), "position": json.dumps(position)}
        write_tensors(
            partial / CHECKPOINT, {str(i): array for i, array in enumerate(arrays)}, notes
        )
        os.replace(partial / CHECKPOINT, self.folder / CHECKPOINT)

    def read(self) -> tuple[list[NDArray[Any]], dict[str, Any]] | None:
        """Return what `write` was last given, if there is anything to resume."""
        path = self.folder / CHECKPOINT
        if not self.resume or not path.exists():
            return None
        try:
            with safe_open(path, "numpy") as file:
                notes = file.metadata()
                self._check_same(json.loads(notes["identity"]))
                arrays = [file.get_tensor(str(index)) for index in range(len(file.keys()))]
        except SafetensorError as error:
            raise ValueError(f"{path} is damaged ({error}); start again with overwrite.") from error
        return arrays, json.loads(notes["position"])

    def _identity(self) -> str:
        return to_json(self.settings | {"data": self.checksum})

    def _check_same(self, saved: dict[str, Any]) -> None:
        current = json.loads(self._identity())
        if changed := [name for name in saved | current if saved.get(name) != current.get(name)]:
            raise ValueError(
                f"Cannot resume {self.folder}, which was started with other {', '.join(changed)}; "
                "repeat the original command, or choose another folder."
            )
