"""Markov chains and dynamic networks in the native file.

Each is imported only when it is used, so that opening one does not load the others.
"""

import priory as pr
from priory.core.table import Table
from priory.core.variable import Names, Variable
from priory.formats.native.documents import (
    Document,
    check_keys,
    inside,
    list_at,
    named_entries,
    without_empty,
    write_numbers,
)
from priory.formats.native.rows import finding_row, read_rows, write_rows
from priory.formats.native.tables import read_tables, read_variable, write_table
from priory.temporal.transitions import STATE

_CHAIN_FILE = "a markov_chain file"


def write_markov_chain(model: "pr.MarkovChain") -> Document:
    """The states, where they start if that is known, and a row of moves from each."""
    table = model.transition
    initial = {"initial": write_numbers(model.initial.as_given())} if model.initial else {}
    rows = write_rows(table.parent_variables, write_numbers(table.as_given()), "p")
    return {"states": list(model.states), **initial, "transition": rows}


def read_markov_chain(document: Document) -> "pr.MarkovChain":
    """The chain that `write_markov_chain` describes. A row may also be `{state = chance, ...}`."""
    check_keys(document, _CHAIN_FILE, ("states", "transition"), ("initial",))
    state = Variable(STATE, list_at(document, "states", _CHAIN_FILE))
    with inside("transition"):
        rows = read_rows("the transition", [state], document["transition"], "p")
        transition = dict(zip(state.states, rows, strict=True))
        with finding_row(state, [state], document["transition"]):
            chain = pr.MarkovChain(transition, state.states)
    if "initial" not in document:
        return chain
    with inside("initial"):
        return pr.MarkovChain(transition, state.states, initial=document["initial"])


def write_dynamic_net(model: "pr.DynamicNet") -> Document:
    """An entry for each variable in the first slice, and one for each table that then changes."""
    initial = model.initial
    changed = [table for name, table in model.transition.items() if table is not initial[name]]
    later = [{k: v for k, v in write_table(table).items() if k != "states"} for table in changed]
    return without_empty(
        [("initial", [*map(write_table, initial.values())]), ("transition", later)]
    )


def read_dynamic_net(document: Document) -> "pr.DynamicNet":
    """The network of a document's entries. A variable's states need be listed only once."""
    from priory.temporal.dynamic.slices import earlier

    check_keys(document, "a dynamic_net file", ("initial",), ("transition",))
    initial, transition = (named_entries(document, key) for key in ("initial", "transition"))
    names = Names(entry["name"] for entry in initial)
    for place, entry in enumerate(transition):
        if (position := names.find(entry["name"])) is not None:
            variable = read_variable(initial[position])
            transition[place] = {"states": list(variable.states)} | entry | {"name": variable.name}
    declared = {entry["name"]: read_variable(entry) for entry in (*transition, *initial)}

    def read(key: str, entries: list[Document]) -> list[Table]:
        own = {entry["name"] for entry in entries}
        others = [variable for name, variable in declared.items() if name not in own]
        with inside(key):
            return read_tables(entries, [*others, *map(earlier, declared.values())])

    return pr.DynamicNet(read("initial", initial), read("transition", transition))
