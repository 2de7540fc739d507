"""Chance, decision and utility nodes joined into a diagram: what the algorithms take."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from priory.core.errors import ModelError
from priory.core.graph import Graph
from priory.core.notation import find_parents
from priory.core.table import Table
from priory.core.variable import Names, Variable
from priory.decisions.nodes import Decision, Utility

_Node = TypeVar("_Node", Table, Decision, Utility)


class Diagram:
    """The nodes by position: chance variables, then decisions in their order, then utilities."""

    def __init__(
        self, tables: Iterable[Table], decisions: Iterable[Decision], utilities: Iterable[Utility]
    ) -> None:
        tables = _all_of(Table, tables, "chance")
        decisions = _all_of(Decision, decisions, "decisions")
        utilities = _all_of(Utility, utilities, "utilities")
        if not utilities:
            raise ModelError("A decision network needs at least one utility. Add utilities=.")
        self.variables = (*(t.variable for t in tables), *(d.variable for d in decisions))
        self.names = Names(variable.name for variable in self.variables)
        self.choices = range(len(tables), len(self.variables))
        """The positions of the decisions."""
        parents = _parent_positions(self.names, [*tables, *decisions, *utilities])
        self.graph = Graph.from_indexes(
            Names([*self.names.labels, *(utility.name for utility in utilities)]), parents
        )
        self.payoff_scopes = parents[len(self.variables) :]
        self.tables = tuple(
            t.under(self.axes(own)) for t, own in zip(tables, parents, strict=False)
        )
        self.decisions = tuple(
            Decision(decision.name, decision.states, [axis.name for axis in self.axes(parents[i])])
            for i, decision in zip(self.choices, decisions, strict=True)
        )
        self.utilities = tuple(
            u.under(self.axes(own)) for u, own in zip(utilities, self.payoff_scopes, strict=True)
        )
        self.last_cause = self._last_causes()
        """For each node, the last decision that leads to it or is it, or -1."""

    def axes(self, positions: Iterable[int]) -> tuple[Variable, ...]:
        """The variables at these positions."""
        return tuple([self.variables[position] for position in positions])

    def _last_causes(self) -> list[int]:
        last = [-1] * len(self.graph.variables)
        for node in self.graph.topological_order:
            parents = self.graph.parent_indexes[node]
            last[node] = max([last[parent] for parent in parents], default=-1)
            if node in self.choices:
                if last[node] > node:
                    names = self.names.labels
                    seen = names[max(parents, key=last.__getitem__)]
                    raise ModelError(
                        f"{names[node]} sees {seen}, which is not settled until the later decision "
                        f"{names[last[node]]}. Declare the decisions in the order they are made."
                    )
                last[node] = node
        return last

    def __reduce__(self) -> tuple[Any, ...]:
        return Diagram, (self.tables, self.decisions, self.utilities)


def in_order_made(tables: Sequence[Table], decisions: Sequence[Decision]) -> list[Decision]:
    """The decisions in an order that the arcs allow, for files that list them in any order."""
    nodes: list[Table | Decision] = [*tables, *decisions]
    names = Names(node.name for node in nodes)
    order = Graph.from_indexes(names, _parent_positions(names, nodes)).topological_order
    return [decisions[node - len(tables)] for node in order if node >= len(tables)]


def _parent_positions(
    names: Names, nodes: Iterable[Table | Decision | Utility]
) -> list[tuple[int, ...]]:
    return [find_parents(names, node.name, node.parents) for node in nodes]


def _all_of(kind: type[_Node], nodes: Iterable[_Node], argument: str) -> list[_Node]:
    given = list(nodes) if isinstance(nodes, Iterable) else [nodes]
    for node in given:
        if not isinstance(node, kind):
            raise ModelError(
                f"{argument}= takes a mapping or a list of {kind.__name__} values, not {node!r}."
            )
    return given
