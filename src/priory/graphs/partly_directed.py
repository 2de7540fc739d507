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
