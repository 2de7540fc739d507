"""Tables as people lay them out in text files and sheets: the cases, and what is round them."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import starmap

import numpy as np
import polars as pl

from priory.core.labels import text_key
from priory.data.cases import BLOCK_CELLS, Cases, RowBlock
from priory.data.forks import can_query_polars
from priory.data.headers import Row, is_row_of_units
from priory.data.number_spellings import respell
from priory.data.polars_block import PolarsBlock
from priory.runtime.arrays import Flags, Ints
from priory.runtime.errors import DataError

_SUMMARY = re.compile(
    r"((grand |sub-?)?totals?|sum|summe|gesamt(summe|ergebnis)?|totale?|totaal|average|mean):?"
)
_NOTE = re.compile(r"\S+:? \S+.*")
_LONGEST_FOOTER = 6
_MANY = 10  # Among fewer numbers, a case may well lie at their mean.

Lines = tuple[pl.DataFrame, Flags, float]
"""Rows of text cells, which of them are empty lines, and the share of the file read so far."""


class GridCases(Cases):
    """Cells that are all text. A subclass gives the rows under the header."""

    is_all_text = True

    def _lay_out(self, rows: Sequence[Row], numbers: Sequence[int], keep_empty_rows: bool) -> None:
        """Take the header and the first rows under it that hold something, with their numbers."""
        self.columns = tuple(rows[0])
        self._first_row = numbers[0] + 1
        self._keeps_empty_rows = keep_empty_rows or len(self.columns) == 1
        self._units_row = 0
        if (is_units := is_row_of_units(rows[1:])) is None:
            raise DataError(
                f"In {self.file}, row {numbers[1]} has words where the rows below have numbers. "
                "If it gives units or is a second row of headings, remove it. If it is a case, "
                "move it further down.",
                numbers[1],
            )
        if is_units:
            self._units_row = numbers[1]
            self.notes[f"Row {numbers[1]} gives units, so it is not read."] = None

    def blocks(self) -> Iterator[RowBlock]:
        """The rows in order. Empty ones count only once a row follows them."""
        held: list[PolarsBlock | Ints] = []  # The last block with a case, and empty rows after it.
        is_first, row = True, self._first_row
        for frame, is_empty, share in self._lines():
            numbers: Ints = np.arange(row, row := row + frame.height)
            is_kept = (numbers > self._units_row) & (self._keeps_empty_rows | ~is_empty)
            if not is_kept.all():
                frame, numbers = _only(frame, is_kept), numbers[is_kept]
            if filled := _filled_rows(frame):
                yield from self._released(held, frame, share)
                is_first &= not held or not isinstance(held[0], PolarsBlock)
                held = [PolarsBlock(frame.head(filled), numbers[:filled], self.file, share)]
            held.append(numbers[filled:])
        if not isinstance(last := held[0], PolarsBlock):
            last = PolarsBlock(frame.clear(), numbers[:0], self.file)
        yield self._without_footer(last, is_first)

    def _lines(self) -> Iterator[Lines]:
        raise NotImplementedError

    def _released(
        self, held: list[PolarsBlock | Ints], like: pl.DataFrame, share: float
    ) -> Iterator[RowBlock]:
        size = BLOCK_CELLS // like.width + 1
        for part in held:
            if isinstance(part, PolarsBlock):
                yield part
                continue
            for numbers in (part[start : start + size] for start in range(0, len(part), size)):
                yield PolarsBlock(like.clear(len(numbers)), numbers, self.file, share)

    def _without_footer(self, block: PolarsBlock, is_whole: bool) -> RowBlock:
        frame, numbers = block.frame, block.row_numbers
        for _ in range(_LONGEST_FOOTER):
            if not (kind := self._footer(frame, numbers, is_whole)):
                break
            self.notes[f"Row {numbers[frame.height - 1]} {kind}, so it is not read."] = None
            frame = frame.head(_filled_rows(frame.head(-1)))
        return PolarsBlock(frame, numbers[: frame.height], self.file)

    def _footer(self, frame: pl.DataFrame, numbers: Ints | range, is_whole: bool) -> str:
        """What the last row is, if it is no case."""
        if frame.height < 2 or frame.width < 2:
            return ""
        cells = {i: cell for i, cell in enumerate(frame.row(-1)) if cell and cell.strip()}
        words = [i for i, cell in cells.items() if respell(cell, ".") is None]
        if len(words) != 1 or words[0] != min(cells):
            return ""
        word, above = cells[words[0]], frame.head(-1)
        row, filled = int(numbers[above.height]), _filled_rows(above)
        is_apart = filled < above.height or row > numbers[above.height - 1] + 1
        is_note = len(cells) == 1 and is_apart and _NOTE.fullmatch(word)
        if not (is_note or _SUMMARY.fullmatch(text_key(word))):
            return ""
        labels = above.to_series(words[0]).to_list()
        if word in labels:
            return ""
        if is_note:
            return "is a note"
        is_over_numbers = all(respell(label, ".") for label in labels if label)
        figures = [(cells[i], above.to_series(i).to_list()) for i in cells if i != words[0]]
        if is_apart or is_over_numbers or any(_sums_up(*pair, is_whole) for pair in figures):
            return "sums up the others"
        is_short = len(cells) < sum(map(bool, above.row(-1)))
        if is_short or word.rstrip().endswith(":") or any(starmap(_is_unlike, figures)):
            raise DataError(
                f"In {self.file}, row {row} starts with {word!r}, so it may sum up the others. "
                "Remove it or, if it is a case, move it further up.",
                row,
            )
        return ""


def _sums_up(cell: str, column: list[str | None], is_whole: bool) -> bool:
    """Whether a cell is the sum or the mean of a column, of which this may be only the end."""
    for mark in ".,":
        numbers, own = _numbers(column, mark), _numbers([cell], mark)[0]
        if len(numbers) > 1 and (total := sum(numbers)):
            is_mean = len(numbers) >= _MANY and abs(own * len(numbers) / total - 1) < 1e-3
            if is_mean or (abs(own / total - 1) < 1e-3 if is_whole else own / total >= 1):
                return True
    return False


def _is_unlike(cell: str, column: list[str | None]) -> bool:
    """Whether a number is above all in its column, or is the only one there."""
    return _numbers([cell], ".")[0] > max(_numbers(column, "."), default=-math.inf)


def _numbers(texts: list[str | None], mark: str) -> list[float]:
    return [float(number) for text in texts if text and (number := respell(text, mark))]


def _filled_rows(frame: pl.DataFrame) -> int:
    """How many rows there are down to the last that holds something."""
    end, size = frame.height, 1
    while end and any(column.null_count() < end for column in frame.head(end)):
        for cells in reversed(frame.slice(max(end - size, 0), min(size, end)).rows()):
            if any(cell and cell.strip() for cell in cells):
                return end
            end -= 1
        size *= 4
    return 0


def _only(frame: pl.DataFrame, rows: Flags) -> pl.DataFrame:
    if can_query_polars():
        return frame.filter(rows)
    return pl.DataFrame([column.gather(np.flatnonzero(rows)) for column in frame])
