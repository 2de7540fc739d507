"""A table of cases, whose rows come in blocks behind one face, whichever library holds them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from priory.data.distinct import Distinct, distinct_in_array, distinct_in_list
from priory.data.number_spellings import DecimalMarks
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import DataError
from priory.runtime.threads import map_threads

_WORTH_THREADS = 20_000  # Rows, below which handing a column to a thread costs more than it saves.
BLOCK_CELLS = 4_000_000
"""About how many cells of a file are in memory at once."""


class Categories(NamedTuple):
    """The values that a column's type declares."""

    values: tuple[Any, ...]
    are_ordered: bool


class RowBlock:
    """Some rows of a table.

    Here `frame` is a list of columns: each a list, a flat array, or a block of one column.
    """

    is_from_pandas = False

    def __init__(
        self, frame: Any, row_numbers: range | Ints, file: str = "", share_read: float = 1.0
    ) -> None:
        self.frame = frame
        self.rows = len(row_numbers)
        self.row_numbers = row_numbers
        """As users see them: a spreadsheet's in a text file, and otherwise counted from 0."""
        self.file = file
        self.share_read = share_read
        """How much of the source has been read by the end of this block, from 0 to 1."""

    def distinct(self, columns: Sequence[int]) -> list[Distinct]:
        """The distinct values of the columns at these positions."""
        return self.map(_distinct_in_cells, [self.frame[column] for column in columns])

    def cells(self, column: int) -> Any:
        """A column as its own library holds it: a list, an array or a series."""
        cells = self.frame[column]
        return cells.cells(0) if isinstance(cells, RowBlock) else cells

    def categories(self, column: int) -> Categories | None:
        """A column's declared categories, if it has any."""
        cells = self.frame[column]
        return cells.categories(0) if isinstance(cells, RowBlock) else None

    def head(self, rows: int) -> "RowBlock":
        """The first rows."""
        return type(self)(self._head(rows), self.row_numbers[:rows], self.file)

    def _head(self, rows: int) -> Any:
        return [c.head(rows) if isinstance(c, RowBlock) else c[:rows] for c in self.frame]

    def numbers(self, column: int) -> Floats | None:
        """A column as float64 with NaN for blanks, if it is plainly numbers."""
        cells = self.frame[column]
        if isinstance(cells, RowBlock):
            return cells.numbers(0)
        if not isinstance(cells, np.ndarray):
            if set(map(type, cells)) <= {float, int, np.float64, type(None)}:
                with suppress(OverflowError):
                    return np.array(cells, np.float64)
            return None
        return np.asarray(cells, np.float64) if cells.dtype.kind in "iuf" else None

    def map(self, function: Callable[[Any], Any], columns: Sequence[Any]) -> list[Any]:
        """Work on each column, with threads if the columns are long."""
        if self.rows < _WORTH_THREADS:
            return [function(column) for column in columns]
        return map_threads(function, columns)

    def place(self, row: int) -> str:
        """Where a row of this block is, for a message."""
        is_from_zero = isinstance(self.row_numbers, range)
        return f"row {self.row_numbers[row]}{' (counted from 0)' * is_from_zero}"

    def refusal(
        self, row: int, column: str, reason: object, kind: type[DataError] = DataError
    ) -> DataError:
        """The error for one cell."""
        source = f"{self.file}, " if self.file else ""
        message = f"In {source}{self.place(row)}, column {column}: {reason}"
        return kind(message, int(self.row_numbers[row]), column)


def _distinct_in_cells(cells: Any) -> Distinct:
    if isinstance(cells, RowBlock):
        return cells.distinct([0])[0]
    return distinct_in_array(cells) if isinstance(cells, np.ndarray) else distinct_in_list(cells)


class PandasBlock(RowBlock):
    """A pandas frame."""

    is_from_pandas = True

    def distinct(self, columns: Sequence[int]) -> list[Distinct]:
        """The distinct values of the columns at these positions."""
        return self.map(_distinct_in_pandas, [self.cells(column) for column in columns])

    def numbers(self, column: int) -> Floats | None:
        """A column as float64 with NaN for blanks, if it is plainly numbers."""
        series = self.cells(column)
        is_numeric = series.dtype.kind in "iuf"
        return series.to_numpy(np.float64, na_value=np.nan) if is_numeric else None

    def categories(self, column: int) -> Categories | None:
        """A column's declared categories, if it has any."""
        dtype = self.cells(column).dtype
        if dtype.name != "category":
            return None
        return Categories(tuple(dtype.categories.tolist()), dtype.ordered)

    def _head(self, rows: int) -> Any:
        return self.frame.iloc[:rows]

    def cells(self, column: int) -> Any:
        """A column, as a series."""
        headings = self.frame.columns
        if headings.is_unique and headings.nlevels == 1:  # By name is three times as quick.
            return self.frame[headings[column]]
        return self.frame.iloc[:, column]


def _distinct_in_pandas(series: Any) -> Distinct:
    dtype = series.dtype
    if dtype.name == "category":
        return Distinct(dtype.categories.tolist(), series.array.codes)
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return distinct_in_array(series.to_numpy())
    try:
        indexes, values = series.array.factorize()
    except (TypeError, NotImplementedError):  # The cells are lists or the like.
        return distinct_in_list(series.tolist())
    values = values.tolist()
    if dtype.name == "object" and not all(isinstance(value, str) for value in values):
        return distinct_in_list(series.to_numpy(na_value=None).tolist())  # It merged True with 1.
    return Distinct(values, indexes)


class TextStyle(NamedTuple):
    """The dialect of a text file."""

    separator: str = ","
    has_decimal_commas: bool = False
    encoding: str = "utf_8"
    line_end: str = "\n"


class Cases:
    """Named columns whose rows come a block at a time, as often as they are asked for."""

    is_all_text = False
    """Whether the cells are from a file that has no types of its own."""

    def __init__(self, columns: Sequence[str], backend: str = "polars", file: str = "") -> None:
        self.columns = tuple(columns)
        """The headings as written. They may be empty, and may repeat."""
        self.backend = backend
        """The kind of frame that results go out as: "polars", "pandas" or "pyarrow"."""
        self.file = file
        self.index: Any = None
        """A pandas frame's index."""
        self.decimal_marks = DecimalMarks()
        self.notes: dict[str, None] = {}
        """What was passed over in reading, for the user to know."""

    def blocks(self) -> Iterator[RowBlock]:
        """The rows in order, in at least one block. A Polars block's own names are arbitrary."""
        raise NotImplementedError

    def holding(self, columns: Sequence[str], block: RowBlock) -> "Cases":
        """Some of these cases, in memory, with their way of spelling numbers."""
        cases = HeldCases(columns, block, self.backend)
        cases.file, cases.is_all_text = self.file, self.is_all_text
        cases.decimal_marks = self.decimal_marks
        return cases

    def text_style(self) -> TextStyle:
        """How to write results so that they open as the cases did."""
        return TextStyle()


class HeldCases(Cases):
    """Cases that are in memory already, as one block."""

    def __init__(self, columns: Sequence[object], block: RowBlock, backend: str = "polars") -> None:
        super().__init__([str(column) for column in columns], backend)
        self._block = block
        self.index = block.frame.index if block.is_from_pandas else None

    def blocks(self) -> Iterator[RowBlock]:
        """The one block."""
        yield self._block
