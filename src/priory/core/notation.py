"""Tables as people type them: `{"Name | Parent, Parent": rows}`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from priory.core.noisy import NoisyMax
from priory.core.numbers import complement, read_number, read_numbers
from priory.core.rows import arrange_rows, keyed_entries, split_heading
from priory.core.table import Table
from priory.core.variable import BOOLEAN, Names, Variable
from priory.runtime.errors import ModelError
from priory.runtime.wording import listing


def read_tables(entries: Mapping[str, Any], others: Sequence[Variable] = ()) -> list[Table]:
    """A table for each entry. `others` are variables with no table here that may be parents."""
    headings = [split_heading(heading) for heading in entries]
    variables = []
    for (name, parents), rows in zip(headings, entries.values(), strict=True):
        if isinstance(rows, NoisyMax) and not parents:
            parents.extend(rows.causes)
        variables.append(Variable(name, _states(name, rows, len(parents))))
    known = [*variables, *others]
    names = Names(variable.name for variable in known)
    return [
        read_table(variable, [known[i] for i in find_parents(names, name, parents)], rows)
        for variable, (name, parents), rows in zip(
            variables, headings, entries.values(), strict=True
        )
    ]


def find_parents(names: Names, child: str, parents: Sequence[str]) -> tuple[int, ...]:
    """The positions of a variable's parents, each of which must exist and come once."""
    positions: dict[int, None] = {}
    for parent in parents:
        position = names.find(parent)
        if position is None:
            raise names.unknown(parent, f"a variable, so it cannot be a parent of {child}")
        if position in positions:
            raise ModelError(f"{child} lists the parent {parent} twice. List it once.")
        positions[position] = None
    return tuple(positions)


def read_table(variable: Variable, parents: Sequence[Variable], rows: Any) -> Table:
    """One table, from rows keyed by the parents' states."""
    name = variable.name
    if isinstance(rows, NoisyMax):
        return rows.table(name, parents)
    arranged = arrange_rows(name, parents, keyed_entries(name, rows, len(parents)))
    numbers = read_numbers([_read_row(variable, row) for row in arranged], f"The table of {name}")
    if numbers.ndim != 2:
        raise ModelError(f"Each row of {name} must give one number for each state.")
    return Table(name, variable.states, parents, numbers.reshape(*map(len, parents), -1))


def _states(name: str, rows: Any, depth: int) -> Sequence[object]:
    if isinstance(rows, NoisyMax):
        return rows.states
    states: dict[object, None] = {}
    for _, row in keyed_entries(name, rows, depth):
        if isinstance(row, list | tuple | np.ndarray):
            raise ModelError(
                f"The rows of {name} must name their states, as in {{'sun': 0.7, 'rain': 0.3}}. "
                "To build from arrays, use Table."
            )
        if isinstance(row, Mapping):
            if any(isinstance(value, Mapping) for value in row.values()):
                raise ModelError(f"{name} has rows for a parent that its heading does not list.")
            states = dict.fromkeys(row)
        break
    return list(states) or BOOLEAN


def _read_row(variable: Variable, row: object) -> list[Any]:
    name = variable.name
    if not isinstance(row, Mapping):
        if not variable.labels.is_boolean:
            raise ModelError(f"Each row of {name} must give a probability for each of its states.")
        true = read_number(row, f"The table of {name}")
        pair = [true, complement(true)]
        return pair[::-1] if variable.index(True) else pair
    given = {variable.index(state): probability for state, probability in row.items()}
    if len(given) != len(row) or len(given) != len(variable):
        raise ModelError(
            f"The row {dict(row)!r} of {name} must name each of {listing(variable.states)} once. "
            "Write 0 for a state that cannot occur."
        )
    return [given[position] for position in range(len(variable))]
