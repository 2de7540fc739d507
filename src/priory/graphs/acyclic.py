"""The arcs of a directed acyclic graph, and the walks along them."""

from collections.abc import Container, Iterable, Sequence
from functools import cached_property
from heapq import heappop, heappush
from typing import Self

from priory.core.variable import Names
from priory.runtime.errors import ModelError
from priory.runtime.immutable import Immutable

Name = str | int
OneOrMore = Name | Iterable[Name]


class AcyclicGraph(Immutable):
    """What algorithms on a `Graph` need of it: relatives, orders and d-separation."""

    hidden: tuple[str, ...] = ()
    """The variables that are never observed."""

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
        """The parents of `variable`, in the order given."""
        return self._named(self.parent_indexes[self.names.index(variable)])

    def children(self, variable: Name) -> tuple[str, ...]:
        """The children of `variable`, in the order declared."""
        return self._named(self.child_indexes[self.names.index(variable)])

    def markov_blanket(self, variable: Name) -> set[str]:
        """The parents, children and co-parents of `variable`: given them, nothing else matters."""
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

    def positions(self, variables: OneOrMore | None) -> list[int]:
        """The place of each of `variables` among the graph's own. None and "" name none."""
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
        return closure(indexes, self.parent_indexes)

    def with_descendants(self, indexes: Iterable[int]) -> set[int]:
        """These variables and all that they lead to."""
        return closure(indexes, self.child_indexes)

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


def closure(
    indexes: Iterable[int],
    neighbours: Sequence[Iterable[int]],
    within: Container[int] | None = None,
) -> set[int]:
    """These positions, and all that steps to neighbours reach without leaving `within`."""
    found = set(indexes)
    frontier = list(found)
    while frontier:
        for neighbour in neighbours[frontier.pop()]:
            if neighbour not in found and (within is None or neighbour in within):
                found.add(neighbour)
                frontier.append(neighbour)
    return found
