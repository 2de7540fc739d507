"""Data in parts that are worked on separately and then added up: blocks, or Dask partitions."""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any, Generic, NamedTuple, TypeVar

from priory.data.cases import Cases, RowBlock
from priory.runtime.progress import progress
from priory.runtime.settings import fits_in_memory

T = TypeVar("T")
R = TypeVar("R")


class Part(NamedTuple):
    """A block of some cases."""

    cases: Cases
    block: RowBlock
    first_row: int = 0
    """How many rows of those cases came before it."""


class Parts(Generic[T]):
    """Parts on this machine, made afresh and one at a time whenever they are needed."""

    def __init__(self, make: Callable[[], Iterable[T]]) -> None:
        self._make = make

    def map(self, function: Callable[[T], R]) -> "Parts[R]":
        """The function of each part. Nothing runs yet."""
        return Parts(lambda: map(function, self._make()))

    def total(self, combine: Callable[[T, T], T]) -> T:
        """All the parts combined, in an order that never varies."""
        return reduce(combine, self._make())

    def gathered(self, size: Callable[[T], int], most: int) -> list[T] | None:
        """All the parts on this machine, if their `size` in bytes comes to no more than `most`."""
        held = []
        for part in self._make():
            if (most := most - size(part)) < 0:
                return None
            held.append(part)
        return held

    def kept(self, size: Callable[[T], int]) -> "Parts[T]":
        """The same parts, held in memory if their `size` in bytes allows it."""
        held, total = [], 0
        for part in self._make():
            total += size(part)
            if not fits_in_memory(2 * total):
                return self
            held.append(part)
        return Parts(lambda: held)


def local_parts(cases: Cases) -> Parts[Part]:
    """The blocks of a frame or file."""

    def blocks() -> Iterator[Part]:
        first_row = 0
        with progress("Reading", 1.0) as show:
            for block in cases.blocks():
                yield Part(cases, block, first_row)
                first_row += block.rows
                show(block.share_read)

    return Parts(blocks)


def is_dask_frame(source: Any) -> bool:
    """Whether this is a Dask DataFrame. It does not import Dask."""
    return hasattr(type(source), "__dask_graph__") and hasattr(type(source), "iterrows")
