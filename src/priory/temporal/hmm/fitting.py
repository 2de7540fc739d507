"""The three ways to learn a hidden Markov model: from a model, from a size, and from labels."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from priory.core.labels import Labels
from priory.core.numbers import read_amount, read_count
from priory.core.variable import Variable
from priory.data.columns import Column
from priory.learning.em import FitReport, run_em
from priory.runtime.errors import DataError
from priory.temporal.hmm.arrays import HMMArrays
from priory.temporal.hmm.baum_welch import INITIAL, TRANSITION, BaumWelch
from priory.temporal.hmm.kinds import Data, sensors_for, symbols_seen
from priory.temporal.hmm.search import best_model
from priory.temporal.hmm.sensors.categorical import Categorical
from priory.temporal.hmm.sensors.log_likelihoods import LogLikelihoods
from priory.temporal.hmm.sensors.sensor import Sensor
from priory.temporal.hmm.sensors.sets import revealing_sensor
from priory.temporal.hmm.sensors.spiked import SpikedGaussian
from priory.temporal.hmm.starts import pooled_start
from priory.temporal.readings import Readings
from priory.temporal.transitions import STATE, free_in_rows, require_matrix


class Fitted(NamedTuple):
    """A model, how it was found, and how many of its numbers were free."""

    model: HMMArrays
    report: FitReport
    chosen: int


def free_parameters(
    model: HMMArrays, fixed: frozenset[int] = frozenset(), keeps_zeros: bool = True
) -> int:
    """How many numbers a fit from this model chooses."""

    def in_rows(rows: Any) -> int:
        is_full = not keeps_zeros and isinstance(rows, np.ndarray)
        return free_in_rows(np.ones(rows.shape) if is_full else rows)

    counts = {INITIAL: in_rows(model.initial), TRANSITION: in_rows(model.transition)} | {
        position: in_rows(own.probabilities)
        if isinstance(own, Categorical)
        else own.free_parameters
        for position, own in enumerate(model.sensors)
    }
    return sum(count for part, count in counts.items() if part not in fixed)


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


def fit(
    start: HMMArrays,
    readings: Readings,
    fixed: frozenset[int],
    pseudo_count: float,
    **stopping: Any,
) -> Fitted:
    """EM from a model."""
    iteration = _iteration(start.sensors, readings, fixed, pseudo_count)
    chosen = free_parameters(start, fixed, keeps_zeros=not iteration.pseudo_count)
    return Fitted(*_climb(start, iteration, **stopping), chosen)


def learn(
    data: Data,
    states: int | Iterable[object],
    kinds: tuple[Any, Any],
    left_to_right: bool,
    restarts: int,
    seed: int | None,
    pseudo_count: float,
    **stopping: Any,
) -> Fitted:
    """EM from the best model that a search finds. `kinds` are `emission` and `sensors`."""
    restarts, state = read_count(restarts, "restarts", 1), _state(states)
    limit = read_count(stopping["max_iterations"], "max_iterations")
    sensors = sensors_for(data, kinds, state)
    readings = data.read(sensors)
    iteration = _iteration(sensors, readings, frozenset(), pseudo_count)
    iteration = replace(iteration, left_to_right=bool(left_to_right))
    start = best_model(pooled_start(state, sensors, readings), iteration, restarts, seed, limit)
    model, report = _climb(start, iteration, **stopping)
    if not left_to_right and (ordered := _in_order(model)) is not model:
        model, last = ordered, iteration.improve(ordered)  # The report names states.
        report = replace(report, empty_rows=last.empty_rows, notes=last.notes)
    spikes = tuple(
        f"Many readings of {own.name} are exactly {' or '.join(map(str, own.spikes.tolist()))}, "
        "and not as a regime. Each state gives those a share, and its mean and variance describe "
        "the others."
        for own in model.sensors
        if isinstance(own, SpikedGaussian)
    )
    size, chosen = len(state), free_parameters(model, keeps_zeros=False)
    held = (size - 1) * size if left_to_right else 0
    report = replace(report, notes=report.notes + spikes, columns=_columns(readings))
    return Fitted(model, report, chosen - held)


def count(
    data: Data,
    labels: Any,
    states: Iterable[object] | None,
    kinds: tuple[Any, Any],
    pseudo_count: float,
) -> Fitted:
    """Counting, with the labels as one more sensor that is never wrong, so gaps need no more."""
    column = labels if isinstance(labels, str) else None
    if states is None:
        unknown = revealing_sensor(_state(1), column or STATE)
        states = symbols_seen([unknown], 0, data if column else data._replace(sequences=labels))
    state = _state(states)
    sensors = sensors_for(data, kinds, state, column)
    revealing = revealing_sensor(state, column or STATE)
    readings = data.read(sensors)
    known = data.reader([revealing]).read_beside(readings, None if column else labels)
    if not np.array_equal(readings.bounds, known.bounds):
        raise DataError("Give one label for each step of each sequence, with None for unknown.")
    readings.require_steps()
    pooled = pooled_start(state, sensors, readings)
    start = HMMArrays(state, pooled.initial, pooled.transition, (*pooled.sensors, revealing))
    labelled = readings._replace(
        channels=readings.channels + known.channels, values=readings.values + known.values
    )
    iteration = BaumWelch(
        labelled, frozenset([len(sensors)]), read_amount(pseudo_count, "pseudo_count")
    )
    if known.values[0].min() < 0 or any(map(_has_partial_vectors, readings.values)):
        model, report = _climb(start, iteration)
    else:
        model, once = _climb(start, iteration, max_iterations=1)
        report = FitReport(once.log_likelihood, once.empty_rows, notes=once.notes)
    model = HMMArrays(state, model.initial, model.transition, model.sensors[:-1])
    report = replace(report, columns=_columns(readings))
    return Fitted(model, report, free_parameters(model, keeps_zeros=False))


def _columns(readings: Readings) -> dict[str, Column]:
    """Whether each sensor's columns were read as labels or as numbers."""
    columns = {}
    for channel, values in zip(readings.channels, readings.values, strict=True):
        if (variable := channel.variable) is not None:
            blanks = int(np.count_nonzero(values < 0))
            columns[channel.name] = Column("states", variable.states, blanks)
            continue
        for name, blanks in zip(
            channel.columns, np.isnan(values).sum(axis=0).tolist(), strict=True
        ):
            columns[name] = Column("continuous", blanks=blanks)
    return columns


def _iteration(
    sensors: Iterable[Sensor], readings: Readings, fixed: frozenset[int], pseudo_count: float
) -> BaumWelch:
    readings.require_steps()
    floors = [own.floor(values) for own, values in zip(sensors, readings.values, strict=True)]
    return BaumWelch(readings, fixed, read_amount(pseudo_count, "pseudo_count"), floors)


def _climb(start: HMMArrays, iteration: BaumWelch, **stopping: Any) -> tuple[HMMArrays, FitReport]:
    return run_em([start], iteration.improve, score=iteration.score, **stopping)


def _in_order(model: HMMArrays) -> HMMArrays:
    """The same model, with its states ordered by the mean of the first sensor of numbers."""
    centres = next((own.centres for own in model.sensors if own.centres is not None), None)
    if centres is None or any(isinstance(own, LogLikelihoods) for own in model.sensors):
        return model
    order = centres.argsort(kind="stable")
    sensors = [sensor.reordered(order) for sensor in model.sensors]
    return HMMArrays(model.state, model.initial[order], model.transition[order][:, order], sensors)


def _state(states: int | Iterable[object]) -> Variable:
    if not isinstance(states, Iterable):
        size = read_count(states, "The number of states", 1)
        require_matrix(size)
        states = range(size)
    return Variable(STATE, states)


def _has_partial_vectors(values: Any) -> bool:
    return values.ndim == 2 and bool((np.isnan(values) != np.isnan(values[:, :1])).any())
