"""A column of times, from any library or from text, as numbers; and back again."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from priory.core.labels import is_blank, number_key
from priory.data.dates import MICROSECONDS, Refuse, is_clock, is_date, read_clocks, read_dates
from priory.data.matching import Markers
from priory.data.numeric import column_numbers
from priory.data.side_columns import SideColumn, as_list
from priory.data.source import library_of
from priory.runtime.arrays import Flags, Floats, Ints

DAY = 86_400
_NAMES_A_DATE = re.compile(r"(?<![a-z])(date|datum)|^day$", re.IGNORECASE)
_SERIAL_OF_1970 = 25_569  # A spreadsheet counts days from the end of 1899.


class Times(NamedTuple):
    """Dates since 1970 in UTC, or durations, in ticks; or plain numbers."""

    ticks: NDArray[Any]
    kind: Literal["dates", "durations", "numbers"] = "numbers"
    per_second: int = 1
    offsets: Ints | None = None
    """How far the clock on the wall is ahead of each, if they have a zone."""
    zone: tzinfo | None = None
    form: Any = None
    """What they go out as: "days", "text", or the type of a pandas or Polars column."""

    @property
    def wall(self) -> NDArray[Any]:
        """The ticks as a clock on the wall shows them."""
        return self.ticks if self.offsets is None else self.ticks + self.offsets

    @property
    def per_day(self) -> int:
        """The ticks in a day."""
        return DAY * self.per_second

    def at(self, rows: Any) -> "Times":
        """Some of them."""
        offsets = None if self.offsets is None else self.offsets[rows]
        return self._replace(ticks=self.ticks[rows], offsets=offsets)

    def moved(self, ticks: NDArray[Any], *, on_the_wall: bool) -> "Times":
        """Other times, one for each of these, in the same zone."""
        if self.offsets is None:
            return self._replace(ticks=ticks)
        near = ticks - self.offsets if on_the_wall else ticks
        offsets = _offsets(near, self.per_second, self.zone) if self.zone else self.offsets
        return self._replace(ticks=ticks - offsets if on_the_wall else ticks, offsets=offsets)

    def texts(self) -> list[str]:
        """Each as it is written in a message, or in ISO 8601."""
        if self.kind == "numbers":
            return list(map(str, self.ticks.tolist()))
        if self.kind == "durations":
            return [f"{tick / self.per_second:.12g} s" for tick in self.ticks.tolist()]
        wall = self.wall
        is_day = self.offsets is None and not (wall % self.per_day).any()
        unit: Any = "D" if is_day else self._unit if (wall % self.per_second).any() else "s"
        texts: list[str] = np.datetime_as_string(wall.view(f"M8[{self._unit}]"), unit).tolist()
        if self.offsets is None:
            return texts
        minutes = (self.offsets // (60 * self.per_second)).tolist()
        return [
            f"{text}{'-' if ahead < 0 else '+'}{abs(ahead) // 60:02}:{abs(ahead) % 60:02}"
            for text, ahead in zip(texts, minutes, strict=True)
        ]

    def column(self, backend: str) -> Any:
        """Cells for a frame of this kind."""
        form = self.form if isinstance(self.form, str) else ""
        if self.kind == "numbers":
            return self.ticks
        if form == "text":
            return self.texts()
        cells = self.ticks.view(f"{'M' if self.kind == 'dates' else 'm'}8[{self._unit}]")
        is_own = library_of(self.form) == ("pandas" if backend == "pandas" else "polars")
        if backend == "pandas":
            import pandas as pd

            index = pd.Index(cells)
            if is_own and isinstance(self.form, pd.PeriodDtype):
                return pd.DatetimeIndex(index).to_period(self.form.freq)
            if self.offsets is not None:
                return pd.DatetimeIndex(index, tz=UTC).tz_convert(self.zone or UTC)
            return index
        import polars as pl

        series = pl.Series(cells)
        if self.offsets is not None and not is_own:
            unit: Any = self._unit
            series = series.cast(pl.Datetime(unit, getattr(self.zone, "key", None) or "UTC"))
        is_day = form == "days" or (is_own and self.form == pl.Date)
        if is_day and (self.ticks % self.per_day).any():
            return series
        return series.cast(pl.Date if is_day else self.form) if is_day or is_own else series

    @property
    def _unit(self) -> str:
        return "us" if self.per_second == MICROSECONDS else "ns"


def holds_dates(column: SideColumn, markers: Markers) -> bool:
    """Whether a column is one of dates, by its type or by most of its first cells."""
    dtype = getattr(column.head, "dtype", None)
    if getattr(dtype, "kind", "") in ("M", "m" if column.is_level else "M"):
        return True
    if hasattr(dtype, "is_temporal") and type(dtype).__name__ in ("Date", "Datetime"):
        return True
    is_named, dates, others = bool(_NAMES_A_DATE.search(column.name)), 0, 0
    for cell in column.glance:
        if _is_date(cell, is_named):
            dates += 1
        elif not (is_blank(cell) or (isinstance(cell, str) and cell in markers)):
            others += 1
        if abs(dates - others) > 2:
            break
    return dates > others or _holds_serials(column)


def holds_clocks(column: SideColumn) -> bool:
    """Whether a column is one of times of day."""
    cells = [cell for cell in column.glance if not is_blank(cell)]
    return bool(cells) and all(
        isinstance(cell, time) or (isinstance(cell, str) and is_clock(cell)) for cell in cells
    )


def read_times(
    column: SideColumn, markers: Markers, day_first: bool | None
) -> tuple[Times, Flags | None]:
    """A column's times, and which rows have none, if any."""
    if (typed := _typed(column.cells)) is not None:
        times, are_blank = typed
    elif _holds_serials(column):
        days = _numbers(column) - _SERIAL_OF_1970
        are_blank = np.isnan(days)
        ticks = np.rint(np.nan_to_num(days) * DAY).astype(np.int64) * MICROSECONDS
        times = Times(ticks, "dates", MICROSECONDS, form="days")
    elif holds_dates(column, markers) or holds_clocks(column) or not _first_numbers(column):
        times, are_blank = _written(column, markers, day_first)
    elif (whole := _exact_integers(column.cells)) is not None:
        return Times(whole), None
    else:
        numbers = _numbers(column)
        are_blank = np.isnan(numbers)
        numbers[are_blank] = 0
        is_whole = (numbers == np.floor(numbers)).all() and not isinstance(column.glance[0], float)
        is_whole = is_whole and np.abs(numbers).max() < 2.0**62
        times = Times(numbers.astype(np.int64) if is_whole else numbers)
    return times, are_blank if are_blank.any() else None


def _is_date(cell: Any, may_be_packed: bool) -> bool:
    if type(cell) is float:
        return False
    if isinstance(cell, str):
        return is_date(cell, may_be_packed=may_be_packed)
    if type(cell) is int:
        return may_be_packed and 19_000_000 < cell < 22_000_000 and is_date(f"{cell}T0000")
    is_dated = isinstance(cell, date | np.datetime64) or hasattr(cell, "to_timestamp")
    return is_dated and cell == cell


def _holds_serials(column: SideColumn) -> bool:
    """Whether a column that is headed as dates holds a spreadsheet's numbers for them."""
    if not _NAMES_A_DATE.search(column.name):
        return False
    numbers = _first_numbers(column)
    return bool(numbers) and all(20_000 < number < 70_000 for number in numbers)


def _exact_integers(cells: Any) -> Ints | None:
    """A column of whole numbers with no blanks. Nanoseconds since 1970 do not fit in a float."""
    dtype = str(getattr(cells, "dtype", "")).lower()
    array = np.asarray(cells) if dtype.startswith(("int", "uint")) else np.empty(0)
    return array.astype(np.int64) if array.dtype.kind in "iu" else None


def _numbers(column: SideColumn) -> Floats:
    blocks = column.cases.held()
    return np.concatenate([column_numbers(column.cases, own, column.position) for own in blocks])


def _first_numbers(column: SideColumn) -> list[Any]:
    cells = (cell.replace(",", ".") if isinstance(cell, str) else cell for cell in column.glance)
    return [number for number in map(number_key, cells) if number is not None]


def _typed(cells: Any) -> tuple[Times, Flags] | None:
    """The times in a column whose type says that it holds them."""
    dtype: Any = getattr(cells, "dtype", None)
    zone, library = None, library_of(cells)
    if library == "polars" and dtype.is_temporal() and str(dtype) != "Time":
        from zoneinfo import ZoneInfo

        zone = ZoneInfo(name) if (name := getattr(dtype, "time_zone", None)) else None
        cells = cells.to_numpy()
    elif library == "pandas" and hasattr(cells.array, "to_timestamp"):
        cells = cells.array.to_timestamp().to_numpy()
    elif library == "pandas" and dtype.kind in "mM" and hasattr(cells.array, "asi8"):
        zone = getattr(dtype, "tz", None)
        cells = (cells.array.tz_convert(None) if zone else cells).to_numpy()
    elif isinstance(next(iter(cells), None), timedelta | np.timedelta64):
        cells = np.array([None if is_blank(c) else c for c in as_list(cells)], "m8[us]")
    if not isinstance(cells, np.ndarray) or cells.dtype.kind not in "mM":
        return None
    unit, _ = np.datetime_data(cells.dtype)
    are_blank = np.isnat(cells)
    per_second = 1000 * MICROSECONDS if unit == "ns" else MICROSECONDS
    ticks = cells.astype(f"{cells.dtype.kind}8[{'ns' if unit == 'ns' else 'us'}]").view(np.int64)
    ticks[are_blank] = 0
    offsets = _offsets(ticks, per_second, zone) if zone else None
    form = dtype if library else "days" if unit in ("D", "W", "M", "Y") else None
    kind: Any = "dates" if cells.dtype.kind == "M" else "durations"
    return Times(ticks, kind, per_second, offsets, zone, form), are_blank


def _written(column: SideColumn, markers: Markers, day_first: bool | None) -> tuple[Times, Flags]:
    """The times in a column of text, or of Python's own dates."""
    cells = as_list(column.cells)
    are_blank = np.zeros(len(cells), bool)
    if set(map(type, cells)) != {str} or min(map(len, cells)) < 8 or not markers.are_default:
        are_blank[:] = [cell in markers if type(cell) is str else is_blank(cell) for cell in cells]
    rows = np.flatnonzero(~are_blank)
    filled = [cells[row] for row in rows.tolist()] if len(rows) < len(cells) else cells
    first = filled[0] if filled else None
    is_period = hasattr(first, "to_timestamp")
    texts = [str(cell.to_timestamp()) for cell in filled] if is_period else list(map(str, filled))
    ticks = np.zeros(len(cells), np.int64)

    def refuse(row: int, reason: str) -> Any:
        way_out = "If these are not the rows' times, give time=False (--no-time)."
        return column.refusal(int(rows[row]), f"{reason} {way_out}")

    refusal: Refuse = refuse
    if holds_clocks(column):
        ticks[rows] = read_clocks(texts, refusal)
        return Times(ticks, "durations", MICROSECONDS, form="clock"), are_blank
    wall, ahead = read_dates(texts, day_first, refusal)
    offsets = None
    ticks[rows] = wall if ahead is None else wall - ahead
    if ahead is not None:
        offsets = np.zeros(len(cells), np.int64)
        offsets[rows] = ahead
    form = None
    if isinstance(first, str) and not column.cases.is_all_text:
        form = "text"
    elif ahead is None and not isinstance(first, datetime) and not (wall % (DAY * 10**6)).any():
        form = "days"
    zone = getattr(first, "tzinfo", None)
    is_fixed = zone is None or zone.utcoffset(None) is not None  # It says nothing of later rows.
    return Times(ticks, "dates", MICROSECONDS, offsets, None if is_fixed else zone, form), are_blank


def _offsets(ticks: Ints, per_second: int, zone: tzinfo) -> Ints:
    """How far a zone is ahead of UTC at each tick. It is asked once a day, unless it changes."""
    epoch = datetime(1970, 1, 1, tzinfo=UTC)

    def ask(seconds: Ints) -> Ints:
        moments = (epoch + timedelta(seconds=second) for second in seconds.tolist())
        ahead = (moment.astimezone(zone).utcoffset() or timedelta() for moment in moments)
        return np.array([int(each.total_seconds()) for each in ahead], np.int64)

    seconds = ticks // per_second
    days, which = np.unique(seconds // DAY * DAY, return_inverse=True)
    at_dawn, at_dusk = ask(days), ask(days + DAY)
    offsets = at_dawn[which]
    if (is_changing := (at_dawn != at_dusk)[which]).any():
        minutes, which = np.unique(seconds[is_changing] // 60 * 60, return_inverse=True)
        offsets[is_changing] = ask(minutes)[which]
    return offsets * per_second
