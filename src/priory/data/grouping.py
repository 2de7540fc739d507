"""A file of readings, cut into sequences by one of its columns."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from priory.core.labels import Labels
from priory.data.cases import Cases, HeldCases
from priory.data.frames import POLARS_STYLE
from priory.data.matching import match_columns
from priory.data.polars_block import PolarsBlock
from priory.data.sequences import Sequences
from priory.data.source import open_cases
from priory.runtime.arrays import Ints, starts
from priory.runtime.errors import DataError
from priory.runtime.whole_files import FilePath


class _Each(Sequence[Cases]):
    """Each sequence's cases, made only if they are asked for."""

    def __init__(self, make: Callable[[Ints], Cases], rows: list[Ints]) -> None:
        self._make, self._rows = make, rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, number: Any) -> Any:
        return self._make(self._rows[number])


class GroupedFile:
    """Every row of a file. A row that names no sequence continues the one above it."""

    def __init__(self, path: FilePath, expected: Sequence[str], separator: str | None) -> None:
        names = [*expected, *([separator] if separator else [])]
        self._cases = open_cases(path, keep_empty_rows=True, expected=names)
        blocks = list(self._cases.blocks())
        self.columns = self._cases.columns
        self.frame: pl.DataFrame = pl.concat([block.frame for block in blocks])
        self._numbers = np.concatenate([np.asarray(b.row_numbers, np.int64) for b in blocks])
        self._are_from_zero = isinstance(blocks[0].row_numbers, range)
        self.labels: list[Any] = [None]
        self._separator = None if separator is None else self._find(separator)
        self._rows = [np.arange(self.frame.height)]
        if self._separator is not None and self.frame.height:
            groups = self._group(self._separator)
            order = groups.argsort(kind="stable")
            self._rows = np.split(order, np.bincount(groups).cumsum()[:-1])

    def sequences(self) -> Sequences:
        """The sequences, without the column that names them."""
        whole = self._cases_of(np.concatenate(self._rows))
        if len(self._rows) == 1:
            return Sequences([whole], False, [POLARS_STYLE])
        stacked = whole, starts(list(map(len, self._rows)))
        return Sequences(_Each(self._cases_of, self._rows), True, stacked=stacked)

    def place(self, sequence: int | None, step: int | None) -> str:
        """Where a step of a sequence is in the file, for a message."""
        label = (
            self.labels[sequence or 0] if sequence is not None or len(self.labels) == 1 else None
        )
        places = [] if label is None else [f"Sequence {label}"]
        if step is not None:
            row = self._numbers[self._rows[sequence or 0][step]]
            places.append(
                f"{self._cases.file}, row {row}{' (counted from 0)' * self._are_from_zero}"
            )
        return " in ".join(places)

    def in_file_order(self, results: list[pl.DataFrame]) -> pl.DataFrame:
        """One frame, from a row for each step of each sequence."""
        joined = pl.concat(results, rechunk=True)
        return joined if len(self._rows) == 1 else joined[np.concatenate(self._rows).argsort()]

    def _cases_of(self, rows: Ints) -> Cases:
        kept = [i for i in range(len(self.columns)) if i != self._separator]
        frame = self.frame if len(self._rows) == 1 else self.frame[rows]
        block = PolarsBlock(frame[:, kept], self._numbers[rows], self._cases.file)
        cases = HeldCases([self.columns[i] for i in kept], block)
        cases.file, cases.has_decimal_commas = block.file, self._cases.has_decimal_commas
        return cases

    def _find(self, separator: str) -> int:
        headings = Labels(dict.fromkeys(self.columns), are_states=False)
        if headings.find(separator) is None:
            raise DataError(str(headings.unknown(separator, f"a column of {self._cases.file}")))
        if len(self.columns) == 1:
            raise DataError(f"{self._cases.file} has no column of readings beside {separator}.")
        return match_columns(self._cases, [separator])[0]

    def _group(self, column: int) -> Ints:
        """The sequence of each row. Empty rows that only stand between sequences are removed."""
        text = pl.nth(column).cast(pl.String).str.strip_chars()
        named = self.frame.select(text.replace("", None)).to_series()
        above, is_kept = named.forward_fill(), np.ones(len(named), bool)
        self.labels = named.drop_nulls().unique(maintain_order=True).to_list()
        if named.has_nulls():
            is_empty = self.frame.select(pl.all_horizontal(_blank_cells(self.frame))).to_series()
            below = above.set(is_empty, None).backward_fill()
            is_kept = ~(is_empty & above.ne_missing(below)).to_numpy()
            is_doubtful = above.is_null().to_numpy() & is_kept
            if above.drop_nulls().rle().len() > len(self.labels):  # The sequences take turns.
                is_doubtful = named.is_null().to_numpy()
            if is_doubtful.any():
                row, heading = int(self._numbers[is_doubtful.argmax()]), self.columns[column]
                raise DataError(
                    f"In {self._cases.file}, row {row}, column {heading}: the row could be in "
                    "any sequence. Write the name of its own.",
                    row,
                    heading,
                )
            self.frame, self._numbers = self.frame.filter(is_kept), self._numbers[is_kept]
        codes = above.filter(is_kept).cast(pl.Enum(self.labels)).to_physical()
        self.labels = self.labels or [None]
        return codes.to_numpy().astype(np.int64)


def _blank_cells(frame: pl.DataFrame) -> Iterator[pl.Expr]:
    for position, dtype in enumerate(frame.dtypes):
        cell = pl.nth(position)
        yield cell.str.strip_chars().fill_null("") == "" if dtype == pl.String else cell.is_null()
