"""The arrays of a node, after one of its variables changes its states or stops being a parent."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from priory.core.labels import Label
from priory.core.numbers import floats
from priory.core.variable import Variable
from priory.runtime.arrays import Floats, Numbers
from priory.runtime.settings import require_memory

Sources = Sequence[int | None]
"""For each state of a changed variable, the position that it had. A new state has None."""

MOST_EXPANDED = 1 << 16
"""The entries up to which a noisy table becomes a full table, to stay exact."""


class Surroundings(Protocol):
    """What the rest of a network says about a node's parents."""

    def is_tied(self, parent: Variable, others: Sequence[Variable]) -> bool:
        """Whether the parent may depend on the others."""

    def shares(self, parent: Variable, others: Sequence[Variable]) -> Floats:
        """P(parent | others), with an axis for each of those, which may have length 1, first."""

    def moments(self, names: Sequence[str], given: Mapping[str, Label]) -> tuple[Floats, Floats]:
        """The means and the covariance of continuous variables."""


def restated_rows(rows: Numbers, sources: Sources, spare: int | None = None) -> Numbers:
    """Distributions over other states. An emptied one goes to `spare`, or else is uniform."""
    kept = np.take(rows, [source or 0 for source in sources], axis=-1)
    kept[..., [source is None for source in sources]] *= 0
    if len({*sources} - {None}) == rows.shape[-1]:
        return kept
    kept[..., slice(None) if spare is None else slice(spare, spare + 1)] += (
        kept.sum(axis=-1, keepdims=True) == 0
    )
    normalised: Numbers = kept / kept.sum(axis=-1, keepdims=True)
    return normalised


def restated_axis(array: Numbers, axis: int, sources: Sources) -> Numbers:
    """An array along a parent's other states. A new one copies the state before it."""
    places: list[int] = []
    for source in sources:
        places.append((places[-1] if places else 0) if source is None else source)
    return np.take(array, places, axis=axis)


def repeated(array: Numbers, axis: int, parent: Variable, name: str) -> Numbers:
    """An array with an axis for a parent that makes no difference."""
    advice = "Use a noisy table or a gate, which grow with each parent but do not multiply."
    require_memory(32 * array.size * len(parent), f"The table of {name}", advice)
    return np.repeat(np.expand_dims(array, axis), len(parent), axis)


def averaged(
    array: Numbers, parents: Sequence[Variable], axis: int, surroundings: Surroundings
) -> Numbers:
    """An array without one parent's axis, weighted by that parent's chances given the others."""
    first = np.take(array, [0], axis=axis)
    if (array == first).all():
        return first.squeeze(axis)
    shares = surroundings.shares(parents[axis], [*parents[:axis], *parents[axis + 1 :]])
    shares = np.moveaxis(shares, -1, axis)
    shares = shares.reshape(shares.shape + (1,) * (array.ndim - shares.ndim))
    return floats((floats(array) * shares).sum(axis=axis))


def nearest_regression(
    shares: Floats,
    parameters: tuple[Floats, Floats, Floats],
    moments: Sequence[tuple[Floats, Floats]],
    kept: Sequence[int],
) -> tuple[float, Floats, float]:
    """The one regression on the `kept` parents that is nearest to a mixture of regressions.

    Each has a share, an intercept, slopes and a variance, and the moments of its parents. The
    answer has the mixture's mean and variance, and its covariance with each parent that is kept.
    """
    intercepts, slopes, variances = parameters
    usual, size = (shares @ slopes)[list(kept)], len(kept)
    means, covariance = [], np.zeros((size + 1, size + 1))
    for i, (mean, spread) in enumerate(moments):
        # The last row is what the usual slopes leave over, so a constant parent keeps its slope.
        rows = np.vstack([np.eye(len(mean))[list(kept)], slopes[i]])
        rows[-1, list(kept)] -= usual
        means.append(rows @ mean + np.append(np.zeros(size), intercepts[i]))
        covariance += shares[i] * (rows @ spread @ rows.T)
    centre = shares @ np.array(means)
    apart = np.array(means) - centre
    covariance += (apart.T * shares) @ apart
    scale = np.sqrt(covariance.diagonal()[:-1].clip(0))
    scale[scale <= 1e-12 * np.abs(centre[:-1])] = np.inf
    scaled = covariance[:-1, :-1] / np.outer(scale, scale)
    extra = np.linalg.pinv(scaled, 1e-12) @ (covariance[:-1, -1] / scale) / scale
    left = max(0.0, covariance[-1, -1] - extra @ covariance[:-1, -1])
    return centre[-1] - extra @ centre[:-1], usual + extra, float(shares @ variances + left)
