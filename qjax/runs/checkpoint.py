"""The state of unfinished training, in one file that is replaced atomically."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from qjax.runs.folder import CHECKPOINT, PARTIAL, check_same_run, write_tensors


@dataclass(frozen=True)
class Checkpoint:
    """A folder's checkpoint. `identity` holds the settings and data checksum that it is for."""

    folder: Path
    identity: dict[str, Any]
    resume: bool

    def write(self, arrays: list[NDArray[Any]], position: dict[str, Any]) -> None:
        """Replace the checkpoint; an interruption leaves the last one whole."""
        partial = self.folder / PARTIAL
        partial.mkdir(parents=True, exist_ok=True)
        notes = {"identity": json.dumps(self.identity), "position": json.dumps(position)}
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
                check_same_run(self.folder, json.loads(notes["identity"]), self.identity)
                arrays = [file.get_tensor(str(index)) for index in range(len(file.keys()))]
        except SafetensorError as error:
            raise ValueError(f"{path} is damaged ({error}); start again with overwrite.") from error
        return arrays, json.loads(notes["position"])
