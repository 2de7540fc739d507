"""The exact gradient of a linear model's log-likelihood, from one pass each way.

The backward pass gives the derivatives by each stage's shift, noise and loadings, and these are
linear in the model's parts. Nothing is divided by a noise, so it holds where a variance is 0.
"""

from collections.abc import Collection
from itertools import pairwise

import numpy as np

from priory.runtime.arrays import Floats
from priory.runtime.settings import require_memory
from priory.runtime.threads import map_threads
from priory.temporal.kalman.passes import NO_GATE, NO_MATRICES, NOTHING, unbegun, work
from priory.temporal.kalman.recursions import forward
from priory.temporal.kalman.series import Series
from priory.temporal.kalman.smoothers import Slopes, adjoint
from priory.temporal.kalman.stages import known_moves, leading_to, stages, workspace
from priory.temporal.kalman.system import System, at

_MATRICES = frozenset(("transition", "observation"))
_ROWS_OF_A_JOB = 1 << 12


class Gradient:
    """Room for the passes over some sequences, to be used again for each system that is tried."""

    def __init__(self, system: System, series: Series, parts: Collection[str]) -> None:
        # The slope by a matrix needs the states' covariances, which a diffuse start leaves vast.
        parts = set(parts) - _MATRICES if system.is_diffuse else set(parts)
        count, width = len(series.readings), system.m + system.n
        matrices = 2 * bool(parts & _MATRICES) + 6 * bool(system.lengths)
        size = 8 * count * width * (system.m + 3 + matrices * width)
        require_memory(size, f"Fitting to {count:,} steps")
        firsts = series.bounds.searchsorted(np.arange(0, count, _ROWS_OF_A_JOB))
        cuts = sorted({*firsts.tolist(), len(series.starts)})
        groups = [series.some(slice(*pair)) for pair in pairwise(cuts)]
        self._jobs = [_Job(system, group, parts) for group in groups if len(group.readings)]
        self._work = work(count, width)

    def at(self, system: System) -> tuple[float, dict[str, Floats]]:
        """The log-likelihood and its derivatives; or -inf, if the filter cannot run."""
        if len(self._jobs) == 1:
            return self._jobs[0].run(system, self._work)
        done = map_threads(lambda job: job.run(system, self._work), self._jobs)
        scores, slopes = zip(*done, strict=True)
        if not sum(scores) > -np.inf:
            return -np.inf, {}
        return sum(scores), {
            name: np.sum([own[name] for own in slopes], axis=0) for name in slopes[0]
        }


class _Job:
    def __init__(self, system: System, series: Series, parts: set[str]) -> None:
        n, m, count = system.n, system.m, len(series.readings)
        self._series, self._parts = series, parts
        self._readings = np.require(series.readings, np.float64, ("C", "W"))
        self._scratch, self._first = workspace(n, m + n), np.empty((count, m + n))
        self._kept = NOTHING._replace(
            residuals=np.empty((count, m)),
            slots=np.empty(count, np.int64),
            gains=np.empty((count, m, m + n)),
        )
        if parts & _MATRICES:
            self._kept = self._kept._replace(
                means=np.empty((count, n)), spreads=np.empty((count, n, n))
            )
        steps, self._places = series.steps_and_places()
        self._firsts = np.flatnonzero(steps == 0)
        observation = at(system.parts["observation"], self._places)
        self._spread = np.empty((*observation.shape[:-2], n, m + n))
        """How a move of the state reaches the columns."""
        self._spread[..., :m], self._spread[..., m:] = observation.mT, np.eye(n)
        self._is_lenient = not parts & _MATRICES and bool(system.floors().all())

    def run(self, system: System, size: int) -> tuple[float, dict[str, Floats]]:
        series, kept, count = self._series, self._kept, len(self._series.starts)
        laid_out = stages(system, series, slice(None))
        if self._is_lenient:
            # The likelihood keeps its digits under any noise that reaches a reading afresh.
            laid_out = laid_out._replace(
                floors=laid_out.noises.diagonal(0, 1, 2)[:, : system.m].copy()
            )
        states, scores = unbegun(count, system.n), np.zeros(count)
        _, _, status = forward.sized(size)(
            laid_out, self._readings, series.bounds, NO_GATE, states, scores, kept, self._scratch
        )
        if status:
            return -np.inf, {}
        crossed = np.zeros(laid_out.loadings.shape) if len(kept.spreads) else NO_MATRICES
        slopes = Slopes(self._first, np.zeros(laid_out.noises.shape), crossed)
        carried = np.zeros((count, system.n + 1, system.n))
        adjoint.sized(size)(
            laid_out, series.bounds, carried, kept, NO_MATRICES, slopes, self._scratch
        )
        return sum(scores.tolist()), self._by_parts(system, slopes, laid_out.vary)

    def _by_parts(self, system: System, slopes: Slopes, vary: bool) -> dict[str, Floats]:
        """From the stages' derivatives to the parts'."""
        m, parts, places, first = system.m, system.parts, self._places, slopes.first
        starting = self._firsts if vary else slice(1)

        def by_stage(left: Floats) -> Floats:
            """Each row's product with its first derivatives, summed over each stage."""
            if vary:
                return left[:, :, None] * first[:, None]
            own = left.take(self._firsts, 0).T.dot(first.take(self._firsts, 0))
            return np.array([own, left.T.dot(first) - own])

        spread = self._spread
        if "observation" in self._parts:
            spread[:, :m] = parts["observation"].T
        by_noise = (by_stage(first) - slopes.second) / 2
        by_moves = spread @ by_noise @ spread.mT
        found = {"observation_noise": np.add.reduce(by_noise[:, :m, :m])}
        if "covariance" in self._parts:
            found["covariance"] = by_moves[starting].sum(axis=0)
        by_moves[starting] = 0
        if parts["process_noise"].ndim == 2:
            found["process_noise"] = np.add.reduce(by_moves)
        elif "process_noise" in self._parts:
            found["process_noise"] = np.zeros(parts["process_noise"].shape)
            np.add.at(found["process_noise"], places - 1, by_moves)
        if not self._parts.isdisjoint(("mean", "control")):
            by_shift = (spread @ first[:, :, None])[:, :, 0]
            found["mean"] = by_shift[self._firsts].sum(axis=0)
            if self._series.inputs is not None:
                found["control"] = by_shift.T @ self._series.pushes()
        if len(slopes.crossed):
            earlier = np.roll(self._kept.means, 1, axis=0)
            earlier[self._firsts] = 0
            by_loadings = by_stage(earlier) - slopes.crossed
            found["transition"] = (spread @ by_loadings.mT).sum(axis=0)
            noises = np.empty(by_moves.shape)
            noises[:] = leading_to(parts["process_noise"], places)
            noises[starting] = parts["covariance"]
            by_spread = 2 * noises @ spread @ by_noise + by_stage(known_moves(system, self._series))
            by_spread += leading_to(parts["transition"], places) @ by_loadings
            found["observation"] = by_spread[:, :, :m].sum(axis=0).T
        return {name: found[name] for name in self._parts}
