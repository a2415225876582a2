"""JSON and Parquet, whose rows name their own fields."""

import json
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from qjax.data.columns import as_written
from qjax.data.delimited import Rows
from qjax.data.lines import read_lines

_Records = Iterator[tuple[int, Any]]


def json_lines_rows(file: Path, encoding: str) -> Rows:
    """Yield every key in the file as the header, and then each line's values."""

    def records() -> _Records:
        for number, line in enumerate(read_lines(file, encoding), 1):
            if line.strip():
                yield number, _parse(line, file, number)

    return _keyed(file, records)


def json_array_rows(file: Path, encoding: str) -> Rows:
    """The same for one array of objects, which is read whole. Its rows are numbered from 1."""
    objects = _parse("".join(read_lines(file, encoding)), file, 1)
    return _keyed(file, lambda: enumerate(objects, 1))


def parquet_rows(file: Path) -> Rows:
    """Yield the columns, and then the rows that are not blank, numbered from 1."""
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False) as table:
            names = [
                name for name in table.schema_arrow.names if not name.startswith("__index_level_")
            ]
            yield 0, [name.strip() for name in names]
            batches = table.iter_batches(1024, columns=names, use_threads=False)
            rows = (
                row
                for batch in batches
                for row in zip(*(c.to_pylist() for c in batch.columns), strict=True)
            )
            for number, row in enumerate(rows, 1):
                cells = [cell.decode() if isinstance(cell, bytes) else _known(cell) for cell in row]
                if any(as_written(cell).strip() for cell in cells) or cells == [""]:
                    yield number, cells
    except (pyarrow.ArrowException, UnicodeError) as error:
        raise ValueError(f"{file} is not a whole Parquet file of UTF-8 text: {error}") from error


def _parse(text: str, file: Path, first_line: int) -> Any:
    try:
        return json.loads(text.rstrip())
    except (ValueError, RecursionError) as error:
        reason, line = getattr(error, "msg", "too deep or too long"), getattr(error, "lineno", 1)
        raise ValueError(
            f"{file}, line {first_line + line - 1}, is not JSON ({reason}); each line must be one "
            "object, or the file one array of them."
        ) from None


def _keyed(file: Path, records: Callable[[], _Records]) -> Rows:
    columns: dict[str, Any] = {}
    for number, record in records():
        if not isinstance(record, dict):
            raise ValueError(f"{file}, line {number}: each line must be one JSON object.")
        columns |= record
    yield 0, list(columns)
    for number, record in records():
        yield number, [_known(record.get(key)) for key in columns]


def _known(value: Any) -> Any:
    """Pandas writes a missing value as the number NaN."""
    return None if isinstance(value, float) and math.isnan(value) else value
