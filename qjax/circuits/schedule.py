"""Any ansatz, rewritten as a list of identical steps.

A step is a few matrices on consecutive blocks of the leading wires, followed by one gather. The
gather applies all the CNOTs, CZs and SWAPs that are due, and brings the wires of the next step to
the front. A block's matrix is a Kronecker product of slots, and a slot is a product of gates on the
same few wires.
"""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qjax.circuits import bits
from qjax.circuits.ansatz import Ansatz, Operation
from qjax.circuits.gates import FIXED, ROTATIONS, SHUFFLES

_WIRES_IN_LONE_BLOCK, _WIRES_PER_BLOCK = 4, 3
_GATES_PER_SLOT = 16

_Shuffles = tuple[tuple[str, tuple[int, ...]], ...]
_Move = tuple[_Shuffles, tuple[int, ...], tuple[int, ...]]


class Gathers(NamedTuple):
    """The distinct gathers of a circuit in one direction, as `bits.half_tables`.

    Row i comes from row `source(i)`, negated if `i & signs(i)` has odd parity.
    """

    source: NDArray[np.int32]
    signs: NDArray[np.int32] | None


@dataclass(frozen=True, eq=False)
class Schedule:
    """The steps of a circuit.

    `kind`, `rate` and `weight` are indexed by step, slot and gate. A gate's matrix is
    A + cos(a)·B + sin(a)·C, with A, B, C = `terms[:, kind]` and a = `rate·weights.ravel()[weight]`.
    Step t ends with gather number `gather[t]`; number 0 is the identity.
    """

    num_qubits: int
    blocks: tuple[int, ...]
    """How many slots each block has."""
    trailing_size: int
    """The dimension of the wires after the blocks."""
    terms: NDArray[Any]
    kind: NDArray[np.int32]
    rate: NDArray[np.float64]
    weight: NDArray[np.int32]
    gather: NDArray[np.int32]
    forward: Gathers
    backward: Gathers


@dataclass(eq=False)
class _Slot:
    wires: list[int] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)


@dataclass
class _Moment:
    """Gates on disjoint groups of wires, then shuffles."""

    groups: dict[int, _Slot] = field(default_factory=dict)
    shuffles: list[tuple[str, tuple[int, ...]]] = field(default_factory=list)


@functools.lru_cache(maxsize=64)
def schedule(ansatz: Ansatz, depth: int, *, several_blocks: bool) -> Schedule:
    """Fuse `depth` layers of the ansatz into steps.

    With `several_blocks`, a layer of one-qubit gates is a single step, which saves gathers. The
    later blocks are then efficient only on a batch of states.
    """
    num_qubits = ansatz.num_qubits
    operations = list(ansatz.operations(depth))
    couples = any(len(op.wires) == 2 and op.name not in SHUFFLES for op in operations)
    if several_blocks and not couples and num_qubits > _WIRES_IN_LONE_BLOCK:
        widths = _even_widths(num_qubits, _WIRES_PER_BLOCK)
    else:
        widths = _even_widths(num_qubits, _WIRES_IN_LONE_BLOCK)[:1]
    slot_width = widths[0] if couples else 1

    steps: list[list[_Slot]] = []
    shuffles: list[_Shuffles] = []
    for moment in _moments(operations, num_qubits, slot_width):
        slots = _fill_slots(dict.fromkeys(moment.groups.values()), slot_width)
        count = sum(widths) // slot_width
        chunks = [slots[start : start + count] for start in range(0, len(slots), count)] or [[]]
        steps += [chunk + [_Slot() for _ in range(count - len(chunk))] for chunk in chunks]
        shuffles += [()] * (len(chunks) - 1) + [tuple(moment.shuffles)]

    natural = tuple(range(num_qubits))
    orders = [_wire_order(step, num_qubits) for step in steps]
    if orders[0] != natural:
        steps, shuffles = [[_Slot() for _ in steps[0]], *steps], [(), *shuffles]
        orders.insert(0, natural)

    distinct: dict[_Move, int] = {((), natural, natural): 0}
    moves = zip(shuffles, orders, [*orders[1:], natural], strict=True)
    gather = [distinct.setdefault(move, len(distinct)) for move in moves]
    return Schedule(
        num_qubits,
        tuple(width // slot_width for width in widths),
        2 ** (num_qubits - sum(widths)),
        *_gate_tables(steps, slot_width),
        gather=np.array(gather, np.int32),
        forward=_gathers((gates[::-1], after, before) for gates, before, after in distinct),
        backward=_gathers(distinct),
    )


def _even_widths(num_qubits: int, widest: int) -> list[int]:
    """Cut the wires into the fewest blocks, as evenly as possible and the wider ones first."""
    return [len(block) for block in np.array_split(range(num_qubits), -(-num_qubits // widest))]


def _moments(operations: list[Operation], num_qubits: int, slot_width: int) -> list[_Moment]:
    """Put each gate in the earliest moment that keeps the order on its wires."""
    moments = [_Moment()]
    # Time 2m is the gates of moment m, and 2m + 1 its shuffles.
    times = [0] * num_qubits
    for operation in operations:
        time = max(times[wire] for wire in operation.wires)
        if operation.name in SHUFFLES:
            time |= 1
            moments[time // 2].shuffles.append((operation.name, operation.wires))
        else:
            time += time % 2
            while True:
                if time // 2 == len(moments):
                    moments.append(_Moment())
                if _join(moments[time // 2].groups, operation, slot_width):
                    break
                time += 2
        for wire in operation.wires:
            times[wire] = time
    return moments


def _join(groups: dict[int, _Slot], operation: Operation, slot_width: int) -> bool:
    """Merge a gate with the groups on its wires, unless they would outgrow a slot."""
    joined = _Slot()
    for wire in operation.wires:
        if wire not in joined.wires:
            group = groups.get(wire) or _Slot([wire])
            joined.wires += group.wires
            joined.operations += group.operations
    if len(joined.wires) > slot_width or len(joined.operations) >= _GATES_PER_SLOT:
        return False
    joined.operations.append(operation)
    groups.update(dict.fromkeys(joined.wires, joined))
    return True


def _fill_slots(groups: Iterable[_Slot], slot_width: int) -> list[_Slot]:
    slots: list[_Slot] = []
    for group in sorted(groups, key=lambda group: min(group.wires)):
        if not slots or len(slots[-1].wires) + len(group.wires) > slot_width:
            slots.append(_Slot())
        slots[-1].wires += group.wires
        slots[-1].operations += group.operations
    return slots


def _wire_order(step: list[_Slot], num_qubits: int) -> tuple[int, ...]:
    leading = [wire for slot in step for wire in slot.wires]
    return (*leading, *(wire for wire in range(num_qubits) if wire not in leading))


def _gathers(moves: Iterable[_Move]) -> Gathers:
    """Tabulate where each row, indexed in wire order `start`, is sent in wire order `end`."""
    sources, signs = [], []
    for gates, start, end in moves:
        masks = bits.wire_masks(start)
        # A CZ multiplies two parities; their sum over all CZs is a quadratic form.
        quadratic = [0] * len(start)
        for name, (first, second) in gates:
            if name != "CZ":
                bits.track(masks, name, first, second)
                continue
            for row in range(len(start)):
                if masks[first] >> (len(start) - 1 - row) & 1:
                    quadratic[row] ^= masks[second]
        sources.append(bits.half_tables([masks[wire] for wire in end]))
        signs.append(bits.half_tables(quadratic))
    return Gathers(np.stack(sources), np.stack(signs) if np.any(signs) else None)


def _gate_tables(
    steps: list[list[_Slot]], slot_width: int
) -> tuple[NDArray[Any], NDArray[np.int32], NDArray[np.float64], NDArray[np.int32]]:
    length = max(1, *(len(slot.operations) for step in steps for slot in step))
    shape = (len(steps), len(steps[0]), length)
    kind, rate, weight = np.zeros(shape, np.int32), np.zeros(shape), np.zeros(shape, np.int32)
    kinds = {Operation("Unitary", (0,), matrix=((1, 0), (0, 1))): 0}
    for t, step in enumerate(steps):
        for s, slot in enumerate(step):
            for g, operation in enumerate(slot.operations):
                name, wires, index, angle, matrix = operation
                if index is not None:
                    rate[t, s, g], weight[t, s, g] = ROTATIONS[name].rate, index
                placed = tuple(map(slot.wires.index, wires))
                local = Operation(name, placed, None if index is None else 0, angle, matrix)
                kind[t, s, g] = kinds.setdefault(local, len(kinds))
    terms = np.stack([_terms(operation, slot_width) for operation in kinds], axis=1)
    return terms if terms.imag.any() else terms.real, kind, rate, weight


def _terms(operation: Operation, slot_width: int) -> NDArray[Any]:
    """Return A, B and C of one gate, as matrices on all the wires of its slot."""
    size = 2 ** len(operation.wires)
    terms = np.zeros((3, size, size), complex)
    if operation.name in ROTATIONS:
        generator, rate = ROTATIONS[operation.name]
        square = generator @ generator
        terms[:] = np.eye(size) - square, square, -1j * generator
        if operation.weight is None:
            angle = rate * operation.angle
            terms[0] += np.cos(angle) * terms[1] + np.sin(angle) * terms[2]
            terms[1:] = 0
    else:
        terms[0] = operation.matrix or FIXED[operation.name]

    others = [wire for wire in range(slot_width) if wire not in operation.wires]
    index = np.arange(2**slot_width).reshape((2,) * slot_width)
    index = index.transpose(np.argsort([*operation.wires, *others])).ravel()
    return np.kron(terms, np.eye(2 ** len(others)))[:, index[:, None], index]
