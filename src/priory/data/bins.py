"""Cutting a numeric column into intervals, at given edges or at quantiles."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from priory.core.numbers import floats, read_count, read_numbers
from priory.runtime.arrays import Floats
from priory.runtime.errors import ModelError

MOST_BINS = 1000

_MOST_VALUES = 1 << 17


class Histogram(NamedTuple):
    """Distinct values and their weights. Too many are pooled by dropping their last bits.

    The outcome does not depend on how the rows were divided into parts.
    """

    values: Floats
    """The least value in each pool, ascending."""
    weights: Floats
    dropped_bits: int

    @classmethod
    def of(cls, values: Floats, weights: Floats | None, dropped_bits: int = 0) -> "Histogram":
        """The histogram of finite values in any order."""
        if weights is None:
            values, weights = np.sort(values) + 0.0, np.ones(len(values))
        else:
            order = values.argsort()
            values, weights = values[order] + 0.0, weights[order]
        changes = values.view(np.uint64)[1:] ^ values.view(np.uint64)[:-1]
        if not dropped_bits and len(values) <= _MOST_VALUES and changes.all():
            return cls(values, weights, 0)
        if not len(values):
            return cls(values, weights, dropped_bits)
        while np.count_nonzero(changes >> np.uint64(dropped_bits)) >= _MOST_VALUES:
            dropped_bits += 2
        firsts = np.append(0, np.flatnonzero(changes >> np.uint64(dropped_bits)) + 1)
        return cls(values[firsts], np.add.reduceat(weights, firsts), dropped_bits)

    def plus(self, other: "Histogram") -> "Histogram":
        """The histogram of both sets of values."""
        if not (len(self.values) and len(other.values)):
            return self if len(self.values) else other
        return Histogram.of(
            np.concatenate((self.values, other.values)),
            np.concatenate((self.weights, other.weights)),
            max(self.dropped_bits, other.dropped_bits),
        )


def read_cut(name: str, cut: object) -> int | list[float]:
    """A number of bins, or the edges between them."""
    if isinstance(cut, str) or not isinstance(cut, Iterable):
        count = read_count(cut, f"The number of bins for {name}", 2)
        if count > MOST_BINS:
            raise ModelError(f"{name} can have at most {MOST_BINS:,} bins, not {count:,}.")
        return count
    finite = [edge for edge in cut if not np.isscalar(edge) or edge not in (-np.inf, np.inf)]
    edges = floats(read_numbers(finite, f"The edges of {name}"))
    if edges.ndim != 1 or not 0 < len(edges) < MOST_BINS or (np.diff(edges) <= 0).any():
        raise ModelError(f"Give {name} from 1 to {MOST_BINS - 1} edges, in ascending order.")
    return list(edges.tolist())


def usual_bin_count(cases: float) -> int:
    """How many bins a measurement gets by default. Six predicted best on eleven real tables."""
    return min(max(int(cases // 20), 3), 6)


def quantile_edges(histogram: Histogram, count: int) -> list[float]:
    """Values that cut a column into about `count` bins of equal weight, none empty."""
    values, weights = (array[histogram.weights > 0] for array in histogram[:2])
    if len(values) <= count:
        return list(values[1:].tolist())
    below = np.cumsum(weights)  # The weight below a cut just after each value.
    cuts = [-1]
    for left in range(count, 1, -1):  # What a heavy value leaves is shared among the bins left.
        first = cuts[-1] + 1
        done = below[first - 1] if first else 0.0
        choices = below[first : len(values) - left + 1]
        cuts.append(first + int(np.abs(choices - done - (below[-1] - done) / left).argmin()))
    return [float(values[cut + 1]) for cut in cuts[1:]]


def resolution(ascending: Floats) -> float:
    """The step to which some numbers seem to be rounded, or 0 if they do not differ."""
    gaps = np.diff(ascending)
    steps = gaps[gaps > 1e-12 * np.abs(ascending[1:])]  # 0.1 + 0.2 is 0.3.
    return float(steps.min()) if len(steps) else 0.0
