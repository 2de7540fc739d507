"""A decision network in the native file."""

from collections.abc import Sequence

from priory.core.variable import Names, Variable
from priory.decisions.decision_net import DecisionNet
from priory.decisions.nodes import Decision, Utility
from priory.formats.native.documents import (
    Document,
    check_keys,
    inside_entry,
    named_entries,
    without_empty,
)
from priory.formats.native.rows import read_values, write_values
from priory.formats.native.tables import (
    DRAWING_KEYS,
    read_drawing,
    read_parents,
    read_tables,
    read_variable,
    with_drawings,
    write_table,
    write_variable,
)

_SECTIONS = ("variables", "decisions", "utilities")


def write_decision_net(model: DecisionNet) -> Document:
    """An entry for each chance variable, each decision in its order, and each utility."""
    sections = (
        map(write_table, model.tables),
        (write_variable(decision.variable) | _parents(decision) for decision in model.decisions),
        map(_write_utility, model.utilities),
    )
    return without_empty(
        (key, with_drawings(entries, model))
        for key, entries in zip(_SECTIONS, sections, strict=True)
    )


def read_decision_net(document: Document) -> DecisionNet:
    """The decision network of a document's entries."""
    check_keys(document, "a decision_net file", _SECTIONS[2:], _SECTIONS[:2])
    chance, decisions, utilities = (named_entries(document, key) for key in _SECTIONS)
    choices = list(map(read_variable, decisions))
    tables = read_tables(chance, choices)
    known = [*(table.variable for table in tables), *choices]
    names = Names(variable.name for variable in known)
    return DecisionNet(
        tables,
        [_read_decision(entry, names, known) for entry in decisions],
        [_read_utility(entry, names, known) for entry in utilities],
        **read_drawing([*chance, *decisions, *utilities]),
    )


def _parents(node: Decision | Utility) -> Document:
    return without_empty([("parents", list(node.parents))])


def _write_utility(utility: Utility) -> Document:
    values = utility.exact() if utility.has_fractions else utility.values
    return (
        {"name": utility.name} | _parents(utility) | write_values(utility.parent_variables, values)
    )


def _read_decision(entry: Document, names: Names, known: Sequence[Variable]) -> Decision:
    name = entry["name"]
    with inside_entry(entry):
        check_keys(entry, f"the decision {name}", ("name", "states"), ("parents", *DRAWING_KEYS))
        return Decision(name, entry["states"], [p.name for p in read_parents(entry, names, known)])


def _read_utility(entry: Document, names: Names, known: Sequence[Variable]) -> Utility:
    name = entry["name"]
    with inside_entry(entry):
        optional = ("parents", "rows", "value", *DRAWING_KEYS)
        check_keys(entry, f"the utility {name}", ("name",), optional)
        parents = read_parents(entry, names, known)
        return Utility(name, [p.name for p in parents], read_values(name, parents, entry))
