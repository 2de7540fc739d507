"""Linear Gaussian models in continuous time, each step of which is found from its length."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from priory.data.frame_types import Missing, SequenceOptions
from priory.runtime.arrays import Floats
from priory.runtime.errors import ModelError
from priory.runtime.settings import require_memory
from priory.temporal.kalman.columns import KalmanColumns
from priory.temporal.kalman.intervals import intervals_of, no_times, read_intervals
from priory.temporal.kalman.model import Kalman
from priory.temporal.kalman.online import KalmanRecursion
from priory.temporal.kalman.problem import LinearProblem
from priory.temporal.kalman.questions import GaussianModel
from priory.temporal.kalman.results import Sample
from priory.temporal.kalman.series import Series
from priory.temporal.kalman.simulation import draw_normals, simulate
from priory.temporal.kalman.system import PARTS, Noise, System, sources_of, symmetric
from priory.temporal.readings import Readings

if TYPE_CHECKING:
    from priory.display.worked import Worked

_TITLES = {"transition": "drift", "process_noise": "diffusion"}
_SHORT = 0.25  # The drift's norm times a step over which a few terms of a series are enough.
_TERMS = 15
_KEPT_STAGES = 64


class ContinuousKalman(Kalman):
    """What `Kalman.continuous` builds: dx = drift @ x dt + noise of covariance diffusion dt.

    It answers the questions of `Kalman`.

    >>> walk = Kalman.continuous(drift=0, diffusion=2, observation=1, observation_noise=1,
    ...                          mean=0, covariance=1)
    >>> walk.discretised(3).process_noise.item()
    6.0
    """

    def __init__(
        self,
        drift: Any,
        diffusion: Any,
        observation: Any,
        observation_noise: Any,
        mean: Any = None,
        covariance: Any = None,
        *,
        states: Sequence[str] | None = None,
        readings: Sequence[str] | None = None,
    ) -> None:
        parts = drift, diffusion, observation, observation_noise, mean, covariance, None
        system = System(dict(zip(PARTS, parts, strict=True)), _TITLES)
        if system.lengths:
            name = system.titles[min(system.lengths)]
            raise ModelError(f"In continuous time, {name} cannot vary by step. Give one matrix.")
        GaussianModel.__init__(self, system, KalmanColumns(system, states, readings, None, True))

    @property
    def drift(self) -> Floats:
        """How fast the state changes, for each unit of it."""
        return self._system.parts["transition"]

    @property
    def diffusion(self) -> Floats:
        """The covariance that the noise adds in a unit of time."""
        return self._system.parts["process_noise"]

    if not TYPE_CHECKING:

        @property
        def transition(self):
            """A step's matrices depend on its length."""
            raise AttributeError("A step's matrices depend on its length: use discretised(dt).")

        process_noise = transition

    def discretised(self, dt: Any) -> Kalman:
        """The same model, for readings that are always `dt` apart."""
        parts = _stepped(self._system, read_intervals(dt, 1)).parts
        kept = {k: part for k, part in self.arguments().items() if k not in _TITLES.values()}
        return Kalman(parts["transition"][0], parts["process_noise"][0], **kept)

    def explain_filter(
        self,
        observations: Any,
        inputs: Any = None,
        *,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> "Worked":
        """Refused, because the steps' matrices are not fractions."""
        raise ModelError("Worked steps need a model in steps. Use discretised(dt).explain_filter.")

    def sample(
        self, steps: int, inputs: Any = None, *, seed: int | None = None, every: Any = 1
    ) -> Sample:
        """A run of the model: `.states` and `.readings`.

        Args:
            steps: How long the run is.
            inputs: None, since a model in continuous time takes none.
            seed: The same seed gives the same result.
            every: The time between steps: one for all, or one for each move.
        """
        self._columns.inputs_for(0, inputs)
        normals = draw_normals(self._system, steps, seed)
        system = _stepped(self._system, read_intervals(every, max(len(normals) - 1, 0)))
        return Sample.of(*simulate(system, normals, None), (self.states, self.readings))

    def _problem(
        self,
        readings: Readings,
        inputs: Any,
        ahead: int,
        missing: Missing,
        options: SequenceOptions,
    ) -> LinearProblem:
        self._columns.inputs_for(0, inputs)
        if (intervals := intervals_of(readings, ahead, options)) is None:
            raise no_times()
        return _TimedProblem(readings, ahead, intervals)

    def _recursion(self, gate: Floats, missing: Missing) -> KalmanRecursion:
        return _TimedRecursion(self._system, self._columns, gate, missing)


class _TimedProblem(LinearProblem):
    """Even readings have one matrix for all steps, so that the filter can settle."""

    def __init__(self, readings: Readings, ahead: int, intervals: Floats) -> None:
        super().__init__(readings, ahead)
        counts = np.diff(readings.bounds) + ahead
        self._offset_by(counts)
        moves = np.delete(intervals, self.series.offsets[counts > 0])
        self._is_even = not len(moves) or np.ptp(moves) <= 1e-12 * moves[0]
        self._usual = np.array([np.median(moves[moves > 0]) if moves.any() else 1.0])
        self._intervals = np.resize(moves, 1) if self._is_even else intervals[1:]

    def stepped(self, system: System) -> System:
        return _stepped(system, self._intervals, self._is_even)

    def typical_step(self, system: System) -> System:
        return _stepped(system, self._usual, is_even=True)

    def gradient(self, system: System, parts: Collection[str]) -> tuple[float, dict[str, Floats]]:
        value, slopes = super().gradient(system, set(parts) - {"transition"})
        if "process_noise" in slopes:
            # The integral that gives a step's noise has, as its adjoint, that of the transposes.
            by_steps = slopes["process_noise"].reshape(-1, system.n, system.n)
            drift = system.parts["transition"]
            slopes["process_noise"] = _integrate(drift.T, by_steps, self._intervals)[1].sum(axis=0)
        return value, slopes


class _TimedRecursion(KalmanRecursion):
    takes_times = True

    def __init__(
        self, system: System, columns: KalmanColumns, gate: Floats, missing: Missing
    ) -> None:
        super().__init__(system, columns, gate, missing)
        self._stages: dict[float, Any] = {}

    def predict(self, posterior: Any, step: int, inputs: Any) -> Any:
        intervals = read_intervals(inputs, 1)
        if (dt := intervals.item()) not in self._stages:
            if len(self._stages) == _KEPT_STAGES:
                self._stages.clear()
            self._stages[dt] = self._stage(_stepped(self._system, intervals, is_even=True), step)
        return self._stages[dt], posterior[0]

    def _ahead(self, inputs: Any, steps: range) -> tuple[System, Series]:
        intervals = read_intervals(inputs, max(len(steps) - (not steps.start), 0))
        series = self._gaps(steps)._replace(offsets=np.array([min(1 - steps.start, 0)]))
        return _stepped(self._system, intervals), series


def _stepped(system: System, intervals: Floats, is_even: bool = False) -> System:
    """The system whose moves take these times or, if it `is_even`, all take the one time."""
    count, drift = len(intervals), system.parts["transition"]
    require_memory(64 * count * drift.size, f"A matrix for each of {count:,} steps")
    lengths, order = np.unique(intervals, return_inverse=True)
    transitions, noises = _integrate(drift, system.parts["process_noise"], lengths)
    if not np.isfinite(transitions).all() or not np.isfinite(noises).all():
        raise ModelError(
            f"Over a time of {lengths[-1]:g}, the drift takes the state past the largest float. "
            "Check that it is in the units of the times; dates count in seconds."
        )
    own = 0 if is_even else order
    return system.changed(
        {"transition": transitions[own], "process_noise": noises[own]},
        {"process_noise": Noise(*(part[own] for part in sources_of(noises)))},
    )


def _integrate(drift: Floats, diffusion: Floats, lengths: Floats) -> tuple[Floats, Floats]:
    """For each length, exp(drift t) and the integral of exp(drift s) diffusion exp(drift s).T.

    A series gives both for a short time, which is then doubled. Van Loan's one exponential would
    hold exp(-drift t) too, which overflows when a stable model meets a long gap.
    """
    n = len(drift)
    # Powers of the drift show its real rate, whatever its units; for a chain of integrals, 0.
    rate = np.abs(np.linalg.eigvals(np.abs(drift))).max()
    doublings = np.ceil(np.log2(np.maximum(rate * lengths / _SHORT, 1))).astype(np.int64)
    times = np.ldexp(lengths, -doublings)[:, None, None]
    with np.errstate(all="ignore"):
        power, term = np.eye(n), diffusion * times
        transitions, noises = np.tile(power, (len(lengths), 1, 1)), term.copy()
        for k in range(1, 2 * n + _TERMS * bool(rate)):
            power, half = drift @ power * (times / k), drift @ term * (times / (k + 1))
            term = half + half.mT
            if not (power.any() or term.any()):
                break
            transitions += power
            noises += term
        for done in range(doublings.max(initial=0)):
            longer = doublings > done
            move = transitions[longer]
            noises[longer] += move @ noises[longer] @ move.mT
            transitions[longer] = move @ move
        return transitions, symmetric(noises)
