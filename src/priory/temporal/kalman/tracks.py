"""What a pass of a linear model leaves, worked up into a result's arrays on request."""

from bisect import bisect_right
from functools import cached_property

import numpy as np

from priory.runtime.arrays import Floats
from priory.runtime.settings import require_memory
from priory.temporal.kalman.factors import VAST
from priory.temporal.kalman.passes import Pass, run_filter
from priory.temporal.kalman.recursions import REJECTED
from priory.temporal.kalman.results import Track
from priory.temporal.kalman.series import Series
from priory.temporal.kalman.stages import known_moves, leading_to
from priory.temporal.kalman.system import System, apply, at, symmetric, weighted_square


class LinearTrack(Track):
    """Under a diffuse start, covariances hold vast numbers until they go out as infinite."""

    def __init__(self, system: System, series: Series, done: Pass) -> None:
        self._system, self._series, self._runs = system, series, done.runs
        self.log_likelihoods, self.means = done.log_likelihoods, done.means
        self.residuals, self.are_rejected = done.residuals, done.marks >= REJECTED

    def covariance(self, row: int) -> Floats:
        """One row's, without writing out the others."""
        run = self._runs[bisect_right(self._runs, row, key=lambda run: run.span.start) - 1]
        return with_infinities(self._system, run.spreads[run.slots[row - run.span.start]])

    @cached_property
    def covariances(self) -> Floats:
        """Of the state."""
        return with_infinities(self._system, self._spreads)

    @cached_property
    def reading_means(self) -> Floats:
        """Of a fresh reading."""
        return apply(self._part("observation"), self.means)

    @cached_property
    def reading_covariances(self) -> Floats:
        """Of a fresh reading."""
        return self._of_readings(self._spreads)

    @cached_property
    def predicted_means(self) -> Floats:
        """Before each reading."""
        moved = apply(self._move("transition"), np.roll(self.means, 1, axis=0))
        moved[self._series.steps_and_places()[0] == 0] = 0
        return moved + known_moves(self._system, self._series)

    @cached_property
    def predicted_covariances(self) -> Floats:
        """Before each reading."""
        return with_infinities(self._system, self._predicted_spreads)

    @cached_property
    def innovations(self) -> Floats:
        """Each reading's surprise."""
        errors = self._series.readings - apply(self._part("observation"), self.predicted_means)
        return np.where(np.isnan(errors), 0, errors)

    @cached_property
    def innovation_covariances(self) -> Floats:
        """From the filter's own factor for what was read, where a product could cancel."""
        m, joint = self._system.m, self._joint_rows[:, :, : self._system.m]
        factored = weighted_square(np.triu(joint, 1) + np.eye(m), joint.diagonal(0, 1, 2))
        is_read = ~np.isnan(self._accepted)
        return np.where(
            is_read[:, :, None] & is_read[:, None],
            with_infinities(self._system, factored),
            self._of_readings(self._predicted_spreads),
        )

    @cached_property
    def gains(self) -> Floats:
        """How far a unit of surprise in each reading moves each state."""
        return gains_of(self._joint_rows)

    @cached_property
    def _spreads(self) -> Floats:
        count, n, runs = len(self.means), self._system.n, self._runs
        if len(runs) == 1 and runs[0].slots[-1] == count - 1:
            return runs[0].spreads
        require_memory(8 * count * n * n, f"A covariance for each of {count:,} steps")
        matrices = np.empty((count, n, n))
        for run in runs:
            run.spreads.take(run.slots, axis=0, out=matrices[run.span], mode="clip")
        return matrices

    @cached_property
    def _predicted_spreads(self) -> Floats:
        transition, earlier = self._move("transition"), np.roll(self._spreads, 1, axis=0)
        spreads = transition @ earlier @ transition.mT + self._move("process_noise")
        spreads[self._series.steps_and_places()[0] == 0] = self._system.parts["covariance"]
        return symmetric(spreads)

    @property
    def _accepted(self) -> Floats:
        return np.where(self.are_rejected[:, None], np.nan, self._series.readings)

    @cached_property
    def _joint_rows(self) -> Floats:
        count, n, m = len(self.means), self._system.n, self._system.m
        require_memory(8 * count * m * (m + n), f"A gain for each of {count:,} steps")
        rows, series = np.empty((count, m, m + n)), self._series._replace(readings=self._accepted)
        for run in run_filter(self._system, series, "gains").runs:
            rows[run.span] = run.gains[run.slots]
        return rows

    def _of_readings(self, spreads: Floats) -> Floats:
        observation, noise = self._part("observation"), self._part("observation_noise")
        matrices = symmetric(observation @ spreads @ observation.mT + noise)
        if not self._system.is_diffuse:
            return matrices
        is_unknown = apply(np.abs(observation), spreads.diagonal(0, 1, 2)) > VAST
        return np.where(is_unknown[:, :, None] & is_unknown[:, None], np.inf, matrices)

    def _part(self, name: str) -> Floats:
        return at(self._system.parts[name], self._series.steps_and_places()[1])

    def _move(self, name: str) -> Floats:
        return leading_to(self._system.parts[name], self._series.steps_and_places()[1])


def with_infinities(system: System, covariances: Floats) -> Floats:
    """Covariances as a user sees them: infinite where a diffuse start has yet to be settled."""
    if not system.is_diffuse:
        return covariances
    return np.where(np.abs(covariances) > VAST, np.copysign(np.inf, covariances), covariances)


def gains_of(joint_rows: Floats) -> Floats:
    """The Kalman gains, from rows that are for each reading given the earlier ones."""
    m = joint_rows.shape[1]
    rows = joint_rows[:, :, m:].copy()
    for i in reversed(range(m - 1)):
        rows[:, i] -= np.einsum("tk,tkj->tj", joint_rows[:, i, i + 1 : m], rows[:, i + 1 :])
    return rows.mT
