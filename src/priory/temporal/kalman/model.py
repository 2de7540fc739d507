"""Linear Gaussian models."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, Unpack, overload

import numpy as np

from priory.core.numbers import read_count
from priory.data.frame_types import Cell, Missing, OneSequence, SequenceOptions, SequenceReadOptions
from priory.display.blocks import Block
from priory.inference.sampling.uniforms import Uniforms
from priory.learning.em import MAX_ITERATIONS, TOLERANCE, FitReport, run_em
from priory.pictures.drawing import Drawable
from priory.runtime.arrays import Floats
from priory.runtime.errors import DataError, ImpossibleEvidence
from priory.runtime.immutable import Immutable
from priory.runtime.settings import require_memory
from priory.runtime.threads import map_threads
from priory.temporal.kalman.columns import Columns
from priory.temporal.kalman.fitting import free_parts, improve
from priory.temporal.kalman.online import KalmanRecursion
from priory.temporal.kalman.passes import Series, run_filter, run_forecast, run_smoother, simulate
from priory.temporal.kalman.results import (
    Estimates,
    Filtered,
    GaussianBelief,
    Sample,
    matrix_grid,
    without_states,
)
from priory.temporal.kalman.system import PARTS, System
from priory.temporal.readings import Readings
from priory.temporal.results import Origin, Several, answer, origin_of
from priory.temporal.step_reader import StepReader
from priory.temporal.tracker import Tracker

if TYPE_CHECKING:
    from priory.display.worked import Worked
    from priory.pictures.scene import Scene

R = TypeVar("R")
OneSeries: TypeAlias = "OneSequence | Sample | Sequence[Sequence[Cell] | None]"
"""Here a list of lists of numbers is a row for each step, and so one sequence."""


def _part(name: str, meaning: str) -> Any:
    return property(
        lambda self: self._system.parts[name] if name in self._system.given else None, doc=meaning
    )


class Kalman(Immutable, Drawable):
    """A state that moves linearly and is read linearly, both with Gaussian noise.

        x[t + 1] = transition @ x[t] + control @ inputs[t] + N(0, process_noise)
        y[t] = observation @ x[t] + N(0, observation_noise)

    `mean` and `covariance` describe `x[0]` before `y[0]` is seen. A number serves as a 1 by 1
    matrix, and a stack of matrices varies by step. `states`, `readings` and `inputs` are names.
    Each question takes one sequence, or a list of them and then gives a result for each.

    >>> level = Kalman(transition=1, process_noise=1, observation=1, observation_noise=1,
    ...                mean=10, covariance=4)
    >>> level.filter([12])[0]
    State     Mean  Deviation
    x0     11.6000     0.8944
    """

    transition: Floats = _part("transition", "States by states.")
    process_noise: Floats = _part("process_noise", "The covariance that each move adds.")
    observation: Floats = _part("observation", "Readings by states.")
    observation_noise: Floats = _part("observation_noise", "The covariance of a reading's error.")
    mean: Floats = _part("mean", "Of the state at the first reading, before it is seen.")
    covariance: Floats = _part("covariance", "Of the state at the first reading, likewise.")
    control: Floats | None = _part("control", "States by inputs, or None.")

    def __init__(
        self,
        transition: Any,
        process_noise: Any,
        observation: Any,
        observation_noise: Any,
        mean: Any,
        covariance: Any,
        control: Any = None,
        *,
        states: Sequence[str] | None = None,
        readings: Sequence[str] | None = None,
        inputs: Sequence[str] | None = None,
    ) -> None:
        parts = transition, process_noise, observation, observation_noise, mean, covariance, control
        self._system = System(dict(zip(PARTS, parts, strict=True)))
        self._columns = Columns(self._system, states, readings, inputs)
        self._fit_report: FitReport | None = None
        self.states = self._columns.states.labels
        self.readings = self._columns.readings.names.labels
        self.inputs = self._columns.inputs.names.labels

    @property
    def fit_report(self) -> FitReport | None:
        """How the model was fitted, if it was."""
        return self._fit_report

    def arguments(self) -> dict[str, Any]:
        """The keywords that build this model again, with its numbers as they were given."""
        names = {kind: getattr(self, kind) for kind in self._columns.named}
        return names | self._system.given

    @overload
    def filter(
        self, observations: OneSeries, inputs: Any = None, **options: Unpack[SequenceReadOptions]
    ) -> Filtered: ...
    @overload
    def filter(
        self,
        observations: Sequence[Any],
        inputs: Any = None,
        **options: Unpack[SequenceReadOptions],
    ) -> Several[Filtered]: ...
    def filter(
        self,
        observations: Any,
        inputs: Any = None,
        *,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> Filtered | Several[Filtered]:
        """The state at each step, given the readings so far."""
        readings, series = self._read(observations, inputs, missing, options)
        filtered = partial(Filtered, self._columns.states, self._system)
        return answer(readings, _each(filtered, readings, series))

    @overload
    def smooth(
        self, observations: OneSeries, inputs: Any = None, **options: Unpack[SequenceReadOptions]
    ) -> Estimates: ...
    @overload
    def smooth(
        self,
        observations: Sequence[Any],
        inputs: Any = None,
        **options: Unpack[SequenceReadOptions],
    ) -> Several[Estimates]: ...
    def smooth(
        self,
        observations: Any,
        inputs: Any = None,
        *,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> Estimates | Several[Estimates]:
        """The state at each step, given all the readings."""

        def smoothed(series: Series, origin: Origin) -> Estimates:
            result = run_smoother(self._system, series)
            origin = origin._replace(log_likelihood=result.log_likelihood)
            return Estimates(self._columns.states, self._system, result, origin)

        readings, series = self._read(observations, inputs, missing, options)
        return answer(readings, _each(smoothed, readings, series))

    @overload
    def forecast(
        self,
        observations: OneSeries = (),
        steps: int = 1,
        inputs: Any = None,
        **options: Unpack[SequenceReadOptions],
    ) -> Estimates: ...
    @overload
    def forecast(
        self,
        observations: Sequence[Any],
        steps: int = 1,
        inputs: Any = None,
        **options: Unpack[SequenceReadOptions],
    ) -> Several[Estimates]: ...
    def forecast(
        self,
        observations: Any = (),
        steps: int = 1,
        inputs: Any = None,
        *,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> Estimates | Several[Estimates]:
        """The state at the steps after the readings. Inputs must reach to the last of them."""
        system, steps = self._system, read_count(steps, "steps")

        def ahead(series: Series, origin: Origin) -> Estimates:
            past = run_filter(system, series, "nothing")
            origin = origin._replace(log_likelihood=past.log_likelihood).after(steps)
            later = (
                None if series.inputs is None else series.inputs[max(origin.steps.start - 1, 0) :]
            )
            future = run_forecast(system, past.state, origin.steps, later)
            return Estimates(self._columns.states, system, future, origin)

        readings, series = self._read(observations, inputs, missing, options, steps)
        return answer(readings, _each(ahead, readings, series))

    def log_likelihood(
        self,
        observations: Any,
        inputs: Any = None,
        *,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> float:
        """The log density of the readings, summed over sequences; -inf if they are impossible."""
        readings, series = self._read(observations, inputs, missing, options)
        try:
            passes = _each(
                lambda one, _: run_filter(self._system, one, "nothing"), readings, series
            )
        except ImpossibleEvidence:
            return -np.inf
        return sum(one.log_likelihood for one in passes)

    def tracker(
        self, *, missing: Missing = None, **options: Unpack[SequenceOptions]
    ) -> Tracker[GaussianBelief, Estimates]:
        """An online filter, which starts at the prior."""
        reader = StepReader(self._columns.readings, missing, **options)
        return Tracker(KalmanRecursion(self._system, self._columns, missing), reader)

    def explain_filter(
        self,
        observations: Any,
        inputs: Any = None,
        *,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> "Worked":
        """Each step of `filter`, in exact fractions."""
        from priory.temporal.kalman.worked import explain_kalman

        readings, series = self._read(observations, inputs, missing, options)
        return explain_kalman(self._system, readings, series[0], self.states, self.readings)

    def sample(self, steps: int, inputs: Any = None, *, seed: int | None = None) -> Sample:
        """A run of the model: `.states` and `.readings`."""
        system, steps = self._system, read_count(steps, "steps")
        require_memory(32 * steps * (system.n + system.m), f"A sample of {steps:,} steps")
        system.require_steps(steps, "The sample")
        pushes = self._columns.inputs_for(steps, inputs)
        normals = Uniforms(seed).generator().standard_normal((steps, system.n + system.m))
        sample = Sample(simulate(system, normals, pushes))
        sample.names = self.states, self.readings
        return sample

    def fit(
        self,
        sequences: Any,
        inputs: Any = None,
        *,
        fixed: Iterable[str] | str = (),
        max_iterations: int = MAX_ITERATIONS,
        tolerance: float = TOLERANCE,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> "Kalman":
        """A new model, by EM from this one. `fixed` names the parts to leave as they are."""
        _, data = self._read(sequences, inputs, missing, options)
        if all(np.isnan(series.readings).all() for series in data):
            raise DataError("There are no readings to fit to.")
        free, notes = free_parts(self._system, fixed)
        system, report = run_em(
            [self._system],
            lambda system: improve(system, data, free),
            max_iterations=max_iterations,
            tolerance=tolerance,
        )
        arguments: dict[str, Any] = self.arguments() | system.given
        fitted = Kalman(**arguments)
        fitted._fit_report = replace(report, notes=notes + report.notes)
        return fitted

    def scene(self, bars: bool = True) -> "Scene":
        """What each state and reading depends on."""
        from priory.temporal.scenes import kalman_scene

        return kalman_scene(self._system, self.states, self.readings)

    def blocks(self) -> list[Block]:
        """Each matrix, with its rows and columns named."""
        x, y = self.states, self.readings
        axes = (x, x), (x, x), (y, x), (y, y), (x, ("",)), (x, x), (x, self.inputs)
        return [
            matrix_grid(name, *names, self._system.parts[name])
            for name, names in zip(PARTS, axes, strict=True)
            if name in self._system.given
        ]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Kalman):
            return NotImplemented
        own, theirs = self.arguments(), other.arguments()
        return own.keys() == theirs.keys() and all(np.array_equal(own[k], theirs[k]) for k in own)

    def __hash__(self) -> int:
        return hash((self.states, self.readings, self.inputs))

    def _read(
        self,
        observations: Any,
        inputs: Any,
        missing: Missing,
        options: SequenceOptions,
        ahead: int = 0,
    ) -> tuple[Readings, list[Series]]:
        readings, series = self._columns.read(
            without_states(observations), inputs, ahead, missing, options
        )
        for number, one in enumerate(series if self._system.lengths else ()):
            with readings.sequences.naming(number):
                self._system.require_steps(len(one.readings) + ahead, "The sequence")
        return readings, series


def _each(
    function: Callable[[Series, Origin], R], readings: Readings, series: list[Series]
) -> list[R]:
    """Apply a function to each sequence, on threads. A refusal says which sequence it is about."""

    def apply(number: int) -> R:
        with readings.sequences.naming(number):
            return function(series[number], origin_of(readings, number))

    return map_threads(apply, range(len(series)))
