"""The value that asks for a particle filter, its weights, and their resampling."""

import math
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.core.labels import Labels
from priory.core.numbers import read_count, read_number
from priory.data.sequences import Sequences
from priory.inference.sampling.uniforms import Uniforms, read_seed
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import ModelError, NotConverged
from priory.runtime.settings import require_memory

SCHEMES = ("systematic", "stratified", "residual", "multinomial")


@dataclass(frozen=True)
class Particles:
    """Filter with weighted samples, as in `hmm.filter(readings, method=Particles(1000))`.

    Args:
        n: How many particles there are.
        seed: The same seed gives the same result.
        resampling: "systematic", "stratified", "residual" or "multinomial".
        threshold: Resample when the effective sample size falls below this share of `n`.
    """

    n: int = 1000
    seed: int | None = None
    _: KW_ONLY
    resampling: str = "systematic"
    threshold: float = 0.5

    def __post_init__(self) -> None:
        schemes = Labels(SCHEMES)
        scheme = schemes.find(self.resampling)
        if scheme is None:
            raise schemes.unknown(self.resampling, "a way of resampling")
        threshold = float(read_number(self.threshold, "The threshold"))
        if not 0 <= threshold <= 1:
            raise ModelError(f"The threshold is a share of n, from 0 to 1, not {threshold:g}.")
        self.__dict__.update(
            n=read_count(self.n, "The number of particles", 1),
            seed=read_seed(self.seed),
            resampling=SCHEMES[scheme],
            threshold=threshold,
        )

    def require_memory(self, width: int = 1) -> None:
        """Refuse more particles, of `width` numbers each, than there is room for."""
        size = 8 * self.n * (3 * width + 8)
        require_memory(size, f"A filter of {self.n:,} particles", "Use fewer.")


def read_method(method: object) -> Particles:
    """The `method=` of a filter that is not exact."""
    if not isinstance(method, Particles):
        raise ModelError(f"A filter's method is None, for exact, or Particles(n), not {method!r}.")
    return method


class Swarm:
    """Weights, and the likelihood that they estimate. The caller holds and moves the particles.

    Arrays are replaced and never changed, so a shallow copy keeps a moment.
    """

    weights: Floats
    effective_samples: float
    _logs: Floats

    def __init__(
        self, method: Particles, generator: "np.random.Generator", sequence: int | None = None
    ) -> None:
        self.generator = generator
        self.log_likelihood = 0.0
        self._method, self._sequence = method, sequence
        self._level()

    @classmethod
    def each(cls, method: Particles, sequences: Sequences) -> Iterator["Swarm"]:
        """A swarm for each sequence, with random numbers of its own."""
        uniforms = Uniforms(method.seed)
        for number in range(sequences.size):
            yield cls(method, uniforms.generator(number), number if sequences.are_several else None)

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
            raise too_few(step, len(logs), 0, self._sequence)
        logs -= top
        with np.errstate(under="ignore"):
            weights = np.exp(logs)
            total = weights.sum()
            self.weights, self._logs = weights / total, logs - math.log(total)
            self.effective_samples = effective_size(self.weights)
        self.log_likelihood += float(top) + math.log(total)

    def renewed(self, log_likelihood: float) -> "Swarm":
        """A swarm of equal weights, for particles that have just been drawn afresh."""
        swarm = Swarm(self._method, self.generator, self._sequence)
        swarm.log_likelihood = log_likelihood
        return swarm

    def shares(self, states: Ints, size: int) -> Floats:
        """The weight in each state."""
        totals = np.bincount(states, self.weights, size)
        shares: Floats = totals / totals.sum()
        return shares

    def _level(self) -> None:
        n = self._method.n
        self.weights, self._logs = np.full(n, 1 / n), np.full(n, -math.log(n))
        self.effective_samples = float(n)


def too_few(step: int, count: int, worth: float, sequence: int | None = None) -> NotConverged:
    """The refusal of a step at which `count` particles are worth next to none."""
    place = f"step {step}" + ("" if sequence is None else f" of sequence {sequence}")
    fault = NotConverged(
        f"The readings at {place} (counted from 0) leave {count:,} particles worth only "
        f"{worth:.1f}, so any estimate would be far too sure. Use more particles, allow for "
        "outliers in log_likelihood, or try NonlinearKalman."
        if worth
        else f"No particle can explain the readings at {place} (counted from 0). Either they are "
        f"impossible, or {count:,} particles are too few: use more."
    )
    fault.step, fault.sequence = step, sequence
    return fault


def effective_size(weights: Floats) -> float:
    """How many equal weights these are worth. They must sum to 1."""
    return 1 / float(np.einsum("i,i", weights, weights))


def uniforms_needed(scheme: str, count: int) -> int:
    """How many uniform numbers `resample` takes."""
    return 1 if scheme == "systematic" else count


def resample(weights: Floats, uniforms: Floats, scheme: str = "systematic") -> Ints:
    """The parent of each new particle, of which there are as many as before.

    >>> resample(np.array([0.5, 0, 0.25, 0.25]), np.array([0.3])).tolist()
    [0, 0, 2, 3]
    """
    count = len(weights)
    if scheme == "multinomial":
        return _pick(weights, uniforms)
    if scheme != "residual":
        return _pick(weights, (np.arange(count) + uniforms) / count)
    rests, wholes = np.modf(weights * (count / weights.sum()))
    kept = np.repeat(np.arange(count), wholes.astype(np.int64))
    return np.append(kept, _pick(rests, uniforms[len(kept) :])) if len(kept) < count else kept


def _pick(weights: Floats, points: Floats) -> Ints:
    totals = weights.cumsum()
    # The search ends at the last particle that has any weight, whatever the rounding.
    edges = totals[: totals.searchsorted(totals[-1])]
    parents: Ints = edges.searchsorted(points * totals[-1], "right")
    return parents
