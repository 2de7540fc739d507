"""The Kalman filter, one step at a time."""

from typing import Any

import numpy as np

from priory.data.frame_types import Missing
from priory.runtime.arrays import Floats
from priory.temporal.kalman.columns import Columns
from priory.temporal.kalman.passes import (
    NO_MATRICES,
    NO_SLOTS,
    NO_VECTORS,
    refusal,
    run_forecast,
    work,
)
from priory.temporal.kalman.recursions import Kept, Stages, forward
from priory.temporal.kalman.results import Estimates, GaussianBelief
from priory.temporal.kalman.stages import stages, workspace
from priory.temporal.kalman.system import System
from priory.temporal.results import Origin
from priory.temporal.step_reader import StepReader
from priory.temporal.tracker import Recursion

_NOTHING_KEPT = Kept(NO_VECTORS, NO_VECTORS, NO_MATRICES, NO_SLOTS, 0)

_Prior = tuple[Stages, Floats]
"""The kernel predicts and conditions in one go, so a prior is a state and the stage after it."""


class KalmanRecursion(Recursion[_Prior, Floats, GaussianBelief, Estimates]):
    """A state is the factor of its covariance, its mean, and the scale of the mean's rounding."""

    def __init__(self, system: System, columns: Columns, missing: Missing) -> None:
        self._system, self._columns, self._missing = system, columns, missing
        self._scratch = workspace(system.n, system.m + system.n)
        self._work = work(1, system.m + system.n)
        self._inputs = StepReader(columns.inputs)
        self.takes_inputs = bool(system.k)
        self._every_stage = (
            None if system.lengths or system.k else stages(system, slice(1, 2), None)
        )

    def start(self) -> _Prior:
        """The prior, as a step from nothing."""
        return self._stage(0, None), np.zeros((self._system.n + 2, self._system.n))

    def predict(self, posterior: Floats, step: int, inputs: Any) -> _Prior:
        """The move into this step."""
        if self._every_stage:
            return self._every_stage, posterior
        pushes = None
        if self.takes_inputs:
            self._columns.require_control(inputs)
            pushes = self._columns.known(np.array([self._inputs.step(inputs, {}, step)], float))
        return self._stage(step, pushes), posterior

    def condition(self, prior: _Prior, cells: list[Any], step: int) -> tuple[Floats, float]:
        """One step of the filter's own kernel."""
        state = prior[1].copy()
        gained, _, _, status = forward.sized(self._work)(
            prior[0], np.array([cells], float), state, _NOTHING_KEPT, self._scratch
        )
        if status:
            raise refusal(status, step)
        return state, gained

    def belief(self, posterior: Floats) -> GaussianBelief:
        """The mean and covariance."""
        return GaussianBelief(self._columns.states, posterior[-2], posterior[:-2])

    def forecast(self, posterior: Floats | None, inputs: Any, rows: Origin) -> Estimates:
        """The filter, run on gaps."""
        system, steps = self._system, rows.steps
        system.require_steps(steps.stop, "The forecast", exactly=False)
        count = (posterior is not None) + steps.stop - steps.start
        pushes = self._columns.inputs_for(count, inputs, self._missing)
        return Estimates(
            self._columns.states, system, run_forecast(system, posterior, steps, pushes), rows
        )

    def _stage(self, step: int, pushes: Floats | None) -> Stages:
        self._system.require_steps(step + 1, "The track", exactly=False)
        return stages(self._system, slice(step, step + 1), pushes)
