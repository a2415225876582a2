import csv
import io
import json

import pytest

import qjax
from qjax.cli.flags import Files
from qjax.cli.sources import Reader
from qjax.data.export import write_rows

PAIRS = [("good, really", "pos"), ('a "bad" one', "neg"), ("così", "neg")]
CLEAN = 'text,label\n"good, really",pos\n"a ""bad"" one",neg\ncosì,neg\n'
TABS = 'text\tlabel\ngood, really\tpos\na "bad" one\tneg\ncosì\tneg\n'
FORMS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("pos\n", "pos\n\n,\n") + " \n",
    "title": "My reviews, 2026\n\n" + CLEAN,
    "separator hint": "sep=,\n" + CLEAN,
    "semicolons": 'Class;Review\n pos ;good, really\nneg;"a ""bad"" one"\nneg;così',
    "spaces": 'label, text\npos, "good, really"\nneg, a "bad" one\nneg, così\n',
    "spare column": CLEAN.replace("\n", ",\n"),
    "unquoted tabs": TABS,
    "quoted tabs": TABS.replace('a "bad" one', '"a ""bad"" one"'),
    "json lines": "\n".join(json.dumps({"Sentence": t, "label": y}) for t, y in PAIRS),
}


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="utf-8", **columns):
        file = tmp_path / "data.txt"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        reader = Reader(Files(encoding=encoding, **{f"{k}_column": v for k, v in columns.items()}))
        return list(zip(*reader.examples(reader.table(str(file))), strict=True))

    return read


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_examples(read, form):
    assert read(FORMS[form]) == PAIRS


def test_texts_and_labels_are_never_retyped(read):
    pairs = [("NA", "None"), ("null", "1"), ("None", "1"), ("nan", "01"), ("007", "1"), ("", "1")]
    assert read("text,label\n" + "\n".join(map(",".join, pairs))) == pairs
    assert read('{"text": 7, "label": 1}\n{"text": "a", "label": true}') == [
        ("7", "1"),
        ("a", "true"),
    ]


def test_stray_quotes_in_tabs_lose_no_row(read):
    pairs = [('"Ciao', "1"), ("so\x85on", "0"), ('bye"', "1"), ('"whole"', "0")]
    assert read("text\tlabel\n" + "\n".join(map("\t".join, pairs))) == pairs


@pytest.mark.parametrize("delimiter", ",\t")
def test_quoted_line_breaks_stay_in_their_text(read, delimiter):
    assert read(f'text{delimiter}label\n"a\nb"{delimiter}1\n') == [("a\nb", "1")]


def test_one_column_keeps_its_commas_and_empty_texts(tmp_path):
    (tmp_path / "t.csv").write_text('text\nwell, review\n""\n\n"a, b"\nc\n')
    assert qjax.read_table(tmp_path / "t.csv")["text"].tolist() == ["well, review", "", "a, b", "c"]


def test_named_columns_and_encodings(read):
    content = "Notes\nfrase;voto\ncosì;1\n".encode("cp1252")
    assert read(content, "cp1252", text="Frase", label="voto") == [("così", "1")]


def test_short_rows_are_counted(read):
    with pytest.warns(qjax.QjaxWarning, match="too few fields, first on line 3"):
        assert read("label,text\n1,a\n0\n") == [("a", "1"), ("", "0")]


def test_unlabelled_rows_are_counted(read):
    with pytest.warns(qjax.QjaxWarning, match="Skipped 1 row.* line 3"):
        assert read("text,label\na,1\nb, \n") == [("a", "1")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "line 4, is not valid utf-8.*--encoding"),
        ("", "is empty"),
        ("text,label\n", "No row has a label"),
        ("foo,bar\na,1\n", r"\['foo', 'bar'\].*--text-column"),
        ("sentence,review,label\na,b,1\n", "could each be the text"),
        ("text,label,Label\na,1,2\n", "more than one column"),
        ("text,label\na,1\nb, c,0\n", "line 3, has 3 fields"),
        ('text,label\na,1\n"b,0\nc,1\n', 'line 3, has an unmatched "'),
        ("text,label\na,1\ntext,label\n", "line 3, repeats the header"),
        ("text,label\na,pos\nb,Pos\n", "'Pos' on line 3 differs from 'pos'"),
        ("text,label\na,pos\nb,pos.\n", "differs from 'pos'"),
        ("text,label\na,1\nb,1.0\n", "'1.0' on line 3 differs from '1'"),
        ('{"text": "a", "label": 1}\n{"text"\n', "line 2, is not JSON"),
        ('{"text": "a", "label": [1, 2]}', "list or object"),
    ],
)
def test_ambiguous_files_get_a_message_that_names_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_output_keeps_formulas_as_text_and_numbers_as_numbers():
    row = ["=1+1", "@a", "- item", "-1", "+2.5e3", "a=b", -0.5]
    table, lines = io.StringIO(), io.StringIO()
    write_rows(table, "abcdefg", [row])
    write_rows(lines, "abcdefg", [row], ".jsonl")
    cells = list(csv.reader(io.StringIO(table.getvalue())))[1]
    assert cells == ["'=1+1", "'@a", "'- item", "-1", "+2.5e3", "a=b", "-0.5"]
    assert list(json.loads(lines.getvalue()).values()) == row
