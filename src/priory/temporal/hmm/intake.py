"""What a user gave as readings, checked and turned into numbers."""

import threading
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from priory.data.cases import Cases, RowBlock
from priory.data.encode import Encoder
from priory.data.matching import Missing
from priory.data.numeric import block_numbers
from priory.runtime.arrays import Floats, Ints, starts
from priory.runtime.errors import DataError
from priory.temporal.hmm.forms import cut, joined, open_sequence, split, step_counts
from priory.temporal.hmm.readings import Readings
from priory.temporal.sensors.categorical import Categorical
from priory.temporal.sensors.log_likelihoods import LogLikelihoods
from priory.temporal.sensors.sensor import Sensor, Values
from priory.temporal.sequences import Sequences, name_sequence

_WORTH_STREAMING = 1 << 16


def read_readings(
    sensors: Sequence[Sensor], data: Any, missing: Missing = None, *, streamed: bool = False
) -> Readings:
    """One sequence or several. If `streamed`, many steps are encoded only as they are sliced."""
    sequences = split(sensors, data)
    lengths = step_counts(sequences.items) if streamed else []
    if sum(lengths) <= _WORTH_STREAMING or min(lengths) < 0:
        return _read(sensors, sequences, missing)
    stream = _Stream(sensors, sequences, starts(lengths), missing)
    columns = tuple(cast("Values", _Column(stream, i)) for i in range(len(sensors)))
    return Readings(columns, stream.bounds, sequences)


def _read(sensors: Sequence[Sensor], sequences: Sequences, missing: Missing) -> Readings:
    items = sequences.items
    if not sequences.are_several:
        columns = _encode(sensors, items[0], missing)
        return Readings(columns, starts([len(columns[0])]), sequences)
    if (steps := joined(items)) is not None:
        try:
            lengths = np.fromiter(map(len, items), np.int64, len(items))
            return Readings(_encode(sensors, steps, missing), starts(lengths), sequences)
        except DataError:
            pass  # One at a time, the message can name the sequence.
    parts = []
    for number, item in enumerate(items):
        try:
            parts.append(_encode(sensors, item, missing))
        except DataError as fault:
            name_sequence(fault, number)
            raise
    columns = tuple(map(np.concatenate, zip(*parts, strict=True)))
    return Readings(columns, starts([len(part[0]) for part in parts]), sequences)


class _Stream:
    """Every sensor's values, encoded a slice at a time. Each thread keeps its latest slice."""

    def __init__(
        self, sensors: Sequence[Sensor], sequences: Sequences, bounds: Ints, missing: Missing
    ) -> None:
        self._sensors, self._sequences, self._missing = sensors, sequences, missing
        self.bounds = bounds
        self._latest = threading.local()
        self._whole: Readings | None = None

    def columns(self, steps: slice) -> tuple[Values, ...]:
        if self._whole is not None:
            return tuple(column[steps] for column in self._whole.columns)
        if getattr(self._latest, "steps", None) != steps:
            try:
                columns = _read(self._sensors, self._pieces(steps), self._missing).columns
            except DataError:  # Read whole, the message counts the rows rightly.
                self._whole = _read(self._sensors, self._sequences, self._missing)
                return self.columns(steps)
            self._latest.steps, self._latest.columns = steps, columns
        return cast("tuple[Values, ...]", self._latest.columns)

    def _pieces(self, steps: slice) -> Sequences:
        items, bounds = self._sequences.items, self.bounds
        first = min(int(bounds.searchsorted(steps.start, side="right")), len(items)) - 1
        last = max(int(bounds.searchsorted(steps.stop)) - 1, first)
        pieces = items[first : last + 1]
        pieces[-1] = cut(pieces[-1], slice(0, steps.stop - int(bounds[last])))
        pieces[0] = cut(pieces[0], slice(steps.start - int(bounds[first]), None))
        return Sequences(pieces, len(pieces) > 1)


class _Column:
    """One sensor's part of a stream."""

    def __init__(self, stream: _Stream, sensor: int) -> None:
        self._stream, self._sensor = stream, sensor

    def __getitem__(self, steps: slice) -> Values:
        return self._stream.columns(steps)[self._sensor]


def _encode(sensors: Sequence[Sensor], item: Any, missing: Missing) -> tuple[Values, ...]:
    if len(sensors) == 1 and missing is None and _are_codes(sensors[0], item):
        return (item.reshape(-1),)
    cases, found = open_sequence(sensors, item)
    parts = [
        [
            _values(sensor, cases, block, own, missing)
            for sensor, own in zip(sensors, found, strict=True)
        ]
        for block in cases.blocks()
    ]
    return tuple(parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True)))


def _are_codes(sensor: Sensor, cells: Any) -> bool:
    if not (isinstance(sensor, Categorical) and sensor.is_numbered and type(cells) is np.ndarray):
        return False
    if cells.dtype not in (np.int64, np.int32) or cells.shape[1:] not in ((), (1,)):
        return False
    # Seen as unsigned, a negative number is too large, so one pass checks both ends.
    return bool(cells.view(f"u{cells.itemsize}").max(initial=0) < len(sensor.symbols))


def _values(
    sensor: Sensor, cases: Cases, block: RowBlock, columns: list[int], missing: Missing
) -> Values:
    if isinstance(sensor, Categorical):
        if not columns:
            return np.full(block.rows, -1, np.int8)
        variable = sensor.table.variable
        headings = [variable.name if i in columns else "" for i in range(len(cases.columns))]
        codes: Values = Encoder(Cases(headings), [variable], missing).encode(block)[0]
        return codes
    if not columns:
        return np.full((block.rows, len(sensor.columns)), np.nan)
    values = _numbers(sensor, cases, block, columns, missing).T
    faults = sensor.faults(values)
    if faults.any():
        row, part = np.argwhere(faults)[0].tolist()
        reason = f"{values[row, part]:g} cannot be read by {sensor.name}. Give {sensor.expects}."
        raise block.refusal(row, cases.columns[columns[part]], reason)
    return values


def _numbers(
    sensor: Sensor, cases: Cases, block: RowBlock, columns: list[int], missing: Missing
) -> Floats:
    if not isinstance(sensor, LogLikelihoods):
        return block_numbers(cases, block, columns, missing)
    rows = [block.numbers(column) for column in columns]  # Here -inf is a number like any other.
    return np.array(
        [
            block_numbers(cases, block, [column], missing)[0] if row is None else row
            for column, row in zip(columns, rows, strict=True)
        ]
    )
