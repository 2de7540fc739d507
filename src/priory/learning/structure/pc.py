"""The PC algorithm (Spirtes, Glymour and Scheines), in its order-independent form.

At each size of conditioning set, all tests are run before any edge goes (Colombo and Maathuis,
2014), and a pair keeps the set that separates it with the highest p-value.
"""

import math
from collections.abc import Iterator
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from priory.core.variable import Names
from priory.data.examples import Examples
from priory.graphs.graph import Graph
from priory.graphs.partly_directed import GrowingGraph, Pair, PartlyDirectedGraph
from priory.learning.structure.independence import IndependenceTests
from priory.learning.structure.parents import Constraints
from priory.learning.structure.scores import MOST_PARENTS, as_set, members
from priory.runtime.arrays import Flags, Ints, starts
from priory.runtime.progress import progress

ALPHA = 0.01
MOST_SETS = 500
"""For an edge, at one end and of one size. Past it, only the strongest neighbours are tried."""

_MOST_RETESTED = 4
_TESTS_AT_ONCE = 1 << 16


class Discovery(NamedTuple):
    """A graph that has the independences found, and the set that separated each other pair."""

    graph: Graph
    is_dependent: Flags
    """For each pair, whether a test given nothing said so, or the user required their arc."""
    separators: dict[Pair, tuple[int, ...]]
    """By pairs in ascending order."""

    def separating_set(self, x: str, y: str) -> tuple[str, ...] | None:
        """The names in the set that separated two variables, if any did."""
        a, b = sorted(self.graph.names.distinct_indexes([x, y]))
        given = self.separators.get((a, b), None if self.is_dependent[a, b] else ())
        return None if given is None else tuple(self.graph.variables[v] for v in given)


def pc(
    names: Names, examples: Examples, sizes: Ints, constraints: Constraints, alpha: float
) -> Discovery:
    """Remove each edge that some test finds no dependence for, and then direct what is left."""
    measured = as_set(examples.continuous)
    forbidden = [
        own if measured >> v & 1 else own | measured for v, own in enumerate(constraints.forbidden)
    ]
    constraints = constraints._replace(forbidden=forbidden)
    skeleton = _Skeleton(IndependenceTests(examples, sizes), constraints, alpha)
    with progress("Testing independences") as show:
        for size in range(1, MOST_PARENTS + 1):
            if not skeleton.thin(size):
                break
            show(size)
    graph = _directed(names, skeleton, constraints)
    strongest = (
        sorted(own, key=lambda v: (~constraints.required[child] >> v & 1, -skeleton.ties[child, v]))
        for child, own in enumerate(graph.parent_indexes)
    )
    parents = (tuple(sorted(own[: constraints.max_parents])) for own in strongest)
    return Discovery(Graph.from_indexes(names, parents), skeleton.is_dependent, skeleton.separators)


class _Skeleton:
    """Each variable's set of neighbours, at first all those that it depends on."""

    def __init__(self, tests: IndependenceTests, constraints: Constraints, alpha: float) -> None:
        self._tests, self.alpha, self._required = tests, alpha, constraints.required
        count, forbidden = len(constraints.required), constraints.forbidden
        self.separators: dict[Pair, tuple[int, ...]] = {}
        self.near, self.ties = [0] * count, np.zeros((count, count))
        """`ties` has the strength of each pair's dependence, given nothing."""
        pairs = np.column_stack(np.triu_indices(count, 1))
        statistics, degrees, p_values = tests.run(pairs)
        strengths = tests.strengths(pairs, statistics, degrees)
        self.ties[pairs[:, 0], pairs[:, 1]] = self.ties[pairs[:, 1], pairs[:, 0]] = strengths
        required = [(a, b) for b, own in enumerate(self._required) for a in members(own)]
        self.barred: set[Pair] = set()
        """The dependent pairs that may not be linked."""
        self.is_dependent = np.zeros((count, count), bool)
        for a, b in pairs[p_values <= alpha].tolist() + list(map(sorted, required)):
            self.is_dependent[a, b] = True
            if forbidden[a] >> b & forbidden[b] >> a & 1:
                self.barred.add((a, b))
            else:
                self.near[a] |= 1 << b
                self.near[b] |= 1 << a

    @property
    def edges(self) -> list[Pair]:
        """Each pair of neighbours, ascending."""
        return [(a, b) for a, own in enumerate(self.near) for b in members(own >> a << a)]

    def thin(self, size: int) -> bool:
        """Remove the edges that a set of this size separates. False if there was none to try."""
        required, is_tried = self._required, False
        open_edges = [
            (a, b) for a, b in self.edges if not (required[a] >> b | required[b] >> a) & 1
        ]
        for (a, b), p_value, given in list(self.best_sets(open_edges, size)):
            is_tried = True
            if p_value > self.alpha:
                self.near[a] ^= 1 << b
                self.near[b] ^= 1 << a
                self.separators[a, b] = given
        return is_tried

    def best_sets(
        self, pairs: list[Pair], size: int
    ) -> Iterator[tuple[Pair, float, tuple[int, ...]]]:
        """For each pair that has sets of this size among its neighbours, the highest p-value."""
        branches = cache(self._branches)
        waiting: dict[Pair, Ints] = {}
        count = 0
        for a, b in pairs:
            ends = {
                sum(own for own in branches(v) if own >> w & 1) & self.near[v] & ~(1 << w)
                for v, w in ((a, b), (b, a))
            }
            sides = [self._sets(a, b, own, size) for own in sorted(ends) if own.bit_count() >= size]
            if sides:
                waiting[a, b] = np.concatenate(sides)
                count += len(waiting[a, b])
            if count > _TESTS_AT_ONCE:
                yield from self._tested(waiting)
                waiting, count = {}, 0
        yield from self._tested(waiting) if waiting else ()

    def _tested(self, sets: dict[Pair, Ints]) -> Iterator[tuple[Pair, float, tuple[int, ...]]]:
        counts = list(map(len, sets.values()))
        scopes = np.hstack((np.repeat(list(sets), counts, axis=0), np.vstack(list(sets.values()))))
        _, degrees, p_values = self._tests.run(scopes)
        p_values[degrees == 0] = 0  # The set leaves nothing to vary, which shows no independence.
        owners = np.repeat(np.arange(len(counts)), counts)
        best = np.lexsort((-p_values, owners))[starts(counts)[:-1]]
        return zip(
            sets, p_values[best].tolist(), map(tuple, scopes[best, 2:].tolist()), strict=True
        )

    def _sets(self, a: int, b: int, candidates: int, size: int) -> Ints:
        listed, most = members(candidates), _most_candidates(size)
        if len(listed) > most:
            listed = sorted(
                sorted(listed, key=lambda v: -min(self.ties[a, v], self.ties[b, v]))[:most]
            )
        return np.array(listed, np.int64)[_subsets(len(listed), size)]

    def _branches(self, variable: int) -> list[int]:
        """The parts that its neighbours fall into without it. Only a neighbour in another
        variable's part lies on a path to that, and so can help to separate the two."""
        branches, left = [], self.near[variable]
        while left:
            reached = fresh = left & -left
            while fresh:
                beside = 0
                for v in members(fresh):
                    beside |= self.near[v]
                fresh = beside & ~reached & ~(1 << variable)
                reached |= fresh
            branches.append(reached)
            left &= ~reached
        return branches


def _directed(names: Names, skeleton: _Skeleton, constraints: Constraints) -> Graph:
    """Direct what the user settled, then the colliders, the surest first, and then the rest."""
    growing, edges = GrowingGraph(len(skeleton.near)), skeleton.edges
    arcs = [arc for edge in edges for arc in (edge, edge[::-1]) if constraints.orients(*arc)]
    for a, b in sorted(arcs, key=lambda arc: ~constraints.required[arc[1]] >> arc[0] & 1):
        growing.add(a, b)
    dropped = {(min(arc), max(arc)) for arc in arcs}  # Directed now, or barred by a cycle.
    for a, child, b in _colliders(skeleton):
        pair = ((a, child), (b, child))
        if all(growing.allows(*arc) and not constraints.orients(*arc[::-1]) for arc in pair):
            for arc in pair:
                growing.add(*arc)
    loose = [e for e in edges if e not in dropped and growing.arcs.isdisjoint((e, e[::-1]))]
    return PartlyDirectedGraph(names, growing.arcs, loose).extension()


def _colliders(skeleton: _Skeleton) -> list[tuple[int, int, int]]:
    """Each pair that is not linked, around a shared neighbour that does not help to separate it.

    The set that removed an edge was only the first that would do. So the pair is tested again, on
    every set of its final neighbours, and the best decides (Ramsey's PC-Max, 2016).
    """
    near = skeleton.near
    triples = [
        (a, child, b)
        for child, own in enumerate(near)
        for a, b in combinations(members(own), 2)
        if not near[a] >> b & 1 and (a, b) not in skeleton.barred
    ]
    best: dict[Pair, tuple[float, tuple[int, ...]]] = {}
    pairs = sorted({(a, b) for a, _, b in triples})
    for size in range(_MOST_RETESTED + 1):
        for pair, p_value, given in skeleton.best_sets(pairs, size):
            if p_value > best.get(pair, (skeleton.alpha,))[0]:
                best[pair] = p_value, given
    skeleton.separators |= {pair: given for pair, (_, given) in best.items()}
    found = [(a, c, b) for a, c, b in triples if c not in skeleton.separators.get((a, b), ())]
    return sorted(found, key=lambda abc: -min(skeleton.ties[abc[1], abc[::2]]))


@cache
def _most_candidates(size: int) -> int:
    return max(n for n in range(size, MOST_SETS + 1) if math.comb(n, size) <= MOST_SETS)


@cache
def _subsets(count: int, size: int) -> Ints:
    return np.array(list(combinations(range(count), size)), np.int64)
