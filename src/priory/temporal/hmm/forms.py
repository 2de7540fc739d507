"""The forms that a sequence of readings comes in, each as a table with a column for a sensor."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from priory.core.labels import Labels, is_blank
from priory.data.cases import Cases
from priory.data.matching import match_columns
from priory.data.source import is_frame, open_cases, open_column
from priory.runtime.errors import DataError
from priory.runtime.wording import listing
from priory.temporal.sensors.sensor import Sensor
from priory.temporal.sequences import Sequences, split_sequences

READING = "Reading"
"""The name of the sensor that `emission=` gives. It reads a frame's only column, by any name."""


def split(sensors: Sequence[Sensor], data: Any) -> Sequences:
    """The sequences in a call. A mapping in a list is a step, or a sequence if it has columns."""
    if isinstance(data, Cases):
        return Sequences([data], False)
    sequences = split_sequences(data, sensors[0].width if len(sensors) == 1 else None)
    if not sequences.are_several:
        first = _first(sequences.items[0])
        if isinstance(first, Cases) or (isinstance(first, Mapping) and _has_steps(sensors, first)):
            return Sequences(list(sequences.items[0]), True)
    return sequences


def joined(items: list[Any]) -> Any:
    """Lists, or arrays of one type, as one: many short ones are then read at once. Else None."""
    kinds = set(map(type, items))
    if kinds <= {list, tuple}:
        steps = list(chain.from_iterable(items))
        return None if isinstance(_first(steps), Mapping) else steps
    if kinds == {np.ndarray}:
        try:
            return np.concatenate(items, casting="no")
        except (TypeError, ValueError):  # Their types or shapes differ.
            pass
    return None


def step_counts(items: list[Any]) -> list[int]:
    """How long each sequence is, or -1 for one that cannot be `cut`."""
    is_plain = set(map(type, items)) <= {list, tuple, np.ndarray}
    return list(map(len if is_plain else step_count, items))


def step_count(item: Any) -> int:
    """How long a sequence is, or -1 if it cannot be `cut`."""
    if isinstance(item, Mapping):
        lengths = set(map(step_count, item.values()))
        return lengths.pop() if len(lengths) == 1 else -1
    shape: tuple[int, ...] = getattr(item, "shape", ())
    return len(item) if shape or isinstance(item, list | tuple) else -1


def cut(item: Any, steps: slice) -> Any:
    """Some of a sequence's steps, in the same form."""
    if isinstance(item, Mapping):
        return {name: cut(cells, steps) for name, cells in item.items()}
    return getattr(item, "iloc", item)[steps]


def is_table(item: Any) -> bool:
    """Whether a sequence has named columns."""
    return isinstance(item, Cases | Mapping | os.PathLike) or is_frame(item)


def open_sequence(sensors: Sequence[Sensor], item: Any) -> tuple[Cases, list[list[int]]]:
    """One sequence as cases, and the positions of each sensor's columns, if it has any."""
    headings = [column for sensor in sensors for column in sensor.columns]
    if isinstance(_first(item), Mapping):
        item = _columns_of_records(sensors, item)
    if isinstance(item, Mapping):
        item = _expanded(sensors, item)
    if is_table(item):
        cases = open_cases(item, keep_empty_rows=True, expected=headings)
    elif isinstance(item, list | tuple) and all(map(is_blank, item)):
        cases = open_cases(dict.fromkeys(headings, item))
    elif len(sensors) > 1:
        raise DataError(
            f"This model has the sensors {listing(sensor.name for sensor in sensors)}. Give a "
            "frame with a column for each, or a {sensor: reading} for each step."
        )
    elif sensors[0].width or getattr(item, "ndim", 1) > 1:
        cases = open_cases(_parts(sensors[0], item))
    else:
        cases = open_column(item, headings[0])
    return cases, _match(sensors, cases, headings)


def _first(item: Any) -> Any:
    is_list = isinstance(item, list | tuple)
    return next((step for step in item if not is_blank(step)), None) if is_list else None


def _has_steps(sensors: Sequence[Sensor], mapping: Mapping[Any, Any]) -> bool:
    vectors = Labels(sensor.name for sensor in sensors if sensor.width)
    return any(
        np.array(value, object).ndim > (vectors.find(key) is not None)
        for key, value in mapping.items()
    )


def _columns_of_records(sensors: Sequence[Sensor], records: Sequence[Any]) -> dict[Any, Any]:
    known = (name for sensor in sensors for name in (sensor.name, *sensor.columns))
    names = Labels(dict.fromkeys(known), are_states=False)
    columns: dict[Any, list[Any]] = defaultdict(lambda: [None] * len(records))
    keys: Counter[Any] = Counter()
    filled = 0
    for step, record in enumerate(records):
        if is_blank(record):
            continue
        if not isinstance(record, Mapping):
            raise DataError(f"Step {step} is {record!r}. Give {{sensor: reading}}, or None.", step)
        filled += bool(record)
        for key, value in record.items():
            position = names.find(key)
            keys[key] += position is None
            columns[key if position is None else names.labels[position]][step] = value
    for key, count in keys.items():
        if 0 < count < filled:  # A key that every step has is a column, such as the time.
            raise DataError(str(names.unknown(key, "a sensor")), column=str(key))
    return columns or dict.fromkeys(sensors[0].columns, [None] * len(records))


def _expanded(sensors: Sequence[Sensor], columns: Mapping[Any, Any]) -> dict[Any, Any]:
    """Columns with each vector spread over its parts."""
    vectors = [sensor for sensor in sensors if sensor.width]
    names = Labels((sensor.name for sensor in vectors), are_states=False)
    expanded: dict[Any, Any] = {}
    for name, cells in columns.items():
        position = names.find(name)
        expanded |= {name: cells} if position is None else _parts(vectors[position], cells)
    return expanded


def _parts(sensor: Sensor, cells: Any) -> dict[str, Any]:
    width = len(sensor.columns)
    if not isinstance(cells, np.ndarray) or cells.ndim == 1:
        cells = np.array([_vector(cell, width) for cell in cells], object)
    if not len(cells):
        cells = cells.reshape(0, width)
    if cells.shape[1:] != (width,):
        raise DataError(
            f"A reading of {sensor.name} has {width} value{'s' * (width > 1)}, but these have the "
            f"shape {cells.shape}. Give a row for each step; for several sequences, give a list."
        )
    parts = cells.T.tolist() if cells.dtype == object else cells.T
    return dict(zip(sensor.columns, parts, strict=True))


def _vector(cell: Any, width: int) -> Any:
    if is_blank(cell):
        return [None] * width
    return cell if isinstance(cell, list | tuple | np.ndarray) else [cell]


def _match(sensors: Sequence[Sensor], cases: Cases, headings: list[str]) -> list[list[int]]:
    names = Labels(headings, are_states=False)
    is_unnamed = [sensor.name for sensor in sensors] == [READING] and all(
        names.find(column) is None for column in cases.columns
    )
    if is_unnamed and len(cases.columns) == len(headings) and not cases.file:
        return [list(range(len(headings)))]  # In a file, that heading could be the first reading.
    matched = match_columns(cases, names)
    others = [column for i, column in enumerate(cases.columns) if i not in matched.values()]
    found = []
    for sensor in sensors:
        own = [matched.get(names.positions[column], -1) for column in sensor.columns]
        # A sensor may be left out only where no other column could be its own, misspelt.
        if -1 in own and (others or max(own) >= 0):
            absent = sensor.columns[own.index(-1)]
            raise DataError(
                f"There is no column {absent} among {listing(map(repr, cases.columns))}. "
                "Rename one or, if the sensor was never read, add an empty column.",
                column=absent,
            )
        found.append([] if -1 in own else own)
    return found
