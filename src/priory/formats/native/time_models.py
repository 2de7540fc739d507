"""Markov chains and dynamic networks in the native file.

Each is imported only when it is used, so that opening one does not load the others.
"""

from itertools import count, pairwise
from typing import TYPE_CHECKING, Any, TypeVar

import priory as pr
from priory.core.labels import Label
from priory.core.numbers import read_count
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
from priory.runtime.errors import ModelError
from priory.temporal.moves import Moves, is_sparse
from priory.temporal.transitions import STATE, given_matrix, read_transition, sparse_rows

if TYPE_CHECKING:
    from priory.temporal.time_model import TimeModel

M = TypeVar("M", bound="TimeModel")

CHOSEN = "free_parameters"
_CHAIN_FILE = "a markov_chain file"


def write_markov_chain(model: "pr.MarkovChain") -> Document:
    """The states, where they start if that is known, and a row of moves from each."""
    initial = {"initial": write_numbers(model.initial.as_given())} if model.initial else {}
    rows = write_moves(model.transition)
    return {"states": list(model.states), **write_chosen(model), **initial, "transition": rows}


def read_markov_chain(document: Document) -> "pr.MarkovChain":
    """The chain that `write_markov_chain` describes. A row may also be `{state = chance, ...}`."""
    check_keys(document, _CHAIN_FILE, ("states", "transition"), ("initial", CHOSEN))
    state = Variable(STATE, list_at(document, "states", _CHAIN_FILE))
    transition = read_moves(state, document["transition"])
    with inside("initial"):
        return read_chosen(pr.MarkovChain(transition, initial=document.get("initial")), document)


def write_moves(transition: Table) -> list[Document]:
    """A row for each state. In a sparse table's, `to` lists the states that `p` is for."""
    states, matrix = transition.states, given_matrix(transition)
    if not is_sparse(matrix):
        return write_rows(transition.parent_variables, write_numbers(matrix), "p")
    firsts, targets, chances = (part.tolist() for part in Moves.of(matrix))
    return [
        {"given": [state], "to": [states[i] for i in targets[a:b]], "p": chances[a:b]}
        for state, (a, b) in zip(states, pairwise(firsts), strict=True)
    ]


def read_moves(state: Variable, rows: Any) -> Table:
    """The table that `write_moves` describes."""
    with inside("transition"):
        is_listed = isinstance(rows, list) and any(isinstance(r, dict) and "to" in r for r in rows)
        rows = list(map(_keyed, count(), rows)) if is_listed else rows
        ordered = read_rows("the transition", [state], rows, "p")
        if is_listed:
            return read_transition(sparse_rows(state, ordered), state.states)
        with finding_row(state, [state], rows):
            return read_transition(dict(zip(state.states, ordered, strict=True)), state.states)


def _keyed(number: int, row: Any) -> Document:
    with inside(number):
        what = "a row of a sparse transition"
        check_keys(row, what, ("given", "to", "p"))
        targets, chances = list_at(row, "to", what), list_at(row, "p", what)
        are_labels = all(isinstance(target, Label) for target in targets)
        if not (are_labels and len(targets) == len(set(targets)) == len(chances)):
            raise ModelError(f"In {what}, to lists different states, and p a chance for each.")
    return {"given": row["given"], "p": dict(zip(targets, chances, strict=True))}


def write_chosen(model: "TimeModel") -> Document:
    """How many numbers the model's fit chose, unless the model itself shows that."""
    is_shown = model.free_parameters == model._count_parameters()
    return {} if is_shown else {CHOSEN: model.free_parameters}


def read_chosen(model: M, document: Document) -> M:
    """A new model, with the count that `write_chosen` kept."""
    if CHOSEN in document:
        with inside(CHOSEN):
            model._chosen = read_count(document[CHOSEN], CHOSEN)
    return model


def write_dynamic_net(model: "pr.DynamicNet") -> Document:
    """An entry for each variable in the first slice, and one for each table that then changes."""
    initial = model.initial
    changed = [table for name, table in model.transition.items() if table is not initial[name]]
    later = [{k: v for k, v in write_table(table).items() if k != "states"} for table in changed]
    return write_chosen(model) | without_empty(
        [("initial", [*map(write_table, initial.values())]), ("transition", later)]
    )


def read_dynamic_net(document: Document) -> "pr.DynamicNet":
    """The network of a document's entries. A variable's states need be listed only once."""
    from priory.temporal.dynamic.slices import earlier

    check_keys(document, "a dynamic_net file", ("initial",), ("transition", CHOSEN))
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

    model = pr.DynamicNet(read("initial", initial), read("transition", transition))
    return read_chosen(model, document)
