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
from priory.data.times import holds_clocks, holds_dates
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
        named = [] if by is False or isinstance(by, Groups) else as_names(by)
        self._is_strict = is_strict
        self._by = [column for name in named for column in self._find(name, "by")]
        self._times = [] if time is None or time is False else self._given(time)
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
        groups = group_rows(self.table, self._by) if self._by else groups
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

    def _height(self) -> int:
        return sum(block.rows for block in self.table.held())

    def _given(self, time: Any) -> list[SideColumn]:
        if isinstance(time, str) or not hasattr(time, "__len__"):
            return self._find(str(time), "time")
        if not self._is_strict:
            return []
        if len(time) != self._height():
            raise DataError(
                f"time= has {len(time):,} values for {self._height():,} rows. Give the name of a "
                "column, or one time for each row."
            )
        cells = time.to_series() if hasattr(time, "nlevels") else time
        return [SideColumn(Revisited(open_column(cells, getattr(time, "name", "") or "time")), 0)]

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


def _by_sequence(groups: Groups) -> tuple[Ints | None, Ints]:
    """The rows of one sequence after those of another, and where each starts."""
    codes = groups.codes
    counts = np.bincount(codes + 1, minlength=groups.size + 1)
    if not counts[0] and (codes[1:] >= codes[:-1]).all():
        return None, starts(counts[1:])
    return codes.argsort(kind="stable")[counts[0] :], starts(counts[1:])
