"""The triangle that conditioning leaves, dense or sparse, and the moments that follow from it."""

from typing import NamedTuple

from numpy import uint64 as at

from priory.runtime.arrays import Floats, Ints
from priory.runtime.kernel import inlined


class Triangle(NamedTuple):
    """Where a sparse triangle has entries. If it is empty, a case's blanks form a dense one."""

    slots: Ints
    """Each variable's place in the order of elimination, or -1."""
    sequence: Ints
    """The order in which to take the equations."""
    starts: Ints
    columns: Ints


class Room(NamedTuple):
    """Working memory."""

    residuals: Floats
    """Variables by lanes, with blanks as 0."""
    chosen: Ints
    """Variables by lanes: twice the row that the codes choose, plus 1 if it is to be reduced."""
    lists: Ints
    vectors: Floats
    entries: Floats
    spread: Floats
    """A dense triangle's inverse, or the covariances at a sparse one's entries."""
    pivots: Ints
    steps: Floats
    """With `pivots`, every rotation: its coefficient, gain and share kept."""


# The rows of `Room.lists`, and of `Room.vectors`.
BLANKS, REDUCED, SLOTS, LENGTHS, ENDS, IS_INVERTED = range(6)
WORK, NOISES, MEANS, SIZES, LEFT, _OWN = range(6)
ROOM_ROWS = 6


@inlined
def row_start(triangle: Triangle, size: int, j: int) -> int:
    """Where a row of the triangle starts among the entries."""
    return int(triangle.starts[at(j)]) if len(triangle.slots) else j * size


@inlined
def entry_column(triangle: Triangle, j: int, start: int, entry: int) -> int:
    """The slot that an entry of a row stands for."""
    return int(triangle.columns[at(start + entry)]) if len(triangle.slots) else j + 1 + entry


@inlined
def substitute(triangle: Triangle, room: Room, size: int) -> None:
    """Solve the triangle from its last row up."""
    for j in range(size - 1, -1, -1):
        start, mean = row_start(triangle, size, j), room.vectors[MEANS, at(j)]
        for entry in range(room.lists[LENGTHS, at(j)]):
            k = entry_column(triangle, j, start, entry)
            mean -= room.entries[at(start + entry)] * room.vectors[MEANS, at(k)]
        room.vectors[MEANS, at(j)] = mean


@inlined
def slot_covariance(triangle: Triangle, room: Room, size: int, one: int, other: int) -> float:
    """In a dense triangle it is a sum over independent noises, so no variance cancels."""
    if one < 0 or other < 0:
        return 0.0
    if len(triangle.slots):
        return _stored_covariance(triangle, room, one, other)
    _invert_row(room, size, one)
    _invert_row(room, size, other)
    total = 0.0
    for k in range(max(one, other), size):
        shared = room.spread[at(one * size + k)] * room.spread[at(other * size + k)]
        total += shared * room.vectors[NOISES, at(k)]
    return total


@inlined
def _invert_row(room: Room, size: int, j: int) -> None:
    """How much of each row's noise reaches a variable."""
    if room.lists[IS_INVERTED, at(j)]:
        return
    loadings, first = room.spread, j * size
    room.lists[IS_INVERTED, at(j)], loadings[at(first + j)] = 1, 1.0
    for k in range(j + 1, size):
        loadings[at(first + k)] = 0.0
    for k in range(j, size):
        loading = loadings[at(first + k)]
        for entry in range(room.lists[LENGTHS, at(k)] if loading != 0 else 0):
            loadings[at(first + k + 1 + entry)] -= loading * room.entries[at(k * size + entry)]


def sparse_covariances(triangle: Triangle, room: Room, size: int) -> None:
    """The covariances at the triangle's own entries, from the last row up (Takahashi, 1973)."""
    columns, entries = triangle.columns, room.entries
    for j in range(size - 1, -1, -1):
        start, variance = triangle.starts[j], max(room.vectors[NOISES, j], 0.0)
        for entry in range(start, triangle.starts[j + 1]):
            room.spread[entry] = 0.0
        for entry in range(start, start + room.lists[LENGTHS, j]):
            for other in range(start, start + room.lists[LENGTHS, j]):
                shared = _stored_covariance(triangle, room, columns[entry], columns[other])
                room.spread[entry] -= entries[other] * shared
            variance -= entries[entry] * room.spread[entry]
        room.vectors[_OWN, j] = 0.0 if variance < 0 else variance


def _stored_covariance(triangle: Triangle, room: Room, one: int, other: int) -> float:
    if one == other:
        return float(room.vectors[_OWN, one])
    j, k = min(one, other), max(one, other)
    low, high = triangle.starts[j], triangle.starts[j + 1]
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if triangle.columns[middle] <= k else (low, middle)
    return float(room.spread[low])
