"""A graph as its observed variables see it, and the graphs that interventions leave."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Sequence

from priory.graphs.acyclic import AcyclicGraph, closure


class Projection:
    """The latent projection (Verma and Pearl), with each hidden cause kept as one group.

    A variable's parents are the observed variables that reach it through hidden ones alone. Two
    variables are confounded if they are in a group.
    """

    def __init__(self, graph: AcyclicGraph) -> None:
        self.hidden = frozenset(graph.positions(graph.hidden))
        self.parents: Sequence[Collection[int]] = graph.parent_indexes
        self.causes: dict[int, set[int]] = defaultdict(set)
        """For each variable, the topmost hidden ones that reach it through hidden ones alone."""
        self.groups: dict[int, list[int]] = defaultdict(list)
        """The reverse of `causes`, for observed variables."""
        self.rank = {v: place for place, v in enumerate(graph.topological_order)}
        if not self.hidden:
            return
        parents: list[Collection[int]] = list(graph.parent_indexes)
        self.parents = parents
        for v in graph.topological_order:
            if unseen := self.hidden.intersection(parents[v]):
                self.causes[v] = set().union(*(self.causes.get(u) or {u} for u in unseen))
                parents[v] = set(parents[v]).union(*(parents[u] for u in unseen)) - unseen
                for cause in () if v in self.hidden else self.causes[v]:
                    self.groups[cause].append(v)

    @classmethod
    def of(cls, graph: AcyclicGraph) -> "Projection":
        """The graph's projection, which is made once."""
        known: Projection | None = vars(graph).get("_projection")
        if known is None:
            known = vars(graph)["_projection"] = cls(graph)
        return known

    def ancestors(self, variables: Iterable[int], within: Container[int] | None = None) -> set[int]:
        """These variables, and those that lead to them without leaving `within`."""
        return closure(variables, self.parents, within)

    def district(self, variables: Iterable[int], within: Container[int]) -> set[int]:
        """These variables, and those that hidden causes link to them without leaving `within`."""
        found = set(variables)
        frontier, followed = list(found), set()
        while frontier:
            for cause in self.causes.get(frontier.pop(), ()):
                if cause not in followed:
                    followed.add(cause)
                    new = [v for v in self.groups[cause] if v not in found and v in within]
                    found.update(new)
                    frontier += new
        return found

    def in_order(self, variables: Iterable[int]) -> list[int]:
        """Parents first."""
        return sorted(variables, key=self.rank.__getitem__)


def without_arcs(
    graph: AcyclicGraph, tails: Collection[int], heads: Container[int] | None = None
) -> AcyclicGraph:
    """The graph with no arc from one of `tails` to one of `heads`, or to any variable."""
    parents = list(graph.parent_indexes)
    for child in {child for tail in tails for child in graph.child_indexes[tail]}:
        if heads is None or child in heads:
            parents[child] = tuple(parent for parent in parents[child] if parent not in tails)
    return AcyclicGraph.from_indexes(graph.names, parents)


def intervened(graph: AcyclicGraph, causes: Container[int]) -> AcyclicGraph:
    """The graph with no arc into these variables."""
    parents = (() if v in causes else own for v, own in enumerate(graph.parent_indexes))
    return AcyclicGraph.from_indexes(graph.names, parents)
