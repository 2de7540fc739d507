"""Sequences of readings laid end to end, as the passes take them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from priory.runtime.arrays import Floats, Ints

_LONG = 400  # A sequence of this many steps repays a call of its own.
_ROWS_OF_A_PART = 1 << 14


class Series(NamedTuple):
    """A row of readings for each step, with NaN for a gap."""

    readings: Floats
    inputs: Floats | None
    """Each row acts between that row of readings and the next. The last leads to the first."""
    bounds: Ints
    """Where each sequence starts, and then the number of rows."""
    starts: Ints
    """The step of each sequence's first row."""
    offsets: Ints
    """Where each sequence's step 0 is in the stacks of matrices that vary."""

    @classmethod
    def of(cls, readings: Floats, inputs: Floats | None, bounds: Ints) -> "Series":
        """Sequences that each begin at step 0, and share any stacks."""
        zeros = np.zeros(len(bounds) - 1, np.int64)
        return cls(readings, inputs, bounds, zeros, zeros)

    @classmethod
    def one(cls, readings: Floats, pushes: Floats | None = None, start: int = 0) -> "Series":
        """One sequence from this step on. Each of `pushes` leads into its row."""
        inputs = None if pushes is None else np.roll(pushes, -1, axis=0)
        bounds, starts = np.array([0, len(readings)]), np.array([start])
        return cls(readings, inputs, bounds, starts, 0 * starts)

    def steps_and_places(self, span: slice = slice(None)) -> tuple[Ints, Ints]:
        """The step of each of these rows, and its place in the stacks."""
        rows = np.arange(*span.indices(len(self.readings)))
        owners = self.bounds.searchsorted(rows, side="right") - 1
        steps = rows - self.bounds[owners] + self.starts[owners]
        return steps, steps + self.offsets[owners]

    def pushes(self, span: slice = slice(None)) -> Floats:
        """The inputs that lead into these rows."""
        assert self.inputs is not None
        pushes: Floats = self.inputs[np.arange(*span.indices(len(self.readings))) - 1]
        return pushes

    def bounds_in(self, span: slice) -> Ints:
        """The bounds of what each sequence has in these rows, counted from the first of them."""
        if span.stop - span.start == len(self.readings):
            return self.bounds
        return np.asarray(self.bounds.clip(span.start, span.stop) - span.start)

    def some(self, numbers: slice) -> "Series":
        """Some consecutive sequences."""
        bounds = self.bounds[numbers.start : numbers.stop + 1]
        rows = slice(bounds[0], bounds[-1])
        inputs = None if self.inputs is None else np.roll(self.pushes(rows), -1, axis=0)
        starts, offsets = self.starts[numbers], self.offsets[numbers]
        return Series(self.readings[rows], inputs, bounds - bounds[0], starts, offsets)

    def groups(self) -> list[slice]:
        """The sequences in jobs for threads: each long one alone, and short ones together."""
        count = len(self.starts)
        if count == 1:
            return [slice(0, 1)]
        long = np.flatnonzero(np.diff(self.bounds) > _LONG)
        even = self.bounds.searchsorted(np.arange(0, self.bounds[-1], _ROWS_OF_A_PART))
        cuts = np.unique(np.concatenate([[0, count], long, long + 1, even]))
        return [slice(*pair) for pair in pairwise(cuts.tolist())]
