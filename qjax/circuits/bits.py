"""CNOTs as linear maps on the bits of a basis index.

A circuit of CNOTs and SWAPs turns each bit of an index into the parity of the old index under
a mask, so n masks describe it whole.
"""

from collections.abc import Sequence

import numpy as np
from jax import Array
from numpy.typing import NDArray


def wire_masks(order: Sequence[int]) -> list[int]:
    """Return each wire's bit in an index whose bits, highest first, belong to `order`."""
    return [1 << (len(order) - 1 - order.index(wire)) for wire in range(len(order))]


def track(masks: list[int], name: str, first: int, second: int) -> None:
    """Update the wires' masks in place for a CNOT or a SWAP."""
    if name == "SWAP":
        masks[first], masks[second] = masks[second], masks[first]
    else:
        masks[second] ^= masks[first]


def half_tables(masks: Sequence[int]) -> NDArray[np.int32]:
    """Tabulate i ↦ the index whose bits, highest first, are the parities of i under `masks`.

    By linearity it is enough to list the images of the high half of i, then those of the low half.
    """
    num_bits = len(masks)
    low_bits = num_bits // 2
    halves = np.concatenate(
        [np.arange(2 ** (num_bits - low_bits)) << low_bits, np.arange(2**low_bits)]
    )
    parities = np.bitwise_count(halves[:, None] & np.array(masks)) & 1
    return (parities @ (1 << np.arange(num_bits)[::-1])).astype(np.int32)


def full_table(halves: Array, num_bits: int) -> Array:
    """Expand `half_tables` to the image of every index."""
    split = 2 ** (num_bits - num_bits // 2)
    return (halves[:split, None] ^ halves[None, split:]).ravel()


def take_rows(array: Array, permutation: Array) -> Array:
    """Return `array[permutation]`, without the checks that a permutation does not need."""
    return array.at[permutation].get(
        unique_indices=True, mode="promise_in_bounds", wrap_negative_indices=False
    )
