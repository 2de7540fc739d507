"""A whole table in memory, from which rows are taken as tables of the same kind."""

from functools import cached_property
from typing import Any

import numpy as np

from priory.data.cases import Cases, RowBlock
from priory.data.frame_types import Missing
from priory.data.matching import Markers
from priory.data.numeric import plain_numbers
from priory.data.side_columns import take
from priory.data.source import library_of, open_cases
from priory.data.spellings import PADDED_WITH_ZEROS
from priory.runtime.arrays import Floats, Ints
from priory.runtime.settings import require_memory

_EXACT = 1e15  # A float holds every whole number below this.


class HeldTable:
    """Some `cases`, whose rows are one `block`."""

    def __init__(self, cases: Cases, missing: Missing) -> None:
        self._missing = missing
        first, *rest = _within_memory(cases)
        if rest:  # Only a file has several blocks, and Polars holds those.
            import polars as pl

            blocks = (first, *rest)
            numbers = np.concatenate([block.row_numbers for block in blocks])
            frame = pl.concat([block.frame for block in blocks], how="vertical_relaxed")
            first = type(first)(frame, numbers, first.file)
        self.block, self.cases = first, cases.holding(cases.columns, first)

    def taken(self, rows: Ints) -> Cases:
        """These rows, read as the whole table is."""
        block = self.block
        numbers, frame = np.asarray(block.row_numbers)[rows], _rows_of(block.frame, rows)
        if isinstance(frame, list):  # A series among plain columns has to be wrapped again.
            (wrapped,) = open_cases(dict(enumerate(frame))).blocks()
            frame = wrapped.frame
        some = type(block)(frame, numbers, block.file)
        return self.cases.holding(self.cases.columns, some)

    def frame(self, rows: Ints, columns: list[int], replaced: dict[int, Floats]) -> Any:
        """These rows and columns for a user's own code, in the kind of table that came in."""
        frame, headings = _rows_of(self._typed, rows), self.cases.columns
        library = library_of(frame)
        if not library:
            return {headings[c]: replaced.get(c, frame[c]) for c in columns}
        for column, cells in replaced.items():
            if library == "pandas":
                frame.isetitem(column, cells)
            elif library == "pyarrow":
                frame = frame.set_column(column, headings[column], [cells])
            else:
                frame = frame.with_columns(**{frame.columns[column]: cells})
        if library != "polars":
            return frame.iloc[:, columns] if library == "pandas" else frame.select(columns)
        named = {headings[column].strip(): frame.to_series(column) for column in columns}
        return type(frame)({name: cells for name, cells in named.items() if name})

    @cached_property
    def _typed(self) -> Any:
        """The frame, in which a text file's columns of numbers are numbers."""
        frame = self.block.frame
        if not self.cases.is_all_text:
            return frame
        import polars as pl

        typed, markers = [], Markers(self._missing)
        for column, name in enumerate(frame.columns):
            cells = frame.to_series(column).cast(pl.String)
            if cells.str.contains(f"^{PADDED_WITH_ZEROS.pattern}$").any():
                continue
            numbers, others = plain_numbers(self.cases, self.block, column, markers)
            shown = numbers[~np.isnan(numbers)]
            is_whole = (shown == shown.round()).all()
            if others is None and len(shown) and not (is_whole and np.abs(shown).max() > _EXACT):
                series = pl.Series(name, numbers, nan_to_null=True)
                typed.append(series.cast(pl.Int64) if is_whole else series)
        return frame.with_columns(typed)


def _within_memory(cases: Cases) -> list[RowBlock]:
    blocks, cells = [], 0
    for block in cases.blocks():
        blocks.append(block)
        cells += block.rows * len(cases.columns) * bool(cases.file)
        require_memory(48 * cells, "Holding the whole table", "Use a sample of its rows.")
    return blocks


def _rows_of(frame: Any, rows: Ints) -> Any:
    if isinstance(frame, list):
        return [take(c.cells(0) if isinstance(c, RowBlock) else c, rows) for c in frame]
    return frame[rows] if library_of(frame) == "polars" else frame.take(rows)
