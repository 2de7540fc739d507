"""Which separator a text file uses, and which of its rows is the header."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from priory.core.labels import Labels, number_key
from priory.data.spreadsheet_formulas import find_label

SEPARATORS = ",;\t|"
FENCE = "```"
"""Markdown puts this above and below a table that is pasted as code."""


class Dialect(NamedTuple):
    """How a file's table is written."""

    separator: str
    headings: list[str]
    header_row: int
    """Counted from 1, as a spreadsheet does."""
    header_lines: int
    """How many lines there are down to the end of the header."""


def find_dialect(lines: Sequence[str], expected: Iterable[str]) -> Dialect | None:
    """The dialect that best fits a file's first lines, or None if they hold nothing."""
    names = Labels(dict.fromkeys(expected), are_states=False)
    text = "".join(lines)
    # A separator that never occurs stands for a file of one column.
    absent = [separator for separator in SEPARATORS if separator not in text]
    separators = [separator for separator in SEPARATORS if separator not in absent[1:]]
    fits = [fit for separator in separators if (fit := _fit(lines, text, separator, names))]
    return max(fits, key=lambda fit: fit[0])[1] if fits else None


def read_rows(
    lines: Iterable[str], text: str, separator: str, strict: bool = False
) -> Iterator[list[str]]:
    """The rows in some lines. Spaces before a cell are kept, unless `text` has padded quotes."""
    quoted_cells = re.finditer(rf'(?<![^\r\n{separator}])( *)"[^"]*+(?:""[^"]*+)*+"', text)
    is_padded = any(cell[1] for cell in quoted_cells)
    return csv.reader(lines, delimiter=separator, skipinitialspace=is_padded, strict=strict)


def _fit(
    lines: Sequence[str], text: str, separator: str, names: Labels
) -> tuple[tuple[float, ...], Dialect] | None:
    rows: list[Dialect] = []  # Each row that holds something, as if it were the header.
    reader = read_rows(lines, text, separator)
    with suppress(csv.Error):  # The wrong separator can leave a quote open.
        for number, cells in enumerate(reader, 1):
            if (line := "".join(cells).strip()) and not line.startswith(FENCE):
                rows.append(Dialect(separator, cells, number, reader.line_num))  # type: ignore[attr-defined]
    if not rows:
        return None
    position = _header([row.headings for row in rows], names)
    width = len(rows[position].headings)
    even_rows = sum(len(row.headings) == width for row in rows[position:])
    return (len(_named(rows[position].headings, names)), width > 1, even_rows, width), rows[
        position
    ]


def _header(rows: list[list[str]], names: Labels) -> int:
    """The first row that spans the table, unless only another holds an expected name."""
    ends = [max(i for i, cell in enumerate(row, 1) if cell.strip()) for row in rows]
    width = sorted(ends)[len(ends) * 3 // 4]
    first = next((i for i, row in enumerate(rows) if _spans(row, ends[i], width)), 0)
    if not any(number_key(cell) is None for cell in rows[first] if cell.strip()):
        first = max(first - 1, 0)  # These are numbers, such as 1,5 under one heading.
    if not names.labels or _named(rows[first], names):
        return first
    counts = Counter(cell for row in rows for cell in row)  # States repeat; headings do not.
    unique = ([cell for cell in row if counts[cell] == 1] for row in rows[:-1])
    return next((i for i, cells in enumerate(unique) if _named(cells, names)), first)


def _spans(row: list[str], end: int, width: int) -> bool:
    filled = sum(bool(cell.strip()) for cell in row)
    return 2 * filled > width or end >= width


def _named(cells: list[str], names: Labels) -> set[int | None]:
    return {find_label(names, cell) for cell in cells} - {None} if names.labels else set()
