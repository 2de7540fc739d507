"""Linear Gaussian models."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from priory.core.numbers import read_count
from priory.data.matching import Missing
from priory.display.blocks import Block
from priory.inference.sampling.uniforms import Uniforms
from priory.learning.em import MAX_ITERATIONS, TOLERANCE, FitReport, run_em
from priory.pictures.drawing import Drawable
from priory.runtime.arrays import Floats
from priory.runtime.errors import DataError, ImpossibleEvidence, ModelError
from priory.runtime.immutable import Immutable
from priory.runtime.settings import require_memory
from priory.temporal.kalman.fitting import free_parts, improve
from priory.temporal.kalman.jobs import map_sequences
from priory.temporal.kalman.passes import Series, run_filter, run_forecast, run_smoother
from priory.temporal.kalman.results import Estimates, Filtered, Sample, matrix_grid, without_states
from priory.temporal.kalman.series import Columns, split_series
from priory.temporal.kalman.simulation import simulate
from priory.temporal.kalman.system import PARTS, System
from priory.temporal.kalman.tracker import KalmanTracker
from priory.temporal.sequences import Sequences, name_sequence

if TYPE_CHECKING:
    from priory.display.worked import Worked

R = TypeVar("R")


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
        self.readings = self._columns.readings.labels
        self.inputs = self._columns.inputs.labels

    @property
    def fit_report(self) -> FitReport | None:
        """How the model was fitted, if it was."""
        return self._fit_report

    def arguments(self) -> dict[str, Any]:
        """The keywords that build this model again, with its numbers as they were given."""
        names = {kind: getattr(self, kind) for kind in self._columns.named}
        return names | self._system.given

    def filter(self, observations: Any, inputs: Any = None, *, missing: Missing = None) -> Any:
        """The state at each step given the readings so far: `Filtered`."""
        sequences = self._read(observations, inputs, missing)
        states, system = self._columns.states, self._system
        return sequences.answer(_each(lambda one: Filtered(states, system, one), sequences))

    def explain_filter(
        self, observations: Any, inputs: Any = None, *, missing: Missing = None
    ) -> "Worked":
        """Each step of `filter`, in exact fractions."""
        from priory.temporal.kalman.worked import explain_kalman

        sequences = self._read(observations, inputs, missing)
        return explain_kalman(self._system, sequences, self.states, self.readings)

    def smooth(self, observations: Any, inputs: Any = None, *, missing: Missing = None) -> Any:
        """The state at each step given all the readings: `Estimates`."""
        sequences = self._read(observations, inputs, missing)
        states, system = self._columns.states, self._system
        passes = _each(lambda one: run_smoother(system, one), sequences)
        return sequences.answer([Estimates(states, system, one) for one in passes])

    def forecast(
        self, observations: Any = (), steps: int = 1, inputs: Any = None, *, missing: Missing = None
    ) -> Any:
        """`Estimates` for the steps after the readings. Inputs must reach to the last of them."""
        system, steps = self._system, read_count(steps, "steps")

        def ahead(series: Series) -> Estimates:
            past, start = run_filter(system, series, "nothing"), len(series.readings)
            later = None if series.inputs is None else series.inputs[max(start - 1, 0) :]
            future = run_forecast(system, past.state, start, steps, later, past.log_likelihood)
            return Estimates(self._columns.states, system, future, start)

        sequences = self._read(observations, inputs, missing, steps)
        return sequences.answer(_each(ahead, sequences))

    def log_likelihood(
        self, observations: Any, inputs: Any = None, *, missing: Missing = None
    ) -> float:
        """The log density of the readings, summed over sequences; -inf if they are impossible."""
        sequences = self._read(observations, inputs, missing)
        try:
            passes = _each(lambda one: run_filter(self._system, one, "nothing"), sequences)
        except ImpossibleEvidence:
            return -np.inf
        return sum(one.log_likelihood for one in passes)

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
    ) -> "Kalman":
        """A new model, by EM from this one. `fixed` names the parts to leave as they are."""
        data = self._read(sequences, inputs, missing).items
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

    def tracker(self, *, missing: Missing = None) -> KalmanTracker:
        """An online filter, which starts at the prior."""
        return KalmanTracker(self._system, self._columns, missing)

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

    def _read(self, readings: Any, inputs: Any, missing: Missing, ahead: int = 0) -> Sequences:
        sequences = split_series(without_states(readings), self._system.m)
        count, pushes = len(sequences.items), [inputs]
        if sequences.are_several:
            pushes = [None] * count if inputs is None else inputs
            if not isinstance(pushes, list | tuple) or len(pushes) != count:
                raise DataError(f"For {count} sequences, give inputs as a list of {count} too.")

        def read(pair: tuple[Any, Any]) -> Series:
            series = self._columns.series(*pair, missing, ahead)
            self._system.require_steps(len(series.readings) + ahead, "The sequence")
            return series

        pairs = sequences._replace(items=list(zip(sequences.items, pushes, strict=True)))
        return sequences._replace(items=_each(read, pairs))


def _each(function: Callable[[Any], R], sequences: Sequences) -> list[R]:
    """Apply a function to each sequence, on threads. A refusal says which sequence it is about."""
    if not sequences.are_several:
        return [function(sequences.items[0])]

    def apply(position: int) -> R:
        try:
            return function(sequences.items[position])
        except (DataError, ModelError, ImpossibleEvidence) as fault:
            name_sequence(fault, position)
            raise

    return map_sequences(apply, range(len(sequences.items)))
