"""What counts as a state, and whether a batch of them fits in memory."""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
import psutil
from jax import Array
from jax.typing import ArrayLike
from numpy.typing import NDArray

MAX_QUBITS = 29
"""Past this, the real and imaginary parts of one state cannot be indexed in 32 bits."""

_WORKING_COPIES = 4


def as_inexact(x: ArrayLike) -> Array:
    """Return `x` as an array of at least single precision; real input stays real."""
    array = jnp.asarray(x)
    return array.astype(jnp.promote_types(array.dtype, jnp.float32))


def count_qubits(state: Array) -> int:
    """Return n for a state of shape `(..., 2**n)`."""
    size = state.shape[-1] if state.ndim else 0
    if size < 2 or size & (size - 1):
        raise ValueError(
            f"state has shape {state.shape}, but its last axis must be a power of two, 2 or more; "
            "amplitude_encode pads features to such a length."
        )
    return size.bit_length() - 1


def basis_bits(num_qubits: int) -> NDArray[np.intp]:
    """Return each wire's bit in each basis state, `(2**n, n)`."""
    return np.arange(2**num_qubits)[:, None] >> np.arange(num_qubits)[::-1] & 1


def check_memory(num_qubits: int, batch_shape: tuple[int, ...] = ()) -> None:
    """Refuse a batch of states that cannot be simulated here, before anything is allocated."""
    if num_qubits > MAX_QUBITS:
        raise ValueError(
            f"One state of {num_qubits} qubits needs {_gibibytes(num_qubits)} GiB, and the limit "
            f"is {MAX_QUBITS} qubits. Amplitude encoding holds {num_qubits} features in "
            f"{(num_qubits - 1).bit_length()} qubits."
        )
    count = math.prod(batch_shape)
    needed = _WORKING_COPIES * count * 8 * 2**num_qubits
    if needed > 2**28 and needed > device_memory():
        raise ValueError(
            f"Simulating {count} state(s) of {num_qubits} qubits needs at least "
            f"{needed / 2**30:.0f} GiB, but there are {device_memory() / 2**30:.0f} GiB; "
            "use fewer qubits or a smaller batch."
        )


def _gibibytes(num_qubits: int) -> str:
    exponent = num_qubits + 3 - 30
    return f"{2**exponent:,}" if exponent < 20 else f"2^{exponent}"


@functools.cache
def device_memory() -> int:
    """Return the bytes of all the accelerators together, or else of the host."""
    limit = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit")
    return int(limit * jax.device_count() if limit else psutil.virtual_memory().total)
