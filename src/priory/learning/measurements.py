"""Which measurements to cut into bins, given the graph: those that a Gaussian suits badly.

Bins give a density too: a bin's probability, spread over its width. So the two can be compared by
the density that each would give to rows that it has not seen, in every family that the choice
touches. A measurement that is normal within each class, or that a child follows closely, wins that.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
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
    """The measurements to cut next. A discrete variable's parents are cut too, or else turned."""
    free = {
        v: measurements[own.name] for v, own in enumerate(variables) if own.name in measurements
    }
    changes = []
    for v in (v for v, measurement in free.items() if not measurement.looks_normal):
        cut, families = (_turning if may_turn_arcs else _with_ancestors)(variables, graph, v)
        if cut <= free.keys() and len(cut) <= _MOST_CUT_TOGETHER:
            changes.append((cut, families))
    if not changes:
        return []
    densities = _Densities(variables, free, set().union(*(cut for cut, _ in changes)))
    densities.measure(
        parts,
        [densities.binned(f, some) for cut, own in changes for f in own for some in (cut, ())],
    )
    better: set[int] = set()
    for cut, families in changes:
        gain = sum(densities.of(densities.binned(f, cut)) - densities.of(f) for f in families)
        if gain > sum(_MARGIN * free[v].cases + math.sqrt(free[v].cases) for v in cut):
            better |= cut
    return [variables[v].name for v in sorted(better)]


def _with_ancestors(
    variables: Sequence[Variable], graph: Graph, v: int
) -> tuple[set[int], list[Family]]:
    cut = {u for u in graph.with_ancestors([v]) if variables[u].is_continuous}
    touched = cut.union(*(graph.child_indexes[u] for u in cut))
    return cut, [(*graph.parent_indexes[u], u) for u in sorted(touched)]


def _turning(variables: Sequence[Variable], graph: Graph, v: int) -> tuple[set[int], list[Family]]:
    """By the chain rule, a family is the variable first and then each continuous parent."""
    parents = graph.parent_indexes[v]
    chain = [u for u in parents if not variables[u].is_continuous]
    first = len(chain) + 1
    chain += [v, *(u for u in parents if variables[u].is_continuous)]
    turned = [tuple(chain[:end]) for end in range(first, len(chain) + 1)]
    return {v}, turned + [(*graph.parent_indexes[u], u) for u in graph.child_indexes[v]]


class _Densities:
    """Held-out log densities of families. Past the variables come binned copies of some of them."""

    def __init__(
        self, variables: Sequence[Variable], free: Mapping[int, Measurement], copied: Iterable[int]
    ) -> None:
        self._free, self._origins = free, [*range(len(variables)), *sorted(copied)]
        self._copies = {v: place for place, v in enumerate(self._origins)}
        self._variables = [*variables, *(free[v].binned() for v in self._origins[len(variables) :])]
        self._sizes = sizes_of(self._variables)
        self._statistics: dict[Family, Any] = {}

    def binned(self, family: Family, cut: Collection[int]) -> Family:
        return tuple([self._copies[v] if v in cut else v for v in family])

    def measure(self, parts: Parts[Examples], families: Iterable[Family]) -> None:
        sizes = self._sizes
        kept = [f for f in dict.fromkeys(families) if math.prod(sizes[v] for v in f) <= _MOST_CELLS]
        each = parts.map(partial(_statistics, self._variables, self._origins, kept))
        self._statistics = dict(zip(kept, each.total(_add), strict=True))

    def of(self, family: Family) -> float:
        if family not in self._statistics:
            return -math.inf
        found, measurement = self._statistics[family], self._free.get(self._origins[family[-1]])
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
