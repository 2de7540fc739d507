"""A table of cases, whose rows come in blocks behind one face, whichever library holds them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from priory.data.distinct import Distinct, distinct_in_array, distinct_in_list
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import DataError
from priory.runtime.threads import map_threads

_WORTH_THREADS = 20_000  # Rows, below which handing a column to a thread costs more than it saves.
BLOCK_CELLS = 4_000_000
"""About how many cells of a file are in memory at once."""


class RowBlock:
    """Some rows of a table. Here `frame` is a list of columns, each a list or a flat array."""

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
        cells = [self.frame[column] for column in columns]
        return self.map(
            lambda c: distinct_in_array(c) if isinstance(c, np.ndarray) else distinct_in_list(c),
            cells,
        )

    def numbers(self, column: int) -> Floats | None:
        """A column as float64 with NaN for blanks, if it is plainly numbers."""
        cells = self.frame[column]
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


class PandasBlock(RowBlock):
    """A pandas frame."""

    is_from_pandas = True

    def distinct(self, columns: Sequence[int]) -> list[Distinct]:
        """The distinct values of the columns at these positions."""
        return self.map(_distinct_in_pandas, [self._series(column) for column in columns])

    def numbers(self, column: int) -> Floats | None:
        """A column as float64 with NaN for blanks, if it is plainly numbers."""
        series = self._series(column)
        is_numeric = series.dtype.kind in "iuf"
        return series.to_numpy(np.float64, na_value=np.nan) if is_numeric else None

    def _series(self, column: int) -> Any:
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


class Cases:
    """Named columns whose rows come a block at a time, as often as they are asked for."""

    def __init__(self, columns: Sequence[str], backend: str = "polars", file: str = "") -> None:
        self.columns = tuple(columns)
        """The headings as written. They may be empty, and may repeat."""
        self.backend = backend
        """The kind of frame that results go out as: "polars", "pandas" or "pyarrow"."""
        self.file = file
        self.index: Any = None
        """A pandas frame's index."""
        self.has_decimal_commas = False
        """Whether 1,234 is known to be a little over 1."""

    def blocks(self) -> Iterator[RowBlock]:
        """The rows in order, in at least one block. A Polars block's own names are arbitrary."""
        raise NotImplementedError


class HeldCases(Cases):
    """Cases that are in memory already, as one block."""

    def __init__(self, columns: Sequence[object], block: RowBlock, backend: str = "polars") -> None:
        super().__init__([str(column) for column in columns], backend)
        self._block = block
        self.index = block.frame.index if block.is_from_pandas else None

    def blocks(self) -> Iterator[RowBlock]:
        """The one block."""
        yield self._block
