"""A gate in the native file, which is never expanded."""

from collections.abc import Sequence

from priory.core.gates import Gate, GateTable
from priory.core.numbers import read_count
from priory.core.variable import Variable
from priory.formats.native.documents import Document, without_empty
from priory.runtime.errors import ModelError

GATE_KEYS = ("gate", "when", "on")
_NAMED = {"or": 1, "and": None}


def write_gate(table: GateTable) -> Document:
    """The parents and the rule. States that are on are named only where they are not true."""
    when = {
        parent.name: on[0] if len(on) == 1 else list(on)
        for parent, on in zip(table.parent_variables, table.inputs, strict=True)
        if not parent.labels.is_boolean or on != (parent.states[parent.index(True)],)
    }
    rule = table.kind if table.kind in _NAMED else table.least
    entry = {"parents": list(table.parents), "gate": rule} | without_empty([("when", when)])
    is_usual = table.variable.labels.is_boolean and table.variable.index(True) == table.on_index
    return entry if is_usual else entry | {"on": table.states[table.on_index]}


def read_gate(entry: Document, variable: Variable, parents: Sequence[Variable]) -> GateTable:
    """The gate of an entry: `gate` is "and", "or", or how many inputs must be on."""
    name, rule = variable.name, entry["gate"]
    if isinstance(rule, str) and rule.lower() not in _NAMED:
        raise ModelError(f'The gate of {name} must be "and", "or" or a count, not {rule!r}.')
    least = _NAMED[rule.lower()] if isinstance(rule, str) else read_count(rule, "A gate's count", 1)
    table = Gate(least, entry.get("when"), variable.states).table(name, parents)
    if "on" not in entry:
        return table
    return GateTable(name, variable.states, parents, table.inputs, least, entry["on"])
