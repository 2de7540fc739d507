"""One sequence of readings, or several."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from priory.core.labels import is_blank
from priory.display.blocks import SHOWN_ROWS, Block, Grid, Heading, Paragraph
from priory.display.showable import Showable
from priory.runtime.errors import DataError, PrioryError

R = TypeVar("R")

_SHOWN_SEQUENCES = 5
_SUFFIXES = (".csv", ".tsv", ".parquet")


class Several(Showable, Sequence[Any]):
    """A result for each sequence, labelled only when it is asked for."""

    def __init__(self, count: int, result: Callable[[int], Any]) -> None:
        self._count, self._result = count, result

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        found = range(self._count)[index]
        return list(map(self._result, found)) if isinstance(found, range) else self._result(found)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Several | list) and list(self) == list(other)

    def blocks(self) -> list[Block]:
        """The first few results."""
        blocks: list[Block] = []
        for number, result in enumerate(self[:_SHOWN_SEQUENCES]):
            own = result.blocks() if isinstance(result, Showable) else [_frame_grid(result)]
            blocks += [Heading(f"Sequence {number}"), *own]
        rest = len(self) - _SHOWN_SEQUENCES
        return [*blocks, Paragraph(f"... and {rest:,} more sequences")] if rest > 0 else blocks


class Sequences(NamedTuple):
    """The sequences in a call, each still as the user gave it."""

    items: list[Any]
    are_several: bool

    def answer(self, results: list[R]) -> R | Several:
        """A result for each sequence, in the form that the sequences came in."""
        return Several(len(results), results.__getitem__) if self.are_several else results[0]

    def place(self, sequence: int, step: int) -> str:
        """A step's name in a message. Both are counted from 0."""
        return f"step {step} of sequence {sequence}" if self.are_several else f"step {step}"


def split_sequences(data: Any, width: int | None = None) -> Sequences:
    """A flat list, array or frame is one sequence, and a list of those is several.

    Where one reading is a vector of `width` numbers, a list of such vectors is one sequence.

    >>> split_sequences(["a", "b"]).are_several, split_sequences([["a"], ["b"]]).are_several
    (False, True)
    >>> split_sequences([[1, 2], None, [3, 4]], width=2).are_several
    False
    """
    if isinstance(data, Iterator | range):
        data = list(data)
    elif isinstance(data, str) and data.lower().endswith(_SUFFIXES):
        data = Path(data)
    if not isinstance(data, list | tuple):
        if not (_is_sequence(data) or isinstance(data, Mapping)):
            raise DataError(
                f"{data!r} is not a sequence of readings. Give a list, an array or a frame; "
                "for the letters of a string, list(text); for a file, pathlib.Path(name)."
            )
        return Sequences([data], False)
    first = next((item for item in data if not is_blank(item)), None)
    if not _is_sequence(first) or (width is not None and _is_vector(first, width)):
        return Sequences([data], False)
    if set(map(type, data)) not in ({list}, {np.ndarray}):
        for position, item in enumerate(data):
            if not _is_sequence(item):
                raise DataError(
                    f"Item {position} of this list of sequences is {item!r}, which is not a "
                    "sequence. Give one flat list of readings, or a list of such lists.",
                    position,
                )
    return Sequences(list(data), True)


def name_sequence(fault: PrioryError, number: int) -> None:
    """Make a refusal say which of several sequences it is about."""
    fault.args = (f"Sequence {number} (counted from 0): {fault}",)


def _frame_grid(frame: Any) -> Grid:
    header = frame.column_names if hasattr(frame, "column_names") else frame.columns
    rows = [(step, *row) for step, row in enumerate(np.asarray(frame[:SHOWN_ROWS]).tolist())]
    return Grid(("Row", *header), rows, len(frame) - len(rows))


def _is_sequence(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    if isinstance(value, str | bytes | Mapping | Set):
        return False
    return isinstance(value, os.PathLike) or hasattr(value, "__len__") or hasattr(value, "collect")


def _is_vector(item: Any, width: int) -> bool:
    if not isinstance(item, list | tuple | np.ndarray) or len(item) != width:
        return False
    return not any(map(_is_sequence, item))
