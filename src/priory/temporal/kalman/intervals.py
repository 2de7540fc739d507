"""The time from one reading to the next, for models that take readings at any times."""

from typing import Any

import numpy as np

from priory.core.numbers import floats, read_numbers
from priory.data.frame_types import SequenceOptions
from priory.data.spacing import read_stride
from priory.runtime.arrays import Floats, starts
from priory.runtime.errors import DataError
from priory.temporal.readings import Readings


def intervals_of(readings: Readings, ahead: int, options: SequenceOptions) -> Floats | None:
    """The time before each step and `ahead` more, a sequence after another; 0 before a first.

    If the user has said that each row is a step, they are 1. With no times, it is None.
    """
    lengths, times = np.diff(readings.bounds), readings.times
    bounds = starts(lengths + ahead)
    if times is None:
        every = options.get("every")
        is_by_row = options.get("time") is False or every == "row"
        if not is_by_row and every is None and lengths.max() + ahead > 1:
            return None
        times = np.arange(bounds[-1]) * read_intervals(1 if is_by_row else every or 1, 1)
    elif ahead:
        later = readings.times_ahead(ahead)
        assert later is not None
        times = np.insert(times, np.repeat(readings.bounds[1:], ahead), later.ravel())
    intervals = np.diff(times, prepend=times[:1])
    intervals[bounds[:-1][lengths + ahead > 0]] = 0
    return intervals


def no_times() -> DataError:
    """The refusal of readings whose times a model needs."""
    return DataError(
        "This model needs the time of each reading. Give a table with dates, or name its column "
        "of times with time=, or give the length of a step with every=."
    )


def read_intervals(dt: Any, count: int) -> Floats:
    """The lengths of this many steps, from one for all or one each. Durations are seconds."""
    if dt is None:
        if count:
            raise DataError(
                "This model needs the time between steps. Give a tracker dt=, or a sample every=."
            )
        return np.empty(0)
    if isinstance(dt, str):
        if (stride := read_stride(dt)).unit in ("months", "working days"):
            raise DataError(f"{dt!r} has no fixed length. Give the time in days or seconds.")
        dt = stride.size
    given = np.asarray(dt)
    if given.dtype == object and all(hasattr(one, "total_seconds") for one in given.flat):
        given = np.reshape([one.total_seconds() for one in given.flat], given.shape)
    elif given.dtype.kind == "m":
        given = given / np.timedelta64(1, "s")
    intervals = floats(read_numbers(given, "dt"))
    if intervals.shape not in ((), (count,)):
        raise DataError(
            f"dt has {intervals.size:,} times for {count:,} moves. Give 1 or {count:,}."
        )
    if (intervals < 0).any():
        raise DataError(f"dt is {intervals.min():g}, but time cannot run back. Sort the readings.")
    return np.full(count, intervals)
