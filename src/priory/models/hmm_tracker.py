"""A hidden Markov model's filter, one reading at a time."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from priory.core.arrays import Floats
from priory.core.distribution import Distribution
from priory.core.errors import DataError, ModelError, listing
from priory.core.numbers import read_count
from priory.data.matching import Missing
from priory.temporal.beliefs import Forecast
from priory.temporal.hmm.intake import read_readings
from priory.temporal.hmm.parameters import FORWARD, Parameters
from priory.temporal.hmm.prediction import forecast
from priory.temporal.hmm.readings import impossible_step
from priory.temporal.hmm.scaled import SUNK


class _Moment(NamedTuple):
    time: int
    logs: Floats
    """The belief, as logarithms so that no state is lost however unlikely it gets."""
    log_likelihood: float
    read: frozenset[str] = frozenset()


class HMMTracker:
    """An online filter, in constant time and memory per step. A refused call changes nothing.

    A reading is the only sensor's value, a `{sensor: value}`, or keywords.
    """

    def __init__(self, model: Parameters, missing: Missing = None) -> None:
        self._model, self._missing = model, missing
        self._now = _Moment(0, model.log_start[FORWARD], 0.0)
        self._has_begun = False

    @property
    def belief(self) -> Distribution:
        """The state now, given every reading so far."""
        return Distribution.from_array((self._model.state,), np.exp(self._now.logs))

    @property
    def log_likelihood(self) -> float:
        """Of every reading so far."""
        return self._now.log_likelihood

    @property
    def time(self) -> int:
        """The step that the belief is about, counted from 0."""
        return self._now.time

    def step(self, reading: Any = None, /, **readings: Any) -> Distribution:
        """The next row of `filter`: `elapse`, except at the very start, and then `observe`."""
        moment = self._predicted() if self._has_begun else self._now
        return self._reach(self._conditioned(moment, reading, readings))

    def elapse(self) -> Distribution:
        """Move on one step without a reading."""
        return self._reach(self._predicted())

    def observe(self, reading: Any = None, /, **readings: Any) -> Distribution:
        """Add readings to the present step. Each sensor is read once in a step."""
        return self._reach(self._conditioned(self._now, reading, readings))

    def forecast(self, steps: int = 1) -> Forecast:
        """The steps to come, as `HMM.forecast` gives them for the readings so far."""
        belief = self.belief.probabilities if self._has_begun else None
        return forecast(self._model, belief, read_count(steps, "steps"), self.log_likelihood)

    def __repr__(self) -> str:
        return repr(self.belief)

    def _reach(self, moment: _Moment) -> Distribution:
        self._now, self._has_begun = moment, True
        return self.belief

    def _predicted(self) -> _Moment:
        time, logs, log_likelihood, _ = self._now
        predicted = np.exp(logs) @ self._model.transition
        is_faint = predicted < SUNK
        after = np.log(np.where(is_faint, 1, predicted))
        if is_faint.any():
            after[is_faint] = np.logaddexp.reduce(self._model.log_into[FORWARD][is_faint] + logs, 1)
        return _Moment(time + 1, after, log_likelihood)

    def _conditioned(self, moment: _Moment, reading: Any, keywords: Mapping[str, Any]) -> _Moment:
        if keywords and reading is not None:
            raise DataError("Give the readings as one value or mapping, or as keywords, not both.")
        sensors = self._model.sensors
        readings = read_readings(sensors, [keywords or reading], self._missing)
        if readings.sequences.are_several or readings.bounds[-1] != 1:
            raise DataError("A tracker takes the readings of one step. For a sequence, use filter.")
        findings = readings.findings(sensors, 0)
        if again := [name for name in findings if name in moment.read]:
            raise ModelError(
                f"{listing(again)} has been read at this step already. Call elapse() first."
            )
        table, offsets, (code,), _ = self._model.likelihoods(readings.columns, slice(1), True)
        logs = moment.logs + table[code]
        top = logs.max()
        if top == -np.inf:
            raise impossible_step(findings, f"step {moment.time}", moment.time)
        rest = np.log(np.exp(logs - top).sum())
        log_likelihood = float(moment.log_likelihood + offsets[code] + top + rest)
        return _Moment(moment.time, logs - top - rest, log_likelihood, moment.read.union(findings))
