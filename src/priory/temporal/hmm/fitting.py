"""The three ways to learn a hidden Markov model: from a model, from a size, and from labels."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from priory.core.labels import Labels
from priory.core.numbers import read_amount, read_count
from priory.core.variable import Variable
from priory.data.matching import Missing
from priory.learning.em import FitReport, run_em
from priory.runtime.errors import DataError
from priory.temporal.hmm.arrays import HMMArrays
from priory.temporal.hmm.baum_welch import INITIAL, TRANSITION, BaumWelch
from priory.temporal.hmm.intake import read_readings
from priory.temporal.hmm.parts import check_sensors, revealing_sensor, sensor_entries
from priory.temporal.hmm.readings import Readings
from priory.temporal.hmm.starts import pooled_start, random_starts
from priory.temporal.hmm.templates import find_symbols, only_sensor, templates
from priory.temporal.sensors.categorical import Categorical
from priory.temporal.sensors.sensor import Sensor
from priory.temporal.transitions import STATE, require_matrix

Fitted = tuple[HMMArrays, FitReport]


def fixed_parts(sensors: Iterable[Sensor], fixed: Iterable[str] | str | None) -> frozenset[int]:
    """The parts that a user named: "initial", "transition", a sensor, or "emission" for all."""
    parts = {sensor.name: [position] for position, sensor in enumerate(sensors)}
    every = list(range(len(parts)))
    parts |= {"initial": [INITIAL], "transition": [TRANSITION], "emission": every, "sensors": every}
    names = Labels(parts, are_states=False)
    held: list[int] = []
    for name in [fixed] if isinstance(fixed, str) else fixed or ():
        if (position := names.find(name)) is None:
            raise names.unknown(name, "a part of the model")
        held += list(parts.values())[position]
    return frozenset(held)


def baum_welch(
    starts: Iterable[HMMArrays],
    readings: Readings,
    fixed: frozenset[int],
    pseudo_count: float,
    **stopping: Any,
) -> Fitted:
    """EM from the best of some starts."""
    _require_steps(readings)
    iteration = BaumWelch(readings, fixed, read_amount(pseudo_count, "pseudo_count"))
    return run_em(starts, iteration.improve, score=iteration.score, **stopping)


def learn(
    data: Any,
    states: int | Iterable[object],
    kinds: tuple[Any, Any],
    restarts: int,
    seed: int | None,
    pseudo_count: float,
    missing: Missing,
    **stopping: Any,
) -> Fitted:
    """EM from random starts. `kinds` are the arguments `emission` and `sensors`."""
    restarts = read_count(restarts, "restarts", 1)
    state = _state(states)
    sensors = _sensors(data, kinds, state, None, missing)
    readings = read_readings(sensors, data, missing)
    _require_steps(readings)
    starts = random_starts(pooled_start(state, sensors, readings), readings, restarts, seed)
    return baum_welch(starts, readings, frozenset(), pseudo_count, **stopping)


def count(
    data: Any,
    labels: Any,
    states: Iterable[object] | None,
    kinds: tuple[Any, Any],
    pseudo_count: float,
    missing: Missing,
) -> Fitted:
    """Counting, with the labels as one more sensor that is never wrong, so gaps need no more."""
    column = labels if isinstance(labels, str) else None
    if states is None:
        unknown = revealing_sensor(_state(1), column or STATE)
        states = find_symbols([unknown], 0, data if column else labels, missing)
    state = _state(states)
    sensors = _sensors(data, kinds, state, column, missing)
    revealing = revealing_sensor(state, column or STATE)
    readings = read_readings(sensors, data, missing)
    known = read_readings([revealing], data if column else labels, missing)
    if not np.array_equal(readings.bounds, known.bounds):
        raise DataError("Give one label for each step of each sequence, with None for unknown.")
    _require_steps(readings)
    start = _with_sensors(pooled_start(state, sensors, readings), revealing)
    labelled = readings._replace(columns=readings.columns + known.columns)
    fixed = frozenset([len(sensors)])
    if known.columns[0].min() < 0 or any(map(_has_partial_vectors, readings.columns)):
        model, report = baum_welch([start], labelled, fixed, pseudo_count)
    else:
        model, once = baum_welch([start], labelled, fixed, pseudo_count, max_iterations=1)
        report = FitReport(once.log_likelihood, once.empty_rows, notes=once.notes)
    return HMMArrays(state, model.initial, model.transition, model.sensors[:-1]), report


def _state(states: int | Iterable[object]) -> Variable:
    if not isinstance(states, Iterable):
        size = read_count(states, "The number of states", 1)
        require_matrix(size)
        states = range(size)
    return Variable(STATE, states)


def _sensors(
    data: Any, kinds: tuple[Any, Any], state: Variable, labels: str | None, missing: Missing
) -> tuple[Sensor, ...]:
    emission, sensors = kinds
    entries: Mapping[Any, Any] = (
        only_sensor(data, Categorical if emission is None else emission, labels)
        if sensors is None
        else sensor_entries(emission, sensors)
    )
    return check_sensors(templates(entries, state, data, missing))


def _with_sensors(model: HMMArrays, *more: Sensor) -> HMMArrays:
    return HMMArrays(model.state, model.initial, model.transition, model.sensors + more)


def _has_partial_vectors(values: Any) -> bool:
    return values.ndim == 2 and bool((np.isnan(values) != np.isnan(values[:, :1])).any())


def _require_steps(readings: Readings) -> None:
    if not readings.bounds[-1]:
        raise DataError("There are no readings to fit to.")
