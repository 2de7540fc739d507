"""Random numbers in numbered blocks, so that one seed gives one result on any number of threads."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from priory.core.numbers import read_count
from priory.runtime.arrays import Floats, Ints

HEAD_BITS = 16
TAIL_BITS = 53 - HEAD_BITS


class SplitUniforms(NamedTuple):
    """A grid of 53-bit uniform numbers at the price of 16-bit ones.

    The leading bits decide nearly every comparison, so only they are stored for each cell. The
    rest are the exclusive or of a number for the row and one for the column. The numbers within
    any row, and within any column, are fully independent.
    """

    heads: NDArray[np.uint16]
    row_tails: Ints
    column_tails: Ints

    def floats(self) -> Floats:
        """The same numbers in full."""
        tails = self.row_tails[:, None] ^ self.column_tails
        return (self.heads.astype(np.int64) << TAIL_BITS | tails) * 2.0**-53


class Uniforms:
    """Independent blocks of random numbers, each fixed by the seed and by the block's key.

    A key is a whole number or a tuple of them. Cut work into blocks by its size alone, never by
    the number of threads. With no seed, the numbers are fresh.

    >>> first, again = Uniforms(7).block(3, (2, 5)), Uniforms(7).block(3, (2, 5))
    >>> bool((first == again).all())
    True
    """

    def __init__(self, seed: int | None = None) -> None:
        self._entropy = np.random.SeedSequence(read_seed(seed)).entropy

    def generator(self, key: int | tuple[int, ...] = 0) -> "np.random.Generator":
        """A block's own generator, for numbers that come in turn or are not uniform."""
        spawn_key = key if isinstance(key, tuple) else (key,)
        sequence = np.random.SeedSequence(self._entropy, spawn_key=spawn_key)
        return np.random.Generator(np.random.SFC64(sequence))

    def block(self, key: int | tuple[int, ...], shape: int | tuple[int, ...]) -> Floats:
        """Numbers in [0, 1)."""
        return self.generator(key).random(shape)

    def split_block(self, key: int | tuple[int, ...], rows: int, columns: int) -> SplitUniforms:
        """A grid of numbers in [0, 1), for a kernel that reads their leading bits first."""
        return split_uniforms(self.generator(key), rows, columns)


def split_uniforms(generator: "np.random.Generator", rows: int, columns: int) -> SplitUniforms:
    """A generator's next grid of numbers."""
    edge, cells = rows + columns, rows * columns
    bits = generator.bit_generator.random_raw(edge + (cells + 3) // 4)
    tails = (bits[:edge] >> np.uint64(64 - TAIL_BITS)).view(np.int64)
    heads = bits[edge:].view(np.uint16)[:cells].reshape(rows, columns)
    return SplitUniforms(heads, tails[:rows], tails[rows:])


def read_seed(seed: object) -> int | None:
    """A seed as a user gave it: a whole number that is not negative, or None."""
    return None if seed is None else read_count(seed, "The seed")
