"""Lines of text into rows of cells: by Polars if they are regular, and else by the csv module."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from typing import TextIO

import numpy as np
import polars as pl

from priory.data.cases import BLOCK_CELLS
from priory.data.csv.dialect import FENCE, read_rows
from priory.data.forks import can_query_polars
from priory.runtime.arrays import Flags, Ints
from priory.runtime.errors import DataError

LONGEST_LINE = 50_000_000

_BLOCK_CHARACTERS = 8_000_000
_FIRST_CHARACTERS = 250_000
_LINES_IN_A_CELL = 100
_QUOTE, _NEWLINE, _RETURN = b'"\n\r'


def next_line(text: TextIO) -> str:
    """The rest of the current line."""
    line = text.readline(LONGEST_LINE)
    if len(line) == LONGEST_LINE:
        raise csv.Error(f"a line is longer than {LONGEST_LINE:,} characters")
    return line


class RowReader:
    """Reads the rows under a header, each padded to its width."""

    def __init__(self, text: TextIO, separator: str, width: int, file: str) -> None:
        self.has_ended = False
        self._text = text
        self._separator = separator
        self._schema = {str(column): pl.String for column in range(width)}
        self._file = file
        self._characters = _FIRST_CHARACTERS
        self._is_closed = False

    def read(self, first_row: int) -> tuple[pl.DataFrame, Flags]:
        """The next block of rows, and which of them are empty lines."""
        chunk = self._text.read(self._characters)
        self.has_ended = len(chunk) < self._characters
        chunk += next_line(self._text)
        if '"' in chunk:
            chunk += "".join(self._lines_to_close(chunk.count('"')))
        regular = self._read_regular(chunk) if can_query_polars() else None
        frame, is_empty = regular or self._read_any(chunk, first_row)
        if self._is_closed or "`" in chunk:
            end = self._fence(frame, is_empty, first_row)
            frame = frame.head(end).vstack(frame.clear(frame.height - end))
            is_empty = is_empty | (np.arange(frame.height) >= end)
        cells = max(frame.height, 1) * (frame.width + 4)  # A row has its own costs too.
        self._characters = min(_BLOCK_CHARACTERS, len(chunk) * BLOCK_CELLS // cells + 1)
        return frame, is_empty

    def _fence(self, frame: pl.DataFrame, is_empty: Flags, first_row: int) -> int:
        """How many rows come before a closing Markdown fence, which ends the table."""
        is_empty, end = is_empty.copy(), 0
        if not self._is_closed:
            cells = enumerate(frame.to_series().to_list())
            fences = (row for row, cell in cells if cell and cell.strip() == FENCE)
            end = next((row for row in fences if not any(frame.row(row)[1:])), -1)
            if end < 0:
                return frame.height
            self._is_closed = is_empty[end] = True
        if not is_empty[end:].all():
            reason = f"there is text below the {FENCE} that closes the table. Remove one of them."
            raise self._refusal(first_row + end + int(is_empty[end:].argmin()), reason)
        return end

    def _lines_to_close(self, quotes: int) -> Iterator[str]:
        for _ in range(_LINES_IN_A_CELL):
            if quotes % 2:
                yield (line := next_line(self._text))
                quotes += line.count('"')

    def _read_regular(self, chunk: str) -> tuple[pl.DataFrame, Flags] | None:
        # The first line keeps Polars from dropping a mark or guessing at compression.
        data = f"{self._separator.join(self._schema)}\n{chunk}".encode()
        lengths = _row_lengths(data + b"\n" * (data[-1] != _NEWLINE), self._separator)
        if lengths is None:
            return None
        with suppress(pl.exceptions.PolarsError):
            frame = pl.read_csv(data, separator=self._separator, schema=self._schema)
            if frame.height == len(lengths):
                is_alone = pl.first().str.len_bytes().fill_null(0) == pl.Series(lengths)
                is_blank = pl.first().str.strip_chars().fill_null("") == ""
                is_empty = frame.select(is_alone & is_blank).to_series().to_numpy()
                return frame, is_empty
        return None

    def _read_any(self, chunk: str, first_row: int) -> tuple[pl.DataFrame, Flags]:
        """Take what people type too: 5" nails, spaces around quotes, separators to spare."""
        lines = io.StringIO(chunk, newline="").readlines()
        count, width = len(lines), len(self._schema)
        reader = read_rows(self._and_beyond(lines), chunk, self._separator)
        rows: list[list[str]] = []
        is_empty = []
        start = 0
        try:
            for cells in reader:
                end = reader.line_num  # type: ignore[attr-defined]
                if end > start + 1:  # A quote that was left open must not swallow other rows.
                    list(read_rows(lines[start:end], lines[start], self._separator, strict=True))
                if len(cells) > width and "".join(cells[width:]).strip():
                    raise self._refusal(
                        first_row + len(rows),
                        f"there are {len(cells)} cells, but the header has {width}. "
                        f"Put quotes around a cell that holds {self._separator!r}.",
                    )
                rows.append(cells[:width] + [""] * (width - len(cells)))
                is_empty.append(len(cells) < 2 and not lines[start].strip())
                start = end
                if end >= count:
                    break
        except csv.Error:
            reason = 'a cell opens with " and is not properly closed. Close it, or remove the ".'
            most, end = csv.field_size_limit(), reader.line_num  # type: ignore[attr-defined]
            if sum(map(len, lines[start:end])) > most:
                reason = f"a cell has over {most:,} characters. Shorten it, unless {reason}"
            raise self._refusal(first_row + len(rows), reason) from None
        columns = [
            pl.Series(name, [cells[i] or None for cells in rows], pl.String)
            for i, name in enumerate(self._schema)
        ]
        return pl.DataFrame(columns), np.array(is_empty, bool)

    def _and_beyond(self, lines: list[str]) -> Iterator[str]:
        """The lines, and then as many more as an open quote asks for."""
        yield from lines[:]
        while True:
            lines.append(next_line(self._text))
            yield lines[-1]
            if not lines[-1]:
                return

    def _refusal(self, row: int, reason: str) -> DataError:
        return DataError(f"In {self._file}, row {row}: {reason}", row)


def _row_lengths(data: bytes, separator: str) -> Ints | None:
    """The bytes in each row after the first, or None if quotes or line ends are irregular."""
    array = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(array == _NEWLINE)
    if b"\r" in data and data.count(b"\r") != np.count_nonzero(array[ends - 1] == _RETURN):
        return None
    if b'"' in data:
        quotes = np.flatnonzero(array == _QUOTE)
        is_edge = np.zeros(256, bool)
        is_edge[[ord(separator), _QUOTE, _NEWLINE, _RETURN]] = True
        outside = np.concatenate([array[quotes[::2] - 1], array[quotes[1::2] + 1]])
        if len(quotes) % 2 or not is_edge[outside].all():
            return None
        ends = ends[np.searchsorted(quotes, ends) % 2 == 0]
    lengths: Ints = np.diff(ends) - 1 - (array[ends[1:] - 1] == _RETURN)
    return lengths
