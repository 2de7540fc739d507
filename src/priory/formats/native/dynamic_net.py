"""A dynamic network in the native file."""

from priory.core.table import Table
from priory.core.variable import Names
from priory.formats.native.documents import (
    Document,
    check_keys,
    inside,
    named_entries,
    without_empty,
)
from priory.formats.native.tables import read_tables, read_variable, write_table
from priory.temporal.dynamic.model import DynamicNet
from priory.temporal.dynamic.notation import earlier


def to_document(model: DynamicNet) -> Document:
    """An entry for each variable in the first slice, and one for each table that then changes."""
    initial = model.initial
    changed = [table for name, table in model.transition.items() if table is not initial[name]]
    later = [{k: v for k, v in write_table(table).items() if k != "states"} for table in changed]
    return without_empty(
        [("initial", [*map(write_table, initial.values())]), ("transition", later)]
    )


def from_document(document: Document) -> DynamicNet:
    """The network of a document's entries. A variable's states need be listed only once."""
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

    return DynamicNet(read("initial", initial), read("transition", transition))
