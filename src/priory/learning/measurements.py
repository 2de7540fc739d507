"""Which measurements to cut into bins, given the graph: those that a Gaussian suits badly.

Bins give a density too: a bin's probability, spread over its width. So the two can be compared by
the density that each would give to rows that it has not seen, in every family that the choice
touches. A measurement that is normal within each class, or that a child follows closely, wins that.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from priory.core.variable import Variable
from priory.data.cell_moments import CellMoments
from priory.data.columns import Columns
from priory.data.counting import Families
from priory.data.distinct import code_type
from priory.data.examples import Examples, Source, sizes_of
from priory.data.measurement import Measurement
from priory.data.parts import Parts
from priory.graphs.graph import Graph
from priory.learning.regression import regress
from priory.runtime.errors import ModelError

Family = tuple[int, ...]
"""Some parents, and then their child."""

_MARGIN = 0.2  # In log density for each row. A uniform column would gain 0.18.
_PSEUDO_COUNT = 0.5
_MOST_CELLS, _MOST_CUT_TOGETHER = 20_000, 32


def suited_to_graph(source: Source, columns: Columns, graph: Graph) -> Columns:
    """The columns, with bins wherever a discrete variable depends on a measurement or bins win."""
    if not columns.measurements:
        return columns
    columns = columns.with_bins(above_discrete(columns.variables, graph))
    while True:
        parts = source.examples(columns.variables)
        better = better_as_bins(parts, columns.variables, columns.measurements, graph)
        if not better:
            return columns
        columns = columns.with_bins(better)


def as_classes(columns: Columns, target: str) -> Columns:
    """The columns, with states for the one that is to be classified."""
    columns = columns.with_bins([target])
    if columns.variables[columns.names.index(target)].is_continuous:
        raise ModelError(f"{target} is the target, so it needs states or bins, not a Gaussian.")
    return columns


def above_discrete(variables: Sequence[Variable], graph: Graph) -> list[str]:
    """The continuous variables on which a discrete one depends."""
    above = graph.with_ancestors([v for v, own in enumerate(variables) if not own.is_continuous])
    return [variables[v].name for v in sorted(above) if variables[v].is_continuous]


def in_bins(examples: Examples, variables: Sequence[Variable]) -> Examples:
    """The cases, with codes in place of the numbers of the variables that now have bins."""
    codes = examples.codes.astype(code_type(max(sizes_of(variables))))
    for v, numbers in zip(examples.continuous, examples.numbers, strict=True):
        if intervals := variables[v].labels.intervals:
            codes[v] = np.where(codes[v] < 0, -1, intervals.locate(numbers))
    kept = [row for row, v in enumerate(examples.continuous) if variables[v].is_continuous]
    if not kept:
        return Examples(codes, examples.weights)
    continuous = tuple(examples.continuous[row] for row in kept)
    return Examples(codes, examples.weights, examples.numbers[kept], continuous)


def better_as_bins(
    parts: Parts[Examples],
    variables: Sequence[Variable],
    measurements: Mapping[str, Measurement],
    graph: Graph,
    *,
    may_turn_arcs: bool = False,
) -> list[str]:
    """The measurements to cut next. Their parents are cut too, unless the arcs may be turned."""
    free = {
        v: measurements[own.name] for v, own in enumerate(variables) if own.name in measurements
    }
    changes = []
    for v in (v for v, measurement in free.items() if not measurement.looks_normal):
        above = (v,) if may_turn_arcs else graph.with_ancestors([v])
        cut = {u for u in above if variables[u].is_continuous}
        if cut <= free.keys() and len(cut) <= _MOST_CUT_TOGETHER:
            touched = sorted(cut.union(*(graph.child_indexes[u] for u in cut)))
            families = [(*graph.parent_indexes[u], u) for u in touched]
            changes.append((cut, [(f, _once_cut(f, cut, free, len(variables))) for f in families]))
    if not changes:
        return []
    densities = _Densities(
        variables, free, parts, {f for _, own in changes for pair in own for f in pair}
    )
    better: set[int] = set()
    for cut, pairs in changes:
        gain = 0.0
        for before, after in pairs:  # What a child gains from its parent's bins is mostly overfit.
            change = densities.of(after) - densities.of(before)
            gain += change if before[-1] in cut else min(change, 0)
        if gain > sum(_MARGIN * free[v].cases + math.sqrt(free[v].cases) for v in cut):
            better |= cut
    return [variables[v].name for v in sorted(better)]


def _once_cut(family: Family, cut: Collection[int], free: Collection[int], count: int) -> Family:
    """The family once some are cut, where `count` + v stands for the variable v in bins."""
    binned = free if family[-1] in cut else cut
    return tuple([count + v if v in binned else v for v in family])


class _Densities:
    """The held-out log densities of some families, in which a measurement may be in bins."""

    def __init__(
        self,
        variables: Sequence[Variable],
        free: Mapping[int, Measurement],
        parts: Parts[Examples],
        families: Collection[Family],
    ) -> None:
        self._free, self._count = free, len(variables)
        used = sorted({v for family in families for v in family})
        read = [variables[v] if v < self._count else free[v - self._count].binned() for v in used]
        self._sizes = sizes = dict(zip(used, sizes_of(read), strict=True))
        kept = [own for own in families if math.prod(sizes[v] for v in own) <= _MOST_CELLS]
        places = {v: place for place, v in enumerate(used)}
        placed = [tuple(map(places.__getitem__, family)) for family in kept]
        each = parts.map(partial(_statistics, read, [v % self._count for v in used], placed))
        self._statistics = dict(zip(kept, each.total(_add), strict=True))

    def of(self, family: Family) -> float:
        if family not in self._statistics:
            return -math.inf
        found, measurement = self._statistics[family], self._free.get(family[-1] % self._count)
        if isinstance(found, CellMoments):
            fitted, least = regress(found), measurement.step**2 / 12 if measurement else 0.0
            least = max(least, 1e-12 * fitted.variances.max(), 1e-300)
            fitted = fitted._replace(variances=np.maximum(fitted.variances, least))
            optimism = np.count_nonzero(found.weights) * (found.means.shape[1] + 1)  # As in AIC.
            return fitted.log_likelihood(found) - int(optimism)
        assert measurement is not None
        counts = found.reshape(-1, self._sizes[family[-1]])
        others = np.maximum(counts - 1, 0) + _PSEUDO_COUNT  # Each case is left out in turn.
        totals = np.maximum(counts.sum(axis=1, keepdims=True) - 1, 0) + _PSEUDO_COUNT * len(
            counts.T
        )
        return float((counts * (np.log(others / totals) - measurement.log_widths)).sum())


def _statistics(
    variables: Sequence[Variable], origins: list[int], families: list[Family], examples: Examples
) -> list[Any]:
    examples, sizes = in_bins(examples.of(origins), variables), sizes_of(variables)
    return [
        CellMoments.of_family(examples, sizes, family)
        if variables[family[-1]].is_continuous
        else Families.of(sizes, [family]).tabulate(examples)
        for family in families
    ]


def _add(some: list[Any], others: list[Any]) -> list[Any]:
    pairs = zip(some, others, strict=True)
    return [a.plus(b) if isinstance(a, CellMoments) else a + b for a, b in pairs]
