"""Sensors of the right kind and shape for some data, before anything is learned about them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from priory.core.labels import Label, number_key, text_key
from priory.core.variable import Variable
from priory.data.frame_types import Missing, SequenceOptions
from priory.data.survey import FEW_NUMBERS
from priory.runtime.arrays import Floats
from priory.runtime.errors import DataError, ModelError
from priory.runtime.wording import listing
from priory.temporal.channels import header_advice
from priory.temporal.hmm.sensors.categorical import Categorical
from priory.temporal.hmm.sensors.gaussian import Gaussian
from priory.temporal.hmm.sensors.log_likelihoods import LogLikelihoods
from priory.temporal.hmm.sensors.poisson import Poisson
from priory.temporal.hmm.sensors.sensor import READING, Sensor
from priory.temporal.hmm.sensors.sets import channels_of, check_sensors, sensor_entries
from priory.temporal.reader import Reader
from priory.temporal.readings import Readings

_MOST_FOUND = 1_000  # Symbols or states. Beyond it, they are surely measurements or identifiers.


class Data(NamedTuple):
    """Sequences, and how to read them, before it is known what their sensors are."""

    sequences: Any
    missing: Missing
    options: SequenceOptions

    def reader(self, sensors: Iterable[Sensor]) -> Reader:
        """The reader of these sensors."""
        return Reader(channels_of(sensors), self.missing, **self.options)

    def read(self, sensors: Iterable[Sensor]) -> Readings:
        """What these sensors read."""
        return self.reader(sensors).read(self.sequences)


def sensors_for(
    data: Data, kinds: tuple[Any, Any], state: Variable, labels: str | None = None
) -> tuple[Sensor, ...]:
    """Sensors that are the same in every state. `kinds` are the arguments emission and sensors."""
    emission, given = kinds
    if isinstance(given, str | list | tuple):
        given = dict.fromkeys([given] if isinstance(given, str) else given)
    entries: Mapping[Any, Any] = (
        _unnamed(data, emission, labels, state)
        if given is None
        else sensor_entries(emission, given)
    )
    entries = {k: _kind(data, k, state) if kind is None else kind for k, kind in entries.items()}
    sensors = [_template(key, kind, state) for key, kind in entries.items()]
    for position, kind in enumerate(entries.values()):
        if kind is Categorical:
            symbols = symbols_seen(sensors, position, data)
            _require_header(data, given is None and sensors[position].name in symbols)
            sensors[position] = _template(sensors[position].name, symbols, state)
    return check_sensors(sensors)


def symbols_seen(sensors: Sequence[Sensor], position: int, data: Data) -> list[Label]:
    """The labels that the data shows for one of the sensors."""
    name = sensors[position].name
    advice = (
        f"The values of {name} do not look like labels. For measurements give the kind "
        "pr.Gaussian or pr.Poisson; for labels, list them."
    )
    labels = data.reader(sensors).labels_seen(data.sequences, position, advice)
    if not labels:
        raise DataError(f"There are no readings of {name} to learn from.", column=name)
    if len(labels) > _MOST_FOUND:
        raise DataError(
            f"There are {len(labels):,} different values, and at most {_MOST_FOUND:,} are taken "
            f"from data. {advice}",
            column=name,
        )
    return labels


def _unnamed(data: Data, kind: Any, labels: str | None, state: Variable) -> dict[Any, Any]:
    """The entries of `sensors=` that the data stands for: its one sensor, or its measurements."""
    sequences = first = data.sequences
    if isinstance(sequences, list | tuple) or getattr(sequences, "ndim", 0) == 3:
        first = sequences[0] if len(sequences) else None
    if isinstance(first, np.ndarray) and first.ndim == 2 and first.shape[1] > 1:
        # A lone array with more columns than rows can only be a sequence in each row.
        is_stack, vector = (
            first is sequences and first.shape[1] > len(first),
            (READING, first.shape[1]),
        )
        is_measured = kind is Gaussian or (kind is None and _is_fractional(data, vector, state))
        return {vector: Gaussian} if is_measured and not is_stack else {READING: kind}
    headings = data.reader([_template(READING, Categorical, state)]).headings(sequences)
    if headings is None:
        return {READING: kind}
    columns = [c for c in headings if labels is None or text_key(c) != text_key(labels)]
    # pandas heads a frame that has no names 0, 1, ...
    if len(columns) < 2 or columns != list(map(str, range(len(columns)))):
        _require_header(data, any(number_key(column) is not None for column in columns))
    if len(columns) == 1:
        return {columns[0]: kind}
    if (
        columns
        and kind in (None, Gaussian)
        and all(_is_fractional(data, c, state) for c in columns)
    ):
        return dict.fromkeys(columns, Gaussian)
    raise DataError(
        f"Say which of the columns {listing(columns)} are sensors, and of what kind, as in "
        'sensors={"noise": pr.Categorical, "heat": pr.Gaussian} (--sensor on the command line). '
        "Name any that tells sequences apart with by=, and any that holds the times with time=."
    )


def _require_header(data: Data, is_heading_a_reading: bool) -> None:
    """A sensor that is named after a file's first row would otherwise lose that reading."""
    is_listed = isinstance(data.sequences, list | tuple)
    for first in data.sequences[:1] if is_listed else [data.sequences]:
        is_file = isinstance(first, os.PathLike) or (isinstance(first, str) and not is_listed)
        if is_file and is_heading_a_reading:
            raise DataError(f"{header_advice(first)} Or name its columns in sensors=.")


def _kind(data: Data, key: Any, state: Variable) -> type[Sensor]:
    """The kind of a sensor for which none is named."""
    numbers = _numbers(data, key, state)
    if isinstance(key, tuple) or (numbers % 1).any():
        return Gaussian
    if (count := len(np.unique(numbers))) > FEW_NUMBERS:
        raise DataError(
            f"{key} takes {count:,} different whole numbers, so say what kind of sensor it is, in "
            "emission= or sensors= (--emission or --sensor on the command line): pr.Poisson for "
            "counts, pr.Gaussian for measurements, or pr.Categorical for codes.",
            column=key,
        )
    return Categorical


def _is_fractional(data: Data, key: Any, state: Variable) -> bool:
    return bool((_numbers(data, key, state) % 1).any())


def _numbers(data: Data, key: Any, state: Variable) -> Floats:
    """A sensor's readings, or none if they are not all numbers."""
    reader = data.reader([_template(key, Gaussian, state)])
    sequences = reader.lay_out(data.sequences)
    try:
        (values,), _ = reader.read_whole(sequences)
    except DataError:  # If labels are not the cause, reading them meets the same fault.
        return np.zeros(0)
    return values[~np.isnan(values)]


def _template(key: Any, kind: Any, state: Variable) -> Sensor:
    count = len(state)
    if isinstance(key, tuple) and kind is Gaussian:
        is_named = all(isinstance(part, str) for part in key)
        name, width = (", ".join(key), len(key)) if is_named else key
        columns = list(key) if is_named else None
        joint = Gaussian(np.zeros((count, width)), covariance=np.eye(width), columns=columns)
        return joint.under(name, state)
    sensor: Sensor
    if kind is Gaussian:
        sensor = Gaussian(0, variance=1)
    elif kind is Poisson:
        sensor = Poisson(1)
    elif kind is LogLikelihoods:
        sensor = LogLikelihoods()
    elif kind is Categorical:
        sensor = Categorical(np.ones((count, 1)))
    elif isinstance(kind, list | tuple | range) and len(kind):
        sensor = Categorical(np.full((count, len(kind)), 1 / len(kind)), kind)
    else:
        raise ModelError(
            f"The kind of {key} is pr.Categorical, pr.Gaussian or pr.Poisson, with no brackets, "
            "or a list of its symbols. To start from given numbers, build an HMM and call fit."
        )
    return sensor.under(key, state)
