"""The one reader of sequences: a model declares its channels, and gets arrays and their origin."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from priory.core.labels import Label
from priory.core.numbers import floats
from priory.data.cases import Cases, RowBlock
from priory.data.encode import Encoder
from priory.data.frame_types import By, Every, Missing, Time
from priory.data.frames import POLARS_STYLE
from priory.data.matching import as_names, kept_columns
from priory.data.numeric import column_numbers
from priory.data.sequences import (
    Sequences,
    as_one,
    cut,
    first_filled,
    has_headings,
    is_table,
    split_sequences,
    step_counts,
)
from priory.data.source import open_cases
from priory.data.spellings import labels_seen
from priory.runtime.arrays import Floats, Ints, starts
from priory.runtime.errors import DataError, ImpossibleEvidence
from priory.temporal.channels import Channel, Channels

Values = NDArray[Any]
"""A channel's readings: for each step a code, or -1; or a row of floats, with NaN for gaps."""

_WORTH_STREAMING = 1 << 16
INFINITE = frozenset((np.inf, -np.inf))


class Readings(NamedTuple):
    """Each channel's values at every step of every sequence, laid end to end."""

    channels: tuple[Channel, ...]
    values: tuple[Values, ...]
    bounds: Ints
    """Where each sequence starts, and then the number of steps."""
    sequences: Sequences
    times: Floats | None = None
    """The time of each step, for a model that takes times. Dates count in seconds."""

    @property
    def count(self) -> int:  # type: ignore[override]
        """How many sequences there are."""
        return len(self.bounds) - 1

    @property
    def has_headings(self) -> bool:
        """Whether the readings came in named columns."""
        return has_headings(self.sequences.items[0])

    @property
    def is_rearranged(self) -> bool:
        """Whether the steps are anything but each sequence's rows, as they were given."""
        return False

    def in_step_order(self, stack: Values, number: int = 0) -> Values:
        """Something for each row as given, as something for each step of one sequence."""
        return stack

    def times_ahead(self, count: int) -> Floats | None:
        """The times of the next steps, sequences by steps."""
        if self.times is None:
            return None
        last = self.times[self.bounds[1:] - 1, None]
        return np.asarray(last + np.median(np.diff(self.times)) * np.arange(1, count + 1))

    @property
    def steps(self) -> int:
        """How many steps there are in all."""
        return int(self.bounds[-1])

    @property
    def spans(self) -> list[slice]:
        """Each sequence's steps."""
        return [slice(*pair) for pair in pairwise(self.bounds.tolist())]

    def findings(self, position: int) -> dict[str, object]:
        """What was read at one step, by channel, as a user would give it."""
        found: dict[str, object] = {}
        for channel, values in zip(self.channels, self.values, strict=True):
            (value,) = values[position : position + 1]
            if channel.variable is not None:
                if value >= 0:
                    found[channel.name] = channel.variable.states[value]
            elif not np.isnan(value).all():
                found[channel.name] = value.tolist() if channel.is_vector else value.item()
        return found

    def impossible(self, position: int, start: int = 0) -> ImpossibleEvidence:
        """The error for the step at this position, if each sequence begins at step `start`."""
        sequence = int(self.bounds.searchsorted(position, side="right")) - 1
        step, findings = start + position - int(self.bounds[sequence]), self.findings(position)
        read = ", ".join(f"{name}={value}" for name, value in findings.items())
        fault = ImpossibleEvidence(
            f"The readings are impossible at {self.sequences.place(sequence, step)} (counted from "
            f"0): given the steps before, the model gives probability 0 to {read}. Correct the "
            "reading, or leave it blank.",
            findings,
            step,
        )
        fault.sequence = sequence if self.sequences.are_several else None
        return fault

    def require_steps(self) -> None:
        """Refuse to fit a model to nothing."""
        if not self.steps:
            raise DataError("There are no readings to fit to.")


class Reader:
    """Reads a model's channels from sequences in any form."""

    def __init__(
        self,
        channels: Channels,
        missing: Missing = None,
        *,
        exclude: Iterable[str] | str = (),
        sheet: str | int | None = None,
        by: By = None,
        time: Time = None,
        every: Every = None,
    ) -> None:
        self.channels = channels
        self._missing = list(missing) if isinstance(missing, Iterator) else missing
        self._exclude = as_names(exclude)

    def read(self, data: Any, *, streamed: bool = False) -> Readings:
        """One sequence or several. If `streamed`, long ones are encoded a slice at a time."""
        sequences = split_sequences(data, self.channels.is_step)
        lengths = step_counts(sequences) if streamed else []
        if sum(lengths) <= _WORTH_STREAMING or min(lengths) < 0:
            return Readings(self.channels.each, *self.read_whole(sequences), sequences)
        stream = _Stream(self, sequences, starts(lengths))
        values = (cast("Values", _Streamed(stream, i)) for i in range(len(self.channels.each)))
        return Readings(self.channels.each, tuple(values), stream.bounds, sequences)

    def read_beside(self, readings: Readings, given: Any = None, gap: float = np.nan) -> Readings:
        """What goes with the rows of some readings: in their own tables, or `given` apart."""
        if given is None:
            return self.read(readings.sequences)
        if not readings.sequences.are_several:
            return self.read(Sequences([given], False))
        if not isinstance(given, list | tuple) or len(given) != readings.count:
            raise DataError(f"For {readings.count} sequences, give a list of {readings.count} too.")
        return self.read(Sequences(given, True, [POLARS_STYLE] * len(given)))

    def read_whole(self, sequences: Sequences) -> tuple[tuple[Values, ...], Ints]:
        """Each channel's values, and the bounds of the sequences."""
        if sequences.are_several and (whole := as_one(sequences)):
            try:
                return self.encode(whole[0]), whole[1]
            except DataError:
                if sequences.stacked:
                    raise  # It names the row. Otherwise, find the sequence to name.
        parts = []
        for number, item in enumerate(sequences.items):
            with sequences.naming(number) if sequences.are_several else nullcontext():
                parts.append(self.encode(item))
        return _end_to_end(parts), starts([len(part[0]) for part in parts])

    def encode(self, item: Any) -> tuple[Values, ...]:
        """Each channel's values in one sequence."""
        if (ready := self._as_it_is(item)) is not None:
            return (ready,)
        cases, found = self.channels.open(item, self._exclude)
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
        """The columns of the first sequence that are not excluded, if it has named ones."""
        item = split_sequences(data, self.channels.is_step).items[0]
        if not has_headings(item):
            return None
        item = item if is_table(item) else first_filled(item)
        headings = [*map(str, item)] if isinstance(item, Mapping) else open_cases(item).columns
        return [headings[column] for column in kept_columns(headings, self._exclude)]

    def labels_seen(self, data: Any, channel: int, advice: str) -> list[Label]:
        """The labels that the data shows for a channel, whatever those declared for it."""
        sequences = split_sequences(data, self.channels.is_step)
        whole = as_one(sequences) if sequences.are_several else None
        items, place = [whole[0]] if whole else sequences.items, self.channels.spans[channel].start
        opened = (self.channels.open(item, self._exclude, knows_labels=False) for item in items)
        columns = ((cases, found[place]) for cases, found in opened if place in found)
        are_tables = any(map(is_table, items))
        return labels_seen(columns, self._missing, are_tables=are_tables, advice=advice)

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


def _end_to_end(parts: Sequence[tuple[Any, ...]]) -> tuple[Values, ...]:
    if len(parts) == 1:
        return parts[0]
    return tuple(
        np.broadcast_to(np.int8(-1), sum(map(len, pieces)))  # Labels with no column take no memory.
        if all(piece.strides == (0,) and not piece.flags.writeable for piece in pieces)
        else np.concatenate(pieces)
        for pieces in zip(*parts, strict=True)
    )


class _Stream:
    """Every channel's values, encoded a slice at a time. Each thread keeps its latest slice."""

    def __init__(self, reader: Reader, sequences: Sequences, bounds: Ints) -> None:
        self._reader, self._sequences, self.bounds = reader, sequences, bounds
        self._latest = threading.local()
        self._whole: tuple[Values, ...] | None = None

    def values(self, steps: slice) -> tuple[Values, ...]:
        if self._whole is not None:
            return tuple(column[steps] for column in self._whole)
        if getattr(self._latest, "steps", None) != steps:
            try:
                values, _ = self._reader.read_whole(self._pieces(steps))
            except DataError:  # Read whole, the message counts the rows rightly.
                self._whole, _ = self._reader.read_whole(self._sequences)
                return self.values(steps)
            self._latest.steps, self._latest.values = steps, values
        return cast("tuple[Values, ...]", self._latest.values)

    def _pieces(self, steps: slice) -> Sequences:
        items, bounds = self._sequences.items, self.bounds
        first = min(int(bounds.searchsorted(steps.start, side="right")), len(items)) - 1
        last = max(int(bounds.searchsorted(steps.stop)) - 1, first)
        pieces = list(items[first : last + 1])
        pieces[-1] = cut(pieces[-1], slice(0, steps.stop - int(bounds[last])))
        pieces[0] = cut(pieces[0], slice(steps.start - int(bounds[first]), None))
        return self._sequences._replace(items=pieces, are_several=len(pieces) > 1)


class _Streamed:
    """One channel's part of a stream."""

    def __init__(self, stream: _Stream, channel: int) -> None:
        self._stream, self._channel = stream, channel

    def __getitem__(self, steps: slice) -> Values:
        return self._stream.values(steps)[self._channel]
