import functools
import hashlib
import http.server
import itertools
import threading

import numpy as np
import pytest

import qjax
from qjax.data import downloads
from qjax.data.splits import held_out


def parts(name):
    corpus = qjax.load_corpus(name)
    return corpus.train, corpus.validation, corpus.test


def assert_disjoint(tables, column):
    for a, b in itertools.combinations(tables, 2):
        assert set(a[column]).isdisjoint(b[column])


def test_demo_is_synthetic_fixed_and_has_unseen_test_sentences():
    assert "Synthetic" in qjax.load_corpus("demo").description
    assert_disjoint(parts("demo"), "text")
    assert parts("demo")[2].iloc[0].tolist() == [
        "The dancer choose my parcel at home.", "unacceptable", "agreement"
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("name", "sizes"),
    [("itacola", [7801, 946, 975]), ("cola", [8551, 527, 516]), ("meld", [9989, 1109, 2610])],
)
def test_official_splits_have_their_published_sizes(name, sizes, corpus_folder):
    assert [len(part) for part in parts(name)] == sizes


@pytest.mark.parametrize(
    ("name", "counts"),
    [("mr", [5331, 5331]), ("cr", [1368, 2407]), ("subj", [5000, 5000]), ("mpqa", [7294, 3312])],
)
def test_other_splits_are_whole_stratified_and_disjoint(name, counts, corpus_folder):
    tables = parts(name)
    by_part = np.array([np.bincount(table["label"]) for table in tables])
    assert by_part.sum(axis=0).tolist() == counts
    assert np.allclose(by_part / counts, [[0.8], [0.1], [0.1]], atol=0.01)
    assert_disjoint(tables, "text")


def test_extra_columns_are_joined_to_the_right_rows(corpus_folder):
    assert (parts("itacola")[2]["phenomena"] != "").sum() == 208
    meld = parts("meld")[0]
    assert meld["duration"].isna().sum() == 1
    assert round(meld.loc[meld["label"] == "anger", "avg_pitch"].mean()) == 276
    mosi = parts("mosi")
    assert (len(mosi[0]) + len(mosi[1]), len(mosi[2])) == (1447, 752)
    assert_disjoint(mosi, "dialogue")


def test_split_keeps_groups_together_and_every_class_in_training():
    groups = [str(row // 3).encode() for row in range(300)] + [b"0", b"lone"]
    labels = np.array([row // 3 % 2 for row in range(300)] + [2, 3])
    for seed in range(30):
        chosen = held_out(groups, labels, 0.2, seed)
        assert set(labels[~chosen]) == {0, 1, 2, 3}
        assert set(chosen[:300].reshape(-1, 3).sum(axis=1)) == {0, 3}
        assert 54 <= chosen.sum() <= 63
    assert (held_out(groups, labels, 0.2, 0) != held_out(groups, labels, 0.2, 1)).any()


def test_downloads_are_verified(tmp_path, monkeypatch):
    (tmp_path / "source").write_text("1 fine\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url, good = (
            f"http://127.0.0.1:{server.server_port}",
            hashlib.sha256(b"1 fine\n").hexdigest(),
        )
        lines = [
            f"a/good {good} {url}/source",
            f"a/bad {'0' * 64} {url}/source",
            f"a/gone {good} {url}/x",
        ]
        (tmp_path / "registry").write_text("\n".join(lines))
        monkeypatch.setattr(downloads, "_REGISTRY", tmp_path / "registry")
        monkeypatch.setenv("QJAX_DATA", str(tmp_path / "data"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        try:
            assert downloads.fetch("a/good").read_text() == "1 fine\n"
            with pytest.raises(ValueError, match="checksum"):
                downloads.fetch("a/bad")
            with pytest.raises(OSError, match="save that file as"):
                downloads.fetch("a/gone")
        finally:
            server.shutdown()
    assert [file.name for file in (tmp_path / "data" / "a").iterdir()] == ["good"]
    (tmp_path / "data" / "a" / "good").write_text("edited")
    with pytest.raises(ValueError, match="delete"):
        downloads.fetch("a/good")
