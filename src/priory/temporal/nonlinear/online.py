"""The extended and unscented filters, one step at a time."""

from typing import Any

import numpy as np

from priory.core.variable import Names
from priory.runtime.arrays import Floats
from priory.runtime.settings import require_memory
from priory.temporal.kalman.intervals import read_intervals
from priory.temporal.kalman.results import Estimates, GaussianBelief
from priory.temporal.nonlinear.dynamics import Dynamics
from priory.temporal.nonlinear.passes import NonlinearTrack
from priory.temporal.results import Origin
from priory.temporal.tracker import Recursion

_Posterior = tuple[Floats, bool]
"""A sheet, and whether the gate set its readings aside."""


class NonlinearRecursion(Recursion[Floats, _Posterior, GaussianBelief, Estimates]):
    """A state is a sheet of points and their sources."""

    def __init__(self, dynamics: Dynamics, names: tuple[Names, Names], takes_times: bool) -> None:
        self._dynamics, self._names, self.takes_times = dynamics, names, takes_times
        self._shape = dynamics.layout.height, dynamics.system.n

    def start(self) -> Floats:
        """The prior."""
        self._dynamics.start(sheet := np.empty(self._shape))
        return sheet

    def predict(self, posterior: _Posterior, step: int, inputs: Any) -> Floats:
        """The move into this step."""
        times, sheet = intervals_for(self._dynamics, inputs, 1), np.empty(self._shape)
        self._dynamics.expect(1)
        self._dynamics.predict(posterior[0], sheet, times[0] if times else None, step)
        return sheet

    def condition(self, prior: Floats, cells: list[Any], step: int) -> tuple[_Posterior, float]:
        """The state given the readings."""
        sheet = np.empty(self._shape)
        self._dynamics.expect(1)
        score, is_rejected = self._dynamics.condition(prior, sheet, np.array(cells, float), step)
        return (sheet, is_rejected), score

    def belief(self, posterior: _Posterior) -> GaussianBelief:
        """The mean and covariance."""
        sheet, is_rejected = posterior
        roots = sheet[self._dynamics.layout.roots]
        return GaussianBelief(self._names[0], sheet[0], roots.T.dot(roots), is_rejected)

    def forecast(self, posterior: _Posterior | None, inputs: Any, rows: Origin) -> Estimates:
        """The filter, run on gaps."""
        dynamics, start, count = (
            self._dynamics,
            rows.steps.start,
            rows.steps.stop - rows.steps.start,
        )
        require_memory(8 * count * dynamics.system.m, f"A forecast of {count:,} steps")
        track = NonlinearTrack(dynamics, np.full((count, dynamics.system.m), np.nan), 1)
        times = intervals_for(dynamics, inputs, max(count - (not start), 0))
        times = times if start or times is None else [0, *times]
        dynamics.expect(count)
        track.fill(range(count), start, posterior[0] if posterior else None, times)
        return Estimates(self._names, track, slice(None), rows)


def intervals_for(dynamics: Dynamics, dt: Any, count: int) -> list[float] | None:
    """The lengths of this many moves, unless none is given and the model can do without."""
    return (
        None
        if dt is None and not dynamics.model.needs_times
        else read_intervals(dt, count).tolist()
    )
