"""Cases as a bit for each state, so that counting a cell is a few machine words' intersection."""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64 as at  # An unsigned index needs no test for wrapping, so loops vectorise.
from numpy.typing import NDArray

from priory.data.distinct import Codes
from priory.runtime.arrays import Floats, Ints, starts
from priory.runtime.kernel import inlined

Words = NDArray[np.uint64]

_MOST_STATES = 32  # On average. Beyond it, the bits would far outweigh the codes.
_HEAVIEST = 2.0**40


class CaseBits(NamedTuple):
    """A case has a bit for each binary digit of its weight, in a word that counts that much."""

    words: Words
    """A row for each state of each variable. Where bits would not serve, it has no columns."""
    shifts: Words
    """The binary digit that each column of words stands for."""


def case_bits(codes: Codes, weights: Floats, sizes: Ints) -> CaseBits:
    """The bits of cases, if their weights are whole. A blank is in no state."""
    firsts = starts(sizes)
    is_whole = (weights == weights.round()).all() and weights.sum() < _HEAVIEST
    is_served = is_whole and firsts[-1] <= _MOST_STATES * len(sizes)
    whole = weights.astype(np.int64) if is_served else np.zeros(1, np.int64)
    digits = np.arange(int(whole.max(initial=0)).bit_length())
    planes = [np.flatnonzero(whole >> digit & 1) for digit in digits]
    lengths = [-(-len(plane) // 64) for plane in planes]
    spread = np.full((len(codes), 64 * sum(lengths)), -1, codes.dtype)
    for first, plane in zip(64 * starts(lengths), planes, strict=False):
        spread[:, first : first + len(plane)] = codes.take(plane, axis=1)
    packed = np.empty((firsts[-1], 8 * sum(lengths)), np.uint8)
    for state in range(sizes.max() if planes else 0):
        having = np.flatnonzero(sizes > state)
        packed[firsts[having] + state] = np.packbits(spread[having] == state, axis=1)
    return CaseBits(packed.view(np.uint64), np.repeat(digits, lengths).astype(np.uint64))


@inlined
def fill_bits(words: Words) -> None:
    """Make them the set of all cases."""
    for word in range(len(words)):
        words[at(word)] = ~at(0)


@inlined
def intersect(words: Words, other: Words) -> bool:
    """Keep only the cases that are in the other too, and say whether any is left."""
    left = at(0)
    for word in range(len(words)):
        words[at(word)] &= other[at(word)]
        left |= words[at(word)]
    return bool(left != 0)


@inlined
def weigh_common(one: Words, other: Words, shifts: Words) -> float:
    """The weight of the cases that are in both."""
    total = at(0)
    for word in range(len(one)):
        total += count_bits(one[at(word)] & other[at(word)]) << shifts[at(word)]
    return float(total)


@inlined
def count_bits(x: Any) -> Any:
    """How many are set, in a form that compilers turn into one instruction."""
    x -= (x >> at(1)) & at(0x5555555555555555)
    x = (x & at(0x3333333333333333)) + ((x >> at(2)) & at(0x3333333333333333))
    x = (x + (x >> at(4))) & at(0x0F0F0F0F0F0F0F0F)
    return (x * at(0x0101010101010101)) >> at(56)
