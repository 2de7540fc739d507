"""Models for EM to start from, each made from a guess at which steps are in which state."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from priory.core.variable import Variable
from priory.inference.sampling.uniforms import Uniforms
from priory.runtime.arrays import Floats, Ints
from priory.runtime.settings import require_memory
from priory.runtime.threads import spans
from priory.temporal.hmm.arrays import HMMArrays
from priory.temporal.hmm.sensors.sensor import Sensor
from priory.temporal.readings import Readings, Values

_CELLS = 1 << 18
_CANDIDATES = 1_000
_SEED_WEIGHT = 2.0  # Of a state's own step, against 1 for all the readings together.
_POOLED_WEIGHT = 0.01  # Of all the readings together, in a state that has steps of its own.
_CLUSTERED = 5_000
_LLOYD_ROUNDS = 10
_MOST_SYMBOLS = 20
_WINDOW = 7  # One symbol says little about a state, so those of nearby steps count too.


def pooled_start(state: Variable, sensors: Sequence[Sensor], readings: Readings) -> HMMArrays:
    """Uniform transitions, and in every state the sensors that fit all the readings."""
    pooled = []
    for sensor, values in zip(sensors, readings.values, strict=True):
        for _ in range(2):  # The second pass is about the right mean, so its variance is accurate.
            sensor = sensor.refit(_average(sensor, values), 0).sensor
        pooled.append(sensor)
    uniform = np.full((len(state), len(state)), 1 / len(state))
    return HMMArrays(state, uniform[0], uniform, pooled)


class Guesses:
    """Starts for some readings. `pooled` is the model that is the same in every state."""

    def __init__(
        self, pooled: HMMArrays, readings: Readings, floors: Sequence[Floats], left_to_right: bool
    ) -> None:
        self.pooled, self.readings, self.left_to_right = pooled, readings, left_to_right
        self._size, self._floors = len(pooled.state), floors
        require_memory(48 * self._size * readings.steps, f"Learning from {readings.steps:,} steps")
        self._averages = list(map(_average, pooled.sensors, readings.values))

    @cached_property
    def features(self) -> Floats:
        """Each step as a point, with a gap taking the reading before it."""
        columns = []
        for sensor, values in zip(self.pooled.sensors, self.readings.values, strict=True):
            if values.ndim == 1:
                commonest = (-np.bincount(values[values >= 0])).argsort(kind="stable")
                columns += [_nearby(values == code) for code in commonest[:_MOST_SYMBOLS]]
            else:
                columns += map(_standardised, sensor.numbers(values).T)
        return np.column_stack([np.zeros(self.readings.steps), *columns])

    def starts(self, count: int, seed: int | None) -> Iterator[HMMArrays]:
        """Models to try, the likeliest kinds of guess first."""
        uniforms = Uniforms(seed)
        for restart in range(count):
            generator = uniforms.generator(restart)
            if self.left_to_right:
                shares = generator.dirichlet(np.full(self._size, 2)) if restart else None
                yield self.model(np.eye(self._size)[self._stages(shares)])
            elif restart % 3 == 0:
                yield self.model(np.eye(self._size)[self._clusters(generator)])
            else:
                # Most hidden states persist, but some alternate, so only some starts lean that way.
                yield self._leaning(generator, persistence=restart % 3 == 1)

    def model(self, weights: Floats) -> HMMArrays:
        """The model that fits each step's weight for each state."""
        size, bounds = self._size, self.readings.bounds
        firsts = bounds[:-1][np.diff(bounds) > 0]
        moves = weights[:-1].T @ weights[1:] - weights[firsts[1:] - 1].T @ weights[firsts[1:]]
        moves, initial = np.maximum(moves, 0) + 1 / size, self.pooled.initial
        if self.left_to_right:
            moves, initial = moves * (np.eye(size) + np.eye(size, k=1)), np.eye(size)[0]
        transition = moves / moves.sum(axis=1, keepdims=True)
        return HMMArrays(self.pooled.state, initial, transition, self.sensors(weights))

    def sensors(self, weights: Floats) -> list[Sensor]:
        """The sensors that fit those weights, and rule out no reading."""
        fitted = []
        for sensor, values, average, floor in zip(
            self.pooled.sensors, self.readings.values, self._averages, self._floors, strict=True
        ):
            parts = spans(len(values), _CELLS // self._size + 1)
            total = sum(sensor.statistics(values[part], weights[part]) for part in parts)
            fitted.append(sensor.refit(total + _POOLED_WEIGHT * average, 1, floor).sensor)
        return fitted

    def _stages(self, shares: Floats | None) -> Ints:
        """Each sequence cut into consecutive stages, which take equal shares of it or these."""
        bounds = self.readings.bounds
        lengths = np.diff(bounds)
        ages = np.arange(bounds[-1]) - np.repeat(bounds[:-1], lengths)
        ends = np.arange(1, self._size) / self._size if shares is None else shares.cumsum()[:-1]
        stages: Ints = ends.searchsorted(ages / np.repeat(lengths, lengths), side="right")
        return stages

    def _clusters(self, generator: "np.random.Generator") -> Ints:
        """Each step's nearest centre, by greedy k-means++ (Arthur and Vassilvitskii, 2007)."""
        points = self.features
        if len(points) > _CLUSTERED:
            points = points[generator.choice(len(points), _CLUSTERED, replace=False)]
        centres = points[generator.integers(len(points), size=self._size)]
        nearest = _distances(points, centres[:1])[:, 0] + 1e-12
        for centre in centres[1:]:
            tried = points[generator.choice(len(points), 5, p=nearest / nearest.sum())]
            closer = np.minimum(_distances(points, tried) + 1e-12, nearest[:, None])
            best = closer.sum(axis=0).argmin()
            centre[:], nearest = tried[best], closer[:, best]
        for _ in range(_LLOYD_ROUNDS):
            members = np.eye(self._size)[_distances(points, centres).argmin(axis=1)].T
            counts = members.sum(axis=1, keepdims=True)
            np.divide(members @ points, counts, out=centres, where=counts > 0)
        clusters: Ints = _distances(self.features, centres).argmin(axis=1)
        return clusters

    def _leaning(self, generator: "np.random.Generator", persistence: float) -> HMMArrays:
        """A model in which each state is broad, and leans towards the readings of one step.

        As in k-means++, a step is picked the more readily the worse the states so far explain it.
        """
        pooled, size = self.pooled, self._size
        steps = generator.integers(self.readings.steps, size=_CANDIDATES)
        candidates = [values[steps] for values in self.readings.values]
        weights, surprise = np.zeros((_CANDIDATES, size)), np.ones(_CANDIDATES)
        for state in range(size):
            picked = generator.choice(_CANDIDATES, p=surprise / surprise.sum())
            weights[picked, state] = _SEED_WEIGHT * generator.uniform(0.5, 1.5)
            sensors = [
                sensor.refit(average + sensor.statistics(values, weights), 0).sensor
                for sensor, values, average in zip(
                    pooled.sensors, candidates, self._averages, strict=True
                )
            ]
            best = np.maximum(joint_logs(sensors, candidates)[: state + 1].max(axis=0), -1e6)
            surprise = (best.max() - best) ** 2 + 1e-9
        transition = generator.dirichlet(np.full(size, 2), size) + np.eye(size) * persistence
        transition /= transition.sum(axis=1, keepdims=True)
        return HMMArrays(pooled.state, pooled.initial, transition, sensors)


def joint_logs(sensors: Sequence[Sensor], values: Sequence[Values]) -> Floats:
    """The log-likelihood of all that is read at each step, as states by steps."""
    return np.asarray(sum(s.log_likelihoods(v) for s, v in zip(sensors, values, strict=True)))


def _average(sensor: Sensor, values: Values) -> Floats:
    size = len(sensor.state)
    parts = (values[span] for span in spans(len(values), _CELLS // size + 1))
    total = sum(sensor.statistics(part, np.ones((len(part), size))) for part in parts)
    return np.asarray(total / len(values))


def _nearby(is_read: Values) -> Floats:
    counts = np.convolve(is_read, np.full(_WINDOW, 2 / _WINDOW))
    return counts[_WINDOW // 2 :][: len(is_read)]


def _standardised(numbers: Floats) -> Floats:
    seen = np.flatnonzero(~np.isnan(numbers))
    if not len(seen):
        return np.zeros(len(numbers))
    latest = np.maximum(seen.searchsorted(np.arange(len(numbers)), side="right") - 1, 0)
    apart: Floats = numbers[seen[latest]] - numbers[seen].mean()
    return apart / (apart.std() or 1)


def _distances(points: Floats, centres: Floats) -> Floats:
    squares = np.square(points).sum(axis=1)[:, None] + np.square(centres).sum(axis=1)
    distances: Floats = np.maximum(squares - 2 * points @ centres.T, 0)
    return distances
