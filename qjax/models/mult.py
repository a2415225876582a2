"""MulT (Tsai et al., 2019), with a dialogue as its sequence and an output at every utterance."""

import itertools
import math

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array, lax

from qjax.config.defaults import Values
from qjax.data.dialogues import DialogueBatch
from qjax.nn.grid import Grid
from qjax.nn.layers import Affine, Named, dropout, host_rng, layer_norm, prefixed, weight
from qjax.nn.modalities import Modalities

_FIRST_SITE, _SITES_PER_ENCODER = 10_000, 200


class Encoders(nnx.Module):
    """Several causal pre-norm Transformers of one shape. Weights are `(layers, encoders, ...)`."""

    def __init__(self, settings: Values, count: int, size: int, rng: np.random.Generator) -> None:
        stack = (settings["layers"], count)
        shapes = dict.fromkeys(("query", "key", "value", "mix"), (size, size))
        shapes |= {"up": (size, 4 * size), "down": (4 * size, size)}
        self.kernel = nnx.Dict(
            {
                name: weight(rng.uniform(-1, 1, (*stack, *s)) * (6 / sum(s)) ** 0.5)
                for name, s in shapes.items()
            }
        )
        self.bias = nnx.Dict({name: weight(np.zeros((*stack, s[1]))) for name, s in shapes.items()})
        unit = np.stack([np.ones(size), np.zeros(size)])
        self.norms = weight(np.broadcast_to(unit, (*stack, 2, 2, size)))
        self.final_norm = weight(np.broadcast_to(unit, (count, 2, size)))
        self.heads, self.dropout = settings["attention_heads"], settings["inner_dropout"]
        self.embedding_dropout = settings["embedding_dropout"]

    def __call__(
        self,
        index: int,
        x: Array,
        y: Array | None,
        batch: DialogueBatch,
        key: Array | None,
        site: int,
        attention_dropout: bool,
    ) -> Array:
        """Run one encoder on `(utterances, size)`, attending to `y` or, without it, to itself."""
        grid, size = Grid.of(batch), x.shape[-1]
        # The gradient keeps the attention of every layer, of these encoders and about as many more.
        kept = 1 if key is None else 2 * math.prod(self.norms.shape[:2])
        grid.check_memory(3 * self.heads * kept)
        rates = 1e4 ** -np.linspace(0, 1, size // 2, dtype=np.float32)
        angles = (jnp.asarray(batch.positions)[:, None] + 1) * rates
        clock = jnp.concatenate([jnp.sin(angles), jnp.cos(angles)], axis=-1)

        def embed(values: Array, site: int) -> Array:
            return dropout(math.sqrt(size) * values + clock, self.embedding_dropout, key, site)

        source = None if y is None else embed(y, site + 1)

        def layer(
            x: Array, weights: tuple[dict[str, Array], dict[str, Array], Array, Array]
        ) -> tuple[Array, None]:
            kernel, bias, norms, at = weights

            def affine(name: str, values: Array) -> Array:
                return values @ kernel[name] + bias[name]

            def heads(name: str, values: Array) -> Array:
                return grid.spread(affine(name, values).reshape(len(x), self.heads, -1)).swapaxes(
                    1, 2
                )

            asking = layer_norm(x, *norms[0])
            told = asking if source is None else layer_norm(source, *norms[0])
            scores = heads("query", asking) @ heads("key", told).mT / math.sqrt(size / self.heads)
            shares = jax.nn.softmax(jnp.where(np.tri(scores.shape[-1], dtype=bool), scores, -1e30))
            shares = dropout(shares, self.dropout * attention_dropout, key, at)
            context = grid.gather((shares @ heads("value", told)).swapaxes(1, 2)).reshape(x.shape)
            x += dropout(affine("mix", context), self.dropout, key, at + 1)
            hidden = dropout(
                jax.nn.relu(affine("up", layer_norm(x, *norms[1]))), self.dropout, key, at + 2
            )
            return x + dropout(affine("down", hidden), self.dropout, key, at + 3), None

        kernel, bias = (
            {k: v[...][:, index] for k, v in d.items()} for d in (self.kernel, self.bias)
        )
        norms = self.norms[...][:, index]
        x, _ = lax.scan(
            layer, embed(x, site), (kernel, bias, norms, site + 2 + 4 * jnp.arange(len(norms)))
        )
        return layer_norm(x, *self.final_norm[...][index])

    def named(self) -> Named:
        """The weights, by their saved names."""
        norms = {"norms": self.norms, "final_norm": self.final_norm}
        return norms | prefixed("kernel", dict(self.kernel)) | prefixed("bias", dict(self.bias))


class MultNetwork(nnx.Module):
    """Each modality attends to each other one, then to itself; a residual block reads them all."""

    sees_later_utterances = False

    def __init__(
        self, settings: Values, modalities: Modalities, num_classes: int, rngs: nnx.Rngs
    ) -> None:
        rng, size, count = host_rng(rngs), settings["dimension"], len(modalities.widths)
        if count < 2:
            raise ValueError("MulT needs two or more modalities; add features beside the text.")
        if size % 2 or size % settings["attention_heads"]:
            raise ValueError(
                f"dimension is {size}; it must be even, and a multiple of attention_heads."
            )
        self.modalities, self.dropout = modalities, settings["dropout"]
        self.kernel = nnx.List(
            weight(rng.uniform(-1, 1, (n, size)) / n**0.5) for n in modalities.widths
        )
        self.cross = Encoders(settings, count * (count - 1), size, rng)
        self.own = Encoders(settings, count, size * (count - 1), rng)
        width = size * count * (count - 1)
        self.up, self.down = Affine.random(width, width, rng), Affine.random(width, width, rng)
        self.readout = Affine.random(width, num_classes, rng)

    def __call__(self, batch: DialogueBatch, key: Array | None = None) -> Array:
        """Return logits `(utterances, classes)`."""
        x = [
            v @ kernel[...]
            for v, kernel in zip(self.modalities(batch, key), self.kernel, strict=True)
        ]
        sites, count = itertools.count(_FIRST_SITE, _SITES_PER_ENCODER), len(x)
        heard: list[list[Array]] = [[] for _ in x]
        for index, (target, source) in enumerate(itertools.permutations(range(count), 2)):
            # Any text is the last modality, and only attention to it has dropout.
            heard[target].append(
                self.cross(
                    index, x[target], x[source], batch, key, next(sites), source == count - 1
                )
            )
        z = jnp.hstack(
            [
                self.own(k, jnp.hstack(parts), None, batch, key, next(sites), True)
                for k, parts in enumerate(heard)
            ]
        )
        return self.readout(z + self.down(dropout(jax.nn.relu(self.up(z)), self.dropout, key)))

    def named(self) -> Named:
        """The weights after any encoder, by their saved names."""
        return (
            {f"projection{index}": kernel for index, kernel in enumerate(self.kernel)}
            | prefixed("cross", self.cross.named())
            | prefixed("own", self.own.named())
            | prefixed("up", self.up.named())
            | prefixed("down", self.down.named())
            | prefixed("readout", self.readout.named())
        )
