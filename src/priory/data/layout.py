"""Where the rows of a table go: which sequence each is in, and which step of it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from priory.core.labels import Labels
from priory.data.frame_types import Every, Time
from priory.data.grouping import Groups, Key, group_rows, is_hour, refuse_several
from priory.data.matching import Markers, as_names, kept_columns
from priory.data.side_columns import Revisited, SideColumn, as_list, index_levels, take
from priory.data.source import open_column
from priory.data.timeline import Timeline, Timing, choose_timeline
from priory.data.times import holds_clocks, holds_dates, read_times
from priory.runtime.arrays import Ints, starts
from priory.runtime.errors import DataError, UnknownInData


class Wishes(NamedTuple):
    """What a call says about its tables."""

    by: Any
    """As the user gave it, or the `Groups` of a group-by."""
    time: Time
    every: Every
    day_first: bool | None
    exclude: Sequence[str]
    markers: Markers
    takes_times: bool
    opening: Mapping[str, Any]
    """The keywords of `open_cases`."""

    @property
    def names(self) -> list[str]:
        """The headings that `by` and `time` name."""
        asked = {"by": None if isinstance(self.by, Groups) else self.by, "time": self.time}
        return [n for k, own in asked.items() if not _is_a_column(own, k) for n in _names_in(own)]

    @property
    def has_columns(self) -> bool:
        """Whether `by` or `time` is itself a value for each row."""
        return _is_a_column(self.by, "by") or _is_a_column(self.time, "time")


class StepLayout(NamedTuple):
    """The steps of one table's sequences, laid end to end."""

    rows: Ints | None
    """The row of each step, or -1 for a gap; None if the steps are the rows as they come."""
    bounds: Ints
    """Where each sequence starts, and then the number of steps."""
    height: int
    """How many rows the table has."""
    keys: tuple[Key, ...]
    timeline: Timeline | None
    index: Any
    """A pandas table's index."""

    def name(self, sequence: int) -> str:
        """What tells a sequence from the others, as in "unit=7"."""
        cells = (as_list(take(key.cells, np.array([sequence])))[0] for key in self.keys)
        return ", ".join(f"{key.name}={cell}" for key, cell in zip(self.keys, cells, strict=True))

    def rows_of(self, steps: range) -> Ints:
        """The row of each of these steps, or -1."""
        places = np.arange(steps.start, steps.stop, steps.step)
        return places if self.rows is None else self.rows[places]


class Survey:
    """What a table's first rows show: which of its columns name sequences, or may be times."""

    def __init__(
        self,
        table: Revisited,
        wishes: Wishes,
        unread: Callable[[list[str]], list[bool]],
        *,
        is_strict: bool,
    ) -> None:
        self.table, self._wishes = table, wishes
        columns = [SideColumn(table, position) for position in range(len(table.columns))]
        levels = index_levels(table.index)
        self._every = columns + levels
        by, time = wishes.by, wishes.time
        self._is_strict = is_strict
        self._by = [] if isinstance(by, Groups) else self._asked(by, "by")
        self._times = self._asked(time, "time")
        keys = [key.name for key in by.keys] if isinstance(by, Groups) else []
        taken = [*self._by, *self._times, *(c for c in self._every if c.name in keys)]
        kept = [columns[c] for c in kept_columns(table.columns, wishes.exclude)]
        kept = [column for column in kept if column not in taken]
        if taken and not kept and not wishes.exclude:
            where = table.file or "The table"
            raise DataError(f"{where} has no column of readings beside {taken[0].name}.")
        are_unread = unread([column.name for column in kept])
        spare = [column for column, is_unread in zip(kept, are_unread, strict=True) if is_unread]
        levels = [level for level in levels if level not in taken]
        dated = [column for column in levels + spare if holds_dates(column, wishes.markers)]
        if time is None:
            self._times = [column for column in dated if column.is_level] or dated
        self._spare = [column for column in spare + levels if column not in dated]
        self._passed = [column for column in columns if column not in kept + taken]
        clocks = [c for c in spare if dated and (holds_clocks(c) or is_hour(c))]
        self.set_aside = [column.name for column in taken + dated + clocks if column in columns]
        """The headings that are not those of readings."""

    def lay_out(self) -> StepLayout | None:
        """None if the rows are the steps of one sequence, and have no times."""
        wishes, by = self._wishes, self._wishes.by
        groups = by if isinstance(by, Groups) else None
        if self._by:
            groups = group_rows(self.table, self._by, is_timed=bool(self._times))
        timeline, rows, bounds = None, None, None
        if groups is not None and groups.size:
            rows, bounds = _by_sequence(groups)
        if self._times and (height := self._height()):
            timing = Timing(wishes.every, wishes.day_first, wishes.takes_times, by is None)
            bounds = np.array([0, height]) if bounds is None else bounds
            is_named = wishes.time is not None
            timeline, rows, bounds = choose_timeline(
                self.table,
                self._times,
                self._spare,
                (rows, bounds),
                timing,
                wishes.markers,
                is_named,
            )
        if by is None and timeline is None:
            refuse_several(self._spare + self._passed, wishes.markers)
        if bounds is None:
            return None
        keys = groups.keys if groups and groups.size else ()
        return StepLayout(rows, bounds, self._height(), keys, timeline, self.table.index)

    def dates(self) -> Ints | None:
        """Each row's time in ticks, if there is one column of them and it has no blanks."""
        if len(self._times) != 1:
            return None
        times, blanks = read_times(self._times[0], self._wishes.markers, self._wishes.day_first)
        return times.ticks if blanks is None else None

    def _height(self) -> int:
        return sum(block.rows for block in self.table.held())

    def _asked(self, asked: Any, keyword: str) -> list[SideColumn]:
        """The columns that `by` or `time` names, or the one that it is."""
        if not _is_a_column(asked, keyword):
            return [column for name in _names_in(asked) for column in self._find(name, keyword)]
        if not self._is_strict:
            return []
        if len(asked) != self._height():
            raise DataError(
                f"{keyword}= has {len(asked):,} values for {self._height():,} rows. Give the name "
                "of a column, or one value for each row."
            )
        cells = asked.to_series() if hasattr(asked, "nlevels") else asked
        name = getattr(asked, "name", "") or ("sequence" if keyword == "by" else keyword)
        return [SideColumn(Revisited(open_column(cells, str(name))), 0)]

    def _find(self, name: str, keyword: str) -> list[SideColumn]:
        headings = Labels(dict.fromkeys(column.name for column in self._every), are_states=False)
        if (position := headings.find(name)) is None:
            if not self._is_strict:
                return []
            unknown = headings.unknown(name, f"a column of {self.table.file or 'the table'}")
            raise UnknownInData(f"{keyword}= cannot be read. {unknown}", column=name)
        same = [column for column in self._every if column.name == headings.labels[position]]
        if sum(not column.is_level for column in same) > 1:
            raise DataError(f"Several columns are each {name}. Keep one of them.", column=name)
        return same[:1]


def _is_a_column(asked: Any, keyword: str) -> bool:
    """Whether `by` or `time` holds a value for each row. Only `by` takes a list of names."""
    is_listed = keyword == "time" and isinstance(asked, list | tuple | range)
    return is_listed or bool(getattr(asked, "shape", ()))


def _names_in(asked: Any) -> list[str]:
    """The headings that `by` or `time` names."""
    return [] if asked is False else as_names(asked)


def _by_sequence(groups: Groups) -> tuple[Ints | None, Ints]:
    """The rows of one sequence after those of another, and where each starts."""
    codes = groups.codes
    counts = np.bincount(codes + 1, minlength=groups.size + 1)
    if not counts[0] and (codes[1:] >= codes[:-1]).all():
        return None, starts(counts[1:])
    return codes.argsort(kind="stable")[counts[0] :], starts(counts[1:])
