"""Cases in a Parquet file, or a folder of them."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import polars as pl

from priory.data.cases import BLOCK_CELLS, Cases, RowBlock
from priory.data.forks import fork_refusal
from priory.data.polars_block import ArrowBlock, PolarsBlock
from priory.runtime.errors import DataError
from priory.runtime.threads import spans
from priory.runtime.whole_files import FilePath

_DASK_INDEX = "__null_dask_index__"


class ParquetCases(Cases):
    """A Parquet file, read a slice of rows at a time."""

    def __init__(self, path: FilePath) -> None:
        super().__init__((), file=str(path))
        with _refusing(path):
            scan = pl.scan_parquet(_files(path), glob=False, hive_partitioning=os.path.isdir(path))
            self._scan = scan.drop(_DASK_INDEX, strict=False)
            self.columns = tuple(self._scan.collect_schema().names())
            self._rows: int = self._scan.select(pl.len()).collect().item()

    def blocks(self) -> Iterator[RowBlock]:
        """The rows in order."""
        for rows in spans(self._rows, _block_rows(self)) or [slice(0, 0)]:
            with _refusing(self.file):
                frame = self._scan[rows].collect()
            share = rows.stop / self._rows if self._rows else 1.0
            yield PolarsBlock(frame, range(rows.start, rows.stop), self.file, share)


class ArrowParquetCases(Cases):
    """The same through PyArrow, for a process in which Polars cannot read."""

    def __init__(self, path: FilePath) -> None:
        if find_spec("pyarrow") is None:
            raise fork_refusal(f"{path} cannot be read", "Install pyarrow")
        from pyarrow.dataset import dataset

        folder = os.path.abspath(path) if os.path.isdir(path) else None
        with _refusing(path, ValueError, OSError):
            self._files = dataset(
                _files(path), partitioning=folder and "hive", partition_base_dir=folder
            )
        names = [name for name in self._files.schema.names if name != _DASK_INDEX]
        super().__init__(names, file=str(path))

    def blocks(self) -> Iterator[RowBlock]:
        """The rows in order."""
        done, columns = 0, list(self.columns)
        with _refusing(self.file, ValueError, OSError):
            total, size = self._files.count_rows(use_threads=False), _block_rows(self)
            for batch in self._files.to_batches(columns, batch_size=size, use_threads=False):
                rows = range(done, done := done + len(batch))
                yield ArrowBlock(batch, rows, self.file, done / max(total, 1))
        if not done:
            yield ArrowBlock(self._files.schema.empty_table().select(columns), range(0), self.file)


def _files(path: FilePath) -> list[str]:
    """The file, or a folder's files with part.2 before part.10, as Spark and Dask write them."""
    whole = Path(path).absolute()
    if not whole.is_dir():
        return [str(whole)]
    files = [
        str(file)
        for file in whole.rglob("*")
        if file.suffix.lower() in (".parquet", ".pq", ".parq")
        and file.is_file()
        and not any(part[0] in "._" for part in file.relative_to(whole).parts)
    ]
    if not files:
        raise DataError(f"{path} is a folder with no Parquet files. Give the path of a table.")
    return sorted(files, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))


def _block_rows(cases: Cases) -> int:
    return BLOCK_CELLS // (len(cases.columns) + 4) + 1


@contextmanager
def _refusing(path: FilePath, *faults: type[Exception]) -> Iterator[None]:
    caught: tuple[Any, ...] = (pl.exceptions.PolarsError, pl.exceptions.PanicException, *faults)
    try:
        yield
    except DataError:
        raise
    except caught as fault:
        reason = str(fault).partition("\n")[0]
        raise DataError(
            f"{path} cannot be read as Parquet ({reason}). Write the file again."
        ) from None
