"""The game of an utterance, whose players are its modalities and the rest of its dialogue."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qjax.attribution.coalitions import members
from qjax.attribution.games import Game
from qjax.data.dialogues import DialogueInputs
from qjax.data.inputs import Indices


class Excerpt(NamedTuple):
    """The rows that remain of a dialogue, and which modalities its row `target` keeps."""

    rows: tuple[int, ...]
    target: int
    modalities: tuple[bool, ...]


def utterance_game(
    dialogue: Indices, target: int, modalities: Sequence[str], captions: Sequence[str], later: bool
) -> Game:
    """An absent utterance is deleted from the dialogue, and an absent modality is marked missing.

    Args:
        dialogue: The rows of the dialogue, in spoken order.
        target: The row to explain.
        modalities: Their names.
        captions: A description of every row.
        later: Whether the model also reads the utterances after the target.
    """
    turn = dialogue.tolist().index(target)
    rows = dialogue.tolist()[: None if later else turn + 1]
    others = [f"[{k - turn:+}] {captions[row]}".strip() for k, row in enumerate(rows)]
    players = [*others[:turn], *(f"[{name}]" for name in modalities), *others[turn + 1 :]]
    row_of = [*rows[:turn], *[target] * len(modalities), *rows[turn + 1 :]]

    def input_of(coalition: int) -> Excerpt:
        kept = sorted({target, *(row_of[player] for player in members(coalition))})
        own = tuple(bool(coalition >> (turn + k) & 1) for k in range(len(modalities)))
        return Excerpt(tuple(kept), target, own)

    return Game(players, input_of)


def excerpt_inputs(
    inputs: DialogueInputs, excerpts: Sequence[Excerpt]
) -> tuple[DialogueInputs, Indices]:
    """Return the excerpts as dialogues, and the place of each one's target among their rows."""
    starts = np.cumsum([0, *(len(excerpt.rows) for excerpt in excerpts)])
    targets = starts[:-1] + [excerpt.rows.index(excerpt.target) for excerpt in excerpts]
    kept = np.ones((starts[-1], inputs.present.shape[1]), bool)
    kept[targets] = [excerpt.modalities for excerpt in excerpts]
    return inputs.excerpts([np.array(excerpt.rows) for excerpt in excerpts], kept), targets
