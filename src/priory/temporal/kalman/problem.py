"""A Gaussian model put to some readings: what its questions are answered from."""

from collections.abc import Collection

import numpy as np

from priory.runtime.arrays import Floats, Ints, starts
from priory.runtime.errors import DataError
from priory.runtime.settings import require_memory
from priory.temporal.kalman.gradient import Gradient
from priory.temporal.kalman.passes import NO_GATE, run_filter, run_smoother
from priory.temporal.kalman.results import Track
from priory.temporal.kalman.series import Series
from priory.temporal.kalman.system import BETWEEN_STEPS, Noise, System
from priory.temporal.kalman.tracks import LinearTrack
from priory.temporal.readings import Readings


class GaussianProblem:
    """Each method takes the model's numbers, so that a fit can try others on the same readings.

    A refusal's `number` says which sequence it is about.
    """

    readings: Readings
    has_gradient = False

    def filter(self, system: System, gate: Floats = NO_GATE) -> Track:
        """Each step, given the readings so far."""
        raise NotImplementedError

    def smooth(self, system: System, gate: Floats = NO_GATE) -> Track:
        """Each step, given all the readings."""
        raise NotImplementedError

    def forecast(self, system: System, gate: Floats = NO_GATE) -> Track:
        """The steps after each sequence, with the log-likelihoods of its readings."""
        raise NotImplementedError

    def log_likelihood(self, system: System) -> float:
        """Of all the readings."""
        raise NotImplementedError

    def gradient(self, system: System, parts: Collection[str]) -> tuple[float, dict[str, Floats]]:
        """The log-likelihood, and its derivatives by those parts for which they can be had."""
        return self.log_likelihood(system), {}

    def typical_step(self, system: System) -> System:
        """A linear model of one usual step, from which to judge the sizes of things."""
        return system

    def first_state(self, system: System) -> Floats:
        """The first state that the readings suggest."""
        return system.parts["mean"]


class LinearProblem(GaussianProblem):
    """`pushes` are the inputs that lead into the rows of readings, and into the `ahead` after."""

    has_gradient = True

    def __init__(
        self, readings: Readings, ahead: int, pushes: tuple[Floats, Floats] | None = None
    ) -> None:
        self.readings, self._ahead = readings, ahead
        self._inputs = [np.roll(own, -1, axis=0) for own in pushes] if pushes else [None, None]
        self.series = Series.of(readings.values[0], self._inputs[0], readings.bounds)
        self._places: dict[str, Ints] = {}
        self._gradient: Gradient | None = None

    def check_stacks(self, system: System) -> None:
        """Refuse stacks of the wrong length, and find their order if the rows were rearranged."""
        readings, counts = self.readings, np.diff(self.readings.bounds) + self._ahead
        if not readings.is_rearranged:
            for number in (int(counts.argmax()), int(counts.argmin())):
                with readings.sequences.naming(number):
                    system.require_steps(int(counts[number]), "The sequence")
            return
        for name, length in system.lengths.items():
            every, pieces = np.arange(length), []
            for number, count in enumerate(counts.tolist()):
                own = readings.in_step_order(every, number)
                if not count - (name in BETWEEN_STEPS) <= len(own) <= count:
                    with readings.sequences.naming(number):
                        raise DataError(
                            f"The model's {length:,} matrices of {name} do not match the rows. "
                            "Give one for each row, and one for each step of a forecast."
                        )
                pieces.append(np.resize(own, count))
            self._places[name] = np.concatenate(pieces)
        self._offset_by(counts)

    def filter(self, system: System, gate: Floats = NO_GATE) -> Track:
        """By the kernels."""
        system, series = self.stepped(system), self.series
        # A copy, because the caller's array may change before the working is asked for.
        kept = series._replace(readings=series.readings.copy())
        return LinearTrack(system, kept, run_filter(system, series, "states", gate))

    def smooth(self, system: System, gate: Floats = NO_GATE) -> Track:
        """By the kernels."""
        system = self.stepped(system)
        return LinearTrack(system, self.series, run_smoother(system, self.series, gate))

    def forecast(self, system: System, gate: Floats = NO_GATE) -> Track:
        """The filter, run on gaps."""
        system, series, ahead = self.stepped(system), self.series, self._ahead
        past, count = run_filter(system, series, "nothing", gate), len(series.starts)
        gaps = np.broadcast_to(np.nan, (count * ahead, system.m))
        bounds, lengths = ahead * np.arange(count + 1), np.diff(series.bounds)
        later = Series(gaps, self._inputs[1], bounds, lengths, series.offsets)
        future = run_filter(system, later, "states", states=past.states)
        return LinearTrack(system, later, future._replace(log_likelihoods=past.log_likelihoods))

    def log_likelihood(self, system: System) -> float:
        """With no memory for each step."""
        done = run_filter(self.stepped(system), self.series, "nothing")
        return float(done.log_likelihoods.sum())

    def gradient(self, system: System, parts: Collection[str]) -> tuple[float, dict[str, Floats]]:
        """Exact, from one pass each way."""
        system = self.stepped(system)
        self._gradient = self._gradient or Gradient(system, self.series, parts)
        return self._gradient.at(system)

    def first_state(self, system: System) -> Floats:
        """Smoothed from a diffuse start, and averaged over the sequences that settle it."""
        unknown = system.diffuse()
        track, bounds = self.smooth(unknown), self.series.bounds
        firsts = bounds[:-1][np.diff(bounds) > 0][:1000]
        is_known = np.array([track.covariance(row).diagonal() < np.inf for row in firsts])
        totals, counts = (track.means[firsts] * is_known).sum(axis=0), is_known.sum(axis=0)
        return np.where(counts, totals / np.maximum(counts, 1), system.parts["mean"])

    def _offset_by(self, counts: Ints) -> None:
        """Say that the stacks hold this many matrices for each sequence in turn."""
        self.series = self.series._replace(offsets=starts(counts)[:-1])

    def stepped(self, system: System) -> System:
        """The system whose stacks are in the order of the steps."""
        if not self._places:
            return system
        size = sum(len(own) * system.parts[name][0].nbytes for name, own in self._places.items())
        require_memory(2 * size, "A matrix for each step")
        stepped = system.changed(
            {name: system.parts[name][own] for name, own in self._places.items()},
            {
                name: Noise(*(part[own] for part in system.noises[name]))
                for name, own in self._places.items()
                if name in system.noises
            },
        )
        stepped.given = system.given | {k: system.given[k][own] for k, own in self._places.items()}
        return stepped
