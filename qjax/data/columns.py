"""Finding the texts and labels in a table."""

import json
from typing import Any

import pandas as pd

from qjax.data.text import canonical, spelling_key
from qjax.notices import warn, warn_of_count

USUAL_NAMES = {
    "text": ("text", "sentence", "review", "utterance", "texts", "sentences", "comment", "tweet"),
    "label": (
        "label",
        "class",
        "target",
        "labels",
        "category",
        "acceptability",
        "sentiment",
        "emotion",
    ),
    "dialogue": (
        "dialogue",
        "dialogue_id",
        "dialog",
        "dialog_id",
        "conversation",
        "conversation_id",
    ),
    "speaker": ("speaker", "speaker_id"),
}


def folded(name: str) -> str:
    """Return the form in which column names are compared."""
    return canonical(name).casefold()


def find_column(
    table: pd.DataFrame, role: str, name: str | None = None, hint: str | None = None
) -> str:
    """Return the column called `name`, or else `hint`, or else by a usual name for its role.

    The role's own name wins. Two other usual names are ambiguous, and so an error.
    """
    wanted = [[name]] if name else [[hint or role], [role], USUAL_NAMES.get(role, ())]
    for names in wanted:
        found = [column for column in table.columns if folded(column) in map(folded, names)]
        if len(found) == 1:
            return str(found[0])
        if found:
            raise ValueError(
                f"Columns {found} could each be the {role}; choose with --{role}-column, "
                "or keep one spelling."
            )
    problem = f"There is no column {name!r}" if name else f"No {role} column was recognised"
    remedy = f" Name it with --{role}-column, or add a header row." if role in USUAL_NAMES else ""
    raise ValueError(f"{problem} among {[column[:40] for column in table.columns[:30]]}.{remedy}")


def has_column(table: pd.DataFrame, role: str, hint: str | None = None) -> bool:
    """Tell whether any column is called `hint`, or by a usual name for the role."""
    return not {folded(hint or role), *USUAL_NAMES[role]}.isdisjoint(map(folded, table.columns))


def as_written(value: Any) -> str:
    """Return a cell as text: JSON's numbers and booleans as JSON spells them, and null as ""."""
    if isinstance(value, str):
        return value
    if isinstance(value, int | float | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def column_texts(table: pd.DataFrame, column: str) -> pd.Series:
    """Return a column's cells as texts."""
    for line, value in table[column].items():
        if isinstance(value, list | dict):
            raise ValueError(f"Line {line} has a list or object as its {column}; give one value.")
    absent = [line for line, value in table[column].items() if value is None]
    if absent:
        warn_of_count(
            "{} row(s) have no {name}, first on line {line}.",
            len(absent),
            name=column,
            line=absent[0],
        )
    return pd.Series(map(as_written, table[column]), table.index, object, column)


def column_labels(table: pd.DataFrame, column: str) -> pd.Series:
    """Return the trimmed labels of the rows that have one. A corpus's integers stay integers."""
    if pd.api.types.is_integer_dtype(table[column]):
        return table[column]
    cells = table[column][[bool(canonical(as_written(value))) for value in table[column]]]
    if len(cells) == 0:
        raise ValueError(f"No row has a label in column {column!r}.")
    if unlabelled := table.index.difference(cells.index).tolist():
        warn(f"Skipped {len(unlabelled)} row(s) with no label, first on line {unlabelled[0]}.")
    labels = column_texts(cells.to_frame(), column).map(canonical).astype(object)
    spellings: dict[Any, str] = {}
    for line, label in labels.drop_duplicates().items():
        if (other := spellings.setdefault(spelling_key(label), label)) != label:
            raise ValueError(
                f"Label {label!r} on line {line} differs from {other!r} only in how it is "
                "written; spell each label one way."
            )
    return labels
