"""Cases in a CSV or TSV file. Every cell stays text, exactly as written."""

import codecs
import csv
import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import IO, Any, TextIO

from priory.core.labels import Labels
from priory.data.cases import TextStyle
from priory.data.csv.cells import LONGEST_LINE, RowReader, next_line
from priory.data.csv.dialect import find_dialect
from priory.data.grids import GridCases, Lines
from priory.data.headers import GLANCED_ROWS
from priory.data.number_spellings import DecimalMarks, marks_shown
from priory.runtime.errors import DataError
from priory.runtime.text import NOT_TEXT, find_encoding
from priory.runtime.whole_files import FilePath

_GLANCED_CHARACTERS = 1_000_000
_BYTES_AT_ONCE = 1 << 18


class TextCases(GridCases):
    """A text file, read some megabytes at a time."""

    def __init__(self, path: FilePath, keep_empty_rows: bool, expected: Labels) -> None:
        super().__init__((), file=str(path))
        self._path = os.fspath(path)
        with self._open() as (text, _):
            lines = self._first_lines(text)
        if (dialect := find_dialect(lines, expected)) is None:
            raise DataError(f"{path} is empty. It needs a header that names the columns.")
        self._dialect = dialect
        self._line_end = "\r\n" if lines[0].endswith("\r\n") else "\n"
        self._lay_out(dialect.rows, dialect.row_numbers, keep_empty_rows)
        # Spreadsheets separate cells with semicolons where the decimal mark is a comma.
        self._has_semicolons = dialect.separator == ";" and len(self.columns) > 1
        cells = [cell for row in dialect.rows[1:] for cell in row]
        may_be_foreign = self._has_semicolons or any("," in cell for cell in cells)
        self._first_marks = marks_shown(cells) if may_be_foreign else {"."}
        self.decimal_marks = DecimalMarks(
            self._decimal_mark,
            trusts_points=self._first_marks == {"."} or not self._leans_to_commas,
        )

    def text_style(self) -> TextStyle:
        """The file's own dialect."""
        with self._open() as (_, source):
            while not source.encoding and source.next_piece():
                pass
        marks = self._first_marks or {"," if self._has_semicolons else "."}
        has_commas = (self.decimal_marks.given or "".join(marks)) == ","
        separator = self._dialect.separator
        return TextStyle(
            separator,
            has_commas and separator != ",",
            source.encoding or "utf_8",
            self._line_end,
        )

    @property
    def _leans_to_commas(self) -> bool:
        return self._has_semicolons or "," in self._first_marks

    def _decimal_mark(self, mark: str) -> str:
        """The decimal mark, by the other columns, for a cell such as 1.234 that has this mark."""
        marks = self._first_marks or self._all_marks
        if not marks:
            return mark if (mark == ",") == self._has_semicolons else ""
        # Among commas that separate cells, 1,2 is as likely a list as a number.
        return "" if len(marks) > 1 or {self._dialect.separator} == marks else min(marks)

    @cached_property
    def _all_marks(self) -> set[str]:
        for block in self.blocks():
            columns = block.distinct(range(len(self.columns)))
            if marks := marks_shown(text for each in columns for text in each.values if text):
                return marks
        return set()

    def _lines(self) -> Iterator[Lines]:
        row, size = self._first_row, max(os.path.getsize(self._path), 1)
        with self._open() as (text, source):
            for _ in range(self._dialect.header_lines):
                next_line(text)
            reader = RowReader(text, self._dialect.separator, len(self.columns), self.file)
            while not reader.has_ended:
                frame, is_empty = reader.read(row)
                row += frame.height
                yield frame, is_empty, source.file.tell() / size

    def _first_lines(self, text: TextIO) -> list[str]:
        lines: list[str] = []
        filled = size = 0
        while filled < GLANCED_ROWS and (size < _GLANCED_CHARACTERS or filled < 4):
            line = next_line(text)
            if not line or size > LONGEST_LINE:
                break
            if line.count("\0") > 1 and not filled:  # Binary, or UTF-16 with no mark.
                raise UnicodeError
            lines.append(line)
            filled += bool(line.strip(" ,;\t\r\n"))
            size += len(line) + 8
        return lines

    @contextmanager
    def _open(self) -> Iterator[tuple[TextIO, "_AsUtf8"]]:
        try:
            with open(self._path, "rb") as file:
                source = _AsUtf8(file, self._path.lower().endswith(".gz"))
                yield io.TextIOWrapper(io.BufferedReader(source), "utf-8-sig", newline=""), source
        except UnicodeError:
            advice = 'Save it as "CSV UTF-8", as .xlsx or as Parquet.'
            raise DataError(f"{self.file} {NOT_TEXT}, or it mixes them. {advice}") from None
        except (gzip.BadGzipFile, EOFError, zlib.error, csv.Error) as fault:
            raise DataError(f"{self.file} cannot be read: {fault}. Write it again.") from None


class _AsUtf8(io.RawIOBase):
    """A file's text as UTF-8. The first piece that is not ASCII shows its encoding."""

    def __init__(self, file: IO[bytes], is_gzipped: bool) -> None:
        self.file, self.encoding = file, ""
        self._data = gzip.GzipFile(fileobj=file) if is_gzipped else file
        self._decoder: codecs.IncrementalDecoder | None = None
        self._ahead = self._returns = b""
        self._ready = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (count := self._ready.readinto(buffer)) and (piece := self.next_piece()):
            # Python's csv module, on Windows, ends lines with a return too many.
            text = self._returns + (
                self._decoder.decode(piece).encode() if self._decoder else piece
            )
            self._returns = text[-2:][len(text[-2:].rstrip(b"\r")) :] if self._ahead else b""
            text = text[: len(text) - len(self._returns)]
            self._ready = io.BytesIO(text.replace(b"\r\r\n", b"\r\n") if b"\r" in text else text)
        return count

    def next_piece(self) -> bytes:
        """Some more bytes, as they are in the file."""
        piece = self._ahead + self._data.read(_BYTES_AT_ONCE)
        if not self.encoding and not piece.isascii():
            piece += self._data.readline(_BYTES_AT_ONCE)
            # Cut at the end of a line and at an even length, so as to split no character.
            end = max(piece.rfind(b"\n"), piece.rfind(b"\r")) + 1
            is_whole = len(piece) < _BYTES_AT_ONCE or piece[:end].isascii()
            self.encoding = find_encoding(piece if is_whole else piece[: end - end % 2])
            if not self.encoding.startswith("utf_8"):
                self._decoder = codecs.getincrementaldecoder(self.encoding)()
        self._ahead = self._data.read(1)
        return piece
