"""Models for learning to start from, when the user has none."""

from collections.abc import Iterator, Sequence

import numpy as np

from priory.core.variable import Variable
from priory.inference.sampling.uniforms import Uniforms
from priory.runtime.arrays import Floats
from priory.runtime.threads import spans
from priory.temporal.hmm.arrays import HMMArrays
from priory.temporal.hmm.sensors.sensor import Sensor
from priory.temporal.readings import Readings, Values

_CELLS = 1 << 18
_CANDIDATES = 1_000
_SEED_WEIGHT = 2.0  # Of a state's own step, against 1 for all the readings together.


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
