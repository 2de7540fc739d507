"""One sequence of readings or several, told apart and cut, before any cell is looked at."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from priory.core.labels import is_blank
from priory.data.cases import Cases
from priory.data.frames import POLARS_STYLE, FrameStyle
from priory.data.source import TABLE_SUFFIXES, is_frame, library_of
from priory.runtime.arrays import Ints, starts
from priory.runtime.errors import DataError, ImpossibleEvidence, ModelError

_BARE = frozenset((list, tuple, np.ndarray))


class Sequences(NamedTuple):
    """The sequences in a call, each still as the user gave it."""

    items: Sequence[Any]
    are_several: bool
    styles: Sequence[FrameStyle] | None = None
    """The kind of frame that each came in, unless all are bare lists or arrays."""
    stacked: tuple[Cases, Ints] | None = None
    """If they are the rows of one table: that table, and where each starts and the last ends."""

    def style(self, number: int) -> FrameStyle:
        """The kind of frame for one sequence's results."""
        return self.styles[number] if self.styles else POLARS_STYLE

    def place(self, sequence: int, step: int) -> str:
        """A step's name in a message. Both are counted from 0."""
        return f"step {step} of sequence {sequence}" if self.are_several else f"step {step}"

    @contextmanager
    def naming(self, number: int) -> Iterator[None]:
        """A `with` block in which a refusal says which of several sequences it is about."""
        try:
            yield
        except (DataError, ModelError, ImpossibleEvidence) as fault:
            if self.are_several:
                fault.args = (f"Sequence {number} (counted from 0): {fault}",)
                fault.__dict__["sequence"] = number
            raise


def split_sequences(data: Any, is_step: Callable[[Any], bool]) -> Sequences:
    """A list of steps, an array, a table or a file is one sequence. A list of those is several.

    >>> split_sequences([["a"], ["b"]], lambda item: isinstance(item, str)).are_several
    True
    """
    if isinstance(data, Sequences):
        return data
    if isinstance(data, Iterator | range):
        data = list(data)
    if not isinstance(data, list | tuple):
        if not is_sequence(data):
            raise DataError(
                f"{data!r:.60} is not a sequence of readings, nor a file. Give a list, an array, "
                "a frame or a path; for the letters of a string, list(text)."
            )
        return Sequences([data], False, [_style(data)])
    if (first := first_filled(data)) is None or is_step(first):
        return Sequences([data], False)
    if set(map(type, data)) <= _BARE:
        return Sequences(data, True)
    for position, item in enumerate(data):
        if not is_sequence(item):
            raise DataError(
                f"Item {position} of this list of sequences is {item!r:.60}, which is not a "
                "sequence. Give one flat list of readings, or a list of such lists.",
                position,
            )
    return Sequences(data, True, list(map(_style, data)))


def first_filled(steps: Iterable[Any]) -> Any:
    """The first step that holds anything, or None."""
    return next((s for s in steps if not (is_blank(s) or (isinstance(s, Mapping) and not s))), None)


def is_sequence(item: object) -> bool:
    """Whether this can hold steps. Text can if it names a file."""
    if isinstance(item, str):
        return os.path.isfile(item) or item.lower().removesuffix(".gz").endswith(TABLE_SUFFIXES)
    return has_cells(item) or is_table(item)


def has_cells(value: object) -> bool:
    """Whether this is a list, an array or the like, as opposed to one cell or a mapping."""
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping | Set)


def is_table(item: object) -> bool:
    """Whether a sequence has named columns."""
    return isinstance(item, str | os.PathLike | Mapping | Cases) or is_frame(item)


def has_headings(item: Any) -> bool:
    """Whether a sequence is a table, or a list of records."""
    is_listed = isinstance(item, list | tuple)
    return isinstance(first_filled(item), Mapping) if is_listed else is_table(item)


def as_one(sequences: Sequences) -> tuple[Any, Ints] | None:
    """The sequences as one, with their bounds, if that is quicker than reading each."""
    items = sequences.items
    if sequences.stacked or sequences.styles:
        return sequences.stacked
    try:
        if type(items[0]) is np.ndarray:
            steps: Any = np.concatenate(items, casting="no")
        elif np.ndarray not in set(map(type, items)):
            steps = list(chain.from_iterable(items))
        else:
            return None
    except (TypeError, ValueError):  # Their types or shapes differ.
        return None
    return steps, starts(np.fromiter(map(len, items), np.int64, len(items)))


def step_counts(sequences: Sequences) -> list[int]:
    """How long each sequence is, or -1 for one that cannot be `cut`."""
    if sequences.stacked:
        return [-1]
    return list(map(_step_count if sequences.styles else len, sequences.items))


def cut(item: Any, steps: slice) -> Any:
    """Some of a sequence's steps, in the same form."""
    if isinstance(item, Mapping):
        return {name: cut(cells, steps) for name, cells in item.items()}
    return getattr(item, "iloc", item)[steps]


def _step_count(item: Any) -> int:
    if isinstance(item, Mapping):
        lengths = set(map(_step_count, item.values()))
        return lengths.pop() if len(lengths) == 1 else -1
    shape: tuple[int, ...] = getattr(item, "shape", ())
    return len(item) if shape or isinstance(item, list | tuple) else -1


def _style(item: Any) -> FrameStyle:
    library = library_of(item)
    if library == "pandas":
        return FrameStyle(library, item.index if hasattr(item, "iloc") else None)
    return FrameStyle(library) if library == "pyarrow" else POLARS_STYLE
