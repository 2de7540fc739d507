"""What a particle filter answers with."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.core.variable import Names
from priory.display.blocks import Block, Grid, Paragraph
from priory.runtime.arrays import Floats, frozen
from priory.runtime.settings import require_memory
from priory.temporal.channels import read_names
from priory.temporal.particles.functions import moments
from priory.temporal.particles.swarm import effective_size
from priory.temporal.results import MeanAndSpread, MeansByStep, Origin


class Cloud(MeanAndSpread):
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

    @property
    def names(self) -> Names:
        """The name of each part of the state."""
        return read_names(None, self.particles[0].size, "states", "x")

    def blocks(self) -> list[Block]:
        """Each part's mean and standard deviation."""
        return [*super().blocks(), Paragraph(f"Effective samples: {self.effective_samples:,.0f}")]


class Summaries(MeansByStep):
    """The moments of the particles at each step. Its `log_likelihood` is an estimate."""

    def __init__(self, start: Cloud, clouds: Iterable[tuple[Cloud, float]], origin: Origin) -> None:
        self._names, self._origin = start.names, origin
        size, count = start.particles[0].size, origin.steps.stop - origin.steps.start
        advice = "A tracker keeps nothing for each step."
        require_memory(8 * count * (size + 1) ** 2, f"Summing up {count:,} steps", advice)
        self.means, self._covariances = np.empty((count, size)), np.empty((count, size, size))
        self.effective_samples = np.empty(count)
        self.last = start
        """The particles and weights at the last step."""
        for step, (cloud, log_likelihood) in enumerate(clouds):
            self.means[step], self._covariances[step] = moments(cloud.particles, cloud.weights)
            self.effective_samples[step], self.last = cloud.effective_samples, cloud
            self._origin = Origin(origin.steps, log_likelihood, origin.style)

    @property
    def covariances(self) -> Floats:
        """The covariance matrix of the state at each step."""
        return self._covariances

    def blocks(self) -> list[Block]:
        """A row for each step, with how many particles it is worth."""
        grid, note = super().blocks()
        assert isinstance(grid, Grid)
        rows = [(*row, round(n)) for row, n in zip(grid.rows, self.effective_samples, strict=False)]
        return [Grid((*grid.header, "Effective samples"), rows, grid.omitted), note]
