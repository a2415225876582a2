"""Numeric features of utterances: which columns they are, and their values."""

import fnmatch
import re
import unicodedata
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qjax.data.columns import as_written, folded

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+")


def select_columns(
    table: pd.DataFrame, modalities: Any, reserved: Sequence[str]
) -> dict[str, list[str]]:
    """Expand each modality's names and `*` patterns to the table's columns."""
    if not isinstance(modalities, Mapping):
        raise ValueError(f"modalities is {modalities!r}; give a mapping from names to columns.")
    actual = {folded(column): column for column in table.columns}
    free = [key for key, column in actual.items() if column not in reserved]
    selected: dict[str, list[str]] = {}
    for name, wanted in modalities.items():
        columns: list[str] = []
        for pattern in [wanted] if isinstance(wanted, str) else map(str, wanted):
            key = folded(pattern)
            found = [key] if key in actual else fnmatch.filter(free, key)
            if not found:
                raise ValueError(
                    f"No column matches {pattern!r}, of modality {name!r}, "
                    f"among {list(table.columns[:30])}."
                )
            columns += map(actual.__getitem__, found)
        if not columns or set(columns) & set(reserved):
            raise ValueError(
                f"Modality {name!r} must name feature columns, and none of {reserved}."
            )
        selected[str(name)] = list(dict.fromkeys(columns))
    return selected


def feature_values(table: pd.DataFrame, name: str, columns: Sequence[str]) -> NDArray[np.float64]:
    """Return `(rows, columns)`, with NaN for what is blank or infinite, or wholly absent."""
    actual = {folded(column): column for column in table.columns}
    absent = [column for column in columns if folded(column) not in actual]
    if len(absent) == len(columns):
        return np.full((len(table), len(columns)), np.nan)
    if absent:
        raise ValueError(f"Modality {name!r} lacks its columns {absent[:5]}; give all or none.")
    values = np.column_stack([_numbers(table[actual[folded(column)]]) for column in columns])
    return np.where(np.isfinite(values), values, np.nan)


def _numbers(column: pd.Series) -> NDArray[np.float64]:
    if pd.api.types.is_numeric_dtype(column):
        return np.asarray(column.to_numpy(np.float64, na_value=np.nan))
    typed = ("" if value is pd.NA else as_written(value) for value in column)
    cells = [unicodedata.normalize("NFKC", cell).replace("−", "-").strip() for cell in typed]
    commas = [cell for cell in cells if "," in cell]
    if commas and (all(map(_THOUSANDS.fullmatch, commas)) or any("." in cell for cell in cells)):
        raise ValueError(
            f"In column {column.name!r}, the comma of {commas[0]!r} could mark decimals or "
            "thousands; write decimal points, and no thousands separators."
        )
    values = np.empty(len(cells))
    for row, cell in enumerate(cells):
        try:
            values[row] = np.nan if cell.lower() in _MISSING else float(cell.replace(",", "."))
        except ValueError:
            raise ValueError(
                f"Column {column.name!r} has {cell!r} at {column.index[row]}, "
                "where a number or a blank belongs."
            ) from None
    return values


def read_arrays(path: Path | None, table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return each array of an `.npz` file beside the table, as columns `name_0`, `name_1` etc."""
    if path is None:
        return {}
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            arrays = {name: np.asarray(archive[name], np.float64) for name in archive.files}
    except (ValueError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} must hold numeric arrays, as numpy.savez writes them.") from error
    blocks = {}
    for name, array in arrays.items():
        if array.ndim not in (1, 2) or len(array) != len(table):
            raise ValueError(
                f"Array {name!r} in {path} has shape {array.shape}; "
                f"it needs one row for each of the table's {len(table)}."
            )
        blocks[name] = pd.DataFrame(array, table.index).add_prefix(f"{name}_")
        if clash := list(table.columns.intersection(blocks[name].columns)):
            raise ValueError(f"The table already has column {clash[0]!r}; rename array {name!r}.")
    return blocks
