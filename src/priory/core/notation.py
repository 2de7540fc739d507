"""Tables as people type them: `{"Name | Parent, Parent": rows}`."""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from priory.core.findings import Finding, finding_weights
from priory.core.formula import Formula
from priory.core.gates import Gate
from priory.core.gaussian import GaussianTable, TypedGaussian
from priory.core.noisy import NoisyMax
from priory.core.numbers import read_numbers
from priory.core.rows import arrange_rows, keyed_entries, read_row, split_heading, true_index
from priory.core.table import Table, require_discrete_parents
from priory.core.variable import BOOLEAN, Continuous, Names, Variable
from priory.runtime.errors import ModelError


def read_tables(entries: Mapping[str, Any], others: Sequence[Variable] = ()) -> list[Table]:
    """A table for each entry. `others` are variables with no table here that may be parents."""
    headings = [split_heading(heading) for heading in entries]
    continuous = {
        name: Continuous(name)
        for (name, _), rows in zip(headings, entries.values(), strict=True)
        if isinstance(rows, TypedGaussian)
    }
    variables: list[Variable] = []
    for (name, parents), rows in zip(headings, entries.values(), strict=True):
        if isinstance(rows, NoisyMax) and not parents:
            parents.extend(rows.causes)
        if isinstance(rows, TypedGaussian):
            variables.append(continuous[name])
        else:
            require_discrete_parents(name, [continuous[p] for p in parents if p in continuous])
            variables.append(Variable(name, _states(name, rows, len(parents))))
    known = [*variables, *others]
    names = Names(variable.name for variable in known)
    families = [find_parents(names, name, parents) for name, parents in headings]
    typed, tables = list(entries.values()), {}
    for v in (*_formulas_in_order(typed, families, names), *range(len(typed))):
        if v not in tables:
            tables[v] = read_table(known[v], [known[i] for i in families[v]], typed[v])
            known[v] = tables[v].variable
    return [tables[v] for v in range(len(typed))]


def find_parents(names: Names, child: str, parents: Sequence[str]) -> tuple[int, ...]:
    """The positions of a variable's parents, each of which must exist and come once."""
    positions: dict[int, None] = {}
    for parent in parents:
        position = names.find(parent)
        if position is None:
            fault = names.unknown(parent, f"a variable, so it cannot be a parent of {child}")
            fault.variable = child
            raise fault
        if position in positions:
            raise ModelError(
                f"{child} lists the parent {parent} twice. List it once.", variable=child
            )
        positions[position] = None
    return tuple(positions)


def read_table(variable: Variable, parents: Sequence[Variable], rows: Any) -> Table:
    """One table, from rows keyed by the parents' states."""
    name = variable.name
    if isinstance(rows, TypedGaussian):
        return rows.in_network(name, parents)
    require_discrete_parents(name, parents)
    if isinstance(rows, NoisyMax | Gate | Formula):
        return rows.table(name, parents)
    arranged = arrange_rows(name, parents, keyed_entries(name, rows, len(parents)))
    if any(isinstance(row, list | tuple | np.ndarray) for row in arranged):
        raise _unnamed_states(name)
    return table_of_rows(variable, parents, arranged, alone=true_index(variable))


def fixed_table(variable: Variable, setting: Finding) -> Table:
    """The table of a variable that an intervention sets."""
    if isinstance(setting, int):
        return Table(variable.name, variable.states, (), finding_weights(setting, len(variable)))
    if variable.is_continuous and len(setting) == 1:
        return GaussianTable(variable.name, (), setting.item(), (), 0)
    kind = "number" if variable.is_continuous else "state"
    raise ModelError(f"An intervention sets {variable.name} to one {kind}.")


def table_of_rows(
    variable: Variable, parents: Sequence[Variable], rows: Iterable[object], **form: Any
) -> Table:
    """One table, from rows with the last parent changing fastest. `form` is for `read_row`."""
    what = f"the table of {variable.name}"
    numbers = read_numbers([read_row(variable, row, what, **form) for row in rows], f"In {what}")
    if numbers.ndim != 2:
        raise ModelError(f"Each row of {variable.name} must give one number for each state.")
    return Table(variable.name, variable.states, parents, numbers.reshape(*map(len, parents), -1))


def _formulas_in_order(
    typed: Sequence[Any], families: Sequence[Sequence[int]], names: Names
) -> list[int]:
    """The formulas, parents first. They are filled before the rest, to find their states."""
    formulas = {v for v, rows in enumerate(typed) if isinstance(rows, Formula)}
    try:
        return [*TopologicalSorter({v: formulas & {*families[v]} for v in formulas}).static_order()]
    except CycleError as fault:
        cycle = " -> ".join(names.labels[v] for v in fault.args[1])
        raise ModelError(f"The arcs form a cycle: {cycle}. Remove one of them.") from None


def _states(name: str, rows: Any, depth: int) -> Sequence[object]:
    if isinstance(rows, NoisyMax | Gate | Formula):
        return rows.states or BOOLEAN
    states: dict[object, None] = {}
    for _, row in keyed_entries(name, rows, depth):
        if isinstance(row, list | tuple | np.ndarray):
            raise _unnamed_states(name)
        if isinstance(row, Mapping):
            if any(isinstance(value, Mapping) for value in row.values()):
                raise ModelError(f"{name} has rows for a parent that its heading does not list.")
            states = dict.fromkeys(row)
        break
    return list(states) or BOOLEAN


def _unnamed_states(name: str) -> ModelError:
    return ModelError(
        f"The rows of {name} must name their states, as in {{'sun': 0.7, 'rain': 0.3}}. "
        "To build from arrays, use Table."
    )
