"""Cases in a Parquet file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from priory.core.errors import DataError
from priory.core.threads import spans
from priory.data.blocks import Block
from priory.data.cases import BLOCK_CELLS, Cases
from priory.data.polars_block import PolarsBlock


class ParquetCases(Cases):
    """A Parquet file, read a slice of rows at a time."""

    def __init__(self, path: str) -> None:
        super().__init__((), file=path)
        with self._refusing():
            self._scan = pl.scan_parquet(os.path.abspath(path), glob=False, hive_partitioning=False)
            self.columns = tuple(self._scan.collect_schema().names())
            self._rows: int = self._scan.select(pl.len()).collect().item()

    def blocks(self) -> Iterator[Block]:
        """The rows in order."""
        size = BLOCK_CELLS // (len(self.columns) + 4) + 1
        for rows in spans(self._rows, size) or [slice(0, 0)]:
            with self._refusing():
                frame = self._scan[rows].collect()
            share = rows.stop / self._rows if self._rows else 1.0
            yield PolarsBlock(frame, range(rows.start, rows.stop), self.file, share)

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as fault:
            reason = str(fault).partition("\n")[0]
            raise DataError(
                f"{self.file} cannot be read as Parquet ({reason}). Write the file again."
            ) from None
