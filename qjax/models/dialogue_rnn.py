"""DialogueRNN (Majumder et al., 2019): GRUs for the dialogue, each party, and the emotion."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array, lax

from qjax.config.defaults import Values
from qjax.data.dialogues import DialogueBatch
from qjax.nn.cells import TwoWay, gru_update
from qjax.nn.grid import Grid
from qjax.nn.layers import Affine, Named, dropout, host_rng, prefixed
from qjax.nn.modalities import Modalities

_FIRST_SITE = 10_000


class DialogueRnnNetwork(nnx.Module):
    """Both directions run in one scan. A map called `a_from_b` gives GRU a's gates from b.

    The GRUs are g for the whole dialogue, q for the speaker, l for listeners and e for the
    emotion; u is the utterance, and c the attention over earlier g.
    """

    def __init__(
        self, settings: Values, modalities: Modalities, num_classes: int, rngs: nnx.Rngs
    ) -> None:
        rng, u = host_rng(rngs), sum(modalities.widths)
        d, e = settings["dimension"], settings["hidden_size"]
        self.modalities, self.size, self.emotion_size = modalities, d, e
        self.active_listener = settings["active_listener"]
        self.simple_attention = settings["simple_attention"]
        self.inner_dropout, self.dropout = settings["inner_dropout"], settings["dropout"]
        # The sizes in and out, and whether there is a bias: a GRU has one on each side.
        shapes = {"g_from_u": (u, d, True), "g_from_q": (d, d, False), "g_from_g": (d, d, True)}
        shapes |= {"q_from_u": (u, d, True), "q_from_c": (d, d, False), "q_from_q": (d, d, True)}
        shapes |= {"e_from_q": (d, e, True), "e_from_e": (e, e, True)}
        if self.active_listener:
            shapes |= {
                "l_from_u": (u, d, True),
                "l_from_q": (d, d, False),
                "l_from_l": (d, d, True),
            }
        maps = {name: TwoWay(m, 3 * n, n, rng, bias=bias) for name, (m, n, bias) in shapes.items()}
        asks = 1 if self.simple_attention else u
        self.maps = nnx.Dict(maps | {"query": TwoWay(asks, d, max(asks, d), rng, bias=False)})
        self.match = Affine.random(2 * e, 2 * e, rng)
        self.hidden = Affine.random(2 * e, 2 * e, rng)
        self.readout = Affine.random(2 * e, num_classes, rng)

    def __call__(self, batch: DialogueBatch, key: Array | None = None) -> Array:
        """Return logits `(utterances, classes)`."""
        ahead, back = Grid.of(batch), Grid.of(batch, reverse=True)
        # The gradient keeps both directions' past at every turn.
        ahead.check_memory(4 if key is None else 6 * self.size)
        emotions = self._emotions(batch, (ahead, back), key)
        both = jnp.concatenate([ahead.gather(emotions[0]), back.gather(emotions[1])], axis=-1)
        both = dropout(both, self.dropout, key, _FIRST_SITE - 1)
        memory = ahead.spread(both)
        scores = ahead.spread(self.match(both)) @ memory.mT
        attended = jax.nn.softmax(jnp.where(ahead.real[:, None], scores, -1e30)) @ memory
        hidden = jax.nn.relu(self.hidden(ahead.gather(attended)))
        return self.readout(dropout(hidden, self.inner_dropout, key))

    def _emotions(self, batch: DialogueBatch, grids: tuple[Grid, Grid], key: Array | None) -> Array:
        """Return e, `(2, dialogues, turns, size)`, with the second direction's turns reversed."""
        maps, (count, span) = self.maps, grids[0].real.shape
        u = jnp.concatenate(self.modalities(batch, key), axis=-1)
        inputs = {name: maps[name](u) for name in maps if name.endswith("_u")}
        inputs["query"] = maps["query"](jnp.ones((len(u), 1)) if self.simple_attention else u)
        inputs["party"] = jnp.stack([jnp.asarray(batch.parties, u.dtype)] * 2)
        inputs = {
            name: jnp.stack(
                [x[grid.sources.T] for grid, x in zip(grids, pair, strict=True)], axis=1
            )
            for name, pair in inputs.items()
        }

        def step(carry: Any, now: tuple[Array, dict[str, Array]]) -> tuple[Any, Array]:
            (past, g, parties, e), (turn, x) = carry, now

            def update(from_input: Array, from_state: Array, state: Array, site: int) -> Array:
                new = gru_update(from_input, from_state, state)
                return dropout(new, self.inner_dropout, key, _FIRST_SITE + 4 * turn + site)

            speaks = x["party"][..., None]
            q = jnp.sum(speaks * parties, axis=2)
            g = update(x["g_from_u"] + maps["g_from_q"](q), maps["g_from_g"](g), g, 0)
            scores = jnp.sum(past * x["query"][:, :, None], axis=-1)
            # At the first turn the weights are even, over a past of zeros.
            weights = jax.nn.softmax(jnp.where(jnp.arange(span) < turn, scores, -1e30))
            context = jnp.sum(weights[..., None] * past, axis=2)
            q = update(x["q_from_u"] + maps["q_from_c"](context), maps["q_from_q"](q), q, 1)
            if self.active_listener:
                heard = (x["l_from_u"] + maps["l_from_q"](q))[:, :, None]
                own = maps["l_from_l"](parties.reshape(2, -1, self.size))
                parties = update(heard, own.reshape(*parties.shape[:3], -1), parties, 2)
            parties = jnp.where(speaks > 0, q[:, :, None], parties)
            e = update(maps["e_from_q"](q), maps["e_from_e"](e), e, 3)
            return (past.at[:, :, turn].set(g), g, parties, e), e

        shapes = [
            (span, self.size),
            (self.size,),
            (batch.parties.shape[1], self.size),
            (self.emotion_size,),
        ]
        start = tuple(jnp.zeros((2, count, *shape), u.dtype) for shape in shapes)
        return jnp.moveaxis(lax.scan(step, start, (jnp.arange(span), inputs))[1], 0, 2)

    def named(self) -> Named:
        """The weights after any encoder, by their saved names."""
        layers: dict[str, Any] = {
            **self.maps,
            "match": self.match,
            "hidden": self.hidden,
            "readout": self.readout,
        }
        return {
            k: v for name, layer in layers.items() for k, v in prefixed(name, layer.named()).items()
        }
