"""Data parallelism: every device holds the weights, and takes a share of each batch's rows.

The program stays the one that a single device runs, and XLA divides it. So the loss, the dropout
masks and the saved weights do not depend on the layout.
"""

import functools
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from qjax.data.packing import Packed

T = TypeVar("T")


def replicate(tree: T) -> T:
    """Put arrays on every device. With several processes, each must hold the same values."""
    if jax.device_count() == 1:
        return jax.device_put(tree)

    def place(leaf: Any) -> Array:
        if isinstance(leaf, Array) and leaf.sharding.is_equivalent_to(_sharding(), leaf.ndim):
            return leaf
        return jax.make_array_from_callback(
            np.shape(leaf), _sharding(), np.asarray(leaf).__getitem__
        )

    return jax.tree.map(place, tree)


def apply_network(network: Any, arrays: Any, key: Array | None) -> Array:
    """Within `jit`, call a network on a batch that the devices share, and gather its output."""
    # A GPU or TPU would otherwise round the factors of float32 products.
    with jax.default_matmul_precision("highest"):
        if jax.device_count() == 1:
            return network(arrays, key)
        arrays = jax.tree.map(_whole_rows, arrays, is_leaf=lambda node: isinstance(node, Packed))
        output = network(divided(arrays), key)
        # Asked only for a gathered output, XLA would gather the input and divide nothing.
        return lax.with_sharding_constraint(divided(output), _sharding())


def divided(arrays: T) -> T:
    """Within `jit`, share arrays out by their first axis; for a network that has reordered them."""
    if jax.device_count() == 1:
        return arrays
    return lax.with_sharding_constraint(arrays, _sharding("rows"))


def wait_for_all(name: str) -> None:
    """Return once every process has come this far."""
    if jax.process_count() > 1:
        from jax.experimental.multihost_utils import sync_global_devices

        sync_global_devices(name)


@functools.cache
def _sharding(*axes: str) -> NamedSharding:
    return NamedSharding(Mesh(np.array(jax.devices()), ("rows",)), PartitionSpec(*axes))


def _whole_rows(node: Any) -> Any:
    """Add rows of padding to packed texts, so that no row is split between two devices."""
    if not isinstance(node, Packed):
        return node

    def extend(grid: Any, fill: int) -> Any:
        widths = [(0, -len(grid) % jax.device_count())] + [(0, 0)] * (grid.ndim - 1)
        return jnp.pad(grid, widths, constant_values=fill)

    return Packed(
        extend(node.ids, 0), extend(node.positions, 0), extend(node.segments, -1), node.starts
    )
