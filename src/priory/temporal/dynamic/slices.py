"""The two slices of a dynamic network: as the algorithms see them, and as people type them."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from priory.core.gaussian import require_no_gaussians
from priory.core.noisy import NoisyMax
from priory.core.notation import find_parents, read_table, read_tables
from priory.core.rows import split_heading
from priory.core.table import Table
from priory.core.variable import Names, Variable
from priory.inference.factorisation import Network
from priory.runtime.arrays import Floats, logarithm
from priory.runtime.errors import ModelError
from priory.runtime.settings import require_memory
from priory.temporal.channels import Channel, Channels

_BYTES_A_TABLE = 2_000
BEFORE = "[-1]"

_ANY_SLICE = re.compile(r"\[[^\[\]]*-\s*\d+\s*\]\s*$")


class Slice:
    """One step's tables. `before` and `after` are the interface, in the last step and in this.

    The interface is the variables that the next step reads. Given them, the past tells no more.
    """

    def __init__(
        self, network: Network, before: tuple[int, ...], after: tuple[int, ...], values: Floats
    ) -> None:
        self.network, self.before, self.after = network, before, after
        self.values = values.copy()
        """As `flat.values`, with weights of 1 for the variables of the step before."""
        for variable in before:
            self.values[slice(*network.flat.value_starts[variable : variable + 2])] = 1

    @cached_property
    def log_values(self) -> Floats:
        """The logarithms of `values`."""
        return logarithm(self.values)

    @cached_property
    def log_floor(self) -> float:
        """No product of one entry from each table lies between 0 and the exponential of this."""
        logs = np.where(self.values > 0, self.log_values, 0)
        return float(np.minimum.reduceat(logs, self.network.flat.value_starts[:-1]).sum())


class Slices:
    """The first slice and any later one."""

    def __init__(self, first: Network, later: Network) -> None:
        self.variables, self.names = first.variables, first.names
        before = tuple(range(len(self.variables), len(later.variables)))
        after = tuple(self.names.index(later.variables[v].name[: -len(BEFORE)]) for v in before)
        self.first = Slice(first, (), after, first.flat.values)
        self.later = Slice(later, before, after, later.flat.values)
        self.size = math.prod(len(self.variables[v]) for v in after)
        """How many joint states the interface has."""
        self.initial = first.tables
        self.transition = later.tables[: len(self.variables)]

    @cached_property
    def channels(self) -> Channels:
        """Any variable may be read."""
        return Channels(map(Channel.of_labels, self.variables))

    def with_values(self, first: Floats, later: Floats) -> "Slices":
        """Slices that compute with other numbers, on the same plans. Their tables are stale."""
        changed = Slices.__new__(Slices)
        changed.__dict__.update(self.__dict__)
        changed.first = Slice(self.first.network, (), self.first.after, first)
        changed.later = Slice(self.later.network, self.later.before, self.later.after, later)
        return changed

    def unrolled(self, steps: int) -> list[Table]:
        """A table for each variable at each step, named like `Wear[0]`."""
        size = _BYTES_A_TABLE * len(self.variables) + 16 * len(self.later.values)
        require_memory(steps * size, f"A network of {steps:,} slices", "Use filter or smooth.")
        tables: list[Table] = []
        previous: list[Variable] = []
        for step in range(steps):
            now = [Variable(f"{v.name}[{step}]", v.states) for v in self.variables]
            network, known = (self.later if step else self.first).network, now + previous
            for table, scope in zip(network.tables[: len(now)], network.scopes, strict=False):
                tables.append(table.with_parameters(table.typed, [known[v] for v in scope]))
            previous = [now[v] for v in self.later.after]
        return tables

    def __reduce__(self) -> tuple[Any, ...]:
        return Slices, (self.first.network, self.later.network)


_FOR_NUMBERS = (
    "Cut it into bins; or use an HMM with a Gaussian sensor, a Kalman model, or a BayesNet with "
    "a variable for each step."
)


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
    require_no_gaussians(first.tables, "a dynamic network", _FOR_NUMBERS)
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
    require_no_gaussians([table], "a dynamic network", _FOR_NUMBERS)
    if table.variable != variable:
        raise ModelError(
            f"{variable.name} has the states {variable.states} in initial, but {table.name} has "
            f"{table.states} in transition. Make them the same."
        )
    return table
