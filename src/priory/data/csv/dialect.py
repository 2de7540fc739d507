"""Which separator a text file uses."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from priory.core.labels import Labels
from priory.data.headers import find_header, names_among

SEPARATORS = ",;\t|"
FENCE = "```"
"""Markdown puts this above and below a table that is pasted as code."""


class Dialect(NamedTuple):
    """How a file's table is written."""

    separator: str
    rows: list[list[str]]
    """The header, and the first rows under it that hold something."""
    row_numbers: list[int]
    """Counted from 1, as a spreadsheet does."""
    header_lines: int
    """How many lines there are down to the end of the header."""


def find_dialect(lines: Sequence[str], names: Labels) -> Dialect | None:
    """The dialect that best fits a file's first lines, or None if they hold nothing."""
    text = "".join(lines)
    # A separator that never occurs stands for a file of one column.
    absent = [separator for separator in SEPARATORS if separator not in text]
    separators = [separator for separator in SEPARATORS if separator not in absent[1:]]
    if told := re.match(rf'"?sep=([{SEPARATORS}])"?\s*?[\r\n]', text):  # A line for Excel.
        separators, lines = [told[1]], ["\n", *lines[1:]]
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
    rows, numbers, last_lines = [], [], []
    reader = read_rows(lines, text, separator)
    with suppress(csv.Error):  # The wrong separator can leave a quote open.
        for number, cells in enumerate(reader, 1):
            if (line := "".join(cells).strip()) and not line.startswith(FENCE):
                rows.append(cells)
                numbers.append(number)
                last_lines.append(reader.line_num)  # type: ignore[attr-defined]
    if not rows:
        return None
    header = find_header(rows, names)
    width = len(rows[header])
    even_rows = sum(len(row) == width for row in rows[header:])
    merit = len(names_among(rows[header], names)), width > 1, even_rows, width
    return merit, Dialect(separator, rows[header:], numbers[header:], last_lines[header])
