"""The one way in for data: frames, files and plain columns, as `Cases`."""

import os
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import chain
from typing import Any

import numpy as np

from priory.core.labels import Labels
from priory.data.cases import Cases, HeldCases, PandasBlock, RowBlock
from priory.data.forks import can_query_polars, fork_refusal
from priory.runtime.errors import DataError
from priory.runtime.whole_files import FilePath

_PARQUET_MARK = b"PAR1\x15"
_ZIP_MARK = b"PK\x03\x04"
_WORKBOOKS = (".xlsx", ".xlsm")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".parquet", ".pq", *_WORKBOOKS)


def open_cases(
    source: Any,
    *,
    keep_empty_rows: bool = False,
    expected: Iterable[str] = (),
    sheet: str | int | None = None,
    decimal: str | None = None,
) -> Cases:
    """A frame, a mapping of columns, a list of rows as mappings, or a file.

    `keep_empty_rows` makes an empty line between others a row with nothing observed. The names
    that are `expected` help to tell a file's header from a title above it.
    """
    if isinstance(source, Cases):
        return source
    if decimal not in (None, ".", ","):
        raise DataError(f'decimal= is "." or ",", not {decimal!r}.')
    if isinstance(source, str | os.PathLike):
        cases = _open_file(source, keep_empty_rows, expected, sheet)
    else:
        cases = _open_held(source)
    cases.decimal_marks.given = decimal or ""
    return cases


def _open_held(source: Any) -> Cases:
    if isinstance(source, Mapping):
        return _open_columns(source)
    if isinstance(source, list) and source and all(isinstance(row, Mapping) for row in source):
        headings = dict.fromkeys(chain.from_iterable(source))
        return _open_columns({name: [row.get(name) for row in source] for name in headings})
    if not is_frame(source):
        raise DataError(
            "Give the cases as a pandas, Polars or PyArrow frame, as {column: values}, or as the "
            f"path of a CSV, TSV, Excel or Parquet file, not as {type(source).__name__}."
        )
    library = library_of(source)
    if library == "pandas":
        return HeldCases(source.columns.tolist(), PandasBlock(source, range(len(source))), library)
    return _open_with_polars(source, library)


def open_column(cells: Any, name: str) -> Cases:
    """A flat list, array or series, as cases with one column of this name."""
    library = library_of(cells)
    if library == "pandas" and getattr(cells, "ndim", 0) == 1:
        import pandas as pd

        series = cells if isinstance(cells, pd.Series) else pd.Series(cells, copy=False)
        return _open_held(series.to_frame(name=name))
    if library == "pyarrow" and not is_frame(cells):
        import pyarrow as pa

        return _open_held(pa.table([cells], [name]))
    if library == "polars" and not is_frame(cells):
        return _open_held(cells.alias(name).to_frame())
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
    lengths = sorted({c.rows if isinstance(c, RowBlock) else len(c) for c in cells}) or [0]
    if len(lengths) > 1:
        raise DataError(f"The columns must be equally long, but have {lengths} rows.")
    return HeldCases(list(columns), RowBlock(cells, range(lengths[0])))


def _flat(name: str, cells: Any) -> Sequence[Any] | np.ndarray | RowBlock:
    if library_of(cells) and not is_frame(cells) and hasattr(cells, "__len__"):
        (block,) = open_column(cells, "cells").blocks()
        return block
    if isinstance(cells, np.ndarray):
        if cells.ndim == 1:
            return cells.tolist() if type(cells) is not np.ndarray else cells  # It may be masked.
    elif isinstance(cells, Iterable) and not isinstance(cells, str | bytes | Mapping | Set):
        return cells if isinstance(cells, list | tuple) else list(cells)
    raise DataError(f"Give the values of {name} as a flat list, with one for each row.")


def _open_file(
    path: FilePath, keep_empty_rows: bool, expected: Iterable[str], sheet: str | int | None
) -> Cases:
    kind = "parquet" if os.path.isdir(path) else _kind_of_file(path)
    if sheet is not None and kind != "workbook":
        raise DataError(f"{path} is no workbook, so it has no sheets. Leave out sheet= (--sheet).")
    names = Labels(dict.fromkeys(expected), are_states=False)
    if kind == "workbook":
        from priory.data.workbooks import WorkbookCases

        return WorkbookCases(path, keep_empty_rows, names, sheet)
    if kind == "parquet":
        from priory.data.parquet import ArrowParquetCases, ParquetCases

        return ParquetCases(path) if can_query_polars() else ArrowParquetCases(path)
    from priory.data.csv.reading import TextCases

    return TextCases(path, keep_empty_rows, names)


def _kind_of_file(path: FilePath) -> str:
    """By its first bytes too, because a pipe has no name."""
    if not os.path.isfile(path):
        fault = "is not a regular file" if os.path.exists(path) else "does not exist"
        raise DataError(f"{path} {fault}. Give the path of a CSV, TSV, Excel or Parquet file.")
    with open(path, "rb") as file:
        start, name = file.read(5), os.fspath(path).lower()
    if name.endswith(".parquet") or start == _PARQUET_MARK:
        return "parquet"
    return "workbook" if name.endswith(_WORKBOOKS) or start.startswith(_ZIP_MARK) else "text"
