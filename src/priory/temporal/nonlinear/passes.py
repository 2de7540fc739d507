"""A non-linear model's filter and smoother over whole sequences."""

from functools import cached_property

import numpy as np

from priory.runtime.arrays import Floats, Ints, starts
from priory.runtime.errors import PrioryError
from priory.runtime.settings import require_memory
from priory.temporal.kalman.passes import NO_GATE
from priory.temporal.kalman.problem import GaussianProblem
from priory.temporal.kalman.results import Track
from priory.temporal.kalman.system import System, sources_of, symmetric
from priory.temporal.kalman.tracks import gains_of
from priory.temporal.nonlinear.dynamics import Dynamics, Nonlinearity
from priory.temporal.nonlinear.sigma_points import place_points
from priory.temporal.readings import Readings


class NonlinearTrack(Track):
    """The sheets before and after each row's readings, and what the kernel left between them."""

    def __init__(self, dynamics: Dynamics, readings: Floats, sequences: int) -> None:
        n, m, count = dynamics.system.n, dynamics.system.m, len(readings)
        size = 2 * n * dynamics.layout.height + (m + n) * (m + n + 3)
        advice = "log_likelihood and a tracker need no memory per step."
        require_memory(8 * count * size, f"Filtering {count:,} steps", advice)
        self._dynamics, self._readings, self._roots = dynamics, readings, dynamics.layout.roots
        self.priors, self.sheets = np.empty((2, count, dynamics.layout.height, n))
        self._work = np.empty((count, m + n + 3, m + n))
        self.log_likelihoods, self.are_rejected = np.zeros(sequences), np.zeros(count, bool)
        self.means, self.predicted_means = self.sheets[:, 0], self.priors[:, 0]
        self.residuals = self._work[:, m + n, :m]

    def fill(
        self, rows: range, start: int, sheet: Floats | None, intervals: list[float] | None
    ) -> float:
        """Filter rows that begin at step `start`, from the sheet before. Gives their score."""
        dynamics, total = self._dynamics, 0.0
        kept = dynamics.work[: self._work.shape[1]]
        for step, row in enumerate(rows, start):
            prior = self.priors[row]
            if sheet is None:
                dynamics.start(prior)
            else:
                dynamics.predict(sheet, prior, intervals[step - start] if intervals else None, step)
            sheet = self.sheets[row]
            score, self.are_rejected[row] = dynamics.condition(
                prior, sheet, self._readings[row], step
            )
            self._work[row] = kept
            total += score
        return total

    def smooth(self, bounds: Ints, noises: Floats) -> None:
        """Rauch, Tung and Striebel's pass, in Joseph's form. `noises` lead into each row."""
        layout, roots = self._dynamics.layout, self.sheets[:-1, self._roots]
        loadings, bends = self.priors[1:, layout.loadings], self.priors[1:, layout.bends]
        later = self.priors[1:, self._roots]
        scales = np.sqrt((later**2).sum(axis=1, keepdims=True))
        scales[scales == 0] = 1
        inverse = np.linalg.pinv(later / scales, rtol=1e-13) / scales.mT
        gains = roots.mT @ (loadings @ inverse) @ inverse.mT
        rest = np.concatenate(
            [roots - loadings @ gains.mT, bends @ gains.mT, noises[1:] @ gains.mT], 1
        )
        own, means, covariances = rest.mT @ rest, self.means, self.covariances
        has_next = np.ones(len(means), bool)
        has_next[bounds[1:] - 1] = False
        for row in np.flatnonzero(has_next)[::-1].tolist():
            gain = gains[row]
            means[row] += gain.dot(means[row + 1] - self.predicted_means[row + 1])
            covariances[row] = own[row] + gain.dot(covariances[row + 1]).dot(gain.T)
        self.covariances = symmetric(covariances)

    @cached_property
    def covariances(self) -> Floats:
        """Of the state."""
        return covariance_of(self.sheets[:, self._roots])

    @cached_property
    def predicted_covariances(self) -> Floats:
        """Before each reading."""
        return covariance_of(self.priors[:, self._roots])

    @cached_property
    def innovations(self) -> Floats:
        """Each reading's surprise, the short way round for an angle."""
        errors = self._work[:, -1, : self._dynamics.system.m]
        return np.where(np.isnan(errors), 0, errors)

    @cached_property
    def innovation_covariances(self) -> Floats:
        """Of every reading, read or not."""
        return self._fresh(self.priors)[1]

    @cached_property
    def gains(self) -> Floats:
        """How far a unit of surprise in each reading moves each state."""
        return gains_of(self._work[:, : self._dynamics.system.m])

    @property
    def reading_means(self) -> Floats:
        """Of a fresh reading."""
        return self._fresh_readings[0]

    @property
    def reading_covariances(self) -> Floats:
        """Of a fresh reading."""
        return self._fresh_readings[1]

    @cached_property
    def _fresh_readings(self) -> tuple[Floats, Floats]:
        sheets = self.sheets.copy()
        sheets[:, self._roots] = sources_of(self.covariances).scaled_rows()
        for sheet in sheets:
            place_points(sheet, self._dynamics.model.is_unscented)
        return self._fresh(sheets)

    def _fresh(self, sheets: Floats) -> tuple[Floats, Floats]:
        """The mean and covariance of the readings at each sheet: its condition on that mean."""
        dynamics = Dynamics(self._dynamics.model, self._dynamics.system)
        m, width, spare = dynamics.system.m, dynamics.work.shape[1], np.empty(sheets.shape[1:])
        means, joints = np.empty((len(sheets), m)), np.empty((len(sheets), m, m))
        dynamics.expect(2 * len(sheets))
        for row, sheet in enumerate(sheets):
            dynamics.condition(sheet, spare, np.full(m, np.nan), row)
            means[row] = dynamics.work[width + 1, :m]
            dynamics.condition(sheet, spare, means[row], row)
            joints[row] = dynamics.work[:m, :m]
        deviations = np.sqrt(joints.diagonal(0, 1, 2))[:, :, None]
        return means, covariance_of(deviations * (np.triu(joints, 1) + np.eye(m)))


class NonlinearProblem(GaussianProblem):
    """`intervals` lead into each sequence's steps and the `ahead` after them."""

    def __init__(
        self, model: Nonlinearity, readings: Readings, ahead: int, intervals: Floats | None
    ) -> None:
        self.readings, self._model, self._ahead, self._intervals = readings, model, ahead, intervals
        self._rows = np.array(readings.values[0], np.float64, order="C")
        self._offsets = starts(np.diff(readings.bounds) + ahead).tolist()

    def filter(self, system: System, gate: Floats = NO_GATE) -> NonlinearTrack:
        """A step at a time, since each calls the user's functions."""
        track = NonlinearTrack(self._dynamics(system, gate), self._rows, self.readings.count)
        for number, span in enumerate(self.readings.spans):
            try:
                rows = range(span.start, span.stop)
                track.log_likelihoods[number] = track.fill(rows, 0, None, self._times(number))
            except PrioryError as fault:
                fault.__dict__["number"] = number
                raise
        return track

    def smooth(self, system: System, gate: Floats = NO_GATE) -> Track:
        """On the filter's own linearisation of each move."""
        track, dynamics = self.filter(system, gate), self._dynamics(system)
        if len(self._rows) > 1:
            noises = np.tile(dynamics.process_noise(None), (len(self._rows), 1, 1))
            if self._model.noise and self._intervals is not None:
                for row in np.setdiff1d(np.arange(len(noises)), self.readings.bounds).tolist():
                    noises[row] = dynamics.process_noise(self._intervals.item(row))
            track.smooth(self.readings.bounds, noises)
        return track

    def forecast(self, system: System, gate: Floats = NO_GATE) -> Track:
        """The filter, run on gaps."""
        dynamics, ahead, count = self._dynamics(system, gate), self._ahead, self.readings.count
        track = NonlinearTrack(dynamics, np.full((count * ahead, system.m), np.nan), count)
        for number, length in enumerate(np.diff(self.readings.bounds).tolist()):
            track.log_likelihoods[number], sheet = self._run(dynamics, number)
            times, rows = self._times(number), range(number * ahead, (number + 1) * ahead)
            track.fill(rows, length, sheet, times and times[length:])
        return track

    def log_likelihood(self, system: System) -> float:
        """With no sheet kept for each step."""
        dynamics = self._dynamics(system)
        return sum(self._run(dynamics, number)[0] for number in range(self.readings.count))

    def typical_step(self, system: System) -> System:
        """The slopes of the two functions at the starting mean."""
        dynamics, n = Dynamics(self._model._replace(is_unscented=False), system), system.n
        times = self._intervals
        dt = None if times is None or not times.any() else float(np.median(times[times > 0]))
        mean = system.parts["mean"]
        nudges = 1e-6 * (np.abs(mean) + np.sqrt(system.parts["covariance"].diagonal()))
        nudges[nudges == 0] = 1e-6
        points = np.vstack([mean, mean + np.diag(nudges)])
        moved = points if dt is None and self._model.needs_times else dynamics.moved(points, dt, 1)
        images = {"transition": moved, "observation": dynamics.read(points, 0)}
        slopes = {
            k: np.nan_to_num((own[1 : n + 1] - own[0]).T / nudges) for k, own in images.items()
        }
        return system.changed(slopes, {})

    def _run(self, dynamics: Dynamics, number: int) -> tuple[float, Floats | None]:
        """One sequence's log-likelihood, and its last sheet."""
        first, last = self.readings.bounds[number : number + 2].tolist()
        prior, sheet = np.empty((2, dynamics.layout.height, dynamics.system.n))
        total, times = 0.0, self._times(number)
        dynamics.start(prior)
        try:
            for step, reading in enumerate(self._rows[first:last]):
                if step:
                    dynamics.predict(sheet, prior, times[step] if times else None, step)
                total += dynamics.condition(prior, sheet, reading, step)[0]
        except PrioryError as fault:
            fault.__dict__["number"] = number
            raise
        return total, sheet if last > first else None

    def _times(self, number: int) -> list[float] | None:
        own = slice(*self._offsets[number : number + 2])
        return None if self._intervals is None else self._intervals[own].tolist()

    def _dynamics(self, system: System, gate: Floats = NO_GATE) -> Dynamics:
        dynamics = Dynamics(self._model, system, gate)
        dynamics.expect(self._offsets[-1])
        return dynamics


def covariance_of(roots: Floats) -> Floats:
    """Of sources with unit variance."""
    return symmetric(roots.mT @ roots)
