import datetime
import itertools
import json

import openpyxl
import pandas as pd
import pytest

import qjax
from qjax.data.export import write_table
from qjax.data.tables import read_chunks

ROWS = [
    ["NA", "None"],
    ["007", "-1"],
    ["=1+1", "pos"],
    ["", "pos"],
    ["così\nè _x0041_ \x1b", "neg"],
]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".json", ".jsonl"])
def test_formats_keep_every_text(tmp_path, suffix):
    path, table = tmp_path / f"t{suffix}", pd.DataFrame(ROWS, columns=["text", "label"])
    if suffix == ".parquet":
        table.set_axis([5, 3, 9, 1, 2]).to_parquet(path)
    elif suffix == ".json":
        path.write_text(json.dumps(table.to_dict("records"), indent=2))
    else:
        write_table(path, list(table.columns), ROWS)
    assert list(qjax.read_table(path).columns) == ["text", "label"]
    assert qjax.read_table(path).to_numpy().tolist() == ROWS
    pieces = list(read_chunks(path, itertools.repeat(2)))
    assert [len(piece) for piece in pieces] == [2, 2, 1]
    assert pd.concat(pieces).equals(qjax.read_table(path))


def test_a_workbook_as_people_make_it(tmp_path):
    rows = [
        [None, "Survey of 2024"],
        [],
        [None, "LABEL ", "Text"],
        [None, 1.0, 12],
        [],
        [None, True, datetime.datetime(2024, 3, 1)],
        [None, 0, "=A1"],
    ]
    path = workbook(tmp_path / "t.xlsx", Notes=[["About this file"]], Data=rows, Empty=[])
    table = qjax.read_table(path)
    assert table.to_dict("split") == {
        "index": [4, 6, 7],
        "columns": ["LABEL", "Text"],
        "data": [["1", "12"], ["TRUE", "2024-03-01"], ["0", "=A1"]],
    }


def test_several_sheets_of_examples_need_a_choice(tmp_path):
    sheets = {name: [["text", "label"], [name, 1]] for name in ("train", "test")}
    path = workbook(tmp_path / "t.xlsx", **sheets)
    with pytest.raises(ValueError, match=r"\['train', 'test'\].*--sheet"):
        qjax.read_table(path)
    assert qjax.read_table(path, sheet="Test")["text"].tolist() == ["test"]


def test_excel_output_holds_no_formula_and_keeps_numbers(tmp_path):
    write_table(tmp_path / "t.xlsx", ["=h", "n"], [["=1+1", -1], ["@x", 0.25]])
    cells = [
        (c.value, c.data_type)
        for row in openpyxl.load_workbook(tmp_path / "t.xlsx").active
        for c in row
    ]
    assert cells == [("=h", "s"), ("n", "s"), ("=1+1", "s"), (-1, "n"), ("@x", "s"), (0.25, "n")]
    with pytest.raises(ValueError, match="Excel's limit"):
        write_table(tmp_path / "t.xlsx", ["text"], [["a" * 40_000]])


def test_missing_numbers_in_parquet_are_missing_labels(tmp_path):
    pd.DataFrame({"text": ["a", None, "b"], "label": [1, None, None]}).to_parquet(
        tmp_path / "t.parquet"
    )
    assert qjax.read_table(tmp_path / "t.parquet").to_numpy().tolist() == [["a", 1.0], ["b", None]]


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_a_damaged_file_is_explained(tmp_path, suffix):
    (tmp_path / f"t{suffix}").write_text("text,label\na,1\n")
    with pytest.raises(ValueError, match=r"damaged|not a whole"):
        qjax.read_table(tmp_path / f"t{suffix}")
