"""Excel workbooks: a sheet as cases, and frames as a sheet."""

import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple

import numpy as np
import polars as pl

from priory.core.labels import Labels
from priory.data.forks import can_query_polars, fork_refusal
from priory.data.grids import GridCases, Lines
from priory.data.headers import GLANCED_ROWS, find_header, names_among
from priory.data.matching import Markers
from priory.data.number_spellings import DecimalMarks, Doubtful, currencies, marks_shown, respell
from priory.runtime.errors import DataError, TooLarge
from priory.runtime.settings import fits_in_memory, require_memory
from priory.runtime.whole_files import FilePath
from priory.runtime.wording import listing

MOST_ROWS, MOST_COLUMNS, _LONGEST_CELL = 1_048_576, 16_384, 32_767

_BYTES_A_CELL = 100
_FAR_LARGER = 4
_MARKERS = Markers(None)
_MOMENT = "yyyy-mm-dd hh:mm:ss"
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>')
_EXTENT = re.compile(rb'dimension ref="(?:[A-Z]+\d+:)([A-Z]{1,3})(\d+)"')
_CODE = re.compile(r"\s*[+-]?(0\d|\d{16}).*")  # As a number it would lose its zeros or its digits.
_DATE = re.compile(r"(19|[2-9]\d)\d\d-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?")


class _Sheet(NamedTuple):
    name: str
    cells: pl.DataFrame
    rows: list[list[str]]
    """The header, and the first rows under it that hold something."""
    row_numbers: list[int]


class WorkbookCases(GridCases):
    """One sheet, held in memory. Its cells become text, with every digit of a number."""

    def __init__(
        self, path: FilePath, keep_empty_rows: bool, expected: Labels, sheet: str | int | None
    ) -> None:
        super().__init__((), file=str(path))
        if not can_query_polars():
            raise fork_refusal(f"{path} cannot be read", "Read it before the fork")
        import fastexcel

        with _refusing(path, fastexcel.FastExcelError):
            _check_size(path)
            book = fastexcel.read_excel(os.fspath(path))
            names = book.sheet_names if sheet is None else [_named(book.sheet_names, sheet, path)]
            sheets = [_glance(book, name, expected, sheet is not None) for name in names]
            chosen = _chosen([each for each in sheets if each], expected, path)
            numbers = book.load_sheet(chosen.name, header_row=None, skip_rows=0, dtypes="float")
        self._cells = _with_every_digit(chosen.cells, numbers.to_polars())[chosen.row_numbers[0] :]
        self._lay_out(chosen.rows, chosen.row_numbers, keep_empty_rows)
        self.decimal_marks = DecimalMarks(self._decimal_mark)
        if len(names) > 1:
            self.notes[f"The cases are those of the sheet {chosen.name}."] = None

    def _lines(self) -> Iterator[Lines]:
        is_blank = pl.all().str.strip_chars().fill_null("") == ""
        yield self._cells, self._cells.select(pl.all_horizontal(is_blank)).to_series().to_numpy(), 1

    def _decimal_mark(self, mark: str) -> str:
        # Cells that hold real numbers have points, so only commas in text say anything.
        texts = (cell for row in self._cells.iter_rows() for cell in row if cell and "," in cell)
        marks = {"."} if mark == "." else marks_shown(texts)
        return marks.pop() if len(marks) == 1 else ""


def write_workbook(
    frames: Iterable[pl.DataFrame], file: IO[bytes], kept: Sequence[str], marks: DecimalMarks
) -> None:
    """Write frames as one sheet, in which no text is a formula or a link.

    In the first columns, which are a user's own, text that is plainly numbers or dates becomes so.
    """
    import xlsxwriter

    with TemporaryDirectory(prefix="priory-") as folder:
        options = {"constant_memory": True, "tmpdir": folder, "remove_timezone": True}
        with xlsxwriter.Workbook(file, options | {"use_zip64": True}) as book:
            sheet, row = book.add_worksheet(), 1
            day, moment = (book.add_format({"num_format": f}) for f in ("yyyy-mm-dd", _MOMENT))
            sheet.freeze_panes(1, 0)
            for frame in frames:
                _check_fits(frame, row)
                if row == 1:
                    for place, name in enumerate([*kept, *frame.columns[len(kept) :]]):
                        sheet.set_column(place, place, min(max(len(name) + 2, 11), 40))
                        _write_cell(sheet, 0, place, name or None, day, moment)
                columns = [
                    _typed(column, marks) if place < len(kept) else column.to_list()
                    for place, column in enumerate(frame)
                ]
                for number, cells in enumerate(zip(*columns, strict=True), row):
                    for place, cell in enumerate(cells):
                        _write_cell(sheet, number, place, cell, day, moment)
                row += frame.height


def _write_cell(sheet: Any, row: int, column: int, cell: Any, day: Any, moment: Any) -> None:
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif isinstance(cell, int | float) and abs(cell) < (1e15 if type(cell) is int else np.inf):
        sheet.write_number(row, column, cell)
    elif hasattr(cell, "toordinal") and cell.year > 1900:
        has_time = isinstance(cell, datetime) and cell.time() != datetime.min.time()
        sheet.write_datetime(row, column, cell, moment if has_time else day)
    elif cell is not None and cell == cell:
        if len(text := str(cell)) > _LONGEST_CELL:
            reason = f"has over {_LONGEST_CELL:,} characters, which a workbook cannot hold"
            raise DataError(f"A cell in row {row + 1} {reason}. Write a .csv file.", row + 1)
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for markup.
            sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
        else:
            sheet.write_string(row, column, text)


def _typed(column: pl.Series, marks: DecimalMarks) -> list[Any]:
    cells: list[Any] = column.to_list()
    if column.dtype != pl.String:
        return cells
    texts = [text for text in dict.fromkeys(cells) if text not in _MARKERS]
    try:
        if all(map(_DATE.fullmatch, texts)):
            typed: dict[Any, Any] = {text: datetime.fromisoformat(text) for text in texts}
        else:
            mark = marks.of_column(texts)
            typed = {text: float(respell(text, mark) or "") for text in texts}
    except (ValueError, Doubtful):
        return cells
    are_codes = len(set(typed.values())) < len(typed) or any(map(_CODE.fullmatch, texts))
    return cells if are_codes or currencies(texts) else [typed.get(cell, cell) for cell in cells]


def _check_fits(frame: pl.DataFrame, rows_before: int) -> None:
    sizes = (rows_before + frame.height, MOST_ROWS, "rows"), (frame.width, MOST_COLUMNS, "columns")
    for size, most, what in sizes:
        if size > most:
            message = f"A sheet holds at most {most:,} {what}. Write a .csv or .parquet file."
            raise TooLarge(message, size, most)


def _glance(book: Any, name: str, expected: Labels, is_asked_for: bool) -> _Sheet | None:
    """A sheet and its header, unless it is hidden or empty."""
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    if not sheet.height or not (is_asked_for or sheet.visible == "visible"):
        return None
    cells = sheet.to_polars()
    is_filled = pl.any_horizontal(pl.all().str.strip_chars().fill_null("") != "")
    first = cells.with_row_index("#", 1).filter(cells.select(is_filled).to_series())
    numbered = first.head(GLANCED_ROWS).rows()
    if not numbered:
        return None
    rows = [[cell or "" for cell in row[1:]] for row in numbered]
    header = find_header(rows, expected)
    return _Sheet(name, cells, rows[header:], [row[0] for row in numbered[header:]])


def _chosen(sheets: list[_Sheet], expected: Labels, path: FilePath) -> _Sheet:
    """The sheet that names the most variables or, of several, one far larger than the rest."""
    if not sheets:
        raise DataError(f"{path} is empty. It needs a header that names the columns.")
    named = [len(names_among(sheet.rows[0], expected)) for sheet in sheets]
    rivals = [sheet for sheet, count in zip(sheets, named, strict=True) if count == max(named)]
    best = max(rivals, key=_cells)
    if any(
        other.rows[0] == best.rows[0] or _FAR_LARGER * _cells(other) > _cells(best)
        for other in rivals
        if other is not best and (max(named) or min(other.cells.width, len(other.rows)) > 1)
    ):
        choices = listing(repr(sheet.name) for sheet in rivals)
        raise DataError(f"{path} has several tables. Choose one with sheet= (--sheet): {choices}.")
    return best


def _cells(sheet: _Sheet) -> int:
    return sheet.cells.width * (sheet.cells.height - sheet.row_numbers[0])


def _named(names: list[str], sheet: str | int, path: FilePath) -> str:
    labels = Labels(names, are_states=False)
    if isinstance(sheet, int) and 0 <= sheet < len(names):
        return names[sheet]
    if (position := labels.find(sheet)) is None:
        raise DataError(str(labels.unknown(sheet, f"a sheet of {path}")))
    return names[position]


def _with_every_digit(texts: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """The reader rounds a number to nine places when it gives it as text."""
    columns = []
    for place, (text, number) in enumerate(zip(texts, numbers, strict=True)):
        is_rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        exact = number.cast(pl.String).zip_with(is_rounded, text)
        columns.append(exact.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1").alias(str(place)))
    return pl.DataFrame(columns)


def _check_size(path: FilePath) -> None:
    """A sheet is read as a full rectangle, which one stray cell far away makes huge."""
    advice = "Clear any stray cells far from the table, or save the sheet as CSV."
    with zipfile.ZipFile(path) as archive:
        require_memory(4 * sum(part.file_size for part in archive.infolist()), f"{path}", advice)
        for name in archive.namelist():
            if "worksheets/" in name and name.endswith(".xml"):
                with archive.open(name) as part:
                    corners = _EXTENT.findall(part.read(4096))
                if not corners or not fits_in_memory(_rectangle_bytes(corners)):
                    corners = _FILLED_CELL.findall(archive.read(name))
                require_memory(_rectangle_bytes(corners), f"A sheet of {path}", advice)


def _rectangle_bytes(cells: list[tuple[bytes, bytes]]) -> int:
    letters = max((column for column, _ in cells), key=lambda text: (len(text), text), default=b"")
    width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
    return _BYTES_A_CELL * width * max((int(row) for _, row in cells), default=0)


@contextmanager
def _refusing(path: FilePath, unreadable: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, unreadable) as fault:
        reason = str(fault).partition("\n")[0]
        advice = "Save it again as .xlsx, with no password."
        raise DataError(f"{path} cannot be read as a workbook ({reason}). {advice}") from None
