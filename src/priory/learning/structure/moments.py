"""A set of variables' table, against each further variable, from cached counts of unusual rows.

Every variable's commonest state is numbered 0. The moments of a set of variables count only the
rows in which none of them is 0, against every state of every variable. Such rows are few, moments
are shared among sets, and a full table follows from those of its subsets by subtraction
(Moore and Lee's AD-tree, 1998, with a vector at each node).
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as at  # An unsigned index needs no test for wrapping, so loops vectorise.
from numpy.typing import NDArray

from priory.data.distinct import Codes
from priory.data.examples import Examples
from priory.learning.structure.bits import (
    CaseBits,
    Words,
    case_bits,
    count_bits,
    fill_bits,
    intersect,
    weigh_common,
)
from priory.runtime.arrays import Floats, Ints, starts
from priory.runtime.kernel import inlined, lean_kernel
from priory.runtime.settings import require_memory

_WORDS_A_STEP = 8  # About how many words are intersected in the time that one count is added to.


class IndexedRows(NamedTuple):
    """Complete cases, indexed for counting. A vector has a total, then a slot for each state."""

    codes: Codes
    weights: Floats
    sizes: Ints
    slots: Ints
    """Where each variable's states start in a vector."""
    unusual: Words
    """For each variable, a bit for each row in which it is not 0; and then a row to work in."""
    row_starts: Ints
    row_slots: NDArray[np.uint32]
    """For each row in turn, the slots of its states that are not 0."""
    bits: CaseBits
    mask: Words


def index_rows(examples: Examples, sizes: Ints) -> IndexedRows:
    """Cases with no blanks, ready to be counted."""
    require_memory(12 * examples.codes.size, "Searching these rows", "Learn from a sample of them.")
    codes, weights = examples.codes.copy(), np.array(examples.repeats)
    for column in codes:
        if (
            commonest := np.bincount(column[:: 1 + len(column) // 1000])
            .argmax()
            .astype(codes.dtype)
        ):
            column ^= ((column == 0) | (column == commonest)) * commonest  # The two swap places.
    packed = np.zeros((len(codes) + 1, -(-len(weights) // 64) * 8), np.uint8)
    is_unusual = codes != 0
    packed[:-1, : -(-len(weights) // 8)] = np.packbits(is_unusual, axis=1, bitorder="little")
    slots, row_starts = starts(sizes) + 1, starts(is_unusual.sum(axis=0, dtype=np.int32))
    row_slots = np.empty(row_starts[-1] + 1, np.uint32)
    _list_slots.sized(codes.size)(codes, slots, row_slots)
    bits = case_bits(codes, weights, sizes)
    mask = np.empty_like(bits.shifts)
    return IndexedRows(
        codes, weights, sizes, slots, packed.view("<u8"), row_starts, row_slots, bits, mask
    )


@lean_kernel
def _list_slots(codes: Codes, slots: Ints, row_slots: NDArray[np.uint32]) -> None:
    used = 0
    for row in range(codes.shape[1]):
        for variable in range(len(codes)):
            code = int(codes[at(variable), at(row)])
            row_slots[at(used)] = slots[at(variable)] + code
            used += code != 0


def count_moments(rows: IndexedRows, chosen: Ints, moments: Floats) -> None:
    """A vector for each combination of the variables' states other than 0, the last fastest."""
    sizes, slots, shown, found = rows.sizes, rows.slots, rows.unusual[-1], 0
    width, count = slots[-1], len(rows.weights)
    fill_bits(shown)
    shown[-1] >>= at(-count % 64)
    for variable in chosen:
        intersect(shown, rows.unusual[variable])
    for word in range(len(shown)):
        found += int(np.int64(count_bits(shown[at(word)])))
    fill(moments, 0.0)
    by_rows = found * (len(rows.row_slots) / count + 8)
    by_bits = len(moments) * (1 - len(sizes) / width) * (len(rows.mask) / _WORDS_A_STEP + 8)
    if len(rows.mask) and by_bits < by_rows:
        _count_by_bits(rows, chosen, moments)
    else:
        _count_by_rows(rows, chosen, moments)
    for start in range(0, len(moments), width):
        for variable in range(len(sizes) if moments[start] else 0):
            rest = moments[start]
            for slot in range(slots[variable] + 1, slots[variable + 1]):
                rest -= moments[at(start + slot)]
            moments[at(start + slots[variable])] = rest


@inlined
def _count_by_rows(rows: IndexedRows, chosen: Ints, moments: Floats) -> None:
    codes, weights, sizes, slots, unusual, row_starts, row_slots, _, _ = rows
    for word in range(unusual.shape[1]):
        bits = unusual[-1, word]
        while bits:
            row = at(64 * word) + count_bits(~bits & (bits - at(1)))
            bits &= bits - at(1)
            combination = 0
            for variable in chosen:
                code = int(codes[at(variable), row])
                combination = combination * (sizes[at(variable)] - 1) + code - 1
            vector, weight = at(combination * slots[-1]), weights[row]
            moments[vector] += weight
            for entry in range(at(row_starts[row]), at(row_starts[row + at(1)])):
                moments[vector + row_slots[entry]] += weight


@inlined
def _count_by_bits(rows: IndexedRows, chosen: Ints, moments: Floats) -> None:
    sizes, slots, (words, shifts), mask = rows.sizes, rows.slots, rows.bits, rows.mask
    for combination in range(len(moments) // slots[-1]):
        vector, rest, is_seen = moments[combination * slots[-1] :], combination, True
        fill_bits(mask)
        for variable in chosen[::-1]:
            is_seen = intersect(mask, words[slots[variable] + rest % (sizes[variable] - 1)])
            rest //= sizes[variable] - 1
        for slot in range(slots[0], slots[1] if is_seen else 0):
            vector[0] += weigh_common(mask, words[slot - 1], shifts)
        for variable in range(len(sizes) if is_seen else 0):
            for slot in range(slots[variable] + 1, slots[variable + 1]):
                vector[slot] = weigh_common(mask, words[slot - 1], shifts)


@inlined
def place_moments(
    rows: IndexedRows, members: Ints, subset: int, moments: Floats, table: Floats, width: int
) -> None:
    """Copy the moments of a subset of the members, given as bits, into the members' table."""
    sizes, full = rows.sizes, rows.slots[-1]
    for combination in range(len(moments) // full):
        cell, rest, stride = 0, combination, 1
        for place in range(len(members) - 1, -1, -1):
            size = sizes[members[place]]
            if subset >> place & 1:
                cell += (rest % (size - 1) + 1) * stride
                rest //= size - 1
            stride *= size
        own, counted = table[cell * width :], moments[combination * full :]
        for slot in range(width):
            own[at(slot)] = counted[at(slot)]


@inlined
def finish_table(sizes: Ints, members: Ints, table: Floats, width: int) -> None:
    """Until now, state 0 has stood for "any state"."""
    stride = width
    for member in members[::-1]:
        for block in range(0, len(table), stride * sizes[member]):
            for cell in range(block, block + stride, width):
                own = table[cell : cell + width]
                for other in range(cell + stride, cell + stride * sizes[member], stride):
                    counts = table[other : other + width]
                    for slot in range(width if counts[0] != 0 else 0):
                        own[at(slot)] -= counts[at(slot)]
        stride *= sizes[member]


@inlined
def fill(target: Floats, value: float) -> None:
    """Set every entry."""
    for slot in range(len(target)):
        target[at(slot)] = value
