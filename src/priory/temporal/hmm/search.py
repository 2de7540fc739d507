"""The search for the real regimes: EM from several starts, and then split and merge moves.

EM cannot move a state from where two share one regime to where one covers two. A move does that:
it merges two states, and splits another (Ueda, Nakano, Ghahramani and Hinton, 2000).
"""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from priory.learning.em import run_em
from priory.runtime.arrays import Floats
from priory.runtime.progress import progress
from priory.temporal.hmm.arrays import HMMArrays
from priory.temporal.hmm.baum_welch import BaumWelch, expected_counts
from priory.temporal.hmm.forward_backward import smooth_states
from priory.temporal.hmm.sensors.gaussian import Gaussian
from priory.temporal.hmm.sensors.sensor import Sensor
from priory.temporal.hmm.sensors.spiked import SpikedGaussian, with_spikes
from priory.temporal.hmm.starts import Guesses, joint_logs, pooled_start
from priory.temporal.time_model import steps_read

_TRIAL_ITERATIONS = 200
_TRIAL_TOLERANCE = 0.01
_TOLERANCE_A_STEP = 5e-6
_MOVES_TRIED = 5


class _Trial(NamedTuple):
    model: HMMArrays
    merit: float
    """The objective, less what states gained by settling on values that are not regimes."""


def best_model(
    pooled: HMMArrays,
    iteration: BaumWelch,
    restarts: int,
    seed: int | None,
    max_iterations: int,
) -> HMMArrays:
    """The best model that short runs of EM find. `pooled` is the same in every state.

    Where many readings share one exact value, that is either a regime or a spike within the
    regimes. Each is tried, and BIC decides.
    """
    readings = iteration.readings
    sensors = [
        with_spikes(sensor, values) if isinstance(sensor, Gaussian) else sensor
        for sensor, values in zip(pooled.sensors, readings.values, strict=True)
    ]
    spikes = {i: own for i, own in enumerate(sensors) if isinstance(own, SpikedGaussian)}
    iterations = min(max_iterations, _TRIAL_ITERATIONS)
    plain = _Search(pooled, iteration, iterations, spikes).run(restarts, seed)
    if not spikes:
        return plain.model
    spiked = _Search(pooled_start(pooled.state, sensors, readings), iteration, iterations, {}).run(
        restarts, seed
    )
    price = sum(own.shares.size for own in spikes.values()) * math.log(steps_read(readings)) / 2
    return spiked.model if spiked.merit - price > plain.merit else plain.model


class _Search:
    def __init__(
        self,
        pooled: HMMArrays,
        iteration: BaumWelch,
        iterations: int,
        spikes: dict[int, SpikedGaussian],
    ) -> None:
        self._iteration, self._iterations, self._spikes = iteration, iterations, spikes
        self._readings, self._size = iteration.readings, len(pooled.state)
        self._guesses = Guesses(pooled, self._readings, iteration.floors, iteration.left_to_right)
        self._tolerance = max(_TRIAL_TOLERANCE, _TOLERANCE_A_STEP * self._readings.steps)

    def run(self, restarts: int, seed: int | None) -> _Trial:
        trials = []
        with progress("Trying starts", restarts) as show:
            for start in self._guesses.starts(restarts if self._size > 1 else 1, seed):
                trials.append(self._trial(start))
                show(len(trials))
        best = max(trials, key=lambda trial: trial.merit)
        with progress("Splitting and merging states") as show:
            for moves_made in range(2 * self._size if self._size > 2 and self._iterations else 0):
                show(moves_made)
                enough = best.merit + 10 * self._tolerance
                tried = map(self._trial, self._moves(best.model))
                if (better := next((own for own in tried if own.merit > enough), None)) is None:
                    break
                best = better
        return best

    def _trial(self, start: HMMArrays) -> _Trial:
        improve, limit = self._iteration.improve, self._iterations
        model, report = run_em([start], improve, max_iterations=limit, tolerance=self._tolerance)
        return _Trial(model, report.history[-1] - self._undue(model))

    def _undue(self, model: HMMArrays) -> float:
        """What states that do not last have gained by shrinking onto tied or lone readings."""
        counts, total = expected_counts(model, self._readings), 0.0
        is_passing = (model.transition.diagonal() < 0.5) | (counts.transition.sum(axis=1) < 2)
        for position, (sensor, pooled) in enumerate(
            zip(model.sensors, self._guesses.pooled.sensors, strict=True)
        ):
            if isinstance(sensor, Gaussian) and isinstance(pooled, Gaussian):
                sums = counts.sensors[position]
                is_undue = is_passing & sensor.refit(sums, 0, self._iteration.floors[position]).held
                if own := self._spikes.get(position):  # A regime there is judged against spikes.
                    apart = np.abs(sensor.mean[:, None] - own.spikes).min(axis=1)
                    is_undue &= apart > own.spike_width
                volumes = np.linalg.slogdet(np.stack([pooled.covariance, sensor.covariance]))[1]
                total += (sums[:, 0, 0] * np.maximum(volumes[0] - volumes[1], 0))[is_undue].sum()
        return total / 2

    def _moves(self, model: HMMArrays) -> Iterator[HMMArrays]:
        """Starts that each merge two states and split another, the most promising first."""
        weights, size = smooth_states(model, self._readings)[0], self._size
        logs = self._logs(model.sensors)
        fits = logs @ weights
        losses = (fits.diagonal() - fits).T  # Of handing each state's steps to each other state.
        apart = np.abs(np.subtract.outer(range(size), range(size)))
        losses[apart != 1 if self._guesses.left_to_right else apart == 0] = np.inf
        merges = [(state, int(losses[state].argmin())) for state in range(size)]
        merges = [(a, b) for a, b in merges if merges[b][1] != a or losses[a, b] <= losses[b, a]]
        halves = weights * np.column_stack([self._side(own) for own in weights.T])
        gains = self._split_gains(weights, halves, logs)
        moves = [(*pair, own) for pair, own in product(merges, range(size)) if own not in pair]
        moves.sort(key=lambda move: losses[move[0], move[1]] - gains[move[2]])
        for merged, into, split in moves[:_MOVES_TRIED]:
            columns = [[own] for own in weights.T]
            columns[merged], columns[into] = [], [weights[:, into] + weights[:, merged]]
            columns[split] = [halves[:, split], weights[:, split] - halves[:, split]]
            yield self._guesses.model(np.column_stack([own for some in columns for own in some]))

    def _side(self, weight: Floats) -> Floats:
        """Which steps go to the first half of a state: early ones, or one end of its long axis."""
        if self._guesses.left_to_right:
            bounds, spent = self._readings.bounds, np.append(0, weight.cumsum())
            middles = (spent[bounds[:-1]] + spent[bounds[1:]]) / 2
            return np.where(spent[:-1] < np.repeat(middles, np.diff(bounds)), 1.0, 0.0)
        features = self._guesses.features
        apart = features - weight @ features / (weight.sum() or 1)
        axis = np.linalg.eigh(apart.T @ (apart * weight[:, None]))[1][:, -1]
        return np.where(apart @ axis > 0, 1.0, 0.0)

    def _split_gains(self, weights: Floats, halves: Floats, logs: Floats) -> Floats:
        """How much better each state's steps are explained by its two halves."""
        one, other = (self._logs(self._guesses.sensors(own)) for own in (halves, weights - halves))
        gains: Floats = ((np.logaddexp(one, other) - math.log(2) - logs) * weights.T).sum(axis=1)
        return gains

    def _logs(self, sensors: Sequence[Sensor]) -> Floats:
        return np.maximum(joint_logs(sensors, self._readings.values), -1e6)
