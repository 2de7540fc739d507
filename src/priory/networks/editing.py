"""Changing a network. Each call gives a new one, with the same titles, positions and roles."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Generic, Protocol, TypeVar

from priory.core.labels import Label
from priory.core.notation import read_tables
from priory.core.reshaping import Sources, Surroundings
from priory.core.rows import split_heading
from priory.core.table import require_discrete_parents
from priory.core.variable import Continuous, Names, Variable, check_name
from priory.graphs.graph import Graph
from priory.inference.factorisation import Network
from priory.networks.surroundings import NetworkSurroundings
from priory.pictures.drawing import Appearance
from priory.runtime.errors import ModelError

Net = TypeVar("Net")

_BY_NAME = ("titles", "positions", "faults", "tests")


class EditableNode(Protocol):
    """What an edit asks of a node: a table of any kind, a decision or a utility."""

    @property
    def name(self) -> str:
        """Its name."""

    @property
    def parents(self) -> tuple[str, ...]:
        """Its parents' names."""

    def with_variable(
        self, place: int, variable: Variable, sources: Sources | None
    ) -> "EditableNode":
        """It, with another variable at this place among its parents and itself."""

    def with_parent(self, parent: Variable) -> "EditableNode":
        """It, with one more parent."""

    def without_parent(self, place: int, surroundings: Surroundings) -> "EditableNode":
        """It, without the parent at this place."""


class Editable(Appearance, Generic[Net]):
    """The edits of Bayesian and decision networks."""

    graph: Graph

    @property
    def annotations(self) -> dict[str, Any]:
        """The constructor's keywords: all that the network holds beside its nodes."""
        return {"titles": self.titles, "positions": self.positions}

    def replace(self, nodes: Mapping[str, Any] | Iterable[Any]) -> Net:
        """The network with these `nodes` added, or put in the place of those of the same names.

        It takes headings and rows, as the constructor does, or a list of nodes.
        """
        if isinstance(nodes, Mapping):
            return self._with(self._typed(nodes))
        given = as_nodes(nodes)
        for node in given:
            if not hasattr(node, "with_parent"):
                raise ModelError(f"replace takes {{heading: rows}} or nodes, not {node!r}.")
        return self._with(given)

    def remove(self, *variables: str) -> Net:
        """The network without these `variables`. Their arcs go as `remove_arc` would take them."""
        names = self.graph.names
        gone = {names.labels[v] for given in variables for v in names.indexes(given)}
        nodes, surroundings = [], NetworkSurroundings(self._chance_network)
        for node in self._parts():
            if node.name not in gone:
                for parent in [parent for parent in node.parents if parent in gone]:
                    node = node.without_parent(node.parents.index(parent), surroundings)
                nodes.append(node)
        return self._assembled(nodes, self.annotations)

    def rename(self, names: Mapping[str, str]) -> Net:
        """The network with variables renamed. `names` is `{old: new}`."""
        if not isinstance(names, Mapping):
            raise ModelError(f"rename takes {{old name: new name}}, not {names!r}.")
        old = [self.graph.variables[v] for v in self.graph.names.distinct_indexes(names)]
        new = dict(zip(old, map(check_name, names.values()), strict=True))
        Names(new.get(name, name) for name in self.graph.variables)
        variables, nodes = self._variables(), self._parts()
        changes = {name: _renamed(variables.get(name), new[name]) for name in new}
        notes = self.annotations
        for key in notes.keys() & _BY_NAME:
            notes[key] = {new.get(name, name): value for name, value in notes[key].items()}
        if arcs := notes.get("undirected_edges"):
            notes["undirected_edges"] = [(new.get(a, a), new.get(b, b)) for a, b in arcs]
        return self._assembled([_changed(node, changes, None) for node in nodes], notes)

    def add_arc(self, parent: str, child: str) -> Net:
        """The network with an arc from `parent` to `child`.

        It makes no difference yet, unless a decision now sees it.
        """
        variable, node = self._variable(parent), self._part(child)
        if variable.name in node.parents:
            raise ModelError(f"There is already an arc from {variable.name} to {node.name}.")
        if not self._variables().get(node.name, variable).is_continuous:
            require_discrete_parents(node.name, [variable])
        return self._with([node.with_parent(variable)])

    def remove_arc(self, parent: str, child: str) -> Net:
        """The network without the arc from `parent` to `child`.

        The child's rows are averaged, by the parent's probability given its other parents.
        """
        name, node = self._part(parent).name, self._part(child)
        if name not in node.parents:
            hint = " There is one the other way." * (node.name in self._part(name).parents)
            raise ModelError(f"There is no arc from {name} to {node.name}.{hint}")
        surroundings = NetworkSurroundings(self._chance_network)
        return self._with([node.without_parent(node.parents.index(name), surroundings)])

    def add_state(self, variable: str, state: Label) -> Net:
        """The network in which `variable` has one more `state`, of probability 0.

        It comes last, unless the last state of a noisy variable means no effect. Children copy the
        state before it.
        """
        old = self._variable(variable)
        place = len(old) - (getattr(self._part(variable), "no_effect", None) == len(old) - 1 > 0)
        sources: list[int | None] = [*range(place), None, *range(place, len(old))]
        return self._restated(
            old, [state if s is None else old.states[s] for s in sources], sources
        )

    def remove_state(self, variable: str, state: object) -> Net:
        """The network in which `variable` lacks `state`.

        The other states share its probability, in proportion.
        """
        old = self._variable(variable)
        sources = [s for s in range(len(old)) if s != old.index(state)]
        if not sources:
            raise ModelError(f"{old.name} has no other state. Remove the variable instead.")
        return self._restated(old, [old.states[s] for s in sources], sources)

    def rename_states(self, variable: str, names: Mapping[Any, Label]) -> Net:
        """The network with some states of `variable` renamed. `names` is `{old: new}`."""
        if not isinstance(names, Mapping):
            raise ModelError(f"rename_states takes {{old state: new state}}, not {names!r}.")
        old = self._variable(variable)
        new = {old.index(state): label for state, label in names.items()}
        return self._restated(old, [new.get(s, own) for s, own in enumerate(old.states)], None)

    def reorder_states(self, variable: str, states: Iterable[object]) -> Net:
        """The network with the `states` of `variable` in this order. No answer changes."""
        old = self._variable(variable)
        sources = [old.index(state) for state in states]
        if sorted(sources) != list(range(len(old))):
            raise ModelError(f"Name each state of {old.name} once: {old.states}.")
        return self._restated(old, [old.states[s] for s in sources], sources)

    def annotate(self, **changes: Mapping[str, Any]) -> Net:
        """The network with some annotations set, and the others as they were.

        Args:
            **changes: `titles`, `positions`, `faults` or `tests`, each as `{variable: value}`. None
                removes a value.
        """
        notes = self.annotations
        for key, entries in changes.items():
            if key not in notes.keys() & _BY_NAME or not isinstance(entries, Mapping):
                keys = ", ".join(f"{own}=" for own in _BY_NAME if own in notes)
                raise ModelError(f"annotate takes {keys} as {{variable: value}}, not {key}=.")
            merged = notes[key] | {self._part(name).name: new for name, new in entries.items()}
            notes[key] = {name: value for name, value in merged.items() if value is not None}
        return self._rebuilt(self._parts(), notes)

    def _parts(self) -> Sequence[EditableNode]:
        """The nodes, in the graph's order."""
        raise NotImplementedError

    def _variables(self) -> dict[str, Variable]:
        """The nodes that can be parents."""
        return {node.name: node.variable for node in self._parts() if hasattr(node, "variable")}

    def _chance_network(self) -> Network:
        """The network whose probabilities weigh a parent that is averaged out."""
        raise NotImplementedError

    def _read(
        self, entries: Mapping[str, Any], others: Sequence[Variable]
    ) -> Sequence[EditableNode]:
        """Nodes from typed notation."""
        return read_tables(entries, others)

    def _rebuilt(self, nodes: Sequence[Any], annotations: dict[str, Any]) -> Net:
        raise NotImplementedError

    def _part(self, name: str) -> EditableNode:
        return self._parts()[self.graph.names.index(name)]

    def _variable(self, name: str) -> Variable:
        if (variable := self._variables().get(self._part(name).name)) is None:
            raise ModelError(f"{name} is a utility, so it has no states and no children.")
        return variable

    def _typed(self, entries: Mapping[str, Any]) -> list[EditableNode]:
        """Nodes from headings and rows. States that are only retyped stay as declared."""
        variables, spelled = self._variables(), {}
        headed = {split_heading(heading)[0] for heading in entries}
        for heading, rows in entries.items():
            name, parents = split_heading(heading)
            found = self.graph.names.find(name)
            if found is not None and (own := self.graph.variables[found]) not in {
                *headed,
                *parents,
            }:
                name, heading = own, f"{own} | {', '.join(parents)}"
            variables.pop(name, None)
            spelled[heading] = rows
        nodes = list(self._read(spelled, list(variables.values())))
        declared = self._variables()
        for new in [node.variable for node in nodes if hasattr(node, "variable")]:
            old = declared.get(new.name, new)
            if old != new and len(old.states) == len(new.states):
                sources = [new.labels.find(state) for state in old.states]
                if len({*sources} - {None}) == len(sources):
                    nodes = [_changed(node, {new.name: old}, sources) for node in nodes]
        return nodes

    def _with(self, nodes: Sequence[EditableNode]) -> Net:
        Names(node.name for node in nodes)
        merged = {node.name: node for node in (*self._parts(), *nodes)}
        return self._assembled(list(merged.values()), self.annotations)

    def _restated(self, old: Variable, states: Sequence[Label], sources: Sources | None) -> Net:
        if old.is_continuous:
            raise ModelError(f"{old.name} is continuous, so it has no states.")
        new, notes = Variable(old.name, states), self.annotations
        if sources is None and (faulty := notes.get("faults", {}).get(old.name)):
            notes["faults"][old.name] = [new.states[old.index(state)] for state in faulty]
        nodes = [_changed(node, {old.name: new}, sources) for node in self._parts()]
        return self._assembled(nodes, notes)

    def _assembled(self, nodes: Sequence[EditableNode], notes: dict[str, Any]) -> Net:
        """The network of these nodes, with the annotations of what is still there."""
        left: dict[str, Any] = {node.name: node for node in nodes}
        for key in notes.keys() & _BY_NAME:
            notes[key] = {name: value for name, value in notes[key].items() if name in left}
        if faults := notes.get("faults"):
            faults = {
                name: [state for state in states if state in getattr(left[name], "states", ())]
                for name, states in faults.items()
            }
            notes["faults"] = {name: states for name, states in faults.items() if states}
        if arcs := notes.get("undirected_edges"):
            notes["undirected_edges"] = [
                (a, b) for a, b in arcs if b in left and a in left[b].parents
            ]
        return self._rebuilt(nodes, notes)


def _changed(
    node: EditableNode, changes: Mapping[str, Variable], sources: Sources | None
) -> EditableNode:
    for place, name in enumerate((*node.parents, node.name)):
        if name in changes:
            node = node.with_variable(place, changes[name], sources)
    return node


def _renamed(variable: Variable | None, name: str) -> Variable:
    is_discrete = variable is not None and not variable.is_continuous
    return Variable(name, variable.states) if variable and is_discrete else Continuous(name)


def as_nodes(nodes: Any) -> list[Any]:
    """Several nodes, or one, as a list."""
    return list(nodes) if isinstance(nodes, Iterable) and not isinstance(nodes, str) else [nodes]
