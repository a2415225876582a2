"""Circuits of CNOTs and rotations about one axis, X or Z, at a cost that does not grow with depth.

RZ is diagonal and a CNOT permutes basis states, so such a circuit is P·diag(exp(−iφ/2)). Each
rotation adds ±θ to φ(i), by the parity of i under its wire's mask at that point. Placing every
angle at its mask's index makes φ the Walsh–Hadamard transform W of that vector.

A Hadamard on every wire turns RX into RZ and reverses each CNOT, so the X circuit is
W·P·diag(exp(−iφ/2))·W.
"""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import DTypeLike, NDArray

from qjax.circuits import bits
from qjax.circuits.ansatz import Ansatz

_FAMILIES = {"Z": {"RZ", "IsingZZ", "CNOT", "SWAP"}, "X": {"RX", "IsingXX", "CNOT", "SWAP"}}
_WIRES_PER_PRODUCT = 5


class _Plan(NamedTuple):
    source: NDArray[np.int32]
    masks: NDArray[np.int32]
    weights: NDArray[np.int32]


def rotation_axis(ansatz: Ansatz) -> str | None:
    """Return "X" or "Z" if the closed form applies to the ansatz."""
    gates = [gate for layer in ansatz.layers for gate in layer]
    if any(gate.angles for gate in gates):
        return None
    names = {gate.name for gate in gates}
    return next((axis for axis, family in _FAMILIES.items() if names <= family), None)


def apply(states: Array, weights: Array, ansatz: Ansatz) -> Array:
    """Apply an ansatz that has a `rotation_axis` to states `(batch, 2**n)`."""
    size = states.shape[-1]
    about_x = rotation_axis(ansatz) == "X"
    plan = _plan(ansatz, len(weights), about_x)
    source = bits.full_table(jnp.asarray(plan.source), ansatz.num_qubits)
    angles = jnp.zeros(size, weights.dtype).at[plan.masks].add(weights.ravel()[plan.weights])
    half_phase = _transform_rows(angles[None] / 2)
    scale = 1 / size if about_x else 1
    cos, sin = scale * jnp.cos(half_phase), scale * jnp.sin(half_phase)

    # The permutation is fastest with the batch last, where it copies whole rows.
    to_columns = _transform_rows if about_x else jnp.transpose
    to_rows = _transform_columns if about_x else jnp.transpose
    real = bits.take_rows(to_columns(states.real), source)
    if jnp.iscomplexobj(states):
        imag = bits.take_rows(to_columns(states.imag), source)
        real, imag = real * cos + imag * sin, imag * cos - real * sin
    else:
        real, imag = real * cos, real * -sin
    return lax.complex(to_rows(real), to_rows(imag))


def _transform_rows(rows: Array) -> Array:
    """Return (xW)ᵀ. Each product moves the wires that it transforms from the back to the front."""
    count, size = rows.shape
    for factor in _hadamard_factors(size, rows.dtype):
        rows = jnp.einsum("jk,rk->jr", factor, rows.reshape(-1, len(factor)), precision="highest")
    return rows.reshape(size, count)


def _transform_columns(columns: Array) -> Array:
    """Return (Wx)ᵀ. Each product moves the wires that it transforms from the front to the back."""
    size, count = columns.shape
    for factor in _hadamard_factors(size, columns.dtype):
        columns = columns.reshape(len(factor), -1)
        columns = jnp.einsum("kr,kj->rj", columns, factor, precision="highest")
    return columns.reshape(count, size)


def _hadamard_factors(size: int, dtype: DTypeLike) -> Iterator[NDArray[Any]]:
    """Yield small matrices whose Kronecker product is W, where W_ij = (−1)^popcount(i & j)."""
    num_bits = size.bit_length() - 1
    for group in np.array_split(np.arange(num_bits), -(-num_bits // _WIRES_PER_PRODUCT)):
        index = np.arange(2 ** len(group))
        yield np.where(np.bitwise_count(index[:, None] & index) & 1, -1, 1).astype(dtype)


@functools.lru_cache(maxsize=64)
def _plan(ansatz: Ansatz, depth: int, about_x: bool) -> _Plan:
    # Walking backwards expresses every mask in the bits of the final index.
    masks = bits.wire_masks(range(ansatz.num_qubits))
    rotations = []
    for operation in reversed(list(ansatz.operations(depth))):
        if operation.weight is None:
            bits.track(masks, operation.name, *operation.wires[:: -1 if about_x else 1])
        else:
            mask = functools.reduce(int.__xor__, (masks[wire] for wire in operation.wires))
            rotations.append((mask, operation.weight))
    columns = np.array(rotations, np.int32).reshape(-1, 2).T
    return _Plan(bits.half_tables(masks), columns[0], columns[1])
