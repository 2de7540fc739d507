"""Scoring a family with each possible further parent, from cached counts of unusual rows.

Every variable's commonest state is numbered 0. The moments of a set of variables count only the
rows in which none of them is 0, against every state of every variable. Such rows are few, moments
are shared among families, and a full table follows from those of its subsets by subtraction
(Moore and Lee's AD-tree, 1998, with a vector at each node).
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64 as at  # An unsigned index needs no test for wrapping, so loops vectorise.
from numpy.typing import NDArray

from priory.data.distinct import Codes
from priory.data.examples import Examples
from priory.runtime.arrays import Floats, Ints, starts
from priory.runtime.kernel import inlined, kernel, lean_kernel
from priory.runtime.settings import require_memory

_MOST_LOOKED_UP = 1 << 18
_NOTHING = 1e-9  # What subtraction may leave of a fractional count of 0.


class IndexedRows(NamedTuple):
    """Complete cases, indexed for counting. A vector has a total, then a slot for each state."""

    codes: Codes
    weights: Floats
    sizes: Ints
    slots: Ints
    """Where each variable's states start in a vector."""
    unusual: NDArray[np.uint64]
    """For each variable, a bit for each row in which it is not 0."""
    row_starts: Ints
    row_slots: NDArray[np.uint32]
    """For each row in turn, the slots of its states that are not 0."""
    n_log_n: Floats


def index_rows(examples: Examples, sizes: Ints) -> IndexedRows:
    """Cases with no blanks, ready for `score_families`."""
    require_memory(8 * examples.codes.size, "Searching these rows", "Learn from a sample of them.")
    codes, weights = examples.codes.copy(), np.array(examples.repeats)
    for column in codes:
        if commonest := np.bincount(column).argmax().astype(codes.dtype):
            column ^= ((column == 0) | (column == commonest)) * commonest  # The two swap places.
    bits = np.zeros((len(codes), -(-len(weights) // 64) * 8), np.uint8)
    is_unusual = codes != 0
    bits[:, : -(-len(weights) // 8)] = np.packbits(is_unusual, axis=1, bitorder="little")
    slots, row_starts = starts(sizes) + 1, starts(is_unusual.sum(axis=0, dtype=np.int32))
    row_slots = np.empty(row_starts[-1] + 1, np.uint32)
    _list_slots.sized(codes.size)(codes, slots, row_slots)
    counts = np.arange(min(weights.sum(), _MOST_LOOKED_UP) + 1)
    n_log_n = counts * np.log(np.maximum(counts, 1))
    return IndexedRows(
        codes, weights, sizes, slots, bits.view("<u8"), row_starts, row_slots, n_log_n
    )


@lean_kernel
def _list_slots(codes: Codes, slots: Ints, row_slots: NDArray[np.uint32]) -> None:
    used = 0
    for row in range(codes.shape[1]):
        for variable in range(len(codes)):
            code = int(codes[variable, row])
            row_slots[at(used)] = slots[variable] + code
            used += code != 0


@kernel
def score_families(
    rows: IndexedRows,
    members: Ints,
    child: int,
    places: Ints,
    store: Floats,
    price: float,
    prior: float,
    scores: Floats,
) -> None:
    """Score `child` given the other `members`, last in `scores`, and before it with each variable
    added, if there is room for those.

    `places` has the address in `store` of each subset's moments, or its complement if they are yet
    to be counted. The score is BDeu if there is a `prior`, and otherwise the log-likelihood less
    a `price` for each parameter.
    """
    sizes, slots = rows.sizes, rows.slots
    width = slots[-1] if len(scores) > 1 else 1
    strides, cells = np.empty(len(members), np.int64), 1
    for place in range(len(members)):  # The child's own states vary fastest.
        if members[place] != child:
            strides[place] = cells * sizes[child]
            cells *= sizes[members[place]]
        else:
            strides[place] = 1
    table = np.empty((cells * sizes[child], width))
    chosen, steps = np.empty(len(members), np.int64), np.empty(len(members), np.int64)
    for subset in range(len(places)):
        count, combinations = 0, 1
        for place in range(len(members)):
            if subset >> place & 1:
                chosen[count], steps[count] = members[place], strides[place]
                combinations *= sizes[members[place]] - 1
                count += 1
        address = max(places[subset], ~places[subset])
        moments = store[address : address + combinations * slots[-1]]
        if places[subset] < 0:
            _fill(moments, 0.0)
            _count(rows, chosen[:count], moments)
        for combination in range(combinations):
            cell, rest = 0, combination
            for place in range(count - 1, -1, -1):
                cell += (rest % (sizes[chosen[place]] - 1) + 1) * steps[place]
                rest //= sizes[chosen[place]] - 1
            own, counted = table[cell], moments[combination * slots[-1] :]
            for slot in range(width):
                own[at(slot)] = counted[at(slot)]
    for place in range(len(members)):  # Until now, state 0 has stood for "any state".
        stride, size = strides[place], sizes[members[place]]
        for block in range(0, len(table), stride * size):
            for cell in range(block, block + stride):
                for state in range(1, size):
                    if table[cell + state * stride, 0] != 0:
                        _add(table[cell], table[cell + state * stride], -1.0)
    _score(table, sizes[child], sizes, slots, rows.n_log_n, price, prior, scores)


def _count(rows: IndexedRows, chosen: Ints, moments: Floats) -> None:
    codes, weights, sizes, slots, unusual, row_starts, row_slots, _ = rows
    width = slots[-1]
    for word in range(unusual.shape[1]):
        bits = ~at(0) >> at(max(0, 64 * word + 64 - len(weights)))
        for variable in chosen:
            bits &= unusual[variable, word]
        while bits:
            row = at(64 * word + _lowest_bit(bits))
            bits &= bits - at(1)
            combination = 0
            for variable in chosen:
                code = int(codes[at(variable), row])
                combination = combination * (sizes[at(variable)] - 1) + code - 1
            vector, weight = at(combination * width), weights[row]
            moments[vector] += weight
            for entry in range(at(row_starts[row]), at(row_starts[row + at(1)])):
                moments[vector + row_slots[entry]] += weight
    for start in range(0, len(moments), width):
        for variable in range(len(sizes)):
            rest = moments[start]
            for slot in range(slots[variable] + 1, slots[variable + 1]):
                rest -= moments[at(start + slot)]
            moments[at(start + slots[variable])] = rest


def _score(
    table: Floats,
    size: int,
    sizes: Ints,
    slots: Ints,
    n_log_n: Floats,
    price: float,
    prior: float,
    scores: Floats,
) -> None:
    width, rows = table.shape[1], len(table) // size
    sums, totals, priors = np.zeros(width), np.empty(width), np.full(width, prior / rows)
    for variable in range(len(scores) - 1):
        _fill(priors[slots[variable] : slots[variable + 1]], prior / rows / sizes[variable])
    for row in range(rows):
        _fill(totals, 0.0)
        for cell in range(row * size, row * size + size):
            if table[cell, 0] > _NOTHING:
                _add(totals, table[cell], 1.0)
                _add_terms(sums, table[cell], 1.0, priors, size, n_log_n)
        if totals[0] > _NOTHING:
            _add_terms(sums, totals, -1.0, priors, 1, n_log_n)
    penalty = price * rows * (size - 1)
    scores[-1] = sums[0] - penalty
    for variable in range(len(scores) - 1):
        scores[variable] = -penalty * sizes[variable]
        for slot in range(slots[variable], slots[variable + 1]):
            scores[variable] += sums[slot]


@inlined
def _add_terms(
    sums: Floats, counts: Floats, sign: float, priors: Floats, shared_by: int, n_log_n: Floats
) -> None:
    if priors[0] > 0:
        for slot in range(len(sums)):
            if counts[slot] > _NOTHING:
                prior = priors[slot] / shared_by
                sums[slot] += sign * (math.lgamma(prior + counts[slot]) - math.lgamma(prior))
        return
    for slot in range(len(sums)):
        count = counts[at(slot)]
        whole = int(max(0.0, min(count, len(n_log_n) - 1.0)))
        if whole == count:
            sums[at(slot)] += sign * n_log_n[at(whole)]
        elif count > _NOTHING:
            sums[at(slot)] += sign * count * np.log(count)


@inlined
def _lowest_bit(bits: Any) -> int:
    """Its position, by a count of the bits below it that compilers turn into one instruction."""
    x = ~bits & (bits - at(1))
    x -= (x >> at(1)) & at(0x5555555555555555)
    x = (x & at(0x3333333333333333)) + ((x >> at(2)) & at(0x3333333333333333))
    x = (x + (x >> at(4))) & at(0x0F0F0F0F0F0F0F0F)
    return int(np.int64((x * at(0x0101010101010101)) >> at(56)))


@inlined
def _fill(target: Floats, value: float) -> None:
    for slot in range(len(target)):
        target[at(slot)] = value


@inlined
def _add(target: Floats, source: Floats, sign: float) -> None:
    for slot in range(len(target)):
        target[at(slot)] += sign * source[at(slot)]
