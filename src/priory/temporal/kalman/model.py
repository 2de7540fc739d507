"""Linear Gaussian models."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from priory.core.numbers import read_count
from priory.data.frame_types import Missing, SequenceOptions
from priory.runtime.arrays import Floats
from priory.runtime.errors import ModelError
from priory.runtime.settings import require_memory
from priory.temporal.kalman.columns import KalmanColumns
from priory.temporal.kalman.online import KalmanRecursion
from priory.temporal.kalman.problem import LinearProblem
from priory.temporal.kalman.questions import GaussianModel, part
from priory.temporal.kalman.results import Sample
from priory.temporal.kalman.simulation import draw_normals, simulate
from priory.temporal.kalman.system import PARTS, System
from priory.temporal.readings import Readings

if TYPE_CHECKING:
    from priory.display.worked import Worked
    from priory.pictures.scene import Scene
    from priory.temporal.kalman.continuous import ContinuousKalman


class Kalman(GaussianModel):
    """A state that moves linearly and is read linearly, both with Gaussian noise.

        x[t + 1] = transition @ x[t] + control @ inputs[t] + N(0, process_noise)
        y[t] = observation @ x[t] + N(0, observation_noise)

    A number serves as a 1 by 1 matrix, and a stack of matrices varies by step.

    Args:
        transition: States by states.
        process_noise: The covariance that each move adds.
        observation: Readings by states.
        observation_noise: The covariance of a reading's error.
        mean: Of the state at the first reading, before it is seen.
        covariance: Likewise; or "diffuse" if nothing is known of it, which needs no `mean`.
        control: States by inputs, if known inputs act on the state.
        states: Their names, which are otherwise x0, x1, ...
        readings: Their names, which find their columns in a table; otherwise y0, y1, ...
        inputs: Their names, likewise; otherwise u0, u1, ...

    >>> level = Kalman(transition=1, process_noise=1, observation=1, observation_noise=1,
    ...                mean=10, covariance=4)
    >>> level.filter([12])[0]
    State     Mean  Deviation
    x0     11.6000     0.8944
    """

    transition: Floats = part("transition", "States by states.")
    process_noise: Floats = part("process_noise", "The covariance that each move adds.")
    observation: Floats = part("observation", "Readings by states.")
    control: Floats | None = part("control", "States by inputs, or None.")

    def __init__(
        self,
        transition: Any,
        process_noise: Any,
        observation: Any,
        observation_noise: Any,
        mean: Any = None,
        covariance: Any = None,
        control: Any = None,
        *,
        states: Sequence[str] | None = None,
        readings: Sequence[str] | None = None,
        inputs: Sequence[str] | None = None,
    ) -> None:
        parts = transition, process_noise, observation, observation_noise, mean, covariance, control
        system = System(dict(zip(PARTS, parts, strict=True)))
        super().__init__(system, KalmanColumns(system, states, readings, inputs))

    @staticmethod
    def structural(
        slope: bool = False, seasons: int | None = None, *, readings: Sequence[str] | None = None
    ) -> "Kalman":
        """A level, with a slope and a season if asked, from a diffuse start. It is to be fitted.

        Each has a noise of its own.

        Args:
            slope: Whether the level has a trend, which may itself drift.
            seasons: The steps in a cycle, such as 12 for months. The effects of any so many steps
                in a row sum to noise.
            readings: The name of the one reading, which finds its column in a table.

        >>> Kalman.structural(slope=True, seasons=4).states
        ('level', 'slope', 'season', 'season_1', 'season_2')
        """
        if not isinstance(slope, bool | np.bool_):
            raise ModelError(f"slope is True or False, not {slope!r}. For a season, give seasons=.")
        effects = 0 if seasons is None else read_count(seasons, "seasons", 2) - 1
        first = 1 + int(slope)
        size = first + effects
        require_memory(200 * size**2, f"A model of {effects + 1:,} seasons")
        transition, observation, noise = np.eye(size, k=-1), np.zeros(size), np.zeros(size)
        transition[:first, :first] = np.triu(np.ones((first, first)))
        observation[0], noise[: first + 1] = 1, 1
        names = ["level", "slope"][:first]
        if effects:
            transition[first, :first], transition[first, first:], observation[first] = 0, -1, 1
            names += ["season", *(f"season_{lag}" for lag in range(1, effects))]
        parts = transition, np.diag(noise), observation, 1
        return Kalman(*parts, covariance="diffuse", states=names, readings=readings)

    @staticmethod
    def continuous(
        drift: Any,
        diffusion: Any,
        observation: Any,
        observation_noise: Any,
        mean: Any = None,
        covariance: Any = None,
        *,
        states: Sequence[str] | None = None,
        readings: Sequence[str] | None = None,
    ) -> "ContinuousKalman":
        """A model in continuous time, for readings at any times. Dates count in seconds.

        dx = drift @ x dt + a noise whose covariance grows by diffusion dt

        Args:
            drift: States by states: how fast each changes, in a unit of time, for a unit of each.
            diffusion: The covariance that the noise adds in a unit of time.
            observation: Readings by states.
            observation_noise: The covariance of a reading's error.
            mean: Of the state at the first reading, before it is seen.
            covariance: Likewise; or "diffuse" if nothing is known of it, which needs no `mean`.
            states: Their names, which are otherwise x0, x1, ...
            readings: Their names, which find their columns in a table; otherwise y0, y1, ...
        """
        from priory.temporal.kalman.continuous import ContinuousKalman

        parts = drift, diffusion, observation, observation_noise, mean, covariance
        return ContinuousKalman(*parts, states=states, readings=readings)

    def explain_filter(
        self,
        observations: Any,
        inputs: Any = None,
        *,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> "Worked":
        """Each step of `filter`, in exact fractions.

        Args:
            observations: One sequence of readings.
            inputs: A row for each move between steps, if the model has a `control`. Named inputs
                may be columns of the readings' table instead.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        from priory.temporal.kalman.worked import explain_kalman

        if self._system.is_diffuse:
            raise ModelError(
                "Worked steps need numbers for the first covariance. Give a large one."
            )
        readings = self._columns.read(observations, missing, options)
        problem = self._problem(readings, inputs, 0, missing, options)
        system = problem.stepped(self._system)
        return explain_kalman(system, readings, problem.series, self.states, self.readings)

    def sample(self, steps: int, inputs: Any = None, *, seed: int | None = None) -> Sample:
        """A run of the model: `.states` and `.readings`. A diffuse model starts at its `mean`.

        Args:
            steps: How long the run is.
            inputs: A row for each move between steps, if the model has a `control`.
            seed: The same seed gives the same result.
        """
        system, normals = self._system, draw_normals(self._system, steps, seed)
        system.require_steps(len(normals), "The sample")
        pushes = self._columns.inputs_for(len(normals), inputs)
        return Sample.of(*simulate(system, normals, pushes), (self.states, self.readings))

    def scene(self, bars: bool = True) -> "Scene":
        """What each state and reading depends on."""
        from priory.temporal.scenes import kalman_scene

        return kalman_scene(self._system, self.states, self.readings)

    def _problem(
        self,
        readings: Readings,
        inputs: Any,
        ahead: int,
        missing: Missing,
        options: SequenceOptions,
    ) -> LinearProblem:
        pushes = self._columns.read_inputs(readings, inputs, ahead, missing, options)
        problem = LinearProblem(readings, ahead, pushes)
        if self._system.lengths:
            problem.check_stacks(self._system)
        return problem

    def _recursion(self, gate: Floats, missing: Missing) -> KalmanRecursion:
        return KalmanRecursion(self._system, self._columns, gate, missing)
