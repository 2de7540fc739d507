"""The one way in for data: frames, files and plain columns, as `Cases`."""

import os
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import chain
from typing import Any

import numpy as np

from priory.data.cases import Cases, HeldCases, PandasBlock, RowBlock
from priory.data.forks import can_query_polars, fork_refusal
from priory.runtime.errors import DataError
from priory.runtime.whole_files import FilePath

_PARQUET_MARK = b"PAR1\x15"
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".parquet", ".pq")


def open_cases(
    source: Any, *, keep_empty_rows: bool = False, expected: Iterable[str] = ()
) -> Cases:
    """A frame, a mapping of columns, a list of rows as mappings, or a CSV, TSV or Parquet file.

    `keep_empty_rows` makes an empty line between others a row with nothing observed. The names
    that are `expected` help to tell a file's header from a title above it.
    """
    if isinstance(source, Cases):
        return source
    if isinstance(source, str | os.PathLike):
        return _open_file(source, keep_empty_rows, expected)
    if isinstance(source, Mapping):
        return _open_columns(source)
    if isinstance(source, list) and source and all(isinstance(row, Mapping) for row in source):
        headings = dict.fromkeys(chain.from_iterable(source))
        return _open_columns({name: [row.get(name) for row in source] for name in headings})
    if not is_frame(source):
        raise DataError(
            "Give the cases as a pandas, Polars or PyArrow frame, as {column: values}, or as the "
            f"path of a CSV, TSV or Parquet file, not as {type(source).__name__}."
        )
    library = library_of(source)
    if library == "pandas":
        return HeldCases(source.columns.tolist(), PandasBlock(source, range(len(source))), library)
    return _open_with_polars(source, library)


def open_column(cells: Any, name: str) -> Cases:
    """A flat list, array or series, as cases with one column of this name."""
    if library_of(cells) == "pandas" and hasattr(cells, "to_frame") and cells.ndim == 1:
        return open_cases(cells.to_frame(name=name))
    if library_of(cells) in ("polars", "pyarrow"):
        import polars as pl

        return open_cases(pl.Series(name, cells).to_frame())
    return _open_columns({name: cells})


def is_frame(source: object) -> bool:
    """Whether this is a table of pandas, Polars or PyArrow. It imports none of them."""
    return bool(library_of(source)) and hasattr(type(source), "columns")


def library_of(source: object) -> str:
    """Which of pandas, Polars and PyArrow an object is from, if any. It imports none of them."""
    for kind in type(source).__mro__:
        library = kind.__module__.partition(".")[0]
        if library in ("pandas", "polars", "pyarrow"):
            return library
    return ""


def _open_with_polars(source: Any, library: str) -> Cases:
    import polars as pl

    from priory.data.polars_block import ArrowBlock, PolarsBlock

    if library == "pyarrow":
        return HeldCases(source.column_names, ArrowBlock(source, range(len(source))), library)
    if isinstance(source, pl.LazyFrame) and not can_query_polars():
        raise fork_refusal("A LazyFrame cannot be collected", "Collect it before the fork")
    frame = source.collect() if isinstance(source, pl.LazyFrame) else source
    return HeldCases(frame.columns, PolarsBlock(frame, range(frame.height)), library)


def _open_columns(columns: Mapping[Any, Any]) -> Cases:
    cells = [_flat(name, column) for name, column in columns.items()]
    lengths = sorted(set(map(len, cells))) or [0]
    if len(lengths) > 1:
        raise DataError(f"The columns must be equally long, but have {lengths} rows.")
    return HeldCases(list(columns), RowBlock(cells, range(lengths[0])))


def _flat(name: str, cells: Any) -> Sequence[Any] | np.ndarray:
    if isinstance(cells, np.ndarray):
        if cells.ndim == 1:
            return cells.tolist() if type(cells) is not np.ndarray else cells  # It may be masked.
    elif isinstance(cells, Iterable) and not isinstance(cells, str | bytes | Mapping | Set):
        return cells if isinstance(cells, list | tuple) else list(cells)
    raise DataError(f"Give the values of {name} as a flat list, with one for each row.")


def _open_file(path: FilePath, keep_empty_rows: bool, expected: Iterable[str]) -> Cases:
    from priory.data.csv.reading import TextCases
    from priory.data.parquet import ArrowParquetCases, ParquetCases

    if not os.path.isfile(path):
        fault = "is not a regular file" if os.path.exists(path) else "does not exist"
        raise DataError(f"{path} {fault}. Give the path of a CSV, TSV or Parquet file.")
    with open(path, "rb") as file:
        is_parquet = os.fspath(path).lower().endswith(".parquet") or file.read(5) == _PARQUET_MARK
    if not is_parquet:
        return TextCases(path, keep_empty_rows, expected)
    return ParquetCases(path) if can_query_polars() else ArrowParquetCases(path)
