"""Sequences cut into jobs for threads. The cuts depend on sizes alone, and so do the results."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from priory.runtime.arrays import Ints

_MOST_UNROLLED = 8
_WORTH_UNROLLING = 2_000  # Steps. Each number of states is compiled separately.
_WORTH_A_THREAD = 1_500_000  # Multiply-adds; a step costs at least `_STEP` of them.
_STEP = 80
_MOVE = 64
_BLOCK_WORK = 1 << 28
_BLOCK_CELLS = 1 << 17
_BLOCK_STEPS = 1 << 10  # Enough to fill the lanes with short sequences.
_SHARES = 4
_MANY_STATES = 100


class StepBlock(NamedTuple):
    """The steps of one kernel call, as runs that start at `firsts` within it, the longest first."""

    steps: slice
    firsts: Ints
    lengths: Ints


class Job(NamedTuple):
    """Whole sequences in one block, or one long sequence in several."""

    sequences: Ints
    """The sequence of each run."""
    blocks: list[StepBlock]

    @property
    def steps(self) -> slice:
        """All the job's steps."""
        return slice(self.blocks[0].steps.start, self.blocks[-1].steps.stop)

    @property
    def halves(self) -> tuple[list[StepBlock], list[StepBlock]]:
        """The blocks before the middle, and the rest. A lone block is in the second half."""
        middle = len(self.blocks) // 2
        return self.blocks[:middle], self.blocks[middle:]

    def within(self, block: StepBlock) -> slice:
        """A block's steps, counted from the job's first."""
        first = self.blocks[0].steps.start
        return slice(block.steps.start - first, block.steps.stop - first)


class Schedule:
    """The jobs for sequences that start at `bounds`. `moves` are followed one by one, if given."""

    def __init__(self, bounds: Ints, states: int, width: int = 1, moves: int | None = None) -> None:
        steps, work = int(bounds[-1]), states**2 if moves is None else _MOVE * moves
        cached = max(_BLOCK_STEPS, _BLOCK_CELLS // (states * width))
        most = max(1, min(_BLOCK_WORK // work, cached))
        least = _WORTH_A_THREAD // (work + _STEP)
        # Sequences in one job share each reading of the matrix, which counts once it is large.
        shares = _SHARES if states < _MANY_STATES else 2
        self.jobs = list(_cut(bounds, min(most, max(least, -(-steps // shares), 1)), most))
        self.cost = steps * (states**2 + 8 if moves is None else 8 * moves)
        is_unrolled = states <= _MOST_UNROLLED and steps >= _WORTH_UNROLLING
        self.unrolled = (0,) * states if is_unrolled else ()


def _cut(bounds: Ints, share: int, most: int) -> Iterator[Job]:
    first = 0
    while first < len(bounds) - 1:
        start = int(bounds[first])
        last = int(bounds.searchsorted(start + share, side="right")) - 1
        if last > first:
            if last < len(bounds) - 1 and bounds[last + 1] - bounds[last] <= share:
                last += 1  # Rounding up leaves no scrap of a job at the end.
            lengths = bounds[first + 1 : last + 1] - bounds[first:last]
            order = (-lengths).argsort(kind="stable")
            steps = slice(start, int(bounds[last]))
            yield Job(
                first + order, [StepBlock(steps, bounds[first + order] - start, lengths[order])]
            )
        else:
            last = first + 1
            yield Job(np.array([first]), _even_blocks(start, int(bounds[last]) - start, most))
        first = last


def _even_blocks(start: int, length: int, most: int) -> list[StepBlock]:
    count = min(length, 2 * -(-length // (2 * most)))
    cuts = [start + length * i // count for i in range(count + 1)]
    zero = np.zeros(1, np.int64)
    return [StepBlock(slice(a, b), zero, zero + (b - a)) for a, b in pairwise(cuts)]
