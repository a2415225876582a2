"""Products of tokens with many filters, of which max pooling keeps one token for each text."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax

Score = Callable[[Array], Array]
Pair = tuple[Array, Array]

_SPARSE_ABOVE = 8
"""Tokens a text, past which visiting only the peaks is faster on CPU than a full product."""


@functools.partial(jax.custom_vjp, nondiff_argnums=(3, 4))
def peak_products(x: Array, filters: Array, segments: Array, count: int, score: Score) -> Array:
    """Return x[i]·filters[p, j] at the token i of each text where filter j scores highest.

    Args:
        x: The tokens, `(tokens, size)`.
        filters: `(parts, filters, size)`.
        segments: Each token's text, or −1 for padding.
        count: The number of texts.
        score: From the products `(parts, tokens, filters)` to `(tokens, filters)`.

    Returns:
        `(parts, count, filters)`, with zeros for a text that has no token.
    """
    return _forward(x, filters, segments, count, score)[0]


def _forward(
    x: Array, filters: Array, segments: Array, count: int, score: Score
) -> tuple[Array, tuple[Array, Array, Array]]:
    def highest(values: Array, lowest: float) -> Array:
        start = jnp.full((count, values.shape[1]), lowest, values.dtype)
        return start.at[segments].max(values, mode="drop", wrap_negative_indices=False)

    products = jnp.einsum("ik,pjk->ipj", x, filters, precision="highest")
    scores = score(products.swapaxes(0, 1))
    # A NaN wins, so that it reaches the loss.
    at_peak = (scores >= highest(scores, -jnp.inf)[segments]) | jnp.isnan(scores)
    winners = highest(jnp.where(at_peak, jnp.arange(len(x))[:, None], -1), -1)
    kept = jnp.take_along_axis(products, winners[:, None], axis=0).swapaxes(0, 1)
    return jnp.where(winners >= 0, kept, 0), (x, filters, winners)


def _backward(
    count: int, _: Score, saved: tuple[Array, Array, Array], cotangent: Array
) -> tuple[Array, Array, None]:
    x, filters, winners = saved
    cotangent, winners = jnp.where(winners >= 0, cotangent, 0), jnp.maximum(winners, 0)
    alone_on_cpu = jax.default_backend() == "cpu" and jax.device_count() == 1
    sparse = alone_on_cpu and len(x) > _SPARSE_ABOVE * count
    return *(_text_by_text if sparse else _all_at_once)(x, filters, winners, cotangent), None


def _text_by_text(x: Array, filters: Array, winners: Array, cotangent: Array) -> Pair:
    def add(sums: Pair, text: Pair) -> tuple[Pair, None]:
        tokens, weights = text[0], text[1][..., None]
        pull = functools.reduce(jnp.add, map(jnp.multiply, weights, filters))
        return (sums[0].at[tokens].add(pull), sums[1] + weights * x[tokens]), None

    zeros = jnp.zeros_like(x), jnp.zeros_like(filters)
    return lax.scan(add, zeros, (winners, cotangent.swapaxes(0, 1)))[0]


def _all_at_once(x: Array, filters: Array, winners: Array, cotangent: Array) -> Pair:
    parts, count, _ = filters.shape
    spread = jnp.zeros((parts, len(x), count), x.dtype).at[:, winners, jnp.arange(count)]
    weights, contract = spread.add(cotangent), functools.partial(jnp.einsum, precision="highest")
    return contract("pij,pjk->ik", weights, filters), contract("pij,ik->pjk", weights, x)


peak_products.defvjp(_forward, _backward)
