"""The bootstrap particle filter, for a user's own model."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, Unpack, overload

from priory.core.numbers import read_count
from priory.core.variable import Names, check_name
from priory.data.frame_types import Missing, SequenceOptions
from priory.data.matching import as_names
from priory.runtime.errors import DataError, ModelError, NotConverged
from priory.runtime.immutable import Immutable
from priory.temporal.channels import numbers_channel
from priory.temporal.particles.functions import Functions
from priory.temporal.particles.online import (
    ParticleRecursion,
    WholeReadings,
)
from priory.temporal.particles.results import Cloud, Summaries
from priory.temporal.particles.runs import Run, inputs_into, read_runs
from priory.temporal.particles.swarm import Particles
from priory.temporal.readings import Readings
from priory.temporal.results import Origin, Several, answer, origin_of
from priory.temporal.step_reader import StepReader
from priory.temporal.tracker import Tracker


class ParticleFilter(Immutable):
    """Any state-space model, given as functions that work on all the particles at once.

    Args:
        initial: `initial(n, rng)` draws the state at the first reading, shaped (n,) or (n, states).
        transition: `transition(particles, rng)` moves them one step. With inputs, it gets the
            step's as well.
        log_likelihood: `log_likelihood(particles, reading)` gives ln p(reading | state), shaped
            (n,).
        n: How many particles there are.
        seed: The same seed gives the same result.
        resampling: "systematic", "stratified", "residual" or "multinomial".
        threshold: Resample when the effective sample size falls below this share of `n`.
        readings: The columns that make a reading, which is otherwise a whole row.

    >>> walk = ParticleFilter(initial=lambda n, rng: rng.normal(10, 2, n),
    ...                       transition=lambda x, rng: rng.normal(x, 1),
    ...                       log_likelihood=lambda x, y: -0.5 * (y - x) ** 2, n=50_000, seed=0)
    >>> walk.filter([12]).means.round(1).tolist()
    [[11.6]]
    """

    def __init__(
        self,
        initial: Callable[..., Any],
        transition: Callable[..., Any],
        log_likelihood: Callable[..., Any],
        n: int = 1000,
        seed: int | None = None,
        *,
        resampling: str = "systematic",
        threshold: float = 0.5,
        readings: Sequence[str] | str | None = None,
    ) -> None:
        self._functions = Functions(initial, transition, log_likelihood)
        for name, function in self._functions._asdict().items():
            if not callable(function):
                raise ModelError(f"{name} must be a function, not {function!r:.60}.")
        self.method = Particles(n, seed, resampling=resampling, threshold=threshold)
        self._names = names = (
            None if readings is None else Names(map(check_name, as_names(readings)))
        )
        self._channels = None if names is None else numbers_channel(names, is_named=True)

    @overload
    def filter(
        self,
        observations: Any,
        inputs: Any = None,
        *,
        by: Literal[False] | None = None,
        **options: Any,
    ) -> Summaries: ...
    @overload
    def filter(
        self, observations: Any, inputs: Any = None, *, by: str | Sequence[str], **options: Any
    ) -> Several[Summaries]: ...
    def filter(
        self, observations: Any, inputs: Any = None, *, missing: Missing = None, **options: Any
    ) -> Summaries | Several[Summaries]:
        """`.means`, `.covariances` and `.effective_samples` by step, and `.log_likelihood`.

        Args:
            observations: One sequence of readings, or a table of several with `by`.
            inputs: What `transition` gets as a third argument, for each move between steps.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """

        def filtered(run: Run, origin: Origin) -> Summaries:
            tracker = self._tracker()
            beliefs = map(tracker.step, run.rows, inputs_into(run.inputs, len(run.rows)))
            clouds = ((cloud, tracker.log_likelihood) for cloud in beliefs)
            return Summaries(tracker.belief, clouds, origin)

        return _each(filtered, *read_runs(observations, inputs, self._names, missing, **options))

    @overload
    def forecast(
        self,
        observations: Any = (),
        steps: int = 1,
        inputs: Any = None,
        *,
        by: Literal[False] | None = None,
        **options: Any,
    ) -> Summaries: ...
    @overload
    def forecast(
        self,
        observations: Any = (),
        steps: int = 1,
        inputs: Any = None,
        *,
        by: str | Sequence[str],
        **options: Any,
    ) -> Several[Summaries]: ...
    def forecast(
        self,
        observations: Any = (),
        steps: int = 1,
        inputs: Any = None,
        *,
        missing: Missing = None,
        **options: Any,
    ) -> Summaries | Several[Summaries]:
        """As `filter`, for the steps after the readings.

        Args:
            observations: The readings so far. With none, the forecast is from step 0.
            steps: How many steps to forecast.
            inputs: As for `filter`, but reaching to the last step of the forecast.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        steps = read_count(steps, "steps")

        def ahead(run: Run, origin: Origin) -> Summaries:
            tracker, pushes = self._tracker(), inputs_into(run.inputs, len(run.rows) + steps)
            for reading in run.rows:
                tracker.step(reading, next(pushes))
            later = None if run.inputs is None else run.inputs[tracker.time :]
            forecast = tracker.forecast(steps, later)
            forecast._origin = origin._replace(log_likelihood=tracker.log_likelihood).after(steps)
            return forecast

        return _each(ahead, *read_runs(observations, inputs, self._names, missing, **options))

    def log_likelihood(
        self,
        observations: Any,
        inputs: Any = None,
        *,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> float:
        """An estimate for the readings, summed over sequences.

        Args:
            observations: One sequence of readings, or a table of several with `by`.
            inputs: What `transition` gets as a third argument, for each move between steps.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        reading: dict[str, Any] = {"missing": missing, **options}
        found = self.forecast(observations, 0, inputs, **reading)
        return sum(one.log_likelihood for one in (found if isinstance(found, Several) else [found]))

    def tracker(
        self, *, missing: Missing = None, **options: Unpack[SequenceOptions]
    ) -> Tracker[Cloud, Summaries]:
        """An online filter, which starts at `initial`. Its `log_likelihood` is an estimate.

        Args:
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `exclude`, for keys of a step to pass over. A tracker reads no times.
        """
        if self._channels is None and missing is not None:
            raise DataError("missing= is for a filter that is built with readings=[...].")
        return self._tracker(
            StepReader(self._channels, missing, **options) if self._channels else None
        )

    def _tracker(self, reader: StepReader | None = None) -> Tracker[Cloud, Summaries]:
        return Tracker(ParticleRecursion(self._functions, self.method), WholeReadings(reader))

    def __repr__(self) -> str:
        return f"ParticleFilter({self.method!r})"


def _each(
    ask: Callable[[Run, Origin], Summaries], readings: Readings, runs: list[Run]
) -> Summaries | Several[Summaries]:
    """A result for each sequence. A refusal says which it is about."""
    results = []
    for number, run in enumerate(runs):
        try:
            with readings.sequences.naming(number):
                results.append(ask(run, origin_of(readings, number)))
        except NotConverged as fault:
            if readings.sequences.are_several:
                fault.sequence = number
                fault.args = (f"Sequence {readings.sequences.name(number) or number}: {fault}",)
            raise
    return answer(readings, results)
