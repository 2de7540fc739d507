"""A directed acyclic graph, and the independences that it asserts."""

from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property
from heapq import heappop, heappush
from typing import TYPE_CHECKING, Any, Self

from priory.core.labels import plain
from priory.core.variable import Names, check_name
from priory.display.blocks import SHOWN_ROWS, Block, Grid
from priory.display.showable import Showable
from priory.runtime.errors import ModelError
from priory.runtime.immutable import Immutable

if TYPE_CHECKING:
    from priory.display.worked import Worked
    from priory.graphs.comparison import GraphDifference

Name = str | int
OneOrMore = Name | Iterable[Name]


class Graph(Immutable, Showable):
    """A structure without numbers: arcs from parent to child, and any variables that have none.

    A whole number serves as a name, and stands for its text, as a frame's default heading does.

    >>> graph = Graph([("A", "C"), ("B", "C")])
    >>> graph.d_separated("A", "B"), graph.d_separated("A", "B", given=["C"])
    (True, False)
    """

    def __init__(
        self, edges: Iterable[Sequence[Name]] = (), variables: Iterable[Name] = ()
    ) -> None:
        parents: dict[str, dict[str, None]] = {_read_name(name): {} for name in variables}
        for edge in edges:
            if not isinstance(edge, tuple | list) or len(edge) != 2:
                raise ModelError(f"An arc is a pair (parent, child), not {edge!r}.")
            parent, child = map(_read_name, edge)
            parents.setdefault(parent, {})
            parents.setdefault(child, {})[parent] = None
        names = Names(parents)
        self._link(names, [tuple(map(names.index, own)) for own in parents.values()])

    @classmethod
    def from_indexes(cls, names: Names, parents: Iterable[tuple[int, ...]]) -> Self:
        """The graph in which each variable has the parents at these positions."""
        graph = cls.__new__(cls)
        graph._link(names, parents)
        return graph

    def _link(self, names: Names, parents: Iterable[tuple[int, ...]]) -> None:
        self.names = names
        self.variables = names.labels
        self.parent_indexes = tuple(parents)
        children: list[list[int]] = [[] for _ in self.variables]
        for child, own in enumerate(self.parent_indexes):
            for parent in own:
                children[parent].append(child)
        self.child_indexes = tuple(map(tuple, children))
        self.topological_order = self._parents_first()

    @cached_property
    def edges(self) -> tuple[tuple[str, str], ...]:
        """Every arc, as (parent, child)."""
        return tuple((parent, child) for child in self.variables for parent in self.parents(child))

    def parents(self, variable: Name) -> tuple[str, ...]:
        """The variable's parents, in the order given."""
        return self._named(self.parent_indexes[self.names.index(variable)])

    def children(self, variable: Name) -> tuple[str, ...]:
        """The variable's children, in the order declared."""
        return self._named(self.child_indexes[self.names.index(variable)])

    def markov_blanket(self, variable: Name) -> set[str]:
        """Parents, children and the children's other parents: given them, nothing else matters."""
        own = self.names.index(variable)
        blanket = {*self.parent_indexes[own], *self.child_indexes[own]}
        blanket.update(*(self.parent_indexes[child] for child in self.child_indexes[own]))
        return set(self._named(blanket - {own}))

    def d_separated(self, x: OneOrMore, y: OneOrMore, given: OneOrMore = ()) -> bool:
        """Whether the graph makes `x` independent of `y` once `given` is known.

        Each may be one variable or several. A variable that is given is independent of all.
        """
        sources, targets, observed = map(self.positions, (x, y, given))
        return self.d_connected(sources, set(observed)).isdisjoint(targets)

    def compare(self, other: "Graph") -> "GraphDifference":
        """The arcs that are `missing`, `extra` or `reversed` beside `other`, and the `shd`."""
        from priory.graphs.comparison import compare

        return compare(self, other)

    def explain_d_separation(self, x: OneOrMore, y: OneOrMore, given: OneOrMore = ()) -> "Worked":
        """Each path between `x` and `y`, and why it is active or blocked."""
        from priory.graphs.worked import explain_d_separation

        return explain_d_separation(self, x, y, given)

    def explain_markov_blanket(self, variable: Name) -> "Worked":
        """The variable's parents, children and co-parents."""
        from priory.graphs.worked import explain_markov_blanket

        return explain_markov_blanket(self, variable)

    def explain_factorisation(self) -> "Worked":
        """The joint distribution as a product. The answer maps each variable to its parents."""
        from priory.graphs.worked import explain_factorisation

        return explain_factorisation(self)

    def explain_free_parameters(self, states: int | Mapping[Any, Any] = 2) -> "Worked":
        """How many numbers each table takes, and the full joint.

        `states` is how many every variable has, or a mapping in which those left out have 2.
        """
        from priory.graphs.sizes import read_sizes
        from priory.graphs.worked import explain_free_parameters

        return explain_free_parameters(self, read_sizes(self.names, states))

    def explain_elimination(
        self,
        query: OneOrMore,
        given: OneOrMore = (),
        order: OneOrMore | None = None,
        states: int | Mapping[Any, Any] = 2,
    ) -> "Worked":
        """The factors that variable elimination makes: each `.variable`, `.scope` and `.size`.

        Those in `order` go first, and the planner places any others.
        """
        from priory.graphs.sizes import read_sizes
        from priory.graphs.worked_elimination import explain_elimination

        return explain_elimination(self, query, given, order, read_sizes(self.names, states))

    def positions(self, variables: OneOrMore | None) -> list[int]:
        """Where one variable is, or each of several. None and "" name none."""
        is_empty = variables is None or (isinstance(variables, str) and not variables)
        return [] if is_empty else self.names.indexes(variables)

    def d_connected(self, sources: Iterable[int], observed: Container[int]) -> set[int]:
        """The unobserved variables that an active path reaches (Shachter's Bayes-ball)."""
        sent_up: set[int] = set()
        sent_down: set[int] = set()
        balls = [(source, True) for source in sources if source not in observed]
        while balls:
            node, from_child = balls.pop()
            is_observed = node in observed
            if from_child != is_observed and node not in sent_up:
                sent_up.add(node)
                balls += [(parent, True) for parent in self.parent_indexes[node]]
            if not is_observed and node not in sent_down:
                sent_down.add(node)
                balls += [(child, False) for child in self.child_indexes[node]]
        return sent_down

    def with_ancestors(self, indexes: Iterable[int]) -> set[int]:
        """These variables and all that lead to them."""
        return _closure(indexes, self.parent_indexes)

    def with_descendants(self, indexes: Iterable[int]) -> set[int]:
        """These variables and all that they lead to."""
        return _closure(indexes, self.child_indexes)

    def blocks(self) -> list[Block]:
        """Each variable beside its parents."""
        rows = [(name, ", ".join(self.parents(name))) for name in self.variables[:SHOWN_ROWS]]
        return [Grid(("Variable", "Parents"), rows, len(self.variables) - len(rows))]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and self._as_sets() == other._as_sets()

    def __hash__(self) -> int:
        return hash(self._as_sets())

    def _as_sets(self) -> tuple[frozenset[str], frozenset[tuple[str, str]]]:
        return frozenset(self.variables), frozenset(self.edges)

    def _named(self, indexes: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.variables[index] for index in indexes)

    def _parents_first(self) -> tuple[int, ...]:
        """The declared order, with each variable held back until its parents have come."""
        waiting = [len(parents) for parents in self.parent_indexes]
        ready = [node for node, count in enumerate(waiting) if not count]
        order = []
        while ready:
            order.append(heappop(ready))
            for child in self.child_indexes[order[-1]]:
                waiting[child] -= 1
                if not waiting[child]:
                    heappush(ready, child)
        if len(order) < len(waiting):
            cycle = self._named(self._cycle(waiting))
            raise ModelError(
                f"The arcs form a cycle: {' -> '.join(cycle)}. Remove one of them.",
                variable=cycle[0],
            )
        return tuple(order)

    def _cycle(self, waiting: list[int]) -> list[int]:
        path: dict[int, int] = {}
        node = next(node for node, count in enumerate(waiting) if count)
        while node not in path:
            path[node] = len(path)
            node = next(parent for parent in self.parent_indexes[node] if waiting[parent])
        return [node, *reversed(list(path)[path[node] :])]


def _read_name(name: object) -> str:
    return str(name) if type(plain(name)) is int else check_name(name)


def _closure(indexes: Iterable[int], neighbours: Sequence[tuple[int, ...]]) -> set[int]:
    found = set(indexes)
    frontier = list(found)
    while frontier:
        for neighbour in neighbours[frontier.pop()]:
            if neighbour not in found:
                found.add(neighbour)
                frontier.append(neighbour)
    return found
