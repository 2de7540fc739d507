"""What type checkers are told about tables. Nothing here imports a library of frames."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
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


class TableOptions(TypedDict, total=False):
    """How to read a table. Every call that reads one takes these keywords, and `missing`."""

    exclude: Iterable[str] | str
    """Columns to pass over, even if they are named like a variable."""


OneSequence: TypeAlias = "OneTable | Sequence[Cell | Mapping[Any, Cell]] | Iterator[Cell]"
"""One sequence of readings. Any other list is taken for several."""


class ReadOptions(TableOptions, total=False):
    """All the keywords that say how to read a table, for an overload to list in one word."""

    missing: Missing


class SequenceOptions(TableOptions, total=False):
    """How to read a table of steps. Every call on a model over time takes these, and `missing`."""


class SequenceReadOptions(SequenceOptions, total=False):
    """All the keywords that say how to read sequences, for an overload to list in one word."""

    missing: Missing
