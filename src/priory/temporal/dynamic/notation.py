"""The two slices as people type them, with `Wear[-1]` for the slice before."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from priory.core.noisy import NoisyMax
from priory.core.notation import find_parents, read_table, read_tables
from priory.core.rows import split_heading
from priory.core.table import Table
from priory.core.variable import Names, Variable
from priory.inference.factorisation import Network
from priory.runtime.errors import ModelError

BEFORE = "[-1]"

_ANY_SLICE = re.compile(r"\[[^\[\]]*-\s*\d+\s*\]\s*$")


class _Entry(NamedTuple):
    name: str
    parents: Sequence[str]
    rows: Any


def earlier(variable: Variable) -> Variable:
    """The same variable in the slice before."""
    return Variable(variable.name + BEFORE, variable.states)


def looks_back(parents: Sequence[str]) -> bool:
    """Whether any of these parents is in an earlier slice."""
    return any(map(_ANY_SLICE.search, parents))


def read_slices(initial: Any, transition: Any) -> tuple[Network, Network]:
    """The first slice and any later one. A table that is given once serves both.

    The later slice ends with a placeholder for each variable that it reads from the one before.
    """
    firsts, laters = _entries(initial, "initial"), _entries(transition, "transition")
    declared = Names(entry.name for entry in firsts)
    for name, parents, _ in firsts:
        if looks_back(parents):
            raise ModelError(
                f"In initial, {name} has a parent in an earlier slice, but nothing comes before "
                "the first. Move that table to transition."
            )
    shared = [entry for entry in laters if declared.find(entry.name) is None]
    for name, parents, _ in shared:
        if looks_back(parents):
            raise ModelError(f"{name} depends on the slice before, so give it a table in initial.")
    first = Network(_first_tables([*firsts, *shared]))
    known = [*first.variables, *map(earlier, first.variables)]
    names, tables = Names(variable.name for variable in known), list(first.tables)
    own = [entry for entry in laters if declared.find(entry.name) is not None]
    for position, entry in zip(declared.distinct_indexes(e.name for e in own), own, strict=True):
        tables[position] = _later_table(known[position], entry, names, known)
    read = {parent for table in tables for parent in table.parents}
    before = [variable for variable in known[len(tables) :] if variable.name in read]
    tables += [Table(v.name, v.states, (), np.full(len(v), 1 / len(v))) for v in before]
    return first, Network(tables)


def _entries(section: Any, what: str) -> list[_Entry]:
    entries = []
    if isinstance(section, Mapping):
        for heading, rows in section.items():
            name, parents = split_heading(heading)
            causes = list(rows.causes) if isinstance(rows, NoisyMax) else []
            entries.append(_Entry(name, parents or causes, rows))
    elif isinstance(section, list | tuple) and all(isinstance(t, Table) for t in section):
        entries = [_Entry(table.name, table.parents, table) for table in section]
    else:
        raise ModelError(f"Give {what} as {{'Name | Parent': rows}}, or as a list of Tables.")
    for name in Names(entry.name for entry in entries).labels:
        if looks_back([name]):
            raise ModelError(f"{name} can only be a parent. Name the variable without the slice.")
    return entries


def _first_tables(entries: list[_Entry]) -> list[Table]:
    built = [entry.rows for entry in entries if isinstance(entry.rows, Table)]
    typed = {
        f"{name} | {', '.join(parents)}": rows
        for name, parents, rows in entries
        if not isinstance(rows, Table)
    }
    read = iter(read_tables(typed, [table.variable for table in built]))
    return [entry.rows if isinstance(entry.rows, Table) else next(read) for entry in entries]


def _later_table(variable: Variable, entry: _Entry, names: Names, known: list[Variable]) -> Table:
    for parent in entry.parents:
        if looks_back([parent]) and not parent.rstrip().endswith(BEFORE):
            raise ModelError(
                f"{variable.name} cannot have the parent {parent}. Write Name{BEFORE} for the "
                "slice before; to reach further back, add a variable that copies the old state."
            )
    parents = tuple(known[i] for i in find_parents(names, variable.name, entry.parents))
    if isinstance(entry.rows, Table):
        table = entry.rows.under(parents)
    else:
        table = read_table(variable, parents, entry.rows)
    if table.variable != variable:
        raise ModelError(
            f"{variable.name} has the states {variable.states} in initial, but {table.name} has "
            f"{table.states} in transition. Make them the same."
        )
    return table
