"""Named corpora, each with fixed train, validation and test parts."""

import csv
import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from qjax.data import demo
from qjax.data.downloads import fetch
from qjax.data.splits import held_out
from qjax.data.text import canonical

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Three tables, with at least the columns `text` and `label`.

    A dialogue corpus also has `dialogue` and `speaker`, is in spoken order, and lists its feature
    columns under `modalities`.
    """

    description: str
    train: pd.DataFrame
    validation: pd.DataFrame
    test: pd.DataFrame
    modalities: dict[str, list[str]] = field(default_factory=dict)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{split}={len(getattr(self, split))} rows" for split in SPLITS)
        return f"Corpus({self.description!r}, {sizes})"


def load_corpus(name: str) -> Corpus:
    """Return a named corpus, from the folder `QJAX_DATA` or else by downloading it there."""
    if name not in CORPORA:
        raise ValueError(f"Unknown corpus {name!r}; use one of {', '.join(CORPORA)}.")
    return CORPORA[name]()


def _read(name: str, **options: Any) -> pd.DataFrame:
    return pd.read_csv(fetch(name), keep_default_na=False, **options)


def _read_tsv(name: str, **options: Any) -> pd.DataFrame:
    return _read(name, sep="\t", quoting=csv.QUOTE_NONE, **options)


def _cut(
    table: pd.DataFrame, groups: pd.Series, labels: Any, fraction: float
) -> list[pd.DataFrame]:
    keys = [canonical(group).encode() for group in groups]
    chosen = held_out(keys, np.asarray(labels), fraction, seed=2024)
    return [table[rows].reset_index(drop=True) for rows in (~chosen, chosen)]


def _demo() -> Corpus:
    return Corpus("Synthetic English acceptability judgements, made by rule", *demo.generate())


def _itacola() -> Corpus:
    names = {
        "Sentence": "text",
        "Acceptability": "label",
        "Source": "source",
        "UniqueIndexID": "id",
    }
    table = _read_tsv("itacola/ItaCoLA_dataset.tsv").rename(columns=names)
    tags = _read_tsv("itacola/ItaCoLA_dataset_phenomenon.tsv").set_index("UniqueIndexID")
    tags = tags.drop(columns=list(names), errors="ignore")
    table["phenomena"] = table["id"].map(tags.eq(1).dot(tags.columns + " ").str.strip()).fillna("")
    columns = [*names.values(), "phenomena"]
    parts = [table.loc[table["Split"] == split, columns] for split in ("train", "dev", "test")]
    return Corpus(
        "Italian acceptability judgements, 1 acceptable (Trotta et al., 2021)",
        *(part.reset_index(drop=True) for part in parts),
    )


def _cola() -> Corpus:
    files = ("in_domain_train", "in_domain_dev", "out_of_domain_dev")
    parts = [_read_tsv(f"cola/{f}.tsv", names=["source", "label", "mark", "text"]) for f in files]
    train, validation, test = (part[["text", "label", "source"]] for part in parts)
    description = "English acceptability judgements, 1 acceptable (Warstadt et al., 2019)"
    return Corpus(description, train, validation, test)


def _sentences(file: str, description: str) -> Corpus:
    lines = fetch(file).read_bytes().decode("cp1252").split("\n")
    rows = [(line[2:].strip(), int(line[0])) for line in lines if line]
    table = pd.DataFrame(rows, columns=["text", "label"])
    rest, test = _cut(table, table["text"], table["label"], 1 / 10)
    train, validation = _cut(rest, rest["text"], rest["label"], 1 / 9)
    return Corpus(description, train, validation, test)


def _meld() -> Corpus:
    names = {
        "Utterance": "text",
        "Emotion": "label",
        "Speaker": "speaker",
        "Sentiment": "sentiment",
    }
    parts = []
    for split in ("train", "dev", "test"):
        table = _read(f"meld/{split}_sent_emo.csv").rename(columns=names)
        table = table.sort_values(["Dialogue_ID", "Utterance_ID"], ignore_index=True)
        dialogue, utterance = table["Dialogue_ID"].astype(str), table["Utterance_ID"].astype(str)
        prosody = _read(f"meld_prosody/meld_{split}_audio_features.csv", na_values="", index_col=0)
        prosody = prosody.reindex("dia" + dialogue + "_utt" + utterance + ".wav")
        table = table[list(names.values())].assign(dialogue=f"{split}-" + dialogue)
        parts.append(table.join(prosody.reset_index(drop=True)))
    return Corpus(
        "Emotions in dialogues from Friends (Poria et al., 2019), with prosody (Wu et al., 2025)",
        parts[0],
        parts[1],
        parts[2],
        modalities={"audio": list(prosody.columns)},
    )


def _mosi() -> Corpus:
    transcripts = _read("mosi/transcripts.csv", names=["id", "text", "video", "label"])
    parts = []
    for split in ("train", "test"):
        words = _read(f"mosi/text_{split}.csv", header=None)
        rows = transcripts.iloc[words.pop(0).astype(int)].reset_index(drop=True)
        blocks = {"language": words.to_numpy()} | {
            kind: _read(f"mosi/{kind}_{split}0.csv", header=None).to_numpy()[:, :-1]
            for kind in ("audio", "video")
        }
        modalities = {k: [f"{k}_{i}" for i in range(block.shape[1])] for k, block in blocks.items()}
        video, _, segment = (column for _, column in rows["id"].str.rpartition("_").items())
        table = rows[["text", "label"]].assign(speaker=video, dialogue=video)
        features = [pd.DataFrame(blocks[kind], columns=modalities[kind]) for kind in blocks]
        order = np.lexsort([segment.astype(int), video])
        parts.append(pd.concat([table, *features], axis=1).iloc[order].reset_index(drop=True))
    train, validation = _cut(parts[0], parts[0]["dialogue"], np.zeros(len(parts[0])), 0.15)
    return Corpus(
        "Sentiment in review videos, 1 positive (Zadeh et al., 2016; features: Poria et al., 2017)",
        train,
        validation,
        parts[1],
        # The text features were learned from the training labels, so the transcript stands in.
        {kind: modalities[kind] for kind in ("audio", "video")},
    )


_SENTENCE_SETS = {
    "mr": ("mr/rt-polarity.all", "Film reviews, 1 positive (Pang and Lee, 2005)"),
    "cr": ("cr/custrev.all", "Product reviews, 1 positive (Hu and Liu, 2004)"),
    "subj": ("subj/subj.all", "Subjectivity, 1 objective (Pang and Lee, 2004)"),
    "mpqa": ("mpqa/mpqa.all", "Opinion phrases, 1 positive (Wiebe et al., 2005)"),
}
CORPORA: dict[str, Callable[[], Corpus]] = {
    "demo": _demo,
    "itacola": _itacola,
    "cola": _cola,
    **{name: functools.partial(_sentences, *source) for name, source in _SENTENCE_SETS.items()},
    "meld": _meld,
    "mosi": _mosi,
}
