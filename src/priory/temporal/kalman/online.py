"""The Kalman filter, one step at a time."""

from typing import Any

import numpy as np

from priory.data.frame_types import Missing
from priory.runtime.arrays import Floats
from priory.runtime.settings import require_memory
from priory.temporal.kalman.columns import KalmanColumns
from priory.temporal.kalman.passes import NOTHING, refusal, run_filter, unbegun, work
from priory.temporal.kalman.recursions import REJECTED, Stages, forward
from priory.temporal.kalman.results import Estimates, GaussianBelief
from priory.temporal.kalman.rounding import MEAN
from priory.temporal.kalman.series import Series
from priory.temporal.kalman.stages import stages, workspace
from priory.temporal.kalman.system import System
from priory.temporal.kalman.tracks import LinearTrack, with_infinities
from priory.temporal.results import Origin
from priory.temporal.step_reader import StepReader
from priory.temporal.tracker import Recursion

_ONE_ROW = np.arange(2)

_Prior = tuple[Stages, Floats]
"""The kernel predicts and conditions in one go, so a prior is a state and the stage after it."""

_Posterior = tuple[Floats, GaussianBelief]


class KalmanRecursion(Recursion[_Prior, _Posterior, GaussianBelief, Estimates]):
    """A state is as the filter's kernel holds it."""

    def __init__(
        self, system: System, columns: KalmanColumns, gate: Floats, missing: Missing
    ) -> None:
        self._system, self._columns, self._gate, self._missing = system, columns, gate, missing
        self._scratch = workspace(system.n, system.m + system.n)
        self._work = work(1, system.m + system.n)
        self._kept = NOTHING._replace(
            marks=np.empty(1, np.int8), spreads=np.empty((1, system.n, system.n))
        )
        self._inputs = StepReader(columns.inputs)
        self.takes_inputs = bool(system.k)
        self._every_stage = None if system.lengths or system.k else self._stage(system, 0)

    def start(self) -> _Prior:
        """The prior, as a step from nothing."""
        return self._stage(self._system, 0), unbegun(1, self._system.n)

    def predict(self, posterior: _Posterior, step: int, inputs: Any) -> _Prior:
        """The move into this step."""
        if self._every_stage:
            return self._every_stage, posterior[0]
        pushes = None
        if self.takes_inputs:
            self._columns.require_control(inputs)
            pushes = np.array([self._inputs.step(inputs, {}, step)], float)
            self._columns.known(pushes, step - 1)
        return self._stage(self._system, step, pushes), posterior[0]

    def condition(self, prior: _Prior, cells: list[Any], step: int) -> tuple[_Posterior, float]:
        """One step of the filter's own kernel."""
        states, score, kept = prior[1].copy(), np.zeros(1), self._kept
        row = np.array([cells], float)
        _, _, status = forward.sized(self._work)(
            prior[0], row, _ONE_ROW, self._gate, states, score, kept, self._scratch
        )
        if status:
            raise refusal(status, step)
        belief = GaussianBelief(
            self._columns.states,
            states[0, self._system.n + MEAN],
            with_infinities(self._system, kept.spreads[0].copy()),
            kept.marks.item() >= REJECTED,
        )
        return (states, belief), score.item()

    def belief(self, posterior: _Posterior) -> GaussianBelief:
        """The mean and covariance."""
        return posterior[1]

    def forecast(self, posterior: _Posterior | None, inputs: Any, rows: Origin) -> Estimates:
        """The filter, run on gaps."""
        steps = rows.steps
        count = steps.stop - steps.start
        require_memory(8 * count * self._system.n, f"A forecast of {count:,} steps")
        system, series = self._ahead(inputs, steps)
        done = run_filter(system, series, "states", states=posterior[0] if posterior else None)
        track = LinearTrack(system, series, done)
        return Estimates(self._columns.estimated, track, slice(None), rows)

    def _ahead(self, inputs: Any, steps: range) -> tuple[System, Series]:
        self._system.require_steps(steps.stop, "The forecast", exactly=False)
        pushes = self._columns.inputs_for(bool(steps.start) + len(steps), inputs, self._missing)
        if pushes is not None and not steps.start:
            pushes = np.vstack([np.zeros(self._system.k), pushes])
        return self._system, self._gaps(steps, pushes)

    def _gaps(self, steps: range, pushes: Floats | None = None) -> Series:
        gaps = np.broadcast_to(np.nan, (len(steps), self._system.m))
        return Series.one(gaps, pushes, steps.start)

    def _stage(self, system: System, step: int, pushes: Floats | None = None) -> Stages:
        system.require_steps(step + 1, "The track", exactly=False)
        return stages(system, self._gaps(range(step, step + 1), pushes), slice(1))
