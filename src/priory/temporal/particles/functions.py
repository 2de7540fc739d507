"""A user's own model, as three functions on arrays of particles, with their answers checked."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from priory.core.labels import is_blank
from priory.runtime.arrays import Floats
from priory.runtime.errors import ModelError
from priory.temporal.particles.swarm import Particles


class Functions(NamedTuple):
    """How particles start, move and are weighed."""

    initial: Callable[..., Any]
    transition: Callable[..., Any]
    log_likelihood: Callable[..., Any]

    def start(self, method: Particles, generator: "np.random.Generator") -> NDArray[Any]:
        """The particles at the first reading."""
        method.require_memory()
        particles = _numbers(self.initial(method.n, generator), "initial", 0).copy()
        if particles.ndim not in (1, 2) or len(particles) != method.n:
            raise ModelError(
                f"initial gave the shape {particles.shape}. It must give a number, or a row of "
                f"numbers, for each of the {method.n:,} particles."
            )
        method.require_memory(particles[0].size)
        return _finite(particles, "initial", 0)

    def move(
        self, particles: NDArray[Any], generator: "np.random.Generator", inputs: Any, step: int
    ) -> NDArray[Any]:
        """The particles at this step. The function gets a copy, which it may change."""
        arguments = () if inputs is None else (inputs,)
        given = self.transition(particles.copy(), generator, *arguments)
        moved = _numbers(given, "transition", step)
        if moved.shape != particles.shape:
            raise ModelError(
                f"At step {step}, transition turned the shape {particles.shape} into "
                f"{moved.shape}. It must keep the particles' shape."
            )
        return _finite(moved, "transition", step)

    def weigh(self, particles: NDArray[Any], reading: Any, step: int) -> Floats:
        """The logarithm of the reading's likelihood, for each particle."""
        logs = _numbers(self.log_likelihood(particles.copy(), reading), "log_likelihood", step)
        if logs.shape not in ((len(particles),), (len(particles), 1)) or logs.dtype == bool:
            raise ModelError(
                f"At step {step}, log_likelihood gave {logs.dtype} of the shape {logs.shape}. It "
                f"must give one logarithm for each of the {len(particles):,} particles."
            )
        if not logs.max() < np.inf:
            raise ModelError(
                f"At step {step}, log_likelihood gave {logs.max()} for the reading {reading!r}. "
                "Give -inf where it is impossible, and leave out any part of it that is missing."
            )
        return logs.ravel().astype(np.float64, copy=False)


def is_gap(reading: Any) -> bool:
    """Whether nothing at all was read. An empty list, as of detections, is a reading."""
    if isinstance(reading, Mapping):
        return all(map(is_gap, reading.values()))
    if isinstance(reading, np.ndarray) and reading.dtype != object:
        return reading.dtype.kind == "f" and reading.size > 0 and bool(np.isnan(reading).all())
    if isinstance(reading, list | tuple | np.ndarray):
        return len(reading) > 0 and all(map(is_gap, reading))
    return is_blank(reading)


def moments(particles: NDArray[Any], weights: Floats) -> tuple[Floats, Floats]:
    """The weighted mean and covariance."""
    rows = particles.reshape(len(weights), -1)
    mean = weights @ rows
    with np.errstate(under="ignore"):
        spread = (rows - mean) * np.sqrt(weights)[:, None]
        return mean, spread.T @ spread


def _numbers(given: Any, function: str, step: int) -> NDArray[Any]:
    try:
        array = np.asarray(given)
        if array.dtype.kind in "fiub":
            return array
    except ValueError:
        pass
    raise ModelError(
        f"At step {step}, {function} must give an array of numbers, not {given!r:.60}."
    )


def _finite(particles: NDArray[Any], function: str, step: int) -> NDArray[Any]:
    if not np.isfinite(particles).all():
        raise ModelError(f"At step {step}, {function} gave a particle that is NaN or infinite.")
    return particles
