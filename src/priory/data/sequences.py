"""One sequence of readings or several, told apart and cut, before any cell is looked at."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from priory.core.labels import is_blank
from priory.data.cases import Cases
from priory.data.frames import POLARS_STYLE, FrameStyle
from priory.data.grouping import Key, ungrouped
from priory.data.layout import StepLayout
from priory.data.marks import StepMarks
from priory.data.side_columns import as_list
from priory.data.source import TABLE_SUFFIXES, is_frame, library_of
from priory.runtime.arrays import Flags, Ints, starts
from priory.runtime.errors import DataError, ImpossibleEvidence, ModelError

_BARE = frozenset((list, tuple, np.ndarray))


class Opened(NamedTuple):
    """What a sequence's readings are read from."""

    source: Any
    set_aside: Sequence[str] = ()
    """The headings of its names and times."""


class Sequences(NamedTuple):
    """The sequences in a call. An item is as the user gave it, and one table may hold several."""

    items: Sequence[Any]
    are_several: bool
    styles: Sequence[FrameStyle] | None = None
    """The kind of frame that each item came in, unless all are bare lists or arrays."""
    stacked: tuple[Any, Ints] | None = None
    """If they are the rows of one array: its steps, and where each starts and the last ends."""
    groups: Any = None
    """How a group-by cuts the only item."""
    opened: Sequence[Opened] | None = None
    layouts: Sequence[StepLayout | None] = ()
    """For each item, if any has times or holds several sequences."""
    firsts: Ints | None = None
    """With layouts: the number of each item's first sequence, and then how many there are."""

    @property
    def size(self) -> int:
        """How many sequences there are."""
        return len(self.items) if self.firsts is None else int(self.firsts[-1])

    def outline(self) -> "Sequences":
        """What results need, without what the readings were read from."""
        return self._replace(items=range(len(self.items)), stacked=None, groups=None, opened=None)

    def locate(self, number: int) -> tuple[int, StepLayout | None, int]:
        """A sequence's item, the layout of that, and its number there."""
        if self.firsts is None:
            return number, None, 0
        item = int(self.firsts.searchsorted(number, "right")) - 1 if len(self.layouts) > 1 else 0
        return item, self.layouts[item], number - self.firsts.item(item)

    def style(self, number: int) -> FrameStyle:
        """The kind of frame for one sequence's results."""
        item, layout, own = self.locate(number)
        style = self.styles[item] if self.styles else POLARS_STYLE
        if layout is None:
            return style
        steps = range(layout.bounds.item(own), layout.bounds.item(own + 1))
        return FrameStyle(style.backend, None, StepMarks(layout, steps, own))

    def whole_style(self) -> FrameStyle | None:
        """The kind of frame for all the results end to end, unless the items have one each."""
        if len(self.items) > 1:
            return None if self.styles or self.layouts else POLARS_STYLE
        style = self.style(0)
        if not self.layouts or (layout := self.layouts[0]) is None:
            return style
        return style._replace(marks=StepMarks(layout, range(layout.bounds.item(-1))))

    def keys(self) -> list[Key]:
        """The columns that tell the sequences apart; by default, their numbers."""
        cut = [layout.keys for layout in self.layouts if layout and layout.keys]
        if not cut:
            return [Key("sequence", np.arange(self.size))]
        if len(self.items) == 1 or self.firsts is None:
            return list(cut[0])
        tables = Key("table", np.repeat(np.arange(len(self.items)), np.diff(self.firsts)))
        return [tables] + [
            keys[0]._replace(cells=[cell for key in keys for cell in as_list(key.cells)])
            for keys in zip(*cut, strict=True)
        ]

    def name(self, number: int) -> str:
        """A sequence's name in a message, such as "unit=7"; or "" if it has only a number."""
        _, layout, own = self.locate(number)
        return layout.name(own) if layout else ""

    def place(self, sequence: int, step: int) -> str:
        """A step's name in a message. Both are counted from 0."""
        if not self.are_several:
            return f"step {step}"
        return f"step {step} of sequence {self.name(sequence) or sequence}"

    @contextmanager
    def naming(self, number: int) -> Iterator[None]:
        """A `with` block in which a refusal says which of several sequences it is about."""
        try:
            yield
        except (DataError, ModelError, ImpossibleEvidence) as fault:
            if self.are_several:
                name = self.name(number) or f"{number} (counted from 0)"
                fault.args = (f"Sequence {name}: {fault}",)
                fault.__dict__["sequence"] = number
            raise


def split_sequences(data: Any, is_step: Callable[[Any], bool], is_stack: bool = False) -> Sequences:
    """A list of steps, an array, a table or a file is one sequence. A list of those is several.

    So is a group-by, and an array that `is_stack`: its first axis counts sequences.

    >>> split_sequences([["a"], ["b"]], lambda item: isinstance(item, str)).are_several
    True
    """
    if isinstance(data, Sequences):
        return data
    if grouped := ungrouped(data):
        return Sequences([grouped[0]], True, [_style(grouped[0])], groups=grouped[1])
    if isinstance(data, Iterator | range):
        data = list(data)
    if is_stack:
        return _unstacked(data)
    if not isinstance(data, list | tuple):
        if not is_sequence(data):
            raise DataError(
                f"{data!r:.60} is not a sequence of readings, nor a file. Give a list, an array, "
                "a frame or a path; for the letters of a string, list(text)."
            )
        is_bare = type(data) is np.ndarray
        return Sequences([data], False, None if is_bare else [_style(data)])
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


def _unstacked(stack: NDArray[Any]) -> Sequences:
    """The rows of an array, without the blanks that pad the end of each."""
    if isinstance(stack, np.ma.MaskedArray):
        stack = np.where(np.ma.getmaskarray(stack), np.nan, stack.data.astype(object))
    count, length = stack.shape[:2]
    steps, bounds = stack.reshape(count * length, *stack.shape[2:]), np.arange(count + 1) * length
    if length and _are_padding(stack[:, -1:]).any():
        is_kept = ~np.logical_and.accumulate(_are_padding(stack)[:, ::-1], axis=1)[:, ::-1]
        steps, bounds = stack[is_kept], starts(is_kept.sum(axis=1))
    return Sequences(stack, True, stacked=(steps, bounds))  # type: ignore[arg-type]


def _are_padding(stack: NDArray[Any]) -> Flags:
    if stack.dtype.kind in "OU":
        blanks = np.frompyfunc(is_blank, 1, 1)(stack).astype(bool)
    else:
        blanks = stack != stack
    return np.asarray(blanks if blanks.ndim == 2 else blanks.all(axis=2))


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
    if sequences.stacked or sequences.styles or sequences.layouts:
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
    if sequences.stacked or sequences.layouts or any(o.set_aside for o in sequences.opened or ()):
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
