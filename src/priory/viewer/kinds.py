"""The kinds of chance node that the editor offers, and the node that each starts as."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from priory.core.gates import GateTable
from priory.core.gaussian import GaussianTable
from priory.core.noisy import NoisyTable
from priory.core.table import Table, require_discrete_parents
from priory.core.variable import BOOLEAN, Variable
from priory.decisions.nodes import Decision, Utility
from priory.runtime.errors import ModelError
from priory.runtime.settings import require_memory


def kind_of(node: Any) -> str:
    """The page's name for what a node is."""
    if isinstance(node, GateTable):
        return node.kind
    names = {
        Decision: "decision",
        Utility: "utility",
        NoisyTable: "noisy",
        GaussianTable: "gaussian",
    }
    return names.get(type(node), "table")


def new_node(kind: str, name: str) -> Any:
    """A node with no parents."""
    if kind == "decision":
        return Decision(name, ["yes", "no"])
    return Utility(name, [], 0) if kind == "utility" else Table(name, BOOLEAN, (), [0.5, 0.5])


def as_kind(node: Table, kind: str, least: int = 2) -> Table:
    """A node over the same parents. Only a full table can keep the numbers of another kind."""
    name, parents = node.name, node.parent_variables
    if kind == "gaussian":
        return GaussianTable(name, parents, 0.0, [0.0] * sum(p.is_continuous for p in parents))
    require_discrete_parents(name, parents)
    own = Variable(name, node.states or BOOLEAN)
    if kind == "table" and node.states:
        return node.in_full()
    if kind == "table":
        require_memory(32 * int(np.prod(node.shape)), f"The table of {name}", "Remove a parent.")
        return Table(name, own.states, parents, np.full((*node.shape, 2), 0.5))
    if kind == "noisy":
        nothing = np.eye(len(own))[_off(own)]
        effect = (nothing + np.eye(len(own))[-1 if _off(own) == 0 else 0]) / 2
        links = [[nothing if s == _off(p) else effect for s in range(len(p))] for p in parents]
        return NoisyTable(name, own.states, parents, links, nothing, own.states[_off(own)])
    counts = {"or": 1, "and": None, "at least": least}
    if kind not in counts:
        raise ModelError(f"There is no kind of node called {kind}.")
    if not parents:
        raise ModelError("A gate needs inputs. Give the node its parents first.")
    if isinstance(node, GateTable):
        return GateTable(
            name, own.states, parents, node.inputs, counts[kind], own.states[node.on_index]
        )
    inputs = list(map(_on, parents))
    return GateTable(name, own.states, parents, inputs, counts[kind], own.states[_off(own) - 1])


def with_arc(net: Any, parent: str, child: Any) -> Any:
    """The network with one more arc. Into a gate it is one more input, which counts at once."""
    net = net.add_arc(parent, child.name)
    if not isinstance(child, GateTable):
        return net
    parents = net.table(child.name).parent_variables
    return net.replace([_rewired(child, parents, [*child.inputs, _on(parents[-1])])])


def without_arc(net: Any, parent: str, child: Any) -> Any:
    """The network with one arc fewer. A gate stays a gate, as long as it has an input."""
    if isinstance(child, GateTable) and parent in child.parents:
        kept = [place for place, name in enumerate(child.parents) if name != parent]
        if any(inputs := [child.inputs[place] for place in kept]):
            return net.replace([_rewired(child, [child.parent_variables[p] for p in kept], inputs)])
    return net.remove_arc(parent, child.name)


def _rewired(gate: GateTable, parents: Sequence[Variable], inputs: Sequence[Any]) -> GateTable:
    least = None if gate.kind == "and" else min(gate.least, sum(map(bool, inputs)))
    return GateTable(gate.name, gate.states, parents, inputs, least, gate.states[gate.on_index])


def _on(variable: Variable) -> list[Any]:
    return [state for s, state in enumerate(variable.states) if s != _off(variable)]


def _off(variable: Variable) -> int:
    """The state that a new node takes to mean that nothing is going on: false, or an end."""
    if variable.labels.is_boolean:
        return variable.index(False)
    is_quiet = str(variable.states[0]).lower() in ("none", "no", "absent", "ok", "normal", "0")
    return 0 if is_quiet else len(variable) - 1
