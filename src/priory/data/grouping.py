"""Which sequence each row of a table is in; and the signs that a table holds several."""

import re
from collections.abc import Iterator, Sequence
from operator import eq, lt
from typing import Any, NamedTuple

import numpy as np

from priory.core.labels import is_blank
from priory.data.matching import Markers
from priory.data.side_columns import Revisited, SideColumn, as_list, take
from priory.data.source import library_of
from priory.runtime.arrays import Flags, Floats, Ints
from priory.runtime.errors import DataError

_PARTS = (
    *("year yr yyyy", "quarter qtr q", "month mon mnth mo", "week wk weekofyear"),
    *(
        "day dayofmonth dayofyear doy",
        "weekday dayofweek dow",
        "hour hr",
        "minute min",
        "second sec",
    ),
)
_CALENDAR = {name: rank for rank, names in enumerate(_PARTS) for name in names.split()}
_NAMES_A_TIME = re.compile(r"^t$|time|step|cycle|period|year|month|week|day|hour", re.IGNORECASE)
_PLAIN_WHOLE = re.compile(r"0|-?[1-9]\d{0,17}")


class Key(NamedTuple):
    """A column that names sequences."""

    name: str
    cells: Any
    """One for each sequence."""
    level: int | None = None
    """Its place in a pandas index, if it is there."""


class Groups(NamedTuple):
    """The sequence of each row, or -1 for a row that only stands between two; and their names."""

    codes: Ints
    keys: tuple[Key, ...]

    @property
    def size(self) -> int:
        """How many sequences there are."""
        return len(self.keys[0].cells)


def group_rows(table: Revisited, columns: Sequence[SideColumn], *, is_timed: bool) -> Groups:
    """Sequences in the order that they first come. A blank name continues the one above it."""
    codes, sources = None, []
    for column in columns:
        own, source = _filled(table, column, is_timed)
        sources.append(source)
        if codes is not None:
            both = np.unique(codes * (own.max(initial=0) + 1) + own, return_inverse=True)[1]
            own = np.where((codes < 0) | (own < 0), -1, both)
        codes = own
    assert codes is not None
    heads = _run_starts(codes)
    seen, where = np.unique(codes[heads], return_index=True)
    firsts = np.sort(heads[where[seen >= 0]])
    ranks = np.full(int(codes.max(initial=0)) + 2, -1)
    ranks[codes[firsts]] = np.arange(len(firsts))
    keys = (
        _key(column, firsts if source is None else source[firsts])
        for column, source in zip(columns, sources, strict=True)
    )
    return Groups(ranks[codes], tuple(keys))


def ungrouped(data: Any) -> tuple[Any, "Groups | list[str]"] | None:
    """The table under a pandas or Polars group-by, and its groups or the columns that make them."""
    if not type(data).__name__.endswith("GroupBy"):
        return None
    if library_of(data) == "polars":
        by = [
            n for part in getattr(data, "by", ()) for n in ([part] if type(part) is str else part)
        ]
        if not by or not all(isinstance(name, str) for name in by):
            raise DataError("Give the table itself, and name its sequences' columns with by=.")
        return data.df, by
    sizes = data.size()
    if sizes.ndim == 2:  # It was made with as_index=False.
        sizes = sizes.set_index(list(sizes.columns[:-1])).iloc[:, 0]
    names, table = sizes.index[sizes.to_numpy() > 0], data.head(int(sizes.sum()))
    codes = np.unique(data.ngroup().dropna().to_numpy(), return_inverse=True)[1]
    levels = list(table.index.names)
    keys = (
        Key(
            "sequence" if name is None else str(name),
            names.get_level_values(place),
            levels.index(name) if name is not None and name in levels else None,
        )
        for place, name in enumerate(names.names)
    )
    return table, Groups(codes, tuple(keys))


def refuse_several(columns: Sequence[SideColumn], markers: Markers) -> None:
    """Refuse a table in which one column is constant in blocks, and another restarts with each."""
    blocky = [column for column in columns if _repeats(column.glance)] if len(columns) > 1 else []
    if not blocky:
        return
    parts = [column for column in columns if _letters(column.name) in _CALENDAR]
    parts.sort(key=lambda column: _CALENDAR[_letters(column.name)])
    counters = [c for c in columns if _counts(c.glance) or c in parts]
    for counter, numbers in _counters(counters, parts, markers):
        for column in blocky:
            if column.name != counter and _restarts(numbers, column.codes()):
                name = column.name
                if _NAMES_A_TIME.search(name) and not _NAMES_A_TIME.search(counter):
                    name = counter  # The sequences take turns.
                raise DataError(
                    f"{column.cases.file or 'The table'} seems to hold several sequences: "
                    f"{column.name or 'the index'} is constant in blocks of rows, and "
                    f"{counter or 'the index'} restarts with each block. Name the column that "
                    f"tells them apart, as in by={name!r} (--by {name} on the command line). If "
                    "it is one sequence, give by=False (--no-by).",
                    column=column.name,
                )


def is_hour(column: SideColumn) -> bool:
    """Whether a column is headed as the hour of the day."""
    return _letters(column.name) in ("hour", "hr")


def _letters(heading: str) -> str:
    return "".join(filter(str.isalnum, heading.lower()))


def _filled(table: Revisited, column: SideColumn, is_timed: bool) -> tuple[Ints, Ints | None]:
    """Each row's code and, if any are blank, the row that it takes its name from."""
    codes = column.codes()
    if not (are_blank := codes < 0).any():
        return codes, None
    source = _last_where(~are_blank)
    above = np.where(source < 0, -1, codes[source])
    is_empty = are_blank.copy()
    is_empty[are_blank] = table.are_empty(np.flatnonzero(are_blank))
    below = np.append(above[::-1], -2)[_last_where(~is_empty[::-1])][::-1]
    is_between = is_empty & (above != below)
    is_doubtful = (above < 0) & ~is_between
    named = above[above >= 0]
    if len(_run_starts(named)) > np.count_nonzero(np.bincount(named)):  # They take turns.
        is_between = is_empty & is_timed  # Times show the gaps, so an empty row says nothing.
        is_doubtful = are_blank & ~is_between
    if is_doubtful.any():
        reason = "the row could be in any sequence. Write the name of its own."
        raise column.refusal(int(is_doubtful.argmax()), reason)
    return np.where(is_between, -1, above), source


def _last_where(flags: Flags) -> Ints:
    """For each position, the latest up to it that is flagged, or -1."""
    return np.maximum.accumulate(np.where(flags, np.arange(len(flags)), -1))


def _run_starts(codes: Ints) -> Ints:
    return np.flatnonzero(np.append(True, codes[1:] != codes[:-1])[: len(codes)])


def _key(column: SideColumn, rows: Ints) -> Key:
    cells = take(column.cells, rows)
    if column.cases.is_all_text and isinstance(next(iter(cells), None), str):
        cells = [text.strip() for text in as_list(cells)]
        cells = list(map(int, cells)) if all(map(_PLAIN_WHOLE.fullmatch, cells)) else cells
    return Key(column.name, cells, column.position if column.is_level else None)


def _repeats(cells: list[Any]) -> bool:
    """Whether the first cells could be those of a column that is constant in blocks."""
    if not cells or not isinstance(cells[0], str | int | float) or is_blank(cells[0]):
        return False
    try:
        same = sum(map(eq, cells, cells[1:]))
    except (TypeError, ValueError):  # A cell is pandas' NA, or an array.
        same = 0
    return len(cells) > 2 and 3 * (same + 12 * is_blank(cells[1])) >= len(cells)


def _counts(cells: list[Any]) -> bool:
    """Whether the first cells could be those of a counter."""
    numbers = []
    for cell in cells:
        try:
            numbers.append(float(cell.replace(",", ".") if type(cell) is str else cell))
        except (TypeError, ValueError, OverflowError):
            if not numbers:
                return False
    rises, pairs = sum(map(lt, numbers, numbers[1:])), len(numbers) - 1
    most = max(rises, sum(map(lt, numbers[1:], numbers)))
    is_patterned = len(set(numbers)) <= 0.7 * len(numbers)  # Short blocks turn back often.
    return 0 < most >= (0.5 if is_patterned or pairs < 12 else 0.75) * pairs


def _counters(
    columns: Sequence[SideColumn], parts: Sequence[SideColumn], markers: Markers
) -> Iterator[tuple[str, Floats]]:
    """The numbers that may restart. There are none if the parts of the calendar together rise."""
    numbers = {column: column.numbers(markers) for column in columns}
    if known := [numbers[part] for part in parts if not np.isnan(numbers[part]).all()]:
        signs = np.zeros(len(known[0]) - 1)
        for part in known:
            signs = np.where(signs == 0, np.sign(np.diff(part)), signs)
        if not (signs <= 0).any():
            return
        if len(known) > 1:
            whole = np.unique(np.column_stack(known), axis=0, return_inverse=True)[1]
            yield " and ".join(part.name for part in parts), whole.ravel().astype(float)
    for column, own in numbers.items():
        if not (own[1:] > own[:-1]).all():
            yield column.name, own


def _restarts(numbers: Floats, codes: Ints) -> bool:
    """Whether numbers run one way within each block of equal codes, and go back between them."""
    is_known = ~np.isnan(numbers)
    numbers, codes = numbers[is_known], codes[_last_where(codes >= 0)][is_known]
    is_edge, moves = codes[1:] != codes[:-1], np.diff(numbers)
    if not 0 < is_edge.sum() < len(moves) - is_edge.sum():
        return False
    inside = moves[~is_edge]
    way = 1 if (inside > 0).mean() > 0.5 else -1
    if (way * inside > 0).mean() < 0.95 or (way * moves[is_edge] <= 0).mean() < 0.8:
        return False
    # A few measurements can fall so by chance, but not from one value or by one amount.
    return len(inside) >= 12 or np.ptp(inside) == 0 or np.ptp(numbers[_run_starts(codes)]) == 0
