"""Pooling over texts that lie end to end. A token's segment is its text's number."""

import functools

import jax
import jax.numpy as jnp
from jax import Array


def membership(segments: Array, count: int, dtype: jnp.dtype) -> Array:
    """Return the `(count, tokens)` matrix that is 1 where a token is in a text."""
    return (segments == jnp.arange(count)[:, None]).astype(dtype)


def segment_means(values: Array, segments: Array, count: int) -> Array:
    """Average the rows of `values` by segment, as one product; segment −1 is padding."""
    return _means(values, membership(segments, count, values.dtype))


def span_means(values: Array, spans: Array) -> Array:
    """Average the rows of `values` over each (start, length) of `spans`."""
    offsets = jnp.arange(len(values)) - spans[:, :1]
    return _means(values, ((offsets >= 0) & (offsets < spans[:, 1:])).astype(values.dtype))


def _means(values: Array, members: Array) -> Array:
    shares = members / jnp.maximum(members.sum(axis=1, keepdims=True), 1)
    return jnp.matmul(shares, values, precision="highest")


@functools.partial(jax.custom_jvp, nondiff_argnums=(2,))
def segment_peaks(values: Array, segments: Array, count: int) -> Array:
    """Return each segment's maximum of values that are not negative; segment −1 is padding."""
    peaks = jnp.zeros((count, values.shape[1]), values.dtype)
    return peaks.at[segments].max(values, mode="drop", wrap_negative_indices=False)


@segment_peaks.defjvp
def _segment_peaks_jvp(
    count: int, primals: tuple[Array, Array], tangents: tuple[Array, Array]
) -> tuple[Array, Array]:
    """Average over ties, by products with a membership matrix; JAX's rule scatters four times."""
    values, segments = primals
    peaks = segment_peaks(values, segments, count)
    members = membership(segments, count, values.dtype)
    at_peak = (values >= peaks[segments]).astype(values.dtype)
    total = functools.partial(jnp.matmul, members, precision="highest")
    return peaks, total(at_peak * tangents[0]) / jnp.maximum(total(at_peak), 1)
