"""The three ways to learn a hidden Markov model: from a model, from a size, and from labels."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from priory.core.labels import Label, Labels, text_key
from priory.core.numbers import read_amount, read_count
from priory.core.variable import Variable
from priory.data.frame_types import Missing, SequenceOptions
from priory.inference.sampling.uniforms import Uniforms
from priory.learning.em import FitReport, run_em
from priory.runtime.arrays import Floats
from priory.runtime.errors import DataError, ModelError
from priory.runtime.threads import spans
from priory.runtime.wording import listing
from priory.temporal.hmm.arrays import HMMArrays
from priory.temporal.hmm.baum_welch import INITIAL, TRANSITION, BaumWelch
from priory.temporal.hmm.sensors.categorical import Categorical
from priory.temporal.hmm.sensors.gaussian import Gaussian
from priory.temporal.hmm.sensors.log_likelihoods import LogLikelihoods
from priory.temporal.hmm.sensors.poisson import Poisson
from priory.temporal.hmm.sensors.sensor import READING, Sensor
from priory.temporal.hmm.sensors.sets import (
    channels_of,
    check_sensors,
    revealing_sensor,
    sensor_entries,
)
from priory.temporal.readings import Reader, Readings, Values
from priory.temporal.transitions import STATE, require_matrix

Fitted = tuple[HMMArrays, FitReport]
_MOST_FOUND = 1_000  # Symbols or states. Beyond it, they are surely measurements or identifiers.
_CELLS = 1 << 18
_CANDIDATES = 1_000
_SEED_WEIGHT = 2.0  # Of a state's own step, against 1 for all the readings together.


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
    readings.require_steps()
    iteration = BaumWelch(readings, fixed, read_amount(pseudo_count, "pseudo_count"))
    return run_em(starts, iteration.improve, score=iteration.score, **stopping)


def learn(
    data: Data,
    states: int | Iterable[object],
    kinds: tuple[Any, Any],
    restarts: int,
    seed: int | None,
    pseudo_count: float,
    **stopping: Any,
) -> Fitted:
    """EM from random starts. `kinds` are the arguments `emission` and `sensors`."""
    restarts = read_count(restarts, "restarts", 1)
    state = _state(states)
    sensors = _sensors(data, kinds, state, None)
    readings = data.read(sensors)
    readings.require_steps()
    starts = random_starts(pooled_start(state, sensors, readings), readings, restarts, seed)
    return baum_welch(starts, readings, frozenset(), pseudo_count, **stopping)


def count(
    data: Data,
    labels: Any,
    states: Iterable[object] | None,
    kinds: tuple[Any, Any],
    pseudo_count: float,
) -> Fitted:
    """Counting, with the labels as one more sensor that is never wrong, so gaps need no more."""
    column = labels if isinstance(labels, str) else None
    labelling = data if column else data._replace(sequences=labels)
    if states is None:
        unknown = revealing_sensor(_state(1), column or STATE)
        states = _symbols([unknown], 0, labelling)
    state = _state(states)
    sensors = _sensors(data, kinds, state, column)
    revealing = revealing_sensor(state, column or STATE)
    readings = data.read(sensors)
    known = labelling.read([revealing])
    if not np.array_equal(readings.bounds, known.bounds):
        raise DataError("Give one label for each step of each sequence, with None for unknown.")
    readings.require_steps()
    start = _with_sensors(pooled_start(state, sensors, readings), revealing)
    labelled = readings._replace(
        channels=readings.channels + known.channels, values=readings.values + known.values
    )
    fixed = frozenset([len(sensors)])
    if known.values[0].min() < 0 or any(map(_has_partial_vectors, readings.values)):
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
    data: Data, kinds: tuple[Any, Any], state: Variable, labels: str | None
) -> tuple[Sensor, ...]:
    """Sensors of the right shape for the data, and the same in every state."""
    emission, given = kinds
    entries: Mapping[Any, Any] = (
        _only_sensor(data, Categorical if emission is None else emission, labels, state)
        if given is None
        else sensor_entries(emission, given)
    )
    sensors = [_template(key, kind, state) for key, kind in entries.items()]
    for position, kind in enumerate(entries.values()):
        if kind is Categorical:
            sensors[position] = _template(
                sensors[position].name, _symbols(sensors, position, data), state
            )
    return check_sensors(sensors)


def _only_sensor(data: Data, kind: Any, labels: str | None, state: Variable) -> dict[Any, Any]:
    """The entry of `sensors=` that data with one sensor stands for."""
    sequences = data.sequences
    first = sequences[0] if isinstance(sequences, list | tuple) and len(sequences) else sequences
    if isinstance(first, np.ndarray) and first.ndim == 2 and first.shape[1] > 1:
        return {(READING, first.shape[1]) if kind is Gaussian else READING: kind}
    headings = data.reader([_template(READING, Categorical, state)]).headings(sequences)
    if headings is None:
        return {READING: kind}
    columns = [c for c in headings if labels is None or text_key(c) != text_key(labels)]
    if len(columns) != 1:
        raise DataError(
            f"Say which of the columns {listing(columns)} are sensors, and of what kind, as in "
            'sensors={"noise": pr.Categorical, "heat": pr.Gaussian}.'
        )
    return {columns[0]: kind}


def _symbols(sensors: Sequence[Sensor], position: int, data: Data) -> list[Label]:
    name = sensors[position].name
    advice = (
        f"The values of {name} do not look like labels. For measurements give the kind "
        "pr.Gaussian or pr.Poisson; for labels, list them."
    )
    labels = data.reader(sensors).labels_seen(data.sequences, position, advice)
    if not labels:
        raise DataError(f"There are no readings of {name} to learn from.", column=name)
    if len(labels) > _MOST_FOUND:
        raise DataError(f"There are {len(labels):,} different values. {advice}", column=name)
    return labels


def _with_sensors(model: HMMArrays, *more: Sensor) -> HMMArrays:
    return HMMArrays(model.state, model.initial, model.transition, model.sensors + more)


def _has_partial_vectors(values: Any) -> bool:
    return values.ndim == 2 and bool((np.isnan(values) != np.isnan(values[:, :1])).any())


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


def pooled_start(state: Variable, sensors: Sequence[Sensor], readings: Readings) -> HMMArrays:
    """Uniform transitions, and in every state the sensors that fit all the readings."""
    pooled = []
    for sensor, values in zip(sensors, readings.values, strict=True):
        for _ in range(2):  # The second pass is about the right mean, so its variance is accurate.
            sensor = sensor.refit(_average(sensor, values), 0).sensor
        pooled.append(sensor)
    uniform = np.full((len(state), len(state)), 1 / len(state))
    return HMMArrays(state, uniform[0], uniform, pooled)


def random_starts(
    pooled: HMMArrays, readings: Readings, count: int, seed: int | None
) -> Iterator[HMMArrays]:
    """Models in which each state leans towards the readings of one step.

    As in k-means++, a step is picked the more readily the worse the states so far explain it.
    """
    uniforms, size = Uniforms(seed), len(pooled.state)
    averages = list(map(_average, pooled.sensors, readings.values))
    for restart in range(count):
        generator = uniforms.generator(restart)
        steps = generator.integers(readings.bounds[-1], size=_CANDIDATES)
        candidates = [values[steps] for values in readings.values]
        weights, surprise = np.zeros((_CANDIDATES, size)), np.ones(_CANDIDATES)
        for state in range(size):
            picked = generator.choice(_CANDIDATES, p=surprise / surprise.sum())
            weights[picked, state] = _SEED_WEIGHT * generator.uniform(0.5, 1.5)
            sensors = [
                sensor.refit(average + sensor.statistics(values, weights), 0).sensor
                for sensor, values, average in zip(
                    pooled.sensors, candidates, averages, strict=True
                )
            ]
            logs = np.sum(
                [s.log_likelihoods(v) for s, v in zip(sensors, candidates, strict=True)], 0
            )
            best = np.maximum(logs[: state + 1].max(axis=0), -1e6)
            surprise = (best.max() - best) ** 2 + 1e-9
        # Most hidden states persist, but some alternate, so only every other start leans that way.
        transition = generator.dirichlet(np.full(size, 2), size) + np.eye(size) * (1 - restart % 2)
        transition /= transition.sum(axis=1, keepdims=True)
        yield HMMArrays(pooled.state, pooled.initial, transition, sensors)


def _average(sensor: Sensor, values: Values) -> Floats:
    size = len(sensor.state)
    parts = (values[span] for span in spans(len(values), _CELLS // size + 1))
    total = sum(sensor.statistics(part, np.ones((len(part), size))) for part in parts)
    return np.asarray(total / len(values))
