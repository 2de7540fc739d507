"""The Kalman filter, one reading at a time."""

from typing import Any, NamedTuple

import numpy as np

from priory.core.numbers import read_count
from priory.data.matching import Missing
from priory.runtime.arrays import Floats
from priory.temporal.kalman.passes import (
    NO_MATRICES,
    NO_SLOTS,
    NO_VECTORS,
    refusal,
    run_forecast,
    work,
)
from priory.temporal.kalman.recursions import forward
from priory.temporal.kalman.results import Estimates, GaussianBelief
from priory.temporal.kalman.series import Columns
from priory.temporal.kalman.stages import Stages, stages, workspace
from priory.temporal.kalman.system import System
from priory.temporal.tracker import Tracker, early_input, read_again

_NO_OUTPUTS = (NO_VECTORS, NO_VECTORS, NO_MATRICES, NO_SLOTS, 0)


class _Step(NamedTuple):
    """All that leads into a step, so that it can be taken again as more readings arrive."""

    time: int
    stage: Stages
    state: Floats
    log_likelihood: float


class KalmanTracker(Tracker[GaussianBelief]):
    """An online filter for a linear Gaussian model."""

    def __init__(self, system: System, columns: Columns, missing: Missing = None) -> None:
        self._system, self._columns, self._missing = system, columns, missing
        self._scratch = workspace(system.n, system.m + system.n)
        self._work = work(1, system.m + system.n)
        self._gap = np.full((1, system.m), np.nan)
        nothing = np.zeros((system.n + 2, system.n))
        self._take(_Step(0, self._stage(0, None), nothing, 0.0), self._gap)
        self._has_begun = False

    @property
    def belief(self) -> GaussianBelief:
        """The state now, given every reading so far."""
        state = self._state
        return GaussianBelief(self._columns.states, state[-2], state[:-2])

    def step(self, reading: Any = None, inputs: Any = None, **named: Any) -> GaussianBelief:
        """The next row of `filter`. `inputs` are those that acted since the last step."""
        readings = self._columns.reading(reading, named, self._missing)
        if not self._has_begun and inputs is not None:
            raise early_input()
        return self._take(self._next(inputs) if self._has_begun else self._step, readings)

    def elapse(self, inputs: Any = None) -> GaussianBelief:
        """Move on one step, under these inputs, without a reading."""
        return self._take(self._next(inputs), self._gap)

    def observe(self, reading: Any = None, **named: Any) -> GaussianBelief:
        """Add readings to the present step: a vector with any gaps, or some by name."""
        readings = self._columns.reading(reading, named, self._missing)
        is_new = np.isnan(self._readings)
        if self._readings is not self._gap:
            again = np.flatnonzero(~is_new & ~np.isnan(readings))
            if len(again):
                raise read_again(self._columns.readings.labels[i] for i in again)
            readings = np.where(is_new, readings, self._readings)
        return self._take(self._step, readings)

    def forecast(self, steps: int = 1, inputs: Any = None) -> Estimates:
        """The steps to come, as `Kalman.forecast` gives them. `inputs[0]` acts from now."""
        system, start, steps = self._system, self._coming, read_count(steps, "steps")
        system.require_steps(start + steps, "The forecast", exactly=False)
        pushes = self._columns.inputs_for(self._has_begun + steps, inputs, self._missing)
        state = self._state if self._has_begun else None
        future = run_forecast(system, state, start, steps, pushes, self.log_likelihood)
        return Estimates(self._columns.states, system, future, start)

    def _next(self, inputs: Any) -> _Step:
        time = self._time + 1
        stage = self._stage(time, self._columns.input(inputs))
        return _Step(time, stage, self._state, self._log_likelihood)

    def _stage(self, time: int, pushes: Floats | None) -> Stages:
        if self._system.lengths:
            self._system.require_steps(time + 1, "The track", exactly=False)
        return stages(self._system, slice(time, time + 1), pushes)

    def _take(self, step: _Step, readings: Floats) -> GaussianBelief:
        state = step.state.copy()
        gained, _, _, status = forward.sized(self._work)(
            *step.stage, readings, state, *_NO_OUTPUTS, *self._scratch
        )
        if status:
            raise refusal(status, step.time)
        self._step, self._time, self._readings, self._state = step, step.time, readings, state
        self._log_likelihood, self._has_begun = step.log_likelihood + gained, True
        return self.belief
