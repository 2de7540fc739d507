"""Rows that Polars holds: its own frames, PyArrow's, and every file's."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import polars as pl

from priory.data.cases import Categories, RowBlock
from priory.data.distinct import FEW_VALUES, Distinct, distinct_in_array, distinct_in_list
from priory.data.forks import can_query_polars
from priory.runtime.arrays import Floats

_FEW_ROWS = 400  # Up to here, Python gets through a column before Polars has planned a query.
_GLANCED_ROWS = 1000


class PolarsBlock(RowBlock):
    """A Polars frame."""

    def distinct(self, columns: Sequence[int]) -> list[Distinct]:
        """The distinct values of the columns at these positions."""
        series = [self.cells(column) for column in columns]
        if self.rows <= _FEW_ROWS or not can_query_polars():
            return [_distinct_in_few(column) for column in series]
        found = self.map(_distinct_or_categories, series)
        pending = [i for i, each in enumerate(found) if not isinstance(each, Distinct)]
        if pending:  # One query for them all: planning each costs as much as 100,000 rows.
            coded = pl.DataFrame([found[i][1].alias(str(i)) for i in pending])
            query = [_physical(pl.nth(n), *found[i]) for n, i in enumerate(pending)]
            for i, column in zip(pending, coded.select(query).get_columns(), strict=True):
                indexes = column.to_numpy()
                found[i] = Distinct(found[i][0], indexes.view(f"i{indexes.itemsize}"))
        return found

    def numbers(self, column: int) -> Floats | None:
        """A column as float64 with NaN for blanks, if it is plainly numbers."""
        series = self.cells(column)
        if series.dtype != pl.String and not series.dtype.is_numeric():
            return None
        numbers = series.cast(pl.Float64, strict=False)
        return numbers.to_numpy() if numbers.null_count() == series.null_count() else None

    def categories(self, column: int) -> Categories | None:
        """A column's declared categories, if it has any."""
        dtype = self.frame.to_series(column).dtype
        return Categories(tuple(dtype.categories), True) if isinstance(dtype, pl.Enum) else None

    def _head(self, rows: int) -> Any:
        return self.frame.slice(0, rows)

    def cells(self, column: int) -> pl.Series:
        """A column, as a Polars series."""
        series: pl.Series = self.frame.to_series(column)
        return series


class ArrowBlock(PolarsBlock):
    """A PyArrow table. Only the columns that are read go to Polars."""

    def categories(self, column: int) -> Categories | None:
        """The dictionary of a column, if that is ordered."""
        cells = self.frame.column(column)
        if not getattr(cells.type, "ordered", False):
            return None
        whole = cells.combine_chunks() if hasattr(cells, "chunks") else cells
        return Categories(tuple(whole.dictionary.to_pylist()), True)

    def cells(self, column: int) -> pl.Series:
        """A column, as a Polars series."""
        try:
            return pl.Series(self.frame.column(column))
        except pl.exceptions.PolarsError:  # It has no such type.
            return pl.Series(self.frame.column(column).to_pylist(), dtype=pl.Object)


def _distinct_in_few(series: pl.Series) -> Distinct:
    if series.dtype.is_float():
        return distinct_in_array(series.to_numpy())
    return distinct_in_list(series.to_list())


def _distinct_or_categories(series: pl.Series) -> Distinct | tuple[list[str], pl.Series]:
    """The column's distinct values, or else its categories and a column that is coded by them."""
    dtype = series.dtype
    if isinstance(dtype, pl.Enum):
        return dtype.categories.to_list(), series
    if isinstance(dtype, pl.Categorical):
        # Such columns share one list of categories, which may be far longer than this one needs.
        shared = list(islice(dtype.categories, 4 * FEW_VALUES + 1))
        if len(shared) <= 4 * FEW_VALUES:
            return [category or "" for category in shared], series
        return _text_as_categories(series.cast(pl.String))
    if dtype == pl.String:
        return _text_as_categories(series)
    if dtype == pl.Boolean:
        return Distinct((False, True), series.cast(pl.Int8).fill_null(-1).to_numpy())
    if dtype.is_float() or (dtype.is_integer() and _fits_floats(series)):
        return distinct_in_array(series.to_numpy())
    return distinct_in_list(series.to_list())


def _fits_floats(integers: pl.Series) -> bool:
    """Whether NumPy, which needs floats to hold blanks, can take the column exactly."""
    narrow = integers.cast(pl.Int32, strict=False)
    return integers.dtype != pl.Int128 and narrow.null_count() == integers.null_count()


def _text_as_categories(series: pl.Series) -> tuple[list[str], pl.Series]:
    """The first rows often show every value, which saves a pass to look for them."""
    seen = dict.fromkeys(series.head(_GLANCED_ROWS).to_list())
    values = [value for value in seen if value is not None]
    coded = series.cast(pl.Enum(values), strict=False)
    if coded.null_count() > series.null_count():
        missed = series.filter(coded.is_null()).drop_nulls()
        values += missed.unique(maintain_order=True).to_list()
        coded = series.cast(pl.Enum(values))
    return values, coded


def _physical(column: pl.Expr, categories: list[str], series: pl.Series) -> pl.Expr:
    """A categorical column's own codes, with blanks as the bits of -1."""
    codes, count = column.to_physical(), len(categories)
    if count < 2**7 and isinstance(series.dtype, pl.Enum):
        return codes.fill_null(2**8 - 1) if series.has_nulls() else codes
    return codes.cast(pl.Int16 if count < 2**15 else pl.Int32).fill_null(-1)
