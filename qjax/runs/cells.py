"""The folder of a grid: one small JSON record for each finished cell."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qjax.config.custom import describe
from qjax.runs.files import atomic_path, check_writable

_CELLS, _RUNS = "cells", "runs"


@dataclass(frozen=True)
class CellStore:
    """A record's name holds a digest of its settings and data, so a change finds no record."""

    folder: Path

    def check(self) -> None:
        """Refuse a folder that holds other things, or that cannot be written."""
        # Listed first, because another shard may be making the folder at this moment.
        names = [entry.name for entry in self.folder.iterdir()] if self.folder.exists() else []
        if names and _CELLS not in names:
            raise FileExistsError(f"{self.folder} holds other files; choose another folder.")
        check_writable(self.folder)

    def claim(self) -> None:
        """Check the folder, and mark it as a grid's."""
        self.check()
        (self.folder / _CELLS).mkdir(parents=True, exist_ok=True)

    @staticmethod
    def name(row: str, fold: int, seed: int, identity: Any) -> str:
        """Return the name of the cell whose result follows from `identity`."""
        readable = re.sub(r"[^a-z0-9]+", "-", row.lower()).strip("-")[:60]
        return f"{readable or 'row'}.{fold}.{seed}.{describe([row, identity])['digest']}"

    def read(self, name: str) -> dict[str, Any] | None:
        """Return a cell's record, if it is finished and whole."""
        try:
            return dict(json.loads((self.folder / _CELLS / f"{name}.json").read_bytes()))
        except (FileNotFoundError, ValueError):
            return None

    def write(self, name: str, record: dict[str, Any]) -> None:
        """Save a record, with a line for each key."""
        compact = {"ensure_ascii": False, "separators": (",", ":"), "default": describe}
        lines = [json.dumps({key: value}, **compact)[1:-1] for key, value in record.items()]  # type: ignore[arg-type]
        with atomic_path(self.folder / _CELLS / f"{name}.json") as draft:
            draft.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")

    def run_folder(self, name: str) -> Path:
        """Return where a cell's models are trained."""
        return self.folder / _RUNS / name
