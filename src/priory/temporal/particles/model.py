"""The bootstrap particle filter, for a user's own model."""

from collections.abc import Callable
from typing import Any

from priory.core.numbers import read_count
from priory.runtime.errors import ModelError
from priory.runtime.immutable import Immutable
from priory.temporal.particles.custom import Functions
from priory.temporal.particles.intake import inputs_into, step_rows
from priory.temporal.particles.results import Summaries
from priory.temporal.particles.swarm import Particles
from priory.temporal.particles.tracker import ParticleTracker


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

    def filter(self, observations: Any, inputs: Any = None) -> Summaries:
        """`.means`, `.covariances` and `.effective_samples` by step, and `.log_likelihood`."""
        tracker, rows = self.tracker(), step_rows(observations, "readings")
        clouds = map(tracker.step, rows, inputs_into(inputs, len(rows)))
        summaries = Summaries(tracker.belief, clouds, range(len(rows)))
        summaries.log_likelihood = tracker.log_likelihood
        return summaries

    def forecast(self, observations: Any = (), steps: int = 1, inputs: Any = None) -> Summaries:
        """As `filter`, for the steps after the readings. Inputs must reach to the last of them."""
        tracker, rows = self.tracker(), step_rows(observations, "readings")
        inputs = None if inputs is None else step_rows(inputs, "inputs")
        pushes = inputs_into(inputs, len(rows) + read_count(steps, "steps"))
        for reading in rows:
            tracker.step(reading, next(pushes))
        return tracker.forecast(steps, None if inputs is None else inputs[tracker.time :])

    def log_likelihood(self, observations: Any, inputs: Any = None) -> float:
        """An estimate for the readings, whose exponential is unbiased."""
        return self.forecast(observations, 0, inputs).log_likelihood

    def tracker(self) -> ParticleTracker:
        """An online filter, which starts at `initial`."""
        return ParticleTracker(self._functions, self.method)

    def __repr__(self) -> str:
        return f"ParticleFilter({self.method!r})"
