"""Cases in a Parquet file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import polars as pl

from priory.data.cases import BLOCK_CELLS, Cases, RowBlock
from priory.data.forks import fork_refusal
from priory.data.polars_block import ArrowBlock, PolarsBlock
from priory.runtime.errors import DataError
from priory.runtime.threads import spans
from priory.runtime.whole_files import FilePath


class ParquetCases(Cases):
    """A Parquet file, read a slice of rows at a time."""

    def __init__(self, path: FilePath) -> None:
        super().__init__((), file=str(path))
        with _refusing(path):
            self._scan = pl.scan_parquet(os.path.abspath(path), glob=False, hive_partitioning=False)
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
        import pyarrow.parquet as pq

        self._path = os.fspath(path)
        with _refusing(path, ValueError, OSError):
            self._schema = pq.read_schema(self._path)
        super().__init__(self._schema.names, file=str(path))

    def blocks(self) -> Iterator[RowBlock]:
        """The rows in order."""
        import pyarrow.parquet as pq

        done = 0
        with _refusing(self.file, ValueError, OSError), pq.ParquetFile(self._path) as file:
            for batch in file.iter_batches(_block_rows(self), use_threads=False):
                rows = range(done, done := done + len(batch))
                yield ArrowBlock(batch, rows, self.file, done / file.metadata.num_rows)
        if not done:
            yield ArrowBlock(self._schema.empty_table(), range(0), self.file)


def _block_rows(cases: Cases) -> int:
    return BLOCK_CELLS // (len(cases.columns) + 4) + 1


@contextmanager
def _refusing(path: FilePath, *faults: type[Exception]) -> Iterator[None]:
    caught: tuple[Any, ...] = (pl.exceptions.PolarsError, pl.exceptions.PanicException, *faults)
    try:
        yield
    except caught as fault:
        reason = str(fault).partition("\n")[0]
        raise DataError(
            f"{path} cannot be read as Parquet ({reason}). Write the file again."
        ) from None
