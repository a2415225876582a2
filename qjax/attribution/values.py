"""Shapley values, and Owen values on a tree. Both sum to f(everyone) − f(no one)."""

import heapq
import math

import numpy as np

from qjax.attribution.coalitions import Asking, Scores, Vector, span
from qjax.attribution.trees import Merge


def shapley_values(size: int, scores: Scores) -> Asking[Vector]:
    """Average each player's effect over all orders of arrival, giving `(players, classes)`."""
    yield range(2**size)
    table = np.array([scores[coalition] for coalition in range(2**size)])
    coalitions = np.arange(2**size)
    by_count = np.array([1 / (size * math.comb(size - 1, count)) for count in range(size)])
    values = np.zeros((size, table.shape[1]))
    for player in range(size):
        others = coalitions[coalitions >> player & 1 == 0]
        effects = table[others | 1 << player] - table[others]
        values[player] = by_count[np.bitwise_count(others)] @ effects
    return values


def owen_values(
    size: int, merges: list[Merge], scores: Scores, budget: int
) -> Asking[tuple[Vector, bool]]:
    """Average over the orders that keep every span of the tree together.

    A span's effect in some context is split between its halves, each with the other half absent
    and present. The largest effects are split first. If `budget` coalitions do not suffice, what
    is left is shared evenly within its spans, and the second result is False.
    """
    spans = [(k, k + 1) for k in range(size)] + [(merge.start, merge.stop) for merge in merges]
    values = np.zeros((size, len(scores[0])))
    waiting: list[tuple[float, int, int, float]] = []

    def effect(node: int, context: int, weight: float) -> Vector:
        return weight * (scores[context | span(*spans[node])] - scores[context])

    def visit(node: int, context: int, weight: float) -> None:
        if node < size:
            values[node] += effect(node, context, weight)
        else:
            priority = -np.abs(effect(node, context, weight)).max()
            heapq.heappush(waiting, (priority, node, context, weight))

    visit(len(spans) - 1, 0, 1.0)
    while waiting and budget >= 2:
        # A quarter of what is left at a time, so that the rest can go where it matters.
        count = min(len(waiting), budget // 2, max(16, budget // 8))
        taken = [heapq.heappop(waiting) for _ in range(count)]
        halves = [merges[node - size][:2] for _, node, _, _ in taken]
        budget -= 2 * count
        yield [
            at[2] | span(*spans[half])
            for at, two in zip(taken, halves, strict=True)
            for half in two
        ]
        for (_, _, context, weight), (left, right) in zip(taken, halves, strict=True):
            for half, other in ((left, right), (right, left)):
                visit(half, context, weight / 2)
                visit(half, context | span(*spans[other]), weight / 2)
    for _, node, context, weight in waiting:
        start, stop = spans[node]
        values[start:stop] += effect(node, context, weight) / (stop - start)
    return values, not waiting
