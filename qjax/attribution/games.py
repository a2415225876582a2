"""Solving many games together, so that the model scores large batches."""

import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from qjax.attribution.coalitions import Asking, Scores, Vector, span
from qjax.attribution.trees import Merge, interaction_tree
from qjax.attribution.values import owen_values, shapley_values
from qjax.notices import progress

MAX_PLAYERS, MAX_EXACT = 1000, 16

_COALITIONS_AT_ONCE = 2**15


class Game(NamedTuple):
    """The players' names, and the function from a coalition to what the model is to read."""

    players: Sequence[str]
    input_of: Callable[[int], Hashable]


@dataclass(frozen=True)
class Limits:
    """Up to `exact_up_to` players get Shapley values; more get Owen values in `max_evals`."""

    exact_up_to: int = 8
    max_evals: int = 2000

    def __post_init__(self) -> None:
        if not 1 <= self.exact_up_to <= MAX_EXACT or self.max_evals < 2:
            raise ValueError(f"exact_up_to must be from 1 to {MAX_EXACT}, and max_evals 2 or more.")


@dataclass(frozen=True, eq=False)
class Attribution:
    """Why one text or utterance got its probabilities: `base + values.sum(axis=0) == score`.

    Attributes:
        players: The words, as they are spelt in the text; or utterances and modalities.
        values: `(players, classes)`.
        base: The probabilities with every player masked.
        score: The probabilities with none masked.
        method: "exact" for Shapley values; "owen" for Owen values on the tree; or "owen, capped"
            if the budget ran out and the smallest effects were shared evenly within their spans.
        merges: The tree, with the first merge first.
    """

    players: Sequence[str]
    values: Vector
    base: Vector
    score: Vector
    method: str
    merges: list[Merge]


def solve(
    games: Sequence[Game], score: Callable[[list[Any]], Vector], limits: Limits
) -> list[Attribution]:
    """Attribute each game. `score` maps distinct inputs to `(inputs, classes)`."""
    for row, game in enumerate(games):
        if len(game.players) > MAX_PLAYERS:
            raise ValueError(
                f"Row {row} has {len(game.players)} parts to explain, and the limit is "
                f"{MAX_PLAYERS}; shorten it or leave it out."
            )
    solved: list[Attribution] = []
    with progress("Explaining", len(games)) as advance:
        for group in _groups(games, limits):
            solved += _solve_together(group, score, limits)
            advance(len(group))
    return solved


def _groups(games: Sequence[Game], limits: Limits) -> Iterator[list[Game]]:
    """Cut the games into runs whose scores fit in memory."""
    sizes = (len(game.players) for game in games)
    costs = (2**n if n <= limits.exact_up_to else min(2 * n * n, limits.max_evals) for n in sizes)
    totals = zip(itertools.accumulate(costs), games, strict=True)
    for _, run in itertools.groupby(totals, lambda pair: pair[0] // _COALITIONS_AT_ONCE):
        yield [game for _, game in run]


def _solve_together(
    games: list[Game], score: Callable[[list[Any]], Vector], limits: Limits
) -> list[Attribution]:
    tables: list[Scores] = [{} for _ in games]
    running = {k: _attribute(game.players, tables[k], limits) for k, game in enumerate(games)}
    solved: dict[int, Attribution] = {}
    known: dict[Hashable, Vector] = {}
    while running:
        asked: dict[tuple[int, int], Hashable] = {}
        for k in list(running):
            try:
                while not (new := [c for c in next(running[k]) if c not in tables[k]]):
                    pass
                asked |= {(k, coalition): games[k].input_of(coalition) for coalition in new}
            except StopIteration as end:
                solved[k] = end.value
                del running[k]
        if inputs := [item for item in dict.fromkeys(asked.values()) if item not in known]:
            known.update(zip(inputs, score(inputs), strict=True))
        for (k, coalition), item in asked.items():
            tables[k][coalition] = known[item]
    return [solved[k] for k in range(len(games))]


def _attribute(players: Sequence[str], scores: Scores, limits: Limits) -> Asking[Attribution]:
    size = len(players)
    if size <= limits.exact_up_to:
        values, method = (yield from shapley_values(size, scores)), "exact"
        merges = yield from interaction_tree(size, scores, shallow=False)
    else:
        merges = yield from interaction_tree(size, scores, shallow=True)
        values, whole = yield from owen_values(size, merges, scores, limits.max_evals)
        method = "owen" if whole else "owen, capped"
    return Attribution(players, values, scores[0], scores[span(0, size)], method, merges)
