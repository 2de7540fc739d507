"""A model's sensors as people give them, named and checked against each other."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from priory.core.variable import Names, Variable
from priory.runtime.arrays import Floats
from priory.runtime.errors import ModelError
from priory.temporal.channels import Channel, Channels
from priory.temporal.hmm.sensors.categorical import Categorical
from priory.temporal.hmm.sensors.sensor import READING, Sensor
from priory.temporal.moves import MOST_DENSE
from priory.temporal.readings import Values
from priory.temporal.transitions import STATE


def sensor_entries(emission: Any, sensors: Any) -> Mapping[Any, Any]:
    """Each sensor by name, from whichever of the two arguments was given."""
    if (emission is None) == (sensors is None):
        raise ModelError("Give either emission= for one sensor, or sensors= for several by name.")
    if sensors is None:
        return {READING: emission}
    if not isinstance(sensors, Mapping) or not sensors:
        raise ModelError('Give sensors= by name, as in {"noise": {...}, "heat": Gaussian(...)}.')
    return sensors


def read_sensors(state: Variable, emission: Any, sensors: Any, symbols: Any) -> tuple[Sensor, ...]:
    """The sensors, named and checked. Whatever is not a `Sensor` is the rows of a table."""
    entries = sensor_entries(emission, sensors)
    if symbols is not None and (emission is None or isinstance(emission, Sensor)):
        raise ModelError("symbols= is for an emission table. Here, use Categorical(rows, symbols).")
    return check_sensors(
        (given if isinstance(given, Sensor) else Categorical(given, symbols)).under(name, state)
        for name, given in entries.items()
    )


def revealing_sensor(state: Variable, name: str = STATE) -> Sensor:
    """A sensor that reads the state itself, and is never wrong."""
    is_small = len(state) <= MOST_DENSE
    sensor = Categorical(np.eye(len(state)), state.states) if is_small else _Revealing()
    return sensor.under(name, state)


class _Revealing(Sensor):
    """The same, for so many states that a table of them by themselves would not fit."""

    def __init__(self) -> None:
        super().__init__()

    @property
    def channel(self) -> Channel:
        return Channel.of_labels(Variable(self.name, self.state.states))

    def log_likelihoods(self, values: Values) -> Floats:
        is_possible = (np.arange(len(self.state))[:, None] == values) | (values < 0)
        return np.where(is_possible, 0.0, -np.inf)

    def _check(self) -> None:
        self.columns = (self.name,)


def check_sensors(sensors: Iterable[Sensor]) -> tuple[Sensor, ...]:
    """Sensors whose columns differ from each other, and from the state's."""
    checked = tuple(sensors)
    columns = [column for sensor in checked for column in sensor.columns]
    if STATE in Names(columns).labels:
        raise ModelError(f"{STATE} is the name of the hidden variable. Rename that sensor.")
    return checked


def channels_of(sensors: Iterable[Sensor]) -> Channels:
    """What these sensors read."""
    return Channels(sensor.channel for sensor in sensors)
