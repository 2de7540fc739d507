"""Cases in a CSV or TSV file. Every cell stays text, exactly as written."""

import csv
import gzip
import io
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO

import numpy as np
import polars as pl

from priory.data.cases import BLOCK_CELLS, Cases, RowBlock
from priory.data.csv.cells import LONGEST_LINE, RowReader, next_line
from priory.data.csv.dialect import find_dialect
from priory.data.forks import can_query_polars
from priory.data.polars_block import PolarsBlock
from priory.runtime.arrays import Flags, Ints
from priory.runtime.errors import DataError
from priory.runtime.whole_files import FilePath

_GLANCED_LINES = 60
_GLANCED_CHARACTERS = 1_000_000


class TextCases(Cases):
    """A text file, read some megabytes at a time."""

    def __init__(self, path: FilePath, keep_empty_rows: bool, expected: Iterable[str]) -> None:
        super().__init__((), file=str(path))
        self._path = os.fspath(path)
        with self._open() as (text, _):
            dialect = find_dialect(self._first_lines(text), expected)
        if dialect is None:
            raise DataError(f"{path} is empty. It needs a header that names the columns.")
        self._dialect = dialect
        self.columns = tuple(dialect.headings)
        self.has_decimal_commas = dialect.separator == ";" and len(self.columns) > 1
        self._keeps_empty_rows = keep_empty_rows or len(self.columns) == 1

    def blocks(self) -> Iterator[RowBlock]:
        """The rows in order."""
        row = self._dialect.header_row + 1
        size = max(os.path.getsize(self._path), 1)
        held_back = 0  # Empty lines count only once a row follows them.
        with self._open() as (text, raw):
            for _ in range(self._dialect.header_lines):
                next_line(text)
            reader = RowReader(text, self._dialect.separator, len(self.columns), self.file)
            while True:
                frame, is_empty = reader.read(row)
                numbers: Ints = np.arange(row, row + frame.height)
                row += frame.height
                if not self._keeps_empty_rows:
                    if is_empty.any():
                        frame, numbers = _only(frame, ~is_empty), numbers[~is_empty]
                elif is_empty.all():
                    held_back += frame.height
                    frame, numbers = frame.clear(), numbers[:0]
                else:
                    yield from self._empty_blocks(
                        frame, int(numbers[0]), held_back, raw.tell() / size
                    )
                    held_back = int(is_empty[::-1].argmin())
                    frame = frame.head(frame.height - held_back)
                yield PolarsBlock(frame, numbers[: frame.height], self.file, raw.tell() / size)
                if reader.has_ended:
                    return

    def _empty_blocks(
        self, like: pl.DataFrame, end: int, count: int, share: float
    ) -> Iterator[RowBlock]:
        size = BLOCK_CELLS // like.width + 1
        for start in range(end - count, end, size):
            numbers = np.arange(start, min(start + size, end))
            yield PolarsBlock(like.clear(len(numbers)), numbers, self.file, share)

    def _first_lines(self, text: TextIO) -> list[str]:
        lines: list[str] = []
        filled = size = 0
        while filled < _GLANCED_LINES and (size < _GLANCED_CHARACTERS or filled < 4):
            line = next_line(text)
            if not line or size > LONGEST_LINE:
                break
            if "\0" in line:
                raise UnicodeError
            lines.append(line)
            filled += bool(line.strip(" ,;\t\r\n"))
            size += len(line) + 8
        return lines

    @contextmanager
    def _open(self) -> Iterator[tuple[TextIO, io.BufferedReader]]:
        try:
            with open(self._path, "rb") as raw:
                data = gzip.GzipFile(fileobj=raw) if self._path.lower().endswith(".gz") else raw
                yield io.TextIOWrapper(data, "utf-8-sig", newline=""), raw
        except UnicodeError:
            raise DataError(
                f'{self.file} is not UTF-8 text. Save it as "CSV UTF-8", or as Parquet.'
            ) from None
        except (gzip.BadGzipFile, EOFError, zlib.error, csv.Error) as fault:
            raise DataError(f"{self.file} cannot be read: {fault}. Write it again.") from None


def _only(frame: pl.DataFrame, rows: Flags) -> pl.DataFrame:
    if can_query_polars():
        return frame.filter(rows)
    return pl.DataFrame([column.gather(np.flatnonzero(rows)) for column in frame])
