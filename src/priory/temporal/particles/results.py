"""What a particle filter answers with."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.display.blocks import SHOWN_ROWS, Block, Grid, Paragraph
from priory.display.showable import Showable
from priory.pictures.plots import plot_tracks
from priory.runtime.arrays import Floats, frozen
from priory.runtime.settings import require_memory
from priory.temporal.particles.custom import moments
from priory.temporal.particles.resampling import effective_size


class Cloud(Showable):
    """A belief held as `particles` and their `weights`. As an array it is the mean."""

    def __init__(self, particles: NDArray[Any], weights: Floats) -> None:
        self.particles, self.weights = frozen(particles.view()), frozen(weights.view())

    @property
    def mean(self) -> Floats:
        """The mean of each part of the state."""
        return moments(self.particles, self.weights)[0]

    @property
    def covariance(self) -> Floats:
        """The covariance matrix of the state."""
        return moments(self.particles, self.weights)[1]

    @property
    def effective_samples(self) -> float:
        """How many particles of equal weight these are worth."""
        return effective_size(self.weights)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.mean, dtype)

    def blocks(self) -> list[Block]:
        """Each part's mean and standard deviation."""
        deviations = np.sqrt(self.covariance.diagonal()).tolist()
        rows = [(f"x{i}", mean, deviations[i]) for i, mean in enumerate(self.mean.tolist())]
        note = Paragraph(f"Effective samples: {self.effective_samples:,.0f}")
        return [Grid(("State", "Mean", "Deviation"), rows), note]


class Summaries(Showable):
    """The moments of the particles at each step. As an array it is the means, steps by states."""

    log_likelihood: float
    """An estimate for the readings, whose exponential is unbiased."""

    def __init__(self, start: Cloud, clouds: Iterable[Cloud], steps: range) -> None:
        self.steps = steps
        """The step of each row, counted from 0 at the first reading."""
        size, count = start.particles[0].size, steps.stop - steps.start
        advice = "A tracker keeps nothing for each step."
        require_memory(8 * count * (size + 1) ** 2, f"Summing up {count:,} steps", advice)
        self.means, self.covariances = np.empty((count, size)), np.empty((count, size, size))
        self.effective_samples = np.empty(count)
        self.last = start
        """The particles and weights at the last step."""
        for step, cloud in enumerate(clouds):
            self.means[step], self.covariances[step] = moments(cloud.particles, cloud.weights)
            self.effective_samples[step], self.last = cloud.effective_samples, cloud

    @property
    def deviations(self) -> Floats:
        """Each part's standard deviation at each step."""
        return np.sqrt(self.covariances.diagonal(0, 1, 2))

    def __len__(self) -> int:
        return len(self.means)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.means, dtype)

    def plot(self, *, ax: Any = None) -> Any:
        """Each part's mean, within 1.96 deviations, on Matplotlib axes of its own."""
        names = [f"x{i}" for i in range(self.means.shape[1])]
        return plot_tracks(names, self.means, self.deviations, self.steps.start, ax)

    def blocks(self) -> list[Block]:
        """A row for each step."""
        pairs = np.stack([self.means[:SHOWN_ROWS], self.deviations[:SHOWN_ROWS]], axis=2)
        rows = [
            (step, *own.ravel().tolist(), round(effective))
            for step, own, effective in zip(self.steps, pairs, self.effective_samples, strict=False)
        ]
        titles = (title for i in range(self.means.shape[1]) for title in (f"x{i}", "±"))
        return [
            Grid(("Step", *titles, "Effective samples"), rows, len(self) - len(rows)),
            Paragraph(f"Log-likelihood: {self.log_likelihood:.4f}"),
        ]
