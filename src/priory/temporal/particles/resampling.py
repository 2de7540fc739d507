"""Resampling: under every scheme, a particle's expected copies are its share of the weight."""

import numpy as np

from priory.runtime.arrays import Floats, Ints

SCHEMES = ("systematic", "stratified", "residual", "multinomial")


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
