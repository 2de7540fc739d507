"""A model's sensors as people give them, named and checked against each other."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from priory.core.variable import Names, Variable
from priory.runtime.errors import ModelError
from priory.temporal.channels import Channels
from priory.temporal.hmm.sensors.categorical import Categorical
from priory.temporal.hmm.sensors.sensor import READING, Sensor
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
    return Categorical(np.eye(len(state)), state.states).under(name, state)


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
