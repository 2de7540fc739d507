"""Gaussian models whose state moves, or is read, by functions that are not linear."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from priory.core.labels import Labels
from priory.core.numbers import read_numbers
from priory.data.frame_types import Missing, SequenceOptions
from priory.display.blocks import Block, Paragraph
from priory.runtime.arrays import Floats
from priory.runtime.errors import ModelError
from priory.temporal.kalman.columns import KalmanColumns
from priory.temporal.kalman.intervals import intervals_of, no_times
from priory.temporal.kalman.questions import GaussianModel
from priory.temporal.kalman.results import Sample
from priory.temporal.kalman.simulation import draw_normals
from priory.temporal.kalman.system import PARTS, System
from priory.temporal.nonlinear.dynamics import Dynamics, Nonlinearity, time_parameter
from priory.temporal.nonlinear.online import NonlinearRecursion, intervals_for
from priory.temporal.nonlinear.passes import NonlinearProblem
from priory.temporal.readings import Readings

if TYPE_CHECKING:
    from priory.pictures.scene import Scene

METHODS = ("unscented", "extended")


class NonlinearKalman(GaussianModel):
    """A state that moves and is read by any functions, with Gaussian noise.

        x[t + 1] = transition(x[t]) + N(0, process_noise)
        y[t] = observation(x[t]) + N(0, observation_noise)

    Each function takes a row for each of several points, and gives a row for each.

    Args:
        transition: The next state. For readings at any times, write `transition(x, dt)`.
        process_noise: The covariance that each move adds, or a function of `dt` that gives it.
        observation: What a state would read, with no error.
        observation_noise: The covariance of a reading's error.
        mean: Of the state at the first reading, before it is seen.
        covariance: Likewise.
        method: "unscented", or "extended" to use the functions' slopes at the mean.
        angles: The readings that wrap round, in radians, by name or position.
        states: Their names, which are otherwise x0, x1, ...
        readings: Their names, which find their columns in a table; otherwise y0, y1, ...

    >>> square = NonlinearKalman(transition=lambda x: x, process_noise=0,
    ...                          observation=lambda x: x**2, observation_noise=1,
    ...                          mean=3, covariance=1)
    >>> square.forecast().reading_means.item()
    10.0
    """

    def __init__(
        self,
        transition: Callable[..., Any],
        process_noise: Any,
        observation: Callable[..., Any],
        observation_noise: Any,
        mean: Any,
        covariance: Any,
        method: str = "unscented",
        angles: Sequence[str | int] | str = (),
        *,
        states: Sequence[str] | None = None,
        readings: Sequence[str] | None = None,
    ) -> None:
        for name, function in (("transition", transition), ("observation", observation)):
            if not callable(function):
                raise ModelError(
                    f"{name} must be a function, not {function!r:.60}. For a matrix M, give "
                    "lambda x: x @ M.T."
                )
        if (position := (methods := Labels(METHODS)).find(method)) is None:
            raise methods.unknown(method, "a method of NonlinearKalman")
        noise = process_noise if callable(process_noise) else None
        n = read_numbers(mean, "mean").size
        m = len(np.atleast_1d(read_numbers(observation_noise, "observation_noise")))
        still = np.zeros((n, n))
        parts = still, still if noise else process_noise, np.zeros((m, n)), observation_noise
        system = System(dict(zip(PARTS, (*parts, mean, covariance, None), strict=True)))
        if system.is_diffuse or system.lengths:
            raise ModelError(
                "A non-linear filter starts from numbers, and its noises do not vary by step. "
                "Give one matrix for each, and a covariance."
            )
        time = time_parameter(transition)
        self._takes_times = bool(time or noise)
        super().__init__(system, KalmanColumns(system, states, readings, None, self._takes_times))
        self.transition, self.observation, self.method = transition, observation, METHODS[position]
        self.process_noise: Floats | Callable[..., Any] = noise or system.parts["process_noise"]
        self.angles = self._read_angles(angles)
        self._absent = ("transition", "observation", *["process_noise"] * bool(noise))
        self._model = Nonlinearity(
            transition,
            observation,
            noise,
            np.isin(self.readings, self.angles),
            is_unscented=self.method == "unscented",
            moves_by_time=time is not None,
            needs_times=bool(noise or (time and time.default is time.empty)),
        )

    def arguments(self) -> dict[str, Any]:
        """The keywords that build this model again, with its numbers as they were given."""
        own = (*self._absent, "method", "angles")
        return super().arguments() | {name: getattr(self, name) for name in own}

    def sample(self, steps: int, *, seed: int | None = None, every: Any = None) -> Sample:
        """A run of the model: `.states` and `.readings`.

        Args:
            steps: How long the run is.
            seed: The same seed gives the same result.
            every: If the model takes times, that between steps: one for all, or one for each move.
        """
        system, dynamics = self._system, Dynamics(self._model, self._system)
        normals, n = draw_normals(system, steps, seed), system.n
        times, states = (
            intervals_for(dynamics, every, max(len(normals) - 1, 0)),
            normals[:, :n].copy(),
        )
        states[:1] = self.mean + states[:1] @ system.noises["covariance"].scaled_rows()
        for step in range(1, len(states)):
            own = times[step - 1] if times else None
            moved = dynamics.moved(states[step - 1 : step], own, step)
            states[step] = moved[0] + states[step] @ dynamics.process_noise(own)
        readings = normals[:, n:] @ dynamics.sensor + (dynamics.read(states, 0) if steps else 0)
        if not (is_finite := np.isfinite(np.hstack([states, readings])).all(axis=1)).all():
            raise ModelError(f"At step {is_finite.argmin()}, the functions gave NaN or infinity.")
        angles = self._model.angles
        readings[:, angles] = (readings[:, angles] + np.pi) % (2 * np.pi) - np.pi
        return Sample.of(states, readings, (self.states, self.readings))

    def scene(self, bars: bool = True) -> "Scene":
        """Refused, because what depends on what is inside the functions."""
        raise ModelError("A non-linear model has no arcs to draw. Plot its filter's results.")

    def blocks(self) -> list[Block]:
        """The method, and each matrix."""
        return [Paragraph(f"An {self.method} Kalman filter"), *super().blocks()]

    def _read_angles(self, angles: Any) -> tuple[str, ...]:
        names, found = self._columns.readings.names, set()
        for angle in [angles] if isinstance(angles, int | str) else angles or ():
            is_position = isinstance(angle, int | np.integer) and 0 <= angle < len(self.readings)
            if (position := int(angle) if is_position else names.find(angle)) is None:
                raise names.unknown(angle, "a reading of this model")
            found.add(position)
        return tuple(self.readings[position] for position in sorted(found))

    def _problem(
        self,
        readings: Readings,
        inputs: Any,
        ahead: int,
        missing: Missing,
        options: SequenceOptions,
    ) -> NonlinearProblem:
        self._columns.inputs_for(0, inputs)
        intervals = intervals_of(readings, ahead, options) if self._takes_times else None
        if readings.times is None and not self._model.needs_times:
            intervals = None  # The transition has a length of step of its own.
        elif intervals is None:
            raise no_times()
        return NonlinearProblem(self._model, readings, ahead, intervals)

    def _recursion(self, gate: Floats, missing: Missing) -> NonlinearRecursion:
        dynamics = Dynamics(self._model, self._system, gate)
        return NonlinearRecursion(dynamics, self._columns.estimated, self._takes_times)
