"""Rows put in time order, and spread over steps of one length."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from priory.data.frame_types import Every
from priory.data.grouping import is_hour
from priory.data.matching import Markers
from priory.data.side_columns import Revisited, SideColumn, as_list, take
from priory.data.spacing import Stride, even_stride, read_stride, usual_stride
from priory.data.times import Times, holds_clocks, read_times
from priory.runtime.arrays import Flags, Floats, Ints, starts
from priory.runtime.errors import DataError
from priory.runtime.settings import require_memory
from priory.runtime.wording import listing

Order = tuple[Ints | None, Ints]
"""The row of each step, if that is not its own number; and where each sequence starts."""

_BYTES_A_STEP = 128
_AS_THEY_COME = (
    'every="row" (--every row) makes each row a step, and time=False (--no-time) takes the rows '
    "as they come"
)


class Timing(NamedTuple):
    """How rows become steps."""

    every: Every
    day_first: bool | None
    takes_times: bool
    may_hide_several: bool
    """Whether nothing was said of sequences, so that a repeated time is a sign of several."""


class Timeline(NamedTuple):
    """The time of each step."""

    name: str
    level: int | None
    """Its place in a pandas index, if it is there."""
    times: Times
    stride: Stride | None
    """From the last step to the next."""
    cells: Any
    """The column as it was given, if it is fit to go out again."""

    def elapsed(self, bounds: Ints) -> Floats:
        """Numbers as they are, and dates in seconds from the first of their sequence."""
        return self._since(self.times, np.repeat(bounds[:-1], np.diff(bounds)))

    def ahead(self, lasts: Ints, counts: Ints) -> Times | None:
        """The times that are so many steps after these steps."""
        return self.stride.after(self.times.at(lasts), counts) if self.stride else None

    def elapsed_ahead(self, bounds: Ints, count: int) -> Floats | None:
        """As `elapsed`, for the next steps: sequences by steps."""
        size = len(bounds) - 1
        later = self.ahead(np.repeat(bounds[1:] - 1, count), np.tile(np.arange(count) + 1, size))
        firsts = np.repeat(bounds[:-1], count)
        return None if later is None else self._since(later, firsts).reshape(size, count)

    def _since(self, times: Times, firsts: Ints) -> Floats:
        origins = 0 if times.kind == "numbers" else self.times.ticks[firsts]
        return np.asarray((times.ticks - origins) / times.per_second)


def is_by_row(every: Every) -> bool:
    """Whether each row is to be a step, whatever the times between them."""
    return isinstance(every, str) and every.strip().lower() in ("row", "rows")


def choose_timeline(
    table: Revisited,
    columns: Sequence[SideColumn],
    spare: Sequence[SideColumn],
    order: Order,
    timing: Timing,
    markers: Markers,
    is_named: bool,
) -> tuple[Timeline | None, Ints | None, Ints]:
    """The steps by the one of these columns that is the rows' time, if any is."""
    changing = [column for column in columns if is_named or _changes(column, order, spare)]
    if not changing:
        return None, *order
    timers = [_Timer(table, column, spare, timing, markers) for column in changing]
    if len(timers) == 1:
        return timers[0].steps(order)
    with suppress(DataError):  # It does not matter which, if the rows are in order by them all.
        if all(timer.is_in_order(order) for timer in timers):
            for timer in timers if timing.every is None and not timing.takes_times else ():
                with suppress(DataError):
                    return timer.steps(order)
    raise DataError(
        f"{table.file or 'The table'} has dates in {listing(c.name for c in changing)}. Say which "
        f"is the rows' time, as in time={changing[0].name!r} (--time on the command line), or "
        "give time=False (--no-time) to take the rows as they come."
    )


def _changes(column: SideColumn, order: Order, spare: Sequence[SideColumn]) -> bool:
    """Whether a date is anything but constant within each sequence."""
    rows, bounds = order
    if bounds[-1] == len(bounds) - 1 or any(map(holds_clocks, spare)):
        return True
    pair = as_list(take(column.cells, np.arange(2) if rows is None else rows[:2]))
    if bounds[1] > 1 and None not in pair and len(set(map(str, pair)) - {"", "nan", "NaT"}) == 2:
        return True
    codes = column.codes() if rows is None else column.codes()[rows]
    owners = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))[codes >= 0]
    return bool(((np.diff(codes[codes >= 0]) != 0) & (np.diff(owners) == 0)).any())


class _Timer:
    """Makes steps by one column's times."""

    def __init__(
        self,
        table: Revisited,
        column: SideColumn,
        spare: Sequence[SideColumn],
        timing: Timing,
        markers: Markers,
    ) -> None:
        self._table, self._column, self._spare = table, column, spare
        self._timing, self._markers = timing, markers
        self._times, self._is_blank = read_times(column, markers, timing.day_first)
        is_text = isinstance(column.glance[0], str)
        self._cells = None if column.cases.is_all_text and is_text else column.cells

    def is_in_order(self, order: Order) -> bool:
        """Whether the times never fall within a sequence."""
        rows, bounds = order
        ticks = self._times.ticks if rows is None else self._times.ticks[rows]
        return self._is_blank is None and not _pairs(ticks[1:] < ticks[:-1], bounds).any()

    def steps(self, order: Order) -> tuple[Timeline, Ints | None, Ints]:
        """The time and the row of each step, and where each sequence starts."""
        if self._is_blank is None:
            return self._spaced(order)
        rows = np.arange(order[1][-1]) if order[0] is None else order[0]
        is_blank = self._is_blank[rows]
        if not (is_empty := self._table.are_empty(rows[is_blank])).all():
            reason = "the row has no time. Give it one, or time=False (--no-time) for no times."
            raise self._column.refusal(int(rows[is_blank][is_empty.argmin()]), reason)
        try:
            return self._spaced((rows[~is_blank], starts(~is_blank)[order[1]]))
        except DataError as fault:
            if self._timing.every is not None or is_blank.all():
                raise
            # An empty row may stand for a step that has no time of its own.
            places, ticks = np.arange(len(rows)), self._times.ticks
            between = np.interp(places[is_blank], places[~is_blank], ticks[rows[~is_blank]])
            ticks[rows[is_blank]], self._cells = between, None
            with suppress(DataError):
                return self._spaced(order)
            raise fault from None

    def _spaced(self, order: Order) -> tuple[Timeline, Ints | None, Ints]:
        (rows, times), bounds, timing = self._sorted(order), order[1], self._timing
        repeats = _pairs(times.ticks[1:] == times.ticks[:-1], bounds)
        if repeats.any() and self._add_clock():
            return self._spaced(order)
        if repeats.any() and timing.may_hide_several:
            raise self._repeated(rows, int(repeats.argmax()), times)
        stride = None
        if timing.every is not None and not is_by_row(timing.every):
            stride, rows, bounds, times = self._on_grid(rows, bounds, times)
        elif bounds[-1] >= len(bounds) and (stride := even_stride(times, bounds)) is None:
            if timing.every is None and not timing.takes_times:
                raise self._uneven(rows, bounds, times)
            stride = usual_stride(times, bounds) if timing.every is None else None
        column = self._column
        level = column.position if column.is_level else None
        return Timeline(column.name, level, times, stride, self._cells), rows, bounds

    def _sorted(self, order: Order) -> tuple[Ints | None, Times]:
        rows, bounds = order
        times = self._times if rows is None else self._times.at(rows)
        if not (falls := _pairs(times.ticks[1:] < times.ticks[:-1], bounds)).any():
            return rows, times
        if isinstance(times.form, str) and times.form == "clock":
            reason = "the time of day goes back, so the day is in doubt. Give each time its date."
            raise self._refusal(rows, int(falls.argmax()) + 1, reason)
        moves = times.ticks.argsort(kind="stable")
        if len(bounds) > 2:
            owners = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
            moves = moves[owners[moves].argsort(kind="stable")]
        return moves if rows is None else rows[moves], times.at(moves)

    def _add_clock(self) -> bool:
        """Add the time of day to dates that have none, if another column holds it."""
        times = self._times
        clocks = [column for column in self._spare if holds_clocks(column) or is_hour(column)]
        if times.kind != "dates" or len(clocks) != 1 or (times.wall % times.per_day).any():
            return False
        self._spare = ()
        clock, is_blank = read_times(clocks[0], self._markers, None)
        if is_blank is not None and (self._is_blank is None or (is_blank > self._is_blank).any()):
            return False
        seconds = clock.ticks * 3600 if clock.kind == "numbers" else clock.ticks / clock.per_second
        later = times.wall + np.rint(seconds * times.per_second).astype(np.int64)
        self._times, self._cells = times.moved(later, on_the_wall=True), None
        return True

    def _on_grid(
        self, rows: Ints | None, bounds: Ints, times: Times
    ) -> tuple[Stride, Ints | None, Ints, Times]:
        every, counts = self._timing.every, np.diff(bounds)
        stride = read_stride(every)
        is_calendar = stride.unit in ("months", "working days")
        if (
            stride.unit != "number"
            and times.kind != "dates"
            and (is_calendar or times.per_second == 1)
        ):
            raise DataError(
                f"{self._column.name} holds {times.kind}, not dates, so every={every!r} cannot be "
                "measured on it. Give every= as a number, in that column's own unit.",
                column=self._column.name,
            )
        stride, places = stride.places(times, np.repeat(bounds[:-1], counts))
        if (places < 0).any():
            step = int(places.argmin())
            raise self._refusal(rows, step, f"{self._text(times, step)} is not a working day.")
        if (clashes := _pairs(places[1:] <= places[:-1], bounds)).any():
            step = int(clashes.argmax())
            raise self._refusal(
                rows,
                step + 1,
                f"the rows at {self._text(times, step)} and {self._text(times, step + 1)} are in "
                f"one step of {every}. Combine them, or give a shorter every=.",
            )
        lengths = np.where(counts > 0, places[bounds[1:] - 1] + 1, 0) if len(places) else counts
        if (total := int(lengths.sum())) == len(places):
            return stride, rows, bounds, times
        require_memory(total * _BYTES_A_STEP, f"every={every!r} makes {total:,} steps, which")
        bounds = starts(lengths.astype(np.int64))
        steps = np.repeat(bounds[:-1], counts) + places.astype(np.int64)
        spread = np.full(total, -1)
        spread[steps] = np.arange(len(steps)) if rows is None else rows
        latest = np.cumsum(spread >= 0) - 1
        filled = stride.after(times.at(latest), np.arange(total) - steps[latest])
        filled.ticks[steps] = times.ticks
        if filled.offsets is not None and times.offsets is not None:
            filled.offsets[steps] = times.offsets
        return stride, spread, bounds, filled

    def _repeated(self, rows: Ints | None, step: int, times: Times) -> DataError:
        pair = np.array([step, step + 1]) if rows is None else rows[step : step + 2]
        differing = (c for c in self._spare if len(set(map(str, take(c.cells, pair)))) == 2)
        names = (c.name for c in differing if c.name and c.codes().max() < len(times.ticks) / 2)
        name = next(names, "unit")
        return self._refusal(
            rows,
            step + 1,
            f"the time {self._text(times, step)} repeats. If there are several sequences, name "
            f"the column that tells them apart, as in by={name!r} (--by on the command line). If "
            "the clocks went back, give the times their zone. For one sequence with repeated "
            'times, give by=False and every="row" (--no-by --every row).',
        )

    def _uneven(self, rows: Ints | None, bounds: Ints, times: Times) -> DataError:
        gaps = np.diff(times.ticks).astype(float)
        within = _pairs(np.ones(len(gaps), bool), bounds)
        usual = np.quantile(gaps[within], 0.5, method="lower")
        step = int(np.where(within, np.abs(gaps - usual), -1).argmax())
        example = _as_every(usual or gaps[step], times)
        is_hour_out = times.offsets is None and abs(gaps[step] - usual) == 3600 * times.per_second
        clocks = " If the clocks changed, give the times their zone."
        return self._refusal(
            rows,
            step + 1,
            f"the times are not evenly spaced: {self._text(times, step + 1)} follows "
            f"{self._text(times, step)}. Give the length of a step, as in every={example} "
            f"(--every on the command line), and steps with no row are gaps. Or {_AS_THEY_COME}."
            f"{clocks if is_hour_out and times.kind == 'dates' else ''}",
        )

    def _refusal(self, rows: Ints | None, step: int, reason: str) -> DataError:
        return self._column.refusal(step if rows is None else int(rows[step]), reason)

    def _text(self, times: Times, step: int) -> str:
        return times.at(slice(step, step + 1)).texts()[0]


def _pairs(flags: Flags, bounds: Ints) -> Flags:
    """Flags about each two neighbouring steps, cleared where those are of two sequences."""
    edges = bounds[1:-1]
    flags[edges[(edges > 0) & (edges <= len(flags))] - 1] = False
    return flags


def _as_every(ticks: float, times: Times) -> str:
    seconds = ticks / times.per_second
    if times.kind == "numbers":
        return f"{seconds:g}"
    months = round(seconds / 86_400 / 30.44)
    if months and abs(seconds / 86_400 - 30.44 * months) < 2.5:
        return f'"{months}mo"' if months % 12 else f'"{months // 12}y"'
    units = {"d": 86_400, "h": 3600, "min": 60}
    unit = next((unit for unit, size in units.items() if seconds % size == 0), "s")
    return f'"{seconds / units.get(unit, 1):g}{unit}"'
