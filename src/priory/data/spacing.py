"""The length of a step: as a user gives it, or as the times show it."""

import math
import re
from datetime import timedelta
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from priory.data.dates import month_starts
from priory.data.times import DAY, Times
from priory.runtime.arrays import Flags, Ints
from priory.runtime.errors import DataError

_EVEN = 0.1  # Of a step.
_HOLIDAYS = 0.15  # The share of working days that may be absent.
_LONGEST_HOLIDAY = 7
_SECONDS = {
    "ns nanosecond": 1e-9,
    "us µs microsecond": 1e-6,
    "ms millisecond": 1e-3,
    "s sec second": 1,
    "m t min minute": 60,
    "h hr hour hourly": 3600,
    "d day daily": DAY,
    "w wk week weekly": 7 * DAY,
}
_MONTHS = {
    "mo mon month monthly": 1,
    "q qs qe quarter quarterly": 3,
    "y ys ye a yr year yearly": 12,
}
_WORKING_DAYS = ("b", "bd", "businessday", "workingday", "weekday")
_PART = r"(\d+\.?\d*|\.\d+|)([^\W\d_]+)"


class Stride(NamedTuple):
    """How far apart steps are."""

    size: float
    unit: Literal["number", "seconds", "wall seconds", "months", "working days"]
    """Wall seconds follow the clock when it changes for the summer, as a day does."""
    day: int = 0
    """The day of the month that steps fall on, if they share one. 31 is every month's last."""
    roll: Literal["forward", "backward", None] = None
    """Where that day goes to reach a working day, if it does."""

    def after(self, times: Times, counts: Ints) -> Times:
        """Each time, so many steps later."""
        if self.unit in ("months", "working days"):
            days, clock = np.divmod(times.wall, times.per_day)
            steps = counts * int(self.size)
            if self.unit == "months":
                months, day, _ = _in_months(days)
                starts, lengths = month_starts(months + steps)
                days = starts + np.minimum(self.day or day, lengths) - 1
                days = _rolled(days, self.roll) if self.roll else days
            else:
                days = np.busday_offset(days.astype("M8[D]"), steps, "backward").view(np.int64)
            return times.moved(days * times.per_day + clock, on_the_wall=True)
        size = self.size * times.per_second
        if times.kind == "numbers" and size != int(size):
            return times.moved(times.ticks + counts * size, on_the_wall=False)
        onward = np.rint(counts * size).astype(np.int64)
        is_wall = self.unit == "wall seconds"
        return times.moved((times.wall if is_wall else times.ticks) + onward, on_the_wall=is_wall)

    def places(self, times: Times, firsts: Ints) -> tuple["Stride", NDArray[Any]]:
        """Each time's step, counted from that of the row `firsts`; -1 if it is in none."""
        if self.unit in ("months", "working days"):
            days = times.wall // times.per_day
            if self.unit == "months":
                months, day, lengths = _in_months(days)
                steps = (months - months[firsts]) // int(self.size)
                return self._replace(day=_shared_day(day, lengths)), steps
            dates = days.astype("M8[D]")
            steps = np.busday_count(dates[firsts], dates) // int(self.size)
            return self, np.where(np.is_busday(dates), steps, -1)
        size = self.size * times.per_second
        ticks = times.wall if self.unit == "wall seconds" else times.ticks
        exact = (ticks - ticks[firsts]) / size
        if (np.abs(exact - (nearest := np.rint(exact))) <= 2 * _EVEN).all():
            return self, nearest
        if times.kind == "dates":  # The steps are then the hours or the days that the rows are in.
            exact += times.wall[firsts] % max(round(min(size, times.per_day)), 1) / size
        return self, np.floor(exact + 1e-9)


def read_stride(every: Any) -> Stride:
    """A duration, such as "1d", "15min" or "3mo", or a number."""
    if isinstance(every, np.timedelta64) and every.dtype in ("m8[M]", "m8[Y]"):
        stride = Stride(int(every.astype("m8[M]").astype(int)), "months")
    elif isinstance(every, timedelta | np.timedelta64):
        length = np.timedelta64(every)  # NumPy 2.0 cannot divide Python's own kind.
        stride = _of_seconds(float(length / np.timedelta64(1_000_000, "us")))
    elif isinstance(every, Real) and not isinstance(every, bool):
        stride = Stride(float(every), "number")
    else:
        stride = _typed_stride(str(getattr(every, "freqstr", every)))
    is_counted = stride.unit in ("months", "working days")
    if not 0 < stride.size < 1e15 or (is_counted and stride.size % 1):
        raise DataError(
            f"every={every!r} is not the length of a step. Give a positive number, a duration "
            'such as "30s", "15min", "1h", "1d", "1bd" (working days), "1w", "1mo" or "1y", or '
            '"row".'
        )
    return stride


def even_stride(times: Times, bounds: Ints) -> Stride | None:
    """The step between the rows of every sequence, if there is one. The times are in order."""
    within = np.ones(len(times.ticks), bool)
    within[bounds[1:] - 1] = False
    within = within[:-1]
    gaps = np.diff(times.ticks)[within]
    if gaps.min() <= 0:
        return None
    is_daily = times.kind == "dates" and gaps.min() >= times.per_day // 2
    if is_daily and (monthly := _monthly(times, gaps, within)):
        return monthly
    unit: Any = "number" if times.kind == "numbers" else "seconds"
    clocks = [(times.ticks, gaps, unit)]
    if times.offsets is not None:
        on_the_wall = np.diff(times.wall)[within]
        is_better = (np.ptp(on_the_wall), not is_daily) < (np.ptp(gaps), True)
        clocks.insert(0 if is_better else 1, (times.wall, on_the_wall, "wall seconds"))
    for ticks, own, unit in clocks:
        if size := _even_size(ticks, own, bounds):
            return Stride(size / times.per_second, unit)
    return _working_days(times, within) if is_daily else None


def usual_stride(times: Times, bounds: Ints) -> Stride | None:
    """The median gap between rows that are not at one time."""
    gaps = np.delete(np.diff(times.ticks), bounds[1:-1] - 1)
    if not len(gaps := gaps[gaps > 0]):
        return None
    size = float(np.median(gaps)) / times.per_second
    return Stride(size, "number" if times.kind == "numbers" else "seconds")


def are_alike(one: Stride, other: Stride) -> bool:
    """Whether two tables have steps of one length."""
    days = {"months": 30.44 * DAY, "working days": DAY}
    lengths = [stride.size * days.get(stride.unit, 1) for stride in (one, other)]
    return math.isclose(*lengths, rel_tol=_EVEN)


def _typed_stride(text: str) -> Stride:
    text = re.sub(r"\s+|-[A-Z]{3}$", "", text)  # As pandas ends the name of a week or a quarter.
    if re.fullmatch(r"(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", text):
        return Stride(float(text), "number")
    parts = re.findall(_PART, text) if re.fullmatch(f"(?:{_PART})+", text[:40]) else []
    seconds = 0.0
    for count, written in parts:
        word = "mo" if written in ("M", "MS", "ME") else written.lower()
        names, size = {word, word.removesuffix("s") if len(word) > 2 else word}, float(count or 1)
        if len(parts) == 1 and not names.isdisjoint(_WORKING_DAYS):
            return Stride(size, "working days")
        if len(parts) == 1 and (months := _worth(names, _MONTHS)):
            return Stride(size * months, "months")
        seconds += size * (_worth(names, _SECONDS) or math.nan)
    return _of_seconds(seconds)


def _worth(names: set[str], units: dict[str, Any]) -> Any:
    return next((worth for key, worth in units.items() if names & set(key.split())), None)


def _of_seconds(seconds: float) -> Stride:
    return Stride(seconds, "seconds" if seconds % DAY else "wall seconds")


def _even_size(ticks: NDArray[Any], gaps: NDArray[Any], bounds: Ints) -> float | None:
    """The step, if every gap is near it, or every time is near its place on a grid."""
    least, most = float(gaps.min()), float(gaps.max())
    if least == most or least <= 0:
        return max(least, 0)
    mean, median = float(gaps.mean()), float(np.median(gaps))
    if most - least < 1e-6 * mean:
        return float(f"{mean:.12g}")
    for size in (median, mean):
        if max(most - size, size - least) <= _EVEN * size * (1 + 1e-9):
            return size
    if most > 1.25 * mean or least < 0.75 * mean:
        return None
    firsts = np.repeat(bounds[:-1], np.diff(bounds))
    drift = (ticks - ticks[firsts]) / mean - (np.arange(len(ticks)) - firsts)
    if len(gaps) >= 10:  # The first time is as far off the grid as any other.
        ends = (ufunc.reduceat(drift, bounds[:-1]) for ufunc in (np.minimum, np.maximum))
        drift = (next(ends) - next(ends)) / 2
    return mean if np.abs(drift).max() <= _EVEN else None


def _in_months(days: Ints) -> tuple[Ints, Ints, Ints]:
    """Each day's month since 1970, its day of that month, and the month's length."""
    months = days.astype("M8[D]").astype("M8[M]").view(np.int64)
    starts, lengths = month_starts(months)
    return months, days - starts + 1, lengths


def _rolled(days: Ints, roll: Any) -> Ints:
    return np.busday_offset(days.astype("M8[D]"), 0, roll).view(np.int64)


def _shared_day(day: Ints, lengths: Ints) -> int:
    shared = (d for d in (31, int(day.max(initial=0))) if (day == np.minimum(d, lengths)).all())
    return next(shared, 0)


def _monthly(times: Times, gaps: Ints, within: Flags) -> Stride | None:
    if gaps.min() < 23 * times.per_day:
        return None
    months, day, lengths = _in_months(times.wall // times.per_day)
    apart, shared = np.diff(months)[within], _shared_day(day, lengths)
    size = int(apart[0])
    if not size or (apart != size).any():
        return None
    # The first or the last working day of a month moves by a few days. Every 28 days is no month.
    is_near = np.abs(gaps / times.per_day - 30.44 * size).max() <= 5 + 3 * (size - 1)
    is_same_day = not np.diff(day)[within].any()
    is_monthly = shared or is_same_day or (is_near and np.ptp(gaps) > times.per_day // 2)
    days = times.wall // times.per_day
    ends: dict[Any, tuple[int, Ints]] = {"forward": (1, 1 - day), "backward": (31, lengths - day)}
    for roll, (end, away) in ends.items():
        if not shared and (_rolled(days + away, roll) == days).all():
            return Stride(size, "months", end, roll)
    return Stride(size, "months", shared) if is_monthly else None


def _working_days(times: Times, within: Flags) -> Stride | None:
    days = times.wall // times.per_day
    dates = days.astype("M8[D]")
    if not np.is_busday(dates).all():
        return None
    apart = np.busday_count(dates[:-1], dates[1:])[within]
    skips_weekends = (np.diff(days)[within] > apart).any()
    has_few_absent = (apart - 1).sum() <= _HOLIDAYS * (apart.sum() + 1)
    is_even = apart.min() == 1 and apart.max() <= _LONGEST_HOLIDAY + 1
    return Stride(1, "working days") if skips_weekends and has_few_absent and is_even else None
