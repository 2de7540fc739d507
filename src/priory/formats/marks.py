"""Roles, gates and formulas in other tools' files, as properties of ours."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from priory.core.formula import FormulaTable
from priory.core.gates import GateTable
from priory.core.numbers import read_amount
from priory.core.roles import Roles
from priory.core.table import Table
from priory.formats.draft import OURS, DraftNode
from priory.formats.spelling import decode, encode
from priory.runtime.errors import ModelError

FAULT, TEST = f"{OURS}fault", f"{OURS}test"
"""The states that are faults, and the cost of a variable that can be observed."""

_RULE = f"{OURS}rule"
"""`formula`; or for a gate, its count, its state that is on, and 0 or 1 for each input state."""


def marks_of(table: Table, roles: Roles) -> dict[str, str]:
    """The properties for a table and its variable."""
    marks = {}
    if table.name in roles.faults:
        marks[FAULT] = write_states(roles.faults[table.name])
    if table.name in roles.tests:
        marks[TEST] = np.format_float_positional(roles.tests[table.name], trim="-")
    if isinstance(table, GateTable):
        pairs = zip(table.parent_variables, table.inputs, strict=True)
        flags = ("".join(str(int(state in on)) for state in own.states) for own, on in pairs)
        marks[_RULE] = ",".join(["gate", str(table.least), str(table.on_index), *flags])
    elif table.is_fixed:
        marks[_RULE] = "formula"
    return marks


def write_states(states: Iterable[object]) -> str:
    """The property for some states."""
    return ",".join(encode(str(state)) for state in states)


def faulty_places(node: DraftNode) -> list[int]:
    """The positions of a node's faults, among the states that it still has."""
    if FAULT not in node.extras:
        return []
    noted = set(map(decode, node.extras[FAULT].split(",")))
    return [i for i, state in enumerate(node.meant_states(node.states)) if str(state) in noted]


def marked_roles(nodes: Sequence[DraftNode], tables: Sequence[Table]) -> dict[str, Any]:
    """The `faults` and `tests`, as keywords for a network."""
    faults, tests = {}, {}
    for node, table in zip(nodes, tables, strict=True):
        if places := faulty_places(node):
            faults[table.name] = [table.states[i] for i in places]
        if TEST in node.extras:
            try:
                tests[table.name] = read_amount(node.extras[TEST], f"The cost of {table.name}")
            except ModelError as fault:
                raise node.refusal(str(fault)) from None
    return {"faults": faults, "tests": tests}


def with_rule(node: DraftNode, table: Table) -> Table:
    """The gate or formula that a table was written for. A gate that was changed since is not."""
    if _RULE not in node.extras or not table.is_counted or table.variable.is_continuous:
        return table
    kind, *words = node.extras[_RULE].split(",")
    name, states, parents = table.name, table.states, table.parent_variables
    if kind == "formula":
        return FormulaTable(name, states, parents, table.probabilities)
    with suppress(ModelError, ValueError, IndexError):
        inputs = [
            [state for state, flag in zip(parent.states, flags, strict=True) if flag == "1"]
            for parent, flags in zip(parents, words[2:], strict=True)
        ]
        gate = GateTable(name, states, parents, inputs, int(words[0]), states[int(words[1])])
        if np.array_equal(gate.probabilities, table.probabilities):
            return gate
    return table
