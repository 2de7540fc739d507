"""Which of a sheet's or a text file's first rows is the header, and where the cases start."""

import re
from collections import Counter
from collections.abc import Sequence

from priory.core.labels import Labels, text_key
from priory.data.matching import Markers
from priory.data.number_spellings import respell
from priory.data.spreadsheet_formulas import find_label

Row = Sequence[str]

GLANCED_ROWS = 60

_UNIT = re.compile(
    r"[(\[].*[)\]]|[-–%‰#$€£¥]|°.?|deg ?[cf]?|units?|text|n|no\.|"
    r"([nµμumcdhk]?(m|g|s|l|a|v|w|wh|hz|n|pa|j|bar|mol)|t|h|min|sec|hours?|days?|years?|yrs?|rpm"
    r"|psi|ppm|db|usd|eur|gbp|in|ft|lbs?|mph|kph|rad|count|°.)[23²³]?([/·*].{1,8})?"
)
_MARKERS = Markers(None)


def find_header(rows: Sequence[Row], names: Labels) -> int:
    """The first row that spans the table, unless only another holds an expected name.

    Each of the rows holds something.
    """
    ends = [max(i for i, cell in enumerate(row, 1) if cell.strip()) for row in rows]
    width = sorted(ends)[len(ends) * 3 // 4]
    first = next((i for i, row in enumerate(rows) if _spans(row, ends[i], width)), 0)
    if all(_is_number(cell) for cell in rows[first] if cell.strip()):
        first = max(first - 1, 0)  # These are numbers, such as 1,5 under one heading.
    while _is_above_header(rows, first, width, names):
        first += 1
    if not names.labels or names_among(rows[first], names):
        return first
    counts = Counter(cell for row in rows for cell in row)  # States repeat; headings do not.
    unique = ([cell for cell in row if counts[cell] == 1] for row in rows[:-1])
    return next((i for i, cells in enumerate(unique) if names_among(cells, names)), first)


def names_among(cells: Row, names: Labels) -> set[int | None]:
    """The positions of the names that some cells hold."""
    return {find_label(names, cell) for cell in cells} - {None} if names.labels else set()


def is_row_of_units(rows: Sequence[Row]) -> bool | None:
    """Whether the first of the rows under a header gives units. None if it is no case either."""
    if len(rows) < 2:
        return False
    filled = [cell.strip() for cell in rows[0] if cell.strip()]
    if all(cell[0] + cell[-1] == "[]" and "," not in cell for cell in filled):
        return not any(cell.strip()[:1] == "[" for row in rows[1:] for cell in row)
    if not (words := _words_over_numbers(rows)):
        return False
    if set(words) == {"-"}:  # A dash may be a blank, so nothing else in the row may be a case's.
        is_only_here = not any(cell.strip() == "-" for row in rows[1:] for cell in row)
        return is_only_here and len(filled) > 1 and set(filled) == {"-"}
    if all(_UNIT.fullmatch(text_key(word)) for word in words):
        return True
    return None if len(words) > 1 and len(set(words)) > 1 else False


def _is_above_header(rows: Sequence[Row], position: int, width: int, names: Labels) -> bool:
    """Whether a row is a title or names groups of columns, over a row that is more of a header."""
    if position + 2 >= len(rows):
        return False
    own, below = rows[position], rows[position + 1 :]
    if named := len(names_among(own, names)):
        return named < len(names_among(below[0], names)) and _stands_apart(below)
    sizes = [len({cell.strip() for cell in row} - {""}) for row in (own, below[0])]
    is_index = sizes[0] == width - 1 and not own[0].strip()  # As pandas leaves its first heading.
    if sizes[0] >= sizes[1] or is_index or is_row_of_units(below):
        return False
    return _stands_apart(below)


def _stands_apart(rows: Sequence[Row]) -> bool:
    """Whether the first row is unlike the cases under it."""
    if _words_over_numbers(rows):
        return True
    own = list(enumerate(rows[0]))
    columns = [[row[i] for row in rows[1:] if i < len(row)] for i, _ in own]
    repeat = sum(2 * len(set(column)) <= len(column) for column in columns)
    return repeat > 1 and not any(_is_number(c) or c in columns[i] for i, c in own if c.strip())


def _words_over_numbers(rows: Sequence[Row]) -> list[str]:
    """The first row's words in columns of numbers, if it has no number and no label that recurs."""
    words = []
    for i, cell in enumerate(rows[0]):
        if cell in _MARKERS:
            continue
        if _is_number(cell):
            return []
        below = [row[i] for row in rows[1:] if i < len(row) and row[i] not in _MARKERS]
        if cell in below and not _UNIT.fullmatch(text_key(cell)):
            return []
        if below and all(map(_is_number, below)):
            words.append(cell.strip())
    return words


def _spans(row: Row, end: int, width: int) -> bool:
    filled = sum(bool(cell.strip()) for cell in row)
    return 2 * filled > width or end >= width


def _is_number(cell: str) -> bool:
    return respell(cell, ".") is not None
