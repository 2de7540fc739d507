"""Cutting a numeric column into intervals, at given edges or at quantiles."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from priory.core.numbers import floats, read_count, read_numbers
from priory.data.examples import PartReader, Source
from priory.data.numeric import column_numbers
from priory.data.parts import Part
from priory.runtime.arrays import Floats
from priory.runtime.errors import ModelError

MOST_BINS = 1000

_MOST_VALUES = 1 << 17


class _Histogram(NamedTuple):
    """Distinct values and their weights. Too many are pooled by dropping their last bits.

    The outcome does not depend on how the rows were divided into parts.
    """

    values: Floats
    """The least value in each pool, ascending."""
    weights: Floats
    dropped_bits: int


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


def quantile_edges(
    source: Source, columns: Sequence[int], counts: Sequence[int]
) -> list[list[float]]:
    """For each column, values that cut it into about `count` bins of equal weight, none empty."""
    if not columns:
        return []
    histograms = source.parts.map(partial(_histograms, source.reader, columns)).total(_add)
    return list(map(_edges, histograms, counts))


def _edges(histogram: _Histogram, count: int) -> list[float]:
    values, weights, _ = histogram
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


def _histograms(reader: PartReader, columns: Sequence[int], part: Part) -> list[_Histogram]:
    weights = reader.weigh(part)
    weights = np.ones(part.block.rows) if weights is None else weights
    histograms = []
    for column in columns:
        numbers = column_numbers(part.cases, part.block, column, reader.missing)
        counted = ~np.isnan(numbers) & (weights > 0)
        histograms.append(_pooled(numbers[counted] + 0.0, weights[counted], 0))
    return histograms


def _add(some: list[_Histogram], others: list[_Histogram]) -> list[_Histogram]:
    return [
        _pooled(
            np.concatenate((one.values, other.values)),
            np.concatenate((one.weights, other.weights)),
            max(one.dropped_bits, other.dropped_bits),
        )
        for one, other in zip(some, others, strict=True)
    ]


def _pooled(values: Floats, weights: Floats, dropped_bits: int) -> _Histogram:
    if not len(values):
        return _Histogram(values, weights, dropped_bits)
    order = values.argsort()
    values, weights = values[order], weights[order]
    changes = values.view(np.uint64)[1:] ^ values.view(np.uint64)[:-1]
    while np.count_nonzero(changes >> np.uint64(dropped_bits)) >= _MOST_VALUES:
        dropped_bits += 2
    firsts = np.append(0, np.flatnonzero(changes >> np.uint64(dropped_bits)) + 1)
    return _Histogram(values[firsts], np.add.reduceat(weights, firsts), dropped_bits)
