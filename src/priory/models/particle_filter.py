"""The bootstrap particle filter, for a user's own model."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import Any

import numpy as np

from priory.core.errors import DataError, ModelError
from priory.core.immutable import Immutable
from priory.core.numbers import read_count
from priory.data.source import is_frame
from priory.models.particle_results import Cloud, Summaries
from priory.sampling.uniforms import Uniforms
from priory.temporal.particles import Particles
from priory.temporal.particles.custom import Functions, is_gap
from priory.temporal.particles.swarm import Swarm


class ParticleTracker:
    """An online filter, in constant time and memory per step. A refused call changes nothing."""

    def __init__(self, functions: Functions, method: Particles) -> None:
        self._functions = functions
        self._swarm = Swarm(method, Uniforms(method.seed).generator())
        self._particles = functions.start(method, self._swarm.generator)
        self._time, self._has_begun, self._is_read = 0, False, False

    @property
    def belief(self) -> Cloud:
        """The particles and their weights, given every reading so far."""
        return Cloud(self._particles, self._swarm.weights)

    @property
    def log_likelihood(self) -> float:
        """An estimate for every reading so far."""
        return self._swarm.log_likelihood

    @property
    def time(self) -> int:
        """The step that the belief is about, counted from 0."""
        return self._time

    def step(self, reading: Any = None, inputs: Any = None) -> Cloud:
        """The next row of `filter`: `elapse`, except at the very start, and then `observe`."""
        return self._update(self._has_begun, inputs, reading)

    def elapse(self, inputs: Any = None) -> Cloud:
        """Move on one step without a reading."""
        return self._update(True, inputs, None)

    def observe(self, reading: Any) -> Cloud:
        """Take in the present step's reading, of which there is one."""
        if self._is_read and not is_gap(reading):
            raise ModelError("This step has been read already. Call elapse() first.")
        return self._update(False, None, reading)

    def __repr__(self) -> str:
        return repr(self.belief)

    def _update(self, moves: bool, inputs: Any, reading: Any) -> Cloud:
        swarm, particles, time = copy.copy(self._swarm), self._particles, self._time + moves
        is_read, bits = not is_gap(reading), swarm.generator.bit_generator
        state = bits.state
        try:
            if moves:
                survivors = swarm.survivors(particles)
                particles = self._functions.move(survivors, swarm.generator, inputs, time)
            if is_read:
                swarm.weigh(self._functions.weigh(particles, reading, time), time)
        except BaseException:
            bits.state = state
            raise
        self._swarm, self._particles, self._time, self._has_begun = swarm, particles, time, True
        self._is_read = is_read or (self._is_read and not moves)
        return self.belief


class ParticleFilter(Immutable):
    """Any state-space model, given as functions that work on all `n` particles at once.

    - `initial(n, rng)` draws the state at the first reading, shaped (n,) or (n, states).
    - `transition(particles, rng)` moves them one step. With inputs, it gets the step's as well.
    - `log_likelihood(particles, reading)` gives log p(reading | state), shaped (n,).

    The other arguments are those of `Particles`.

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
    ) -> None:
        self._functions = Functions(initial, transition, log_likelihood)
        for name, function in self._functions._asdict().items():
            if not callable(function):
                raise ModelError(f"{name} must be a function, not {function!r:.60}.")
        self.method = Particles(n, seed, resampling=resampling, threshold=threshold)

    def filter(self, readings: Any, inputs: Any = None) -> Summaries:
        """`.means`, `.covariances` and `.effective_samples` by step, and `.log_likelihood`."""
        tracker, steps = self.tracker(), _rows(readings, "readings")
        pushes = _pushes(inputs, len(steps))
        summaries = Summaries(tracker.belief, map(tracker.step, steps, pushes), len(steps))
        summaries.log_likelihood = tracker.log_likelihood
        return summaries

    def forecast(self, readings: Any = (), steps: int = 1, inputs: Any = None) -> Summaries:
        """As `filter`, for the steps after the readings. Inputs must reach to the last of them."""
        tracker, past, count = (
            self.tracker(),
            _rows(readings, "readings"),
            read_count(steps, "steps"),
        )
        pushes = _pushes(inputs, len(past) + count)
        for reading in past:
            tracker.step(reading, next(pushes))
        summaries = Summaries(tracker.belief, (tracker.step(None, push) for push in pushes), count)
        summaries.log_likelihood = tracker.log_likelihood
        return summaries

    def log_likelihood(self, readings: Any, inputs: Any = None) -> float:
        """An estimate for the readings, whose exponential is unbiased."""
        return self.forecast(readings, 0, inputs).log_likelihood

    def tracker(self) -> ParticleTracker:
        """An online filter, which starts at `initial`."""
        return ParticleTracker(self._functions, self.method)

    def __repr__(self) -> str:
        return f"ParticleFilter({self.method!r})"


def _rows(data: Any, what: str) -> Any:
    """An item for each step. A frame's rows become arrays, or numbers if it has one column."""
    if is_frame(data):
        rows = np.asarray(data)
        return rows[:, 0] if rows.shape[1] == 1 else rows
    if isinstance(data, np.ma.MaskedArray):
        return np.where(data.mask, np.nan, data.data)
    if isinstance(data, str | bytes | Mapping | Set) or not isinstance(data, Iterable):
        raise DataError(f"Give the {what} as a list, an array or a frame, not {data!r:.60}.")
    if isinstance(data, list | tuple | np.ndarray):
        return data
    return data.to_pylist() if hasattr(data, "to_pylist") else list(data)


def _pushes(inputs: Any, steps: int) -> Iterator[Any]:
    """The input that leads into each step. The first has none."""
    rows = None if inputs is None else _rows(inputs, "inputs")
    if rows is not None and len(rows) not in (steps - 1, steps):
        raise DataError(
            f"There are {len(rows):,} inputs for {steps:,} steps. Give one between each two steps."
        )
    return (rows[step - 1] if step and rows is not None else None for step in range(steps))
