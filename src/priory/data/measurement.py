"""A column of many numbers, which may stay continuous or be cut into bins."""

from functools import cached_property

import numpy as np

from priory.core.intervals import interval_labels
from priory.core.variable import Variable
from priory.data.bins import Histogram, quantile_edges, resolution, usual_bin_count
from priory.runtime.arrays import Floats

_MOST_SKEW, _MOST_KURTOSIS, _MOST_TIED = 0.5, 1.0, 0.15
_FINEST = 1e-3  # Of a standard deviation. It bounds what exact ties add to a density.


class Measurement:
    """What the column's own numbers tell about that choice."""

    def __init__(self, name: str, numbers: Histogram) -> None:
        self._name, self._numbers = name, numbers
        values, weights, _ = numbers
        self.cases = float(weights.sum())
        gaps = values - (weights * values).sum() / (self.cases or 1)
        self._sd = float(np.sqrt((weights * gaps * gaps).sum() / (self.cases or 1)))
        gaps /= self._sd or 1
        cubes = weights * gaps * gaps * gaps
        self.looks_normal = bool(
            abs(cubes.sum()) <= _MOST_SKEW * self.cases
            and abs((cubes * gaps).sum() - 3 * self.cases) <= _MOST_KURTOSIS * self.cases
            and weights.max() <= _MOST_TIED * self.cases
        )
        """Whether it is so near to normal that bins need not be tried."""

    def binned(self, more: int = 0) -> Variable:
        """The variable, with the usual bins or some more."""
        return Variable(self._name, interval_labels(self._edges(more)))

    @cached_property
    def step(self) -> float:
        """How finely the numbers are told apart."""
        return max(resolution(self._numbers.values), _FINEST * self._sd)

    @cached_property
    def log_widths(self) -> Floats:
        """The entropy of a number within each usual bin: uniform, or exponential in a tail."""
        values, weights = (array[self._numbers.weights > 0] for array in self._numbers[:2])
        cuts = values.searchsorted(self._edges(0))
        widths = []
        for own, counts in zip(np.split(values, cuts), np.split(weights, cuts), strict=True):
            mean, ends = np.average(own, weights=counts), (own[0], own[-1])
            room = (own[-1] - own[0]) * (1 + 2 / max(counts.sum(), 1))  # New rows reach further.
            widths.append(min(room, np.e * min(abs(mean - end) for end in ends)) + self.step)
        logs: Floats = np.log(np.maximum(widths, 1e-300))
        return logs

    def _edges(self, more: int) -> list[float]:
        return quantile_edges(self._numbers, usual_bin_count(self.cases) + more)
