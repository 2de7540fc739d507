"""Chance, decision and utility nodes joined into a diagram: what the algorithms take."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NoReturn, TypeVar

import numpy as np

from priory.core.findings import Findings, impossible
from priory.core.notation import find_parents
from priory.core.table import Table
from priory.core.variable import Names, Variable
from priory.decisions.nodes import Decision, Utility
from priory.decisions.problem import DecisionProblem, Terms, lay_out, one_hot
from priory.decisions.relevance import subproblems
from priory.decisions.structure import Scope, Structure, structure_of
from priory.graphs.graph import Graph
from priory.inference.exact.posterior_draws import refuse_impossible
from priory.inference.factorisation import Network
from priory.networks.editing import as_nodes
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import ModelError
from priory.runtime.wording import listing

_Node = TypeVar("_Node", Table, Decision, Utility)


class Diagram:
    """The nodes by position: chance variables, then decisions in their order, then utilities."""

    def __init__(
        self, tables: Sequence[Table], decisions: Sequence[Decision], utilities: Sequence[Utility]
    ) -> None:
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
            decision.under(self.axes(parents[i]))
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

    def listed(self, positions: Iterable[int]) -> str:
        """The names at these positions, for a message."""
        return listing(self.names.labels[position] for position in positions)

    def posed(self, findings: Findings) -> DecisionProblem:
        """The diagram as arrays, with these findings."""
        return DecisionProblem(*self._arrays, findings)

    def check(self, findings: Findings) -> None:
        """Refuse findings that cannot have come in the order of the decisions."""
        names = self.names.labels
        first_open = next((d for d in self.choices if d not in findings), len(names))
        for variable, finding in findings.items():
            if variable in self.choices and not isinstance(finding, int):
                raise ModelError(f"{names[variable]} is a decision, so give it exactly one option.")
            if (cause := self.last_cause[variable]) >= first_open:
                pending = self.listed(d for d in range(first_open, cause + 1) if d != variable)
                relation = f"is a consequence of {names[cause]}"
                if cause == variable:
                    relation = f"is decided after {names[first_open]}"
                raise ModelError(
                    f"{names[variable]} {relation}, which is still open. "
                    f"Give {pending} first, or with it."
                )

    def requisites(self) -> dict[str, list[str]]:
        """For each decision, what it sees or remembers that d-separation cannot show to be idle."""
        names = self.names.labels
        return {
            names[part.decision]: [names[variable] for variable in part.keep[:-1]]
            for part in subproblems(self.posed({}).outline, multiplies=False)
            if part.decision is not None
        }

    def refuse(self, findings: Findings) -> NoReturn:
        """Raise for impossible findings, naming as few of them and the decisions as will do."""
        refuse_impossible(Network(self.as_tables({})), findings)
        raise impossible(self.variables, findings)

    def open_decision(self, findings: Findings, name: str | None) -> int:
        """The open decision of this name, or else the first."""
        still_open = [decision for decision in self.choices if decision not in findings]
        if not still_open:
            raise ModelError(
                "No decision is open. solve() gives the expected utility as it stands."
            )
        decision = still_open[0] if name is None else self.names.index(name)
        if decision not in still_open:
            raise ModelError(
                f"{name} is not an open decision. Choose from: {self.listed(still_open)}."
            )
        return decision

    def as_tables(self, policies: Mapping[int, tuple[Scope, Ints]]) -> list[Table]:
        """A table for each variable. A decision follows its policy, or else is left to chance."""
        tables = list(self.tables)
        for position in self.choices:
            variable = self.variables[position]
            size = len(variable)
            keep, options = policies.get(position, ((position,), None))
            rows = np.full(size, 1 / size) if options is None else one_hot(options, size)
            tables.append(Table(variable.name, variable.states, self.axes(keep[:-1]), rows))
        return tables

    @cached_property
    def _arrays(self) -> tuple[Structure, Floats, Terms]:
        parents = self.graph.parent_indexes
        if not all(table.is_counted for table in self.tables):
            flat = Network(self.as_tables({})).flat
            sizes = tuple(flat.sizes.tolist())
            families = [tuple(f.tolist()) for f in np.split(flat.scopes, flat.scope_starts[1:-1])]
            arrays = np.split(flat.values, flat.value_starts[1:-1])
            del arrays[self.choices.start : self.choices.stop]
        else:
            sizes = tuple([len(variable.states) for variable in self.variables])
            families = [(*parents[variable], variable) for variable in range(len(sizes))]
            arrays = [table.probabilities for table in self.tables]
        for decision in self.choices:
            families[decision] = ()
        sights = tuple([(decision, parents[decision]) for decision in self.choices])
        terms = Terms.of(self.payoff_scopes, [utility.values for utility in self.utilities])
        return structure_of(sizes, tuple(families), sights), lay_out(arrays), terms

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
                        f"{names[last[node]]}. Declare the decisions in the order they are made.",
                        variable=names[node],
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


def all_of(kind: type[_Node], nodes: Iterable[_Node], argument: str) -> list[_Node]:
    """An argument's nodes, which must all be of one kind."""
    given = as_nodes(nodes)
    for node in given:
        if not isinstance(node, kind):
            raise ModelError(
                f"{argument}= takes a mapping or a list of {kind.__name__} values, not {node!r}."
            )
    return given
