"""What type checkers are told about tables. Nothing here imports a library of frames."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, TypedDict

import numpy as np

from priory.runtime.whole_files import FilePath

if TYPE_CHECKING:
    import polars as pl


class PandasLike(Protocol):
    """A pandas frame or series, which its shape identifies even where pandas has no types."""

    @property
    def iloc(self) -> Any:
        """Rows by position."""

    @property
    def iat(self) -> Any:
        """One cell, which a Dask frame cannot give."""


class Shaped(Protocol):
    """An array, a series or a frame, of any library."""

    @property
    def shape(self) -> Any:
        """Its rows, and then its columns."""


PolarsTable: TypeAlias = "pl.DataFrame | pl.LazyFrame | FilePath | Mapping[Any, Any]"

ToPolars: TypeAlias = "PolarsTable | Sequence[Any]"
"""The data whose results come back as a Polars frame."""

OneTable: TypeAlias = "Shaped | pl.LazyFrame | FilePath | Mapping[Any, Any]"
"""The data that is one sequence, whatever it holds."""

Cell: TypeAlias = str | float | np.generic | None

Polars: TypeAlias = Literal["polars"] | None
Pandas: TypeAlias = Literal["pandas"]


Missing = Iterable[object] | str | None
"""The values that mean "not observed", in place of the usual ones."""

By: TypeAlias = str | Sequence[str] | Shaped | Literal[False] | None
Time: TypeAlias = str | Shaped | Sequence[Any] | Literal[False] | None
Every: TypeAlias = "str | float | timedelta | np.timedelta64 | None"


class TableOptions(TypedDict, total=False):
    """How to read a table. Every call that reads one takes these keywords, and `missing`."""

    exclude: Iterable[str] | str
    """Columns to pass over, even if they are named like a variable."""
    sheet: str | int | None
    """Which sheet of a workbook to read."""
    decimal: str | None
    """The decimal mark, "." or ",", for cells such as 1.234 that could be read either way."""


OneSequence: TypeAlias = "OneTable | Sequence[Cell | Mapping[Any, Cell]] | Iterator[Cell]"
"""One sequence of readings. Any other list is taken for several."""


Unknown: TypeAlias = Literal["refuse", "blank"]
"""What to do with a value that a model lacks."""


class PredictOptions(TableOptions, total=False):
    """All the keywords that say how to read cases to score, for an overload to list in one word."""

    missing: Missing
    unknown: Unknown


class SequenceOptions(TableOptions, total=False):
    """How to read a table of steps. Every call on a model over time takes these, and `missing`."""

    by: By
    """The column, or columns, with one value for each sequence. False: the table is one."""
    time: Time
    """The column of times; by default a date index, or the only column of dates. False: none."""
    every: Every
    """The length of a step, such as "1d" or 0.5. With "row", each row is a step."""
    day_first: bool | None
    """Whether 01/02/2024 is in February, where no other date settles it."""


class SequenceReadOptions(SequenceOptions, total=False):
    """All the keywords that say how to read sequences, for an overload to list in one word."""

    missing: Missing
