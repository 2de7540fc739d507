"""The weights of a set of particles, from one step to the next."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.core.arrays import Floats, Ints
from priory.core.errors import NotConverged
from priory.sampling.resampling import effective_size, resample, uniforms_needed
from priory.sampling.uniforms import Uniforms
from priory.temporal.particles.method import Particles
from priory.temporal.sequences import Sequences


class Swarm:
    """Weights, and the likelihood that they estimate. The caller holds and moves the particles.

    Arrays are replaced and never changed, so a shallow copy keeps a moment.
    """

    weights: Floats
    effective_samples: float
    _logs: Floats

    def __init__(
        self, method: Particles, generator: "np.random.Generator", place: str = ""
    ) -> None:
        self.generator = generator
        self.log_likelihood = 0.0
        self._method, self._place = method, place
        self._level()

    @classmethod
    def each(cls, method: Particles, sequences: Sequences) -> Iterator["Swarm"]:
        """A swarm for each sequence, with random numbers of its own."""
        uniforms = Uniforms(method.seed)
        for number in range(len(sequences.items)):
            place = f" of sequence {number}" if sequences.are_several else ""
            yield cls(method, uniforms.generator(number), place)

    def survivors(self, particles: NDArray[Any]) -> NDArray[Any]:
        """The particles to move on: these, or a resample if too few of them carry the weight."""
        n, scheme = self._method.n, self._method.resampling
        if self.effective_samples >= self._method.threshold * n:
            return particles
        parents = resample(self.weights, self.generator.random(uniforms_needed(scheme, n)), scheme)
        self._level()
        return particles[parents]

    def weigh(self, log_likelihoods: Floats, step: int) -> None:
        """Take in how likely a reading is under each particle."""
        logs = self._logs + log_likelihoods
        top = logs.max()
        if top == -np.inf:
            raise NotConverged(
                f"No particle can explain the readings at step {step}{self._place} (counted from "
                f"0). Either they are impossible, or {len(logs):,} particles are too few: use more."
            )
        logs -= top
        with np.errstate(under="ignore"):
            weights = np.exp(logs)
            total = weights.sum()
            self.weights, self._logs = weights / total, logs - math.log(total)
            self.effective_samples = effective_size(self.weights)
        self.log_likelihood += float(top) + math.log(total)

    def shares(self, states: Ints, size: int) -> Floats:
        """The weight in each state."""
        totals = np.bincount(states, self.weights, size)
        shares: Floats = totals / totals.sum()
        return shares

    def _level(self) -> None:
        n = self._method.n
        self.weights, self._logs = np.full(n, 1 / n), np.full(n, -math.log(n))
        self.effective_samples = float(n)
