"""The columns that say where a row belongs, and not what was read: names, times and counters."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np

from priory.core.labels import is_blank
from priory.data.cases import Cases, HeldCases, RowBlock
from priory.data.matching import Markers
from priory.data.numeric import plain_numbers
from priory.data.source import library_of, open_cases
from priory.runtime.arrays import Flags, Floats, Ints
from priory.runtime.errors import DataError

_GLANCED_ROWS = 24


class Revisited(Cases):
    """Cases whose blocks are read once, however often they are looked at."""

    def __init__(self, cases: Cases) -> None:
        vars(self).update(vars(cases))  # Its headings, its file and its way with numbers.
        self.is_all_text = cases.is_all_text
        self.source, self._rest = cases, cases.blocks()
        self._held = [next(self._rest)]
        self._is_whole, self._has_passed = isinstance(cases, HeldCases), False

    @property
    def first(self) -> RowBlock:
        """The first block."""
        return self._held[0]

    def held(self) -> list[RowBlock]:
        """Every block. From now on they stay in memory."""
        if not self._is_whole:
            self._held, self._is_whole = list(self.blocks()), True
        return self._held

    def blocks(self) -> Iterator[RowBlock]:
        """The rows in order."""
        if self._is_whole:
            return iter(self._held)
        rest = islice(self.source.blocks(), 1, None) if self._has_passed else self._rest
        self._has_passed = True
        return chain(self._held, rest)

    def find(self, row: int) -> tuple[RowBlock, int]:
        """The block of a row that is counted from 0 through them all, and its position there."""
        for block in self.held():
            if row < block.rows:
                break
            row -= block.rows
        return block, row

    def are_empty(self, rows: Ints) -> Flags:
        """Which of these rows hold nothing at all."""
        is_empty = np.ones(len(rows), bool)
        for position in range(len(self.columns)):
            if is_empty.any():
                cells = take(SideColumn(self, position).cells, rows[is_empty])
                is_empty[is_empty] = list(map(is_blank, as_list(cells)))
        return is_empty


class SideColumn:
    """One column of a table, or one level of its index. Nothing is read until it is asked for."""

    def __init__(self, cases: Revisited, position: int, *, is_level: bool = False) -> None:
        self.cases, self.position, self.is_level = cases, position, is_level
        self.name = cases.columns[position]

    @cached_property
    def head(self) -> Any:
        """The cells of the first block, as their own library holds them."""
        return self.cases.first.cells(self.position)

    @cached_property
    def glance(self) -> list[Any]:
        """The first few cells."""
        cells = self.head
        if library_of(cells) == "pandas":
            is_plain = isinstance(cells.dtype, np.dtype) and cells.dtype.kind not in "mM"
            cells = cells.values if is_plain else np.asarray(cells.array[:_GLANCED_ROWS], object)
        return as_list(cells[:_GLANCED_ROWS])

    @cached_property
    def cells(self) -> Any:
        """Every cell."""
        if len(blocks := self.cases.held()) == 1:
            return self.head
        whole = self.head.clone()
        for block in blocks[1:]:
            whole.append(block.cells(self.position))
        return whole

    def numbers(self, markers: Markers) -> Floats:
        """Each cell's number, or NaN."""
        blocks = self.cases.held()
        parts = [plain_numbers(self.cases, block, self.position, markers)[0] for block in blocks]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def codes(self) -> Ints:
        """The same number for cells that are the same but for spaces round them; -1 for blanks."""
        known: dict[Any, int] = {}
        parts = []
        for block in self.cases.held():
            (found,) = block.distinct([self.position])
            keys = [value.strip() if type(value) is str else value for value in found.values]
            try:
                table = [-1 if is_blank(k) else known.setdefault(k, len(known)) for k in keys]
            except TypeError:  # Lists and the like name nothing.
                table = [-1] * len(keys)
            parts.append(np.array([*table, -1])[found.indexes])
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def refusal(self, row: int, reason: str) -> DataError:
        """The error for one cell."""
        block, row = self.cases.find(row)
        unnamed = "of the index" if self.is_level else str(self.position + 1)
        return block.refusal(row, self.name or unnamed, reason)


def index_levels(index: Any) -> list[SideColumn]:
    """The levels of a pandas index, unless it only numbers the rows."""
    if index is None or (index.name is None and index.dtype.kind in "iu"):
        return []
    names = ["" if name is None else str(name) for name in index.names]
    frame = index.set_names(range(index.nlevels)).to_frame(index=False).set_axis(names, axis=1)
    cases = Revisited(open_cases(frame))
    return [SideColumn(cases, level, is_level=True) for level in range(index.nlevels)]


def as_list(cells: Any) -> list[Any]:
    """A column of any library, as Python's own values."""
    if isinstance(cells, list | tuple) or (type(cells) is np.ndarray and cells.dtype.kind in "mM"):
        return list(cells)
    listed: list[Any] = cells.tolist() if hasattr(cells, "tolist") else cells.to_list()
    return listed


def take(cells: Any, rows: Ints) -> Any:
    """Some cells of a column of any library, in the same form."""
    if isinstance(cells, Sequence):
        return [cells[row] for row in rows.tolist()]
    return cells.gather(rows) if library_of(cells) == "polars" else cells.take(rows)
