"""A tree over the players, built from how strongly neighbouring spans interact."""

from typing import NamedTuple

import numpy as np

from qjax.attribution.coalitions import Asking, Scores, span


class Merge(NamedTuple):
    """The joining of two neighbouring spans into the players from `start` up to `stop`.

    `left` and `right` number the spans as SciPy does: the n players, and then the merges.
    """

    left: int
    right: int
    start: int
    stop: int
    strength: float


def interaction_tree(size: int, scores: Scores, *, shallow: bool) -> Asking[list[Merge]]:
    """Merge, again and again, the neighbouring spans that interact most.

    Spans A and B interact by f(C∪A∪B) − f(C∪A) − f(C∪B) + f(C). Their strength is its modulus,
    summed over the classes, averaged over C empty and C all the other players, and divided by the
    number of players in A and B. With `shallow`, each round makes every merge that does not
    overlap a stronger one; the depth is then logarithmic, which keeps Owen values cheap.
    """

    def corners(k: int) -> list[int]:
        a, b = span(*edges[k : k + 2]), span(*edges[k + 1 : k + 3])
        return [c | part for c in (0, span(0, size) ^ a ^ b) for part in (a | b, a, b, 0)]

    def strength(k: int) -> float:
        values = np.reshape([scores[coalition] for coalition in corners(k)], (2, 4, -1))
        return float(np.abs([1, -1, -1, 1] @ values).sum() / 2 / (edges[k + 2] - edges[k]))

    nodes, edges = list(range(size)), list(range(size + 1))
    merges: list[Merge] = []
    while len(nodes) > 1:
        pairs = range(len(nodes) - 1)
        yield [coalition for k in pairs for coalition in corners(k)]
        strengths = [strength(k) for k in pairs]
        # Among strengths that differ only by rounding, short spans go first.
        ranked = sorted(pairs, key=lambda k: (-round(strengths[k], 9), edges[k + 2] - edges[k]))
        made: dict[int, int] = {}
        for k in ranked if shallow else ranked[:1]:
            if k - 1 not in made and k + 1 not in made:
                made[k] = size + len(merges)
                merges.append(Merge(nodes[k], nodes[k + 1], edges[k], edges[k + 2], strengths[k]))
        for k in sorted(made, reverse=True):
            nodes[k : k + 2] = [made[k]]
            del edges[k + 1]
    return merges
