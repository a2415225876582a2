"""The featuriser of dialogue models: from a table of utterances to `DialogueInputs`."""

import dataclasses
import json
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qjax.config.defaults import Values
from qjax.data.dialogues import DialogueInputs
from qjax.data.modalities import feature_values, select_columns
from qjax.data.passages import Passages
from qjax.data.scaling import Standardizer
from qjax.data.text import spelling_key
from qjax.models.base import Parts
from qjax.models.pretrained import PretrainedEncoder, Vectors
from qjax.nn import Encoder
from qjax.notices import tallied, warn_of_count

ROLES = ("dialogue", "speaker", "text", "label")


@dataclass(eq=False)
class UtteranceFeaturizer:
    """Standardises each modality, embeds or tokenises the text, and numbers the speakers.

    A missing value becomes its column's training mean. A modality with no value in a row is marked
    absent there. Speaker 0 is anyone whom training did not see.
    """

    settings: Values
    pretrained: PretrainedEncoder | None
    standardizers: list[Standardizer]
    speakers: list[str]

    @classmethod
    def fit(cls, settings: Values, table: pd.DataFrame) -> tuple[Self, DialogueInputs]:
        """Learn from the training rows, and return them featurised."""
        settings = settings | {"modalities": select_columns(table, settings["modalities"], ROLES)}
        pretrained = None
        if settings["use_text"]:
            if table["text"].isna().all():
                raise ValueError(
                    "No training row has a text; add a column 'text', or use_text=False."
                )
            if settings["freeze"]:
                pretrained, settings = PretrainedEncoder.frozen(settings)
            else:
                pretrained, settings, _ = PretrainedEncoder.for_tuning(
                    settings, _texts(table, settings)
                )
        elif not settings["modalities"]:
            raise ValueError("There is nothing to learn from; give texts or modalities.")
        speakers = (
            sorted(set(map(spelling_key, table["speaker"])) - {""})
            if settings.get("speakers")
            else []
        )
        featurizer = cls(settings, pretrained, [], speakers)
        stored = featurizer._stored_values(table)
        for name, values in stored:
            if np.isnan(values).all():
                raise ValueError(f"Modality {name!r} has no value in any training row.")
            scaled = (
                Standardizer.fit(values)
                if settings["standardize"]
                else Standardizer.identity(values.shape[1])
            )
            featurizer.standardizers.append(scaled)
        return featurizer, featurizer._inputs(table, stored)

    @property
    def encoder(self) -> Encoder | None:
        """The encoder, if it is to be trained as part of the network."""
        return self.pretrained.network if self.pretrained and not self.settings["freeze"] else None

    @property
    def widths(self) -> list[int]:
        """The number of features of each modality, with any text last."""
        stored = [len(standardizer.mean) for standardizer in self.standardizers]
        return stored if self.encoder is None else [*stored, self.encoder.size]

    @property
    def names(self) -> list[str]:
        """The modalities' names, with any text last."""
        return [*self.settings["modalities"], *["text"] * self.settings["use_text"]]

    def embedded(self, table: pd.DataFrame) -> DialogueInputs:
        """Featurise a table for taking excerpts, each of which must then go through `reread`.

        The texts are vectors, or are kept as ids if their neighbours matter.
        """
        inputs = self(table)
        frozen, in_passages = inputs.tokens is None, bool(self.settings.get("context"))
        if self.pretrained is None:
            return inputs
        if frozen and in_passages:
            # Any cuts have just been reported.
            with tallied(report=False):
                tokens = _passages(self.pretrained, self.settings, table)
            return dataclasses.replace(inputs, tokens=tokens)
        if frozen or in_passages:
            return inputs
        vectors = text_vectors(self.pretrained, self.settings, table)
        return dataclasses.replace(inputs, features=(*inputs.features, vectors), tokens=None)

    def reread(self, excerpts: DialogueInputs) -> DialogueInputs:
        """Embed a frozen encoder's passages again, so that no deleted utterance shows in them."""
        if self.pretrained is None or excerpts.tokens is None or not self.settings["freeze"]:
            return excerpts
        has_text = excerpts.present[:, -1]
        read = excerpts.tokens.vectors(excerpts.dialogues, has_text, self.pretrained.embed_passages)
        text = self.standardizers[-1](read) * has_text[:, None]
        return dataclasses.replace(excerpts, features=(*excerpts.features[:-1], text), tokens=None)

    def __call__(self, table: pd.DataFrame) -> DialogueInputs:
        """Featurise a table that has the columns `dialogue`, `speaker` and `text`."""
        return self._inputs(table, self._stored_values(table))

    def export(self) -> Parts:
        """Return the scalings, the speakers and any encoder."""
        tensors = {
            f"modality{index}.{name}": value
            for index, standardizer in enumerate(self.standardizers)
            for name, value in (("mean", standardizer.mean), ("scale", standardizer.scale))
        }
        own = Parts(tensors, {"speakers.json": json.dumps(self.speakers, ensure_ascii=False)})
        return own | self.pretrained.export() if self.pretrained else own

    @classmethod
    def restore(cls, settings: Values, parts: Parts) -> Self:
        """Rebuild the featuriser from the result of `export`."""
        count = len(settings["modalities"]) + settings.get("freeze", False)
        standardizers = [
            Standardizer(parts.tensors[f"modality{k}.mean"], parts.tensors[f"modality{k}.scale"])
            for k in range(count)
        ]
        pretrained = PretrainedEncoder.restore(parts) if settings["use_text"] else None
        return cls(settings, pretrained, standardizers, json.loads(parts.files["speakers.json"]))

    def _stored_values(self, table: pd.DataFrame) -> list[tuple[str, NDArray[Any]]]:
        stored: list[tuple[str, NDArray[Any]]] = [
            (name, feature_values(table, name, columns))
            for name, columns in self.settings["modalities"].items()
        ]
        if self.pretrained and self.settings["freeze"]:
            vectors = text_vectors(self.pretrained, self.settings, table)
            vectors[table["text"].isna().to_numpy()] = np.nan
            stored.append(("text", vectors))
        return stored

    def _inputs(
        self, table: pd.DataFrame, stored: list[tuple[str, NDArray[Any]]]
    ) -> DialogueInputs:
        gaps = [(name, np.isnan(values)) for name, values in stored]
        tokens = None
        if self.pretrained and self.encoder is not None:
            tokens = _passages(self.pretrained, self.settings, table)
            gaps.append(("text", table[["text"]].isna().to_numpy()))
        present = np.column_stack([_count_gaps(name, missing) for name, missing in gaps])
        if not present.any():
            raise ValueError(f"No row has any of the model's inputs, {[name for name, _ in gaps]}.")
        features = [
            np.nan_to_num(scale(values))
            for scale, (_, values) in zip(self.standardizers, stored, strict=True)
        ]
        names = list(map(spelling_key, table["speaker"]))
        speakers = pd.Index(self.speakers, dtype=object).get_indexer(names) + 1
        if self.speakers:
            unknown = int((speakers == 0).sum())
            warn_of_count("{} of {} rows have no speaker that training saw.", unknown, len(names))
        dialogues = DialogueInputs.group(table["dialogue"])
        codes = pd.factorize(np.array(names, object))[0]
        parties = np.empty(len(table), np.int32)
        for rows in dialogues:
            parties[rows] = np.unique(codes[rows], return_inverse=True)[1]
        return DialogueInputs(
            dialogues, tuple(features), present, speakers.astype(np.int32), parties, tokens
        )


def captions(table: pd.DataFrame) -> list[str]:
    """Return each utterance as "speaker: text", or as whichever of the two it has."""
    spoken = zip(table["speaker"], table["text"].fillna(""), strict=True)
    return [": ".join(filter(None, pair)) for pair in spoken]


def text_vectors(pretrained: PretrainedEncoder, settings: Values, table: pd.DataFrame) -> Vectors:
    """Embed each utterance, within its passage if `context` is set."""
    if not settings.get("context"):
        return pretrained.embed(_texts(table, settings))
    dialogues, has_text = DialogueInputs.group(table["dialogue"]), table["text"].notna().to_numpy()
    passages = _passages(pretrained, settings, table)
    return passages.vectors(dialogues, has_text, pretrained.embed_passages)


def _passages(pretrained: PretrainedEncoder, settings: Values, table: pd.DataFrame) -> Passages:
    limit = min(settings.get("context") or 0, settings["max_length"])
    return Passages(pretrained.tokenizer(_texts(table, settings)), limit)


def _texts(table: pd.DataFrame, settings: Values) -> list[str]:
    return captions(table) if settings.get("context") else list(table["text"].fillna(""))


def _count_gaps(name: str, missing: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Report a modality's missing values, and return which rows have any value."""
    present = ~missing.all(axis=1)
    warn_of_count(
        "Modality {name!r} is absent from {1} of {2} rows, and {3} more of its values are missing.",
        *(missing.sum(), (~present).sum(), len(missing), missing[present].sum()),
        name=name,
    )
    return np.asarray(present)
