"""The one reader of sequences: a model declares its channels, and gets arrays and their origin."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from functools import cached_property
from typing import Any, cast

import numpy as np

from priory.core.labels import Label
from priory.core.numbers import floats
from priory.data.cases import Cases, RowBlock
from priory.data.encode import Encoder
from priory.data.frame_types import By, Every, Missing, TableOptions, Time
from priory.data.layout import Wishes
from priory.data.matching import Markers, as_names, kept_columns
from priory.data.numeric import column_numbers
from priory.data.sequences import (
    Opened,
    Sequences,
    as_one,
    first_filled,
    has_headings,
    is_table,
    step_counts,
)
from priory.data.spacing import read_stride
from priory.data.survey import labels_seen
from priory.data.timeline import is_by_row
from priory.runtime.arrays import Floats, Ints, starts
from priory.runtime.errors import DataError
from priory.temporal.channels import Channel, Channels
from priory.temporal.readings import Readings, Values
from priory.temporal.streams import Stream, Streamed
from priory.temporal.tables import in_step_order, lay_out, require_same_order, survey_of

_WORTH_STREAMING = 1 << 16
INFINITE = frozenset((np.inf, -np.inf))


class Reader:
    """Reads a model's channels from sequences in any form."""

    def __init__(
        self,
        channels: Channels,
        missing: Missing = None,
        *,
        exclude: Iterable[str] | str = (),
        by: By = None,
        time: Time = None,
        every: Every = None,
        day_first: bool | None = None,
        **opening: Any,
    ) -> None:
        if unknown := opening.keys() - TableOptions.__optional_keys__:
            raise TypeError(f"This call has no keyword argument {min(unknown)!r}.")
        self.channels = channels
        self._missing = list(missing) if isinstance(missing, Iterator) else missing
        self._exclude = as_names(exclude)
        self._asked = by, time, every, day_first
        self._opening = {name: value for name, value in opening.items() if value is not None}

    def lay_out(self, data: Any) -> Sequences:
        """The sequences in some data, and the step of each row, before any reading is looked at."""
        sequences = self.channels.split(data)
        is_bare = sequences.styles is None and type(sequences.items[0]) is np.ndarray
        if is_bare and all(wish is None for wish in self._asked):
            return sequences
        return lay_out(sequences, self.channels, self._wishes)

    def read(self, data: Any, *, streamed: bool = False) -> Readings:
        """One sequence or several. If `streamed`, long ones are encoded a slice at a time."""
        sequences = self.lay_out(data)
        lengths = step_counts(sequences) if streamed else []
        if sum(lengths) <= _WORTH_STREAMING or min(lengths) < 0:
            return self._timed(Readings(self.channels.each, *self.read_whole(sequences), sequences))
        stream = Stream(self.read_whole, sequences, starts(lengths))
        values = (cast("Values", Streamed(stream, i)) for i in range(len(self.channels.each)))
        return self._timed(Readings(self.channels.each, tuple(values), stream.bounds, sequences))

    def read_beside(self, readings: Readings, given: Any = None, gap: float = np.nan) -> Readings:
        """What goes with the rows of some readings: in their own tables, or `given` apart.

        A step with no row has the number `gap`. A sequence may have more than it has rows.
        """
        sequences = readings.sequences
        if given is None:
            opened = [self._opened(own.source) for own in sequences.opened or ()]
            same = sequences._replace(opened=opened or None)
            return Readings(self.channels.each, *self.read_whole(same, gap), sequences)
        own = self._apart(given, sequences)
        values, bounds = self.read_whole(own)
        places = None
        if readings.is_rearranged:
            places, bounds = in_step_order(sequences, bounds, is_by_table=not own.are_several)
            values = _taken(values, places, gap)
        is_dated = any(layout and layout.timeline for layout in sequences.layouts)
        if is_dated and not own.are_several:
            survey = survey_of(given, self.channels, self._wishes, is_strict=False)[0]
            require_same_order(survey.dates() if survey else None, places, bounds)
        return Readings(self.channels.each, values, bounds, sequences)

    def read_whole(
        self, sequences: Sequences, gap: float = np.nan
    ) -> tuple[tuple[Values, ...], Ints]:
        """Each channel's values, and the bounds of the sequences."""
        is_plain = not any(own.set_aside for own in sequences.opened or ())
        if sequences.are_several and is_plain and (whole := as_one(sequences)):
            with suppress(DataError):  # Read one by one, the refusal names its sequence.
                return self.encode(whole[0]), whole[1]
        parts, lengths = [], []
        is_listed = sequences.are_several and sequences.size == len(sequences.items) > 1
        for number, own in enumerate(sequences.opened or map(Opened, sequences.items)):
            with sequences.naming(number) if is_listed else nullcontext():
                part = self.encode(*own)
            layout = sequences.layouts[number] if sequences.layouts else None
            parts.append(part if layout is None else _taken(part, layout.rows, gap))
            lengths.append([len(part[0])] if layout is None else np.diff(layout.bounds))
        return _end_to_end(parts), starts(
            lengths[0] if len(parts) == 1 else np.concatenate(lengths)
        )

    def encode(self, item: Any, set_aside: Sequence[str] = ()) -> tuple[Values, ...]:
        """Each channel's values in one sequence, row by row."""
        if (ready := self._as_it_is(item)) is not None:
            return (ready,)
        cases, found = self.channels.open(item, [*self._exclude, *set_aside])
        pairs = list(zip(self.channels.each, self.channels.spans, strict=True))
        variables = {span.start: c.variable for c, span in pairs if c.variable is not None}
        labelled = {place: column for place, column in found.items() if place in variables}
        encoder = Encoder(cases, variables, labelled, self._missing)
        parts = []
        for block in cases.blocks():
            codes = dict(zip(encoder.positions, encoder.encode(block), strict=True))
            gaps = np.broadcast_to(np.int8(-1), block.rows) if len(codes) < len(variables) else None
            parts.append(
                tuple(
                    codes.get(span.start, gaps)
                    if channel.variable is not None
                    else self._numbers(
                        channel, cases, block, [*map(found.get, range(span.start, span.stop))]
                    )
                    for channel, span in pairs
                )
            )
        return _end_to_end(parts)

    def headings(self, data: Any) -> list[str] | None:
        """The columns of the first sequence that may be readings, if it has named ones."""
        sequences = self.channels.split(data)
        if not has_headings(sequences.items[0]):
            return None
        source, set_aside = self._opened(sequences.items[0], sequences.groups)
        headings = source.columns if is_table(source) else [*map(str, first_filled(source))]
        return [headings[column] for column in kept_columns(headings, [*self._exclude, *set_aside])]

    def labels_seen(self, data: Any, channel: int, advice: str) -> list[Label]:
        """The labels that the data shows for a channel, whatever those declared for it."""
        sequences = self.channels.split(data)
        whole = as_one(sequences) if sequences.are_several else None
        items, place = [whole[0]] if whole else sequences.items, self.channels.spans[channel].start
        opened = (
            self.channels.open(source, [*self._exclude, *set_aside], knows_labels=False)
            for source, set_aside in (self._opened(item, sequences.groups) for item in items)
        )
        columns = ((cases, found[place]) for cases, found in opened if place in found)
        are_tables = any(map(is_table, items))
        return labels_seen(columns, self._missing, are_tables=are_tables, advice=advice)

    @cached_property
    def _wishes(self) -> Wishes:
        by, time, every, day_first = self._asked
        if every is not None and not is_by_row(every):
            read_stride(every)
        opening = self._opening
        markers, takes_times = Markers(self._missing), self.channels.takes_times
        return Wishes(by, time, every, day_first, self._exclude, markers, takes_times, opening)

    def _opened(self, item: Any, groups: Any = None) -> Opened:
        """An item that need not have the columns which `by` and `time` name."""
        if not has_headings(item):
            return Opened(item)
        wishes = self._wishes if groups is None else self._wishes._replace(by=groups)
        return survey_of(item, self.channels, wishes, is_strict=False)[1]

    def _apart(self, given: Any, sequences: Sequences) -> Sequences:
        """What is given beside some sequences: for each of them, or for their one table."""
        count, is_one_table = sequences.size, len(sequences.items) == 1 and sequences.layouts
        own = self.channels.split(given) if sequences.are_several else Sequences([given], False)
        is_listed = isinstance(given, list | tuple) and len(given) == count
        if sequences.are_several and is_listed and not (is_one_table or own.are_several):
            own = Sequences(given, True)  # Each was short enough to pass for one step.
        if sequences.are_several and (own.size != count if own.are_several else not is_one_table):
            raise DataError(
                f"For {count} sequences, give what goes with their rows, such as inputs or "
                f"labels, as a list of {count} too."
            )
        if own.styles or has_headings(own.items[0]):
            own = own._replace(opened=list(map(self._opened, own.items)))
        return own

    def _timed(self, readings: Readings) -> Readings:
        """The same, with the time of each step if the model takes them."""
        every, layouts = self._asked[2], readings.sequences.layouts
        if (every is None and not layouts) or is_by_row(every) or not readings.steps:
            return readings
        timed = [(own.timeline, own.bounds) for own in layouts if own and own.timeline]
        if timed and self.channels.takes_times:
            times = np.concatenate([timeline.elapsed(bounds) for timeline, bounds in timed])
            return readings._replace(times=times)
        if timed or every is None:
            return readings
        stride = read_stride(every)
        if not self.channels.takes_times or stride.unit in ("months", "working days"):
            raise DataError(
                f"every={every!r} needs the time of each row, and there are no dates. Name the "
                "column of times with time= (--time on the command line), or leave out every=."
            )
        firsts = np.repeat(readings.bounds[:-1], np.diff(readings.bounds))
        times = (np.arange(readings.steps) - firsts) * float(stride.size)
        return readings._replace(times=times, stride=stride.size)

    def _as_it_is(self, item: Any) -> Values | None:
        """An array that needs no work: sound numbers, or labels that are their own codes."""
        channel = self.channels.only
        if channel is None or self._missing is not None:
            return None
        if channel.is_vector and type(item) is list:
            with suppress(ValueError):  # The rows differ in length, as when None stands for one.
                item = np.array(item)
        if type(item) is not np.ndarray:
            return None
        width = len(channel.columns)
        if item.shape[1:] != (width,) and (item.ndim, width) != (1, 1):
            return None
        if channel.variable is not None:
            if item.dtype not in (np.int64, np.int32) or not channel.variable.labels.are_positions:
                return None
            # Seen as unsigned, a negative number is too large, so one pass checks both ends.
            is_sound = item.view(f"u{item.itemsize}").max(initial=0) < len(channel.variable)
            return item.reshape(-1) if is_sound else None
        if item.dtype.kind not in "fiu":
            return None
        numbers = floats(item).reshape(-1, width)
        ends = np.fmax.reduce(numbers, None, initial=0), np.fmin.reduce(numbers, None, initial=0)
        is_sound = INFINITE.isdisjoint(ends) and not (
            channel.faults and channel.faults(numbers).any()
        )
        return numbers if is_sound else None

    def _numbers(
        self, channel: Channel, cases: Cases, block: RowBlock, columns: list[int | None]
    ) -> Floats:
        parts = np.empty((len(columns), block.rows))
        for part, column in zip(parts, columns, strict=True):
            plain = block.numbers(column) if channel.takes_infinity and column is not None else None
            if plain is None and column is not None:
                plain = column_numbers(cases, block, column, self._missing)
            part[:] = np.nan if plain is None else plain
        values = parts.T
        if channel.faults and (faults := channel.faults(values)).any():
            row, place = np.argwhere(faults)[0].tolist()
            reason = (
                f"{values[row, place]:g} cannot be read by {channel.name}. Give {channel.expects}."
            )
            raise block.refusal(row, channel.columns[place], reason)
        return values


def _taken(values: tuple[Values, ...], rows: Ints | None, gap: float) -> tuple[Values, ...]:
    """Each channel's values at these rows, where -1 is no row."""
    if rows is None:
        return values
    taken = []
    for own in values:
        if own.strides == (0,) and not own.flags.writeable:
            taken.append(np.broadcast_to(np.int8(-1), len(rows)))
            continue
        taken.append(own.take(rows, axis=0))
        taken[-1][rows < 0] = gap if own.dtype.kind == "f" else -1
    return tuple(taken)


def _end_to_end(parts: Sequence[tuple[Any, ...]]) -> tuple[Values, ...]:
    if len(parts) == 1:
        return parts[0]
    return tuple(
        np.broadcast_to(np.int8(-1), sum(map(len, pieces)))  # Labels with no column take no memory.
        if all(piece.strides == (0,) and not piece.flags.writeable for piece in pieces)
        else np.concatenate(pieces)
        for pieces in zip(*parts, strict=True)
    )
