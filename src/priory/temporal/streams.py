"""Long sequences in memory, encoded a slice at a time so that no copy of them is made."""

import threading
from collections.abc import Callable
from typing import Any, cast

from numpy.typing import NDArray

from priory.data.sequences import Sequences, cut
from priory.runtime.arrays import Ints
from priory.runtime.errors import DataError

ReadWhole = Callable[[Sequences], tuple[tuple[NDArray[Any], ...], Ints]]


class Stream:
    """Every channel's values, encoded a slice at a time. Each thread keeps its latest slice."""

    def __init__(self, read_whole: ReadWhole, sequences: Sequences, bounds: Ints) -> None:
        self._read_whole, self._sequences, self.bounds = read_whole, sequences, bounds
        self._latest = threading.local()
        self._whole: tuple[NDArray[Any], ...] | None = None

    def values(self, steps: slice) -> tuple[NDArray[Any], ...]:
        """Each channel's values at these steps."""
        if self._whole is not None:
            return tuple(column[steps] for column in self._whole)
        if getattr(self._latest, "steps", None) != steps:
            try:
                values, _ = self._read_whole(self._pieces(steps))
            except DataError:  # Read whole, the message counts the rows rightly.
                self._whole, _ = self._read_whole(self._sequences)
                return self.values(steps)
            self._latest.steps, self._latest.values = steps, values
        return cast("tuple[NDArray[Any], ...]", self._latest.values)

    def _pieces(self, steps: slice) -> Sequences:
        items, bounds = self._sequences.items, self.bounds
        first = min(int(bounds.searchsorted(steps.start, side="right")), len(items)) - 1
        last = max(int(bounds.searchsorted(steps.stop)) - 1, first)
        pieces = list(items[first : last + 1])
        pieces[-1] = cut(pieces[-1], slice(0, steps.stop - int(bounds[last])))
        pieces[0] = cut(pieces[0], slice(steps.start - int(bounds[first]), None))
        return self._sequences._replace(items=pieces, are_several=len(pieces) > 1, opened=None)


class Streamed:
    """One channel's part of a stream."""

    def __init__(self, stream: Stream, channel: int) -> None:
        self._stream, self._channel = stream, channel

    def __getitem__(self, steps: slice) -> NDArray[Any]:
        return self._stream.values(steps)[self._channel]
