"""The questions that every model with a Gaussian state answers."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Self, TypeAlias, Unpack, overload

import numpy as np

from priory.core.numbers import read_count, read_number
from priory.data.frame_types import Cell, Missing, OneSequence, SequenceOptions, SequenceReadOptions
from priory.display.blocks import Block
from priory.learning.em import MAX_ITERATIONS, TOLERANCE
from priory.runtime.arrays import Floats
from priory.runtime.errors import ImpossibleEvidence, ModelError, PrioryError
from priory.runtime.settings import require_memory
from priory.temporal.kalman.columns import KalmanColumns
from priory.temporal.kalman.fitting import Axes, count_free, fit
from priory.temporal.kalman.parameters import PartNames, choose_parts
from priory.temporal.kalman.passes import NO_GATE
from priory.temporal.kalman.problem import GaussianProblem
from priory.temporal.kalman.results import Estimates, Filtered, GaussianBelief, Sample, matrix_grid
from priory.temporal.kalman.system import PARTS, System
from priory.temporal.readings import Readings
from priory.temporal.residuals import Residuals, residuals_by_step
from priory.temporal.results import Several, answer_ahead, answer_by_rows
from priory.temporal.step_reader import StepReader
from priory.temporal.time_model import TimeModel, steps_read
from priory.temporal.tracker import Recursion, Tracker

OneSeries: TypeAlias = "OneSequence | Sample | Sequence[Sequence[Cell] | None]"
"""Here a list of lists of numbers is a row for each step, and so one sequence."""


class GatedOptions(SequenceReadOptions, total=False):
    """How to read sequences, and which readings to set aside."""

    gate: float | None


def part(name: str, meaning: str) -> Any:
    """The property that gives one of a model's parts."""
    return property(lambda self: self._part(name), doc=meaning)


class GaussianModel(TimeModel):
    """A model whose state is a vector of numbers, with a Gaussian belief about it.

    Each question takes one sequence, or several and then gives a result for each. With a `gate`
    such as 0.999, a step whose readings lie outside that share of their prediction is a gap.
    """

    observation_noise: Floats = part("observation_noise", "The covariance of a reading's error.")
    mean: Floats = part("mean", "Of the state at the first reading, before it is seen.")
    covariance: Floats = part("covariance", "Likewise. Its variances are infinite if diffuse.")

    _absent: Collection[str] = ()
    """The parts of the system that are only stand-ins."""

    def __init__(self, system: System, columns: KalmanColumns) -> None:
        self._system, self._columns = system, columns
        self.states = columns.states.labels
        self.readings = columns.readings.names.labels
        self.inputs = columns.inputs.names.labels

    def arguments(self) -> dict[str, Any]:
        """The keywords that build this model again, with its numbers as they were given."""
        names = {kind: getattr(self, kind) for kind in self._columns.named}
        return names | self._system.arguments()

    @overload
    def filter(
        self, observations: OneSeries, inputs: Any = None, **options: Unpack[GatedOptions]
    ) -> Filtered: ...
    @overload
    def filter(
        self, observations: Sequence[Any], inputs: Any = None, **options: Unpack[GatedOptions]
    ) -> Several[Filtered]: ...
    def filter(
        self,
        observations: Any,
        inputs: Any = None,
        *,
        gate: float | None = None,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> Filtered | Several[Filtered]:
        """The state at each step, given the readings so far.

        Args:
            observations: One sequence of readings, or several.
            inputs: A row for each move between steps, if the model has a `control`. Named inputs
                may be columns of the readings' table instead.
            gate: A share such as 0.999. A step whose readings lie outside that share of their
                prediction is taken as a gap.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        with self._posed(observations, inputs, missing, options) as problem:
            track = problem.filter(self._system, self._gate(gate))
        label = partial(Filtered, self._columns.estimated, track)
        return answer_by_rows(problem.readings, label, track.log_likelihoods)

    @overload
    def smooth(
        self, observations: OneSeries, inputs: Any = None, **options: Unpack[GatedOptions]
    ) -> Estimates: ...
    @overload
    def smooth(
        self, observations: Sequence[Any], inputs: Any = None, **options: Unpack[GatedOptions]
    ) -> Several[Estimates]: ...
    def smooth(
        self,
        observations: Any,
        inputs: Any = None,
        *,
        gate: float | None = None,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> Estimates | Several[Estimates]:
        """The state at each step, given all the readings.

        Args:
            observations: One sequence of readings, or several.
            inputs: A row for each move between steps, if the model has a `control`. Named inputs
                may be columns of the readings' table instead.
            gate: A share such as 0.999. A step whose readings lie outside that share of their
                prediction is taken as a gap.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        with self._posed(observations, inputs, missing, options) as problem:
            track = problem.smooth(self._system, self._gate(gate))
        label = partial(Estimates, self._columns.estimated, track)
        return answer_by_rows(problem.readings, label, track.log_likelihoods)

    @overload
    def forecast(
        self,
        observations: OneSeries = (),
        steps: int = 1,
        inputs: Any = None,
        **options: Unpack[GatedOptions],
    ) -> Estimates: ...
    @overload
    def forecast(
        self,
        observations: Sequence[Any],
        steps: int = 1,
        inputs: Any = None,
        **options: Unpack[GatedOptions],
    ) -> Several[Estimates]: ...
    def forecast(
        self,
        observations: Any = (),
        steps: int = 1,
        inputs: Any = None,
        *,
        gate: float | None = None,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> Estimates | Several[Estimates]:
        """The state at the steps after the readings and, in `.reading`, what will be read.

        Args:
            observations: The readings so far: one sequence, or several. With none, from step 0.
            steps: How many steps to forecast.
            inputs: As for `filter`, but reaching to the last step of the forecast.
            gate: A share such as 0.999. A step whose readings lie outside that share of their
                prediction is taken as a gap.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        steps = read_count(steps, "steps")
        with self._posed(observations, inputs, missing, options, steps) as problem:
            track, readings = problem.forecast(self._system, self._gate(gate)), problem.readings
        label = partial(Estimates, self._columns.estimated, track)
        return answer_ahead(readings, steps, label, track.log_likelihoods)

    def log_likelihood(
        self,
        observations: Any,
        inputs: Any = None,
        *,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> float:
        """The log density of the readings, summed over sequences; -inf if they are impossible.

        Args:
            observations: One sequence of readings, or several.
            inputs: A row for each move between steps, if the model has a `control`. Named inputs
                may be columns of the readings' table instead.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        return self._scored(observations, inputs, missing=missing, **options)[0]

    @overload
    def residuals(
        self, observations: OneSeries, inputs: Any = None, **options: Unpack[SequenceReadOptions]
    ) -> Residuals: ...
    @overload
    def residuals(
        self,
        observations: Sequence[Any],
        inputs: Any = None,
        **options: Unpack[SequenceReadOptions],
    ) -> Several[Residuals]: ...
    def residuals(
        self,
        observations: Any,
        inputs: Any = None,
        *,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> Residuals | Several[Residuals]:
        """Each reading's error, in deviations, given the earlier steps and the columns before it.

        They are independent and standard normal if the model is right. A gap has NaN, as has a
        reading that the model is certain of, or that a diffuse start leaves it no guess at.

        Args:
            observations: One sequence of readings, or several.
            inputs: A row for each move between steps, if the model has a `control`. Named inputs
                may be columns of the readings' table instead.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        with self._posed(observations, inputs, missing, options) as problem:
            track = problem.filter(self._system)
        return residuals_by_step(problem.readings, track.residuals, track.log_likelihoods)

    def tracker(
        self,
        *,
        gate: float | None = None,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> Tracker[GaussianBelief, Estimates]:
        """An online filter, which starts at the prior.

        Args:
            gate: A share such as 0.999. A step whose readings lie outside that share of their
                prediction is taken as a gap.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `exclude`, for keys of a step to pass over. A tracker reads no times.
        """
        reader = StepReader(self._columns.readings, missing, **options)
        return Tracker(self._recursion(self._gate(gate), missing), reader)

    def fit(
        self,
        sequences: Any,
        inputs: Any = None,
        *,
        fixed: PartNames = (),
        free: PartNames = (),
        scaled: PartNames = (),
        max_iterations: int = MAX_ITERATIONS,
        tolerance: float = TOLERANCE,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> Self:
        """A new model, by maximum likelihood.

        It learns the starting mean and the entries of the two noises that are not 0, and keeps
        their rank.

        Args:
            sequences: One sequence of readings, or several.
            inputs: A row for each move between steps, if the model has a `control`. Named inputs
                may be columns of the readings' table instead.
            fixed: Any of those parts to hold, such as "mean".
            free: Parts to learn in every entry, such as "transition".
            scaled: Covariances that keep their shape, so that only their size is learnt.
            max_iterations: Stop after this many, with a warning.
            tolerance: Stop once less than this is left to gain in log-likelihood.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        system = self._system
        choice = choose_parts(system, fixed, free, scaled, self._absent)
        with self._posed(sequences, inputs, missing, options) as problem:
            parts, report, count = fit(
                problem, system, choice, self._axes(), max_iterations, tolerance
            )
        build: Callable[..., Self] = type(self)
        fitted = build(**self.arguments() | {system.titles[k]: parts[k] for k in parts})
        return fitted._reporting(report, count)

    def blocks(self) -> list[Block]:
        """Each matrix, with its rows and columns named."""
        return [
            matrix_grid(self._system.titles[name], axes[0], axes[-1] if axes[1:] else [""], matrix)
            for name, axes in self._axes().items()
            if name not in self._absent and (matrix := self._part(name)) is not None
        ]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, GaussianModel):
            return NotImplemented
        own, theirs = self.arguments(), other.arguments()
        return own.keys() == theirs.keys() and all(np.array_equal(own[k], theirs[k]) for k in own)

    def __hash__(self) -> int:
        return hash((self.states, self.readings, self.inputs))

    def _problem(
        self,
        readings: Readings,
        inputs: Any,
        ahead: int,
        missing: Missing,
        options: SequenceOptions,
    ) -> GaussianProblem:
        raise NotImplementedError

    def _recursion(
        self, gate: Floats, missing: Missing
    ) -> Recursion[Any, Any, GaussianBelief, Estimates]:
        raise NotImplementedError

    def _part(self, name: str) -> Floats | None:
        system = self._system
        if name == "covariance" and system.is_diffuse:
            return np.diag(np.full(system.n, np.inf))
        return system.parts[name] if name in system.given else None

    def _axes(self) -> Axes:
        x, y = self.states, self.readings
        axes = (x, x), (x, x), (y, x), (y, y), (x,), (x, x), (x, self.inputs)
        return dict(zip(PARTS, axes, strict=True))

    def _count_parameters(self) -> int:
        return count_free(self._system, choose_parts(self._system, (), (), (), self._absent))

    def _score(self, observations: Any, *arguments: Any, **options: Any) -> tuple[float, int]:
        log_likelihood, readings = self._scored(observations, *arguments, **options)
        return log_likelihood, steps_read(readings)

    def _scored(
        self,
        observations: Any,
        inputs: Any = None,
        *,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> tuple[float, Readings]:
        with self._posed(observations, inputs, missing, options) as problem:
            try:
                return problem.log_likelihood(self._system), problem.readings
            except ImpossibleEvidence:
                return -np.inf, problem.readings

    @contextmanager
    def _posed(
        self,
        observations: Any,
        inputs: Any,
        missing: Missing,
        options: SequenceOptions,
        ahead: int = 0,
    ) -> Iterator[GaussianProblem]:
        """A `with` block in which a refusal says which sequence it is about."""
        readings = self._columns.read(observations, missing, options)
        size = 8 * ahead * readings.count * (self._system.n + self._system.m)
        require_memory(size, f"A forecast of {ahead:,} steps")
        try:
            yield self._problem(readings, inputs, ahead, missing, options)
        except PrioryError as fault:
            if "number" not in fault.__dict__:
                raise
            with readings.sequences.naming(fault.__dict__.pop("number")):
                raise

    def _gate(self, share: float | None) -> Floats:
        """The largest squared distance to accept, for each number of readings."""
        if share is None:
            return NO_GATE
        if not 0 < (share := float(read_number(share, "gate"))) < 1:
            raise ModelError(
                f"gate is the share of good readings to accept, such as 0.999, not {share:g}."
            )
        from scipy.special import chdtri

        return np.append(np.inf, chdtri(np.arange(1, self._system.m + 1), 1 - share))
