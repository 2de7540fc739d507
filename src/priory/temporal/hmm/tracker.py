"""A hidden Markov model's filter, one reading at a time."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from priory.core.distribution import Distribution
from priory.core.numbers import read_count
from priory.data.matching import Missing
from priory.runtime.arrays import Floats
from priory.runtime.errors import DataError
from priory.temporal.beliefs import Forecast
from priory.temporal.hmm.arrays import FORWARD, HMMArrays
from priory.temporal.hmm.intake import read_readings
from priory.temporal.hmm.prediction import forecast
from priory.temporal.hmm.readings import impossible_step
from priory.temporal.hmm.recursions import SUNK
from priory.temporal.tracker import DiscreteTracker, read_again


class _Moment(NamedTuple):
    time: int
    logs: Floats
    """The belief, as logarithms so that no state is lost however unlikely it gets."""
    log_likelihood: float
    read: frozenset[str] = frozenset()


class HMMTracker(DiscreteTracker[Distribution, _Moment]):
    """An online filter for a hidden Markov model or a chain.

    A reading is the only sensor's value, a `{sensor: value}`, or keywords.
    """

    def __init__(self, model: HMMArrays, missing: Missing = None) -> None:
        self._model, self._missing = model, missing
        self._now = _Moment(0, model.log_start[FORWARD], 0.0)

    @property
    def belief(self) -> Distribution:
        """The state now, given every reading so far."""
        return Distribution.from_array((self._model.state,), np.exp(self._now.logs))

    def forecast(self, steps: int = 1) -> Forecast:
        """The steps to come, as the model's `forecast` gives them for the readings so far."""
        belief, steps = self.belief.probabilities, read_count(steps, "steps")
        return forecast(self._model, belief, self._coming, steps, self.log_likelihood)

    def _reach(self, moment: _Moment) -> Distribution:
        self._now, self._has_begun = moment, True
        self._time, self._log_likelihood = moment.time, moment.log_likelihood
        return self.belief

    def _predicted(self) -> _Moment:
        time, logs, log_likelihood, _ = self._now
        predicted = np.exp(logs) @ self._model.transition
        is_faint = predicted < SUNK
        after = np.log(np.where(is_faint, 1, predicted))
        if is_faint.any():
            after[is_faint] = np.logaddexp.reduce(self._model.log_into[FORWARD][is_faint] + logs, 1)
        return _Moment(time + 1, after, log_likelihood)

    def _conditioned(self, moment: _Moment, reading: Any, named: Mapping[str, Any]) -> _Moment:
        if named and reading is not None:
            raise DataError("Give the readings as one value or mapping, or as keywords, not both.")
        sensors = self._model.sensors
        if getattr(getattr(reading, "index", None), "inferred_type", None) == "string":
            reading = reading.to_dict()  # A row of a pandas frame.
        readings = read_readings(sensors, [named or reading], self._missing)
        if readings.sequences.are_several or readings.bounds[-1] != 1:
            raise DataError("A tracker takes the readings of one step. For a sequence, use filter.")
        findings = readings.findings(sensors, 0)
        if again := [name for name in findings if name in moment.read]:
            raise read_again(again)
        table, offsets, (code,), _ = self._model.likelihoods(readings.columns, slice(1), True)
        logs = moment.logs + table[code]
        top = logs.max()
        if top == -np.inf:
            raise impossible_step(findings, f"step {moment.time}", moment.time)
        rest = np.log(np.exp(logs - top).sum())
        log_likelihood = float(moment.log_likelihood + offsets[code] + top + rest)
        return _Moment(moment.time, logs - top - rest, log_likelihood, moment.read.union(findings))
