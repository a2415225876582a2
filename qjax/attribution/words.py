"""The game of a text, whose players are its words."""

from itertools import pairwise

from qjax.attribution.coalitions import members, span
from qjax.attribution.games import Game
from qjax.data.text import find_words


def word_game(text: str, mask_token: str | None = None) -> Game:
    """Split at spaces, and at each character of a script that has none.

    An absent word is deleted, or replaced by `mask_token`.

    >>> game = word_game("Not bad, 好看")
    >>> game.players, game.input_of(0b1101), word_game("a b", "?").input_of(0b10)
    (['Not', 'bad,', '好', '看'], 'Not 好看', '? b')
    """
    found = find_words(text)
    words = [match[0] for match in found]
    gaps = [text[a.end() : b.start()] for a, b in pairwise(found)]

    def input_of(coalition: int) -> str:
        if coalition == span(0, len(words)):
            return text
        if mask_token is not None:
            shown = (word if coalition >> k & 1 else mask_token for k, word in enumerate(words))
            return "".join(gap + word for gap, word in zip(["", *gaps], shown, strict=True))
        kept = members(coalition)
        joints = (max(gaps[a:b], key=bool) for a, b in pairwise(kept))
        return "".join(joint + words[k] for joint, k in zip(["", *joints], kept, strict=False))

    return Game(words, input_of)
