"""Graphs in which some edges have no direction, such as all that data can tell of a structure."""

from collections import deque
from collections.abc import Iterable
from itertools import combinations

from priory.core.variable import Names
from priory.display.blocks import SHOWN_ROWS, Block, Grid
from priory.display.showable import Showable
from priory.graphs.graph import Graph
from priory.runtime.immutable import Immutable

Pair = tuple[int, int]


class GrowingGraph:
    """Arcs that come one at a time, and are turned away if they would close a cycle."""

    def __init__(self, count: int) -> None:
        self.arcs: set[Pair] = set()
        self._below = [1 << v for v in range(count)]  # Each variable and its descendants, as bits.

    def allows(self, parent: int, child: int) -> bool:
        """Whether the arc would close no cycle."""
        return not self._below[child] >> parent & 1

    def add(self, parent: int, child: int) -> bool:
        """Add an arc if it is allowed, and say whether it was."""
        if is_allowed := self.allows(parent, child):
            below = self._below[child]
            self._below = [own | below if own >> parent & 1 else own for own in self._below]
            self.arcs.add((parent, child))
        return is_allowed


class PartlyDirectedGraph(Immutable, Showable):
    """Arcs, and edges that may point either way. Both are pairs of positions among `names`."""

    def __init__(self, names: Names, arcs: Iterable[Pair], edges: Iterable[Pair]) -> None:
        self.names = names
        self.arcs = frozenset(arcs)
        self.edges = frozenset((min(edge), max(edge)) for edge in edges)

    @classmethod
    def equivalence_class(cls, graph: Graph, known: Iterable[Pair] = ()) -> "PartlyDirectedGraph":
        """What all the graphs with the same independences, and the `known` arcs, have in common."""
        every = {(a, b) for b, parents in enumerate(graph.parent_indexes) for a in parents}
        arcs = set(known)
        for child, parents in enumerate(graph.parent_indexes):
            for one, other in combinations(parents, 2):
                if (one, other) not in every and (other, one) not in every:
                    arcs |= {(one, child), (other, child)}
        return cls(graph.names, arcs, every - arcs).completed()

    def completed(self) -> "PartlyDirectedGraph":
        """With every edge directed whose other direction would make a cycle or a new collider."""
        parents: list[set[int]] = [set() for _ in self.names.labels]
        loose: list[set[int]] = [set() for _ in parents]
        near: list[set[int]] = [set() for _ in parents]
        for a, b in self.arcs:
            parents[b].add(a)
        for pairs, neighbours in ((self.edges, loose), (self.arcs | self.edges, near)):
            for a, b in pairs:
                neighbours[a].add(b)
                neighbours[b].add(a)

        def is_forced(a: int, b: int) -> bool:
            """Meek's four rules (1995), in order."""
            beside = parents[b] & near[a]
            return (
                not parents[a] <= near[b]
                or any(a in parents[c] for c in beside)
                or any(d not in near[c] for c, d in combinations(beside & loose[a], 2))
                or any(parents[c] & near[a] - near[b] for c in beside)
            )

        waiting = deque(sorted(self.edges))
        while waiting:
            pair = waiting.popleft()
            for a, b in (pair, pair[::-1]):
                if b in loose[a] and is_forced(a, b):
                    loose[a].remove(b)
                    loose[b].remove(a)
                    parents[b].add(a)
                    # Each rule reads only arcs that touch the edge or a neighbour of its ends.
                    waiting += [(v, w) for v in {a, b, *near[b]} for w in loose[v]]
        arcs = ((a, b) for b, own in enumerate(parents) for a in own)
        return PartlyDirectedGraph(
            self.names, arcs, ((a, b) for a, own in enumerate(loose) for b in own)
        )

    def extension(self, preferred: Iterable[Pair] = ()) -> Graph:
        """A graph with these arcs, in which the edges add no collider if that can be avoided.

        Variables are taken off the end one by one (Dor and Tarsi, 1992). Where there is a choice,
        edges run as they do in `preferred`.
        """
        count, wanted = len(self.names.labels), set(preferred)
        near: list[set[int]] = [set() for _ in range(count)]
        for a, b in self.arcs | self.edges:
            near[a].add(b)
            near[b].add(a)

        def cost(last: int) -> tuple[int, ...]:
            loose = [v for v in near[last] if self.is_undirected(v, last)]
            children = sum((last, v) in self.arcs for v in near[last])
            colliders = sum(len(near[last] - near[v]) - 1 for v in loose)
            return children, colliders, sum((last, v) in wanted for v in loose), -last

        costs = {v: cost(v) for v in range(count)}
        while costs:
            del costs[last := min(costs, key=costs.__getitem__)]
            for v in near[last]:  # What is left of its neighbours are its parents.
                near[v].remove(last)
            costs |= {v: cost(v) for v in near[last]}
        return Graph.from_indexes(self.names, (tuple(sorted(own)) for own in near))

    def is_undirected(self, a: int, b: int) -> bool:
        """Whether an edge with no direction joins these two."""
        return (min(a, b), max(a, b)) in self.edges

    def blocks(self) -> list[Block]:
        """A row for each arc, and then each edge."""
        names = self.names.labels
        links = [("->", pair) for pair in sorted(self.arcs)] + [
            ("-", p) for p in sorted(self.edges)
        ]
        rows = [(names[a], mark, names[b]) for mark, (a, b) in links[:SHOWN_ROWS]]
        return [Grid(("From", "", "To"), rows, len(links) - len(rows))]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PartlyDirectedGraph) and self._named() == other._named()

    def __hash__(self) -> int:
        return hash(self._named())

    def _named(self) -> tuple[frozenset[object], ...]:
        names = self.names.labels
        arcs = frozenset((names[a], names[b]) for a, b in self.arcs)
        return (
            frozenset(names),
            arcs,
            frozenset(frozenset((names[a], names[b])) for a, b in self.edges),
        )
