"""Variables and their tables as named entries."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from priory.core.formula import FormulaTable
from priory.core.gates import GateTable
from priory.core.gaussian import GaussianTable
from priory.core.noisy import NoisyTable
from priory.core.notation import find_parents
from priory.core.numbers import floats, read_numbers
from priory.core.table import Table, require_discrete_parents
from priory.core.variable import BOOLEAN, Continuous, Names, Variable
from priory.formats.native.documents import (
    Document,
    check_keys,
    inside_entry,
    list_at,
    names_at,
    without_empty,
)
from priory.formats.native.gates import GATE_KEYS, read_gate, write_gate
from priory.formats.native.gaussians import NUMBER_KEYS, TYPE, read_gaussian, write_gaussian
from priory.formats.native.rows import (
    read_conditional,
    read_distributions,
    write_conditional,
    write_distributions,
)
from priory.runtime.errors import ModelError

DRAWING_KEYS = ("title", "position")


def write_variable(variable: Variable) -> Document:
    """The start of an entry: a name and states."""
    return {"name": variable.name, "states": list(variable.states)}


def read_variable(entry: Document) -> Variable:
    """An entry's variable. Its states are true and false unless it lists others."""
    with inside_entry(entry):
        name = entry["name"]
        if entry.get("type") == TYPE:
            return Continuous(name)
        return Variable(name, list_at(entry, "states", name) if "states" in entry else BOOLEAN)


def read_parents(entry: Document, names: Names, known: Sequence[Variable]) -> list[Variable]:
    """The variables that an entry lists as `parents`. `names` names those that are `known`."""
    parents = names_at(entry, "parents", entry["name"])
    return [known[i] for i in find_parents(names, entry["name"], parents)]


def write_table(table: Table) -> Document:
    """A table as an entry, with its numbers as they were given. A noisy one stays unexpanded."""
    if isinstance(table, GaussianTable):
        return write_gaussian(table)
    entry = write_variable(table.variable)
    if isinstance(table, NoisyTable):
        return entry | _write_noisy(table)
    if isinstance(table, GateTable):
        return entry | write_gate(table)
    numbers = table.typed[0]
    parents = without_empty([("parents", list(table.parents)), ("fixed", table.is_fixed or None)])
    return entry | parents | write_conditional(table.variable, table.parent_variables, numbers)


def read_tables(entries: Sequence[Document], others: Sequence[Variable] = ()) -> list[Table]:
    """A table for each named entry. `others` are further variables that may be parents."""
    known = [*map(read_variable, entries), *others]
    names = Names(variable.name for variable in known)
    tables = []
    for entry, variable in zip(entries, known, strict=False):
        with inside_entry(entry):
            read = _read_noisy if "causes" in entry else _read_plain
            read = _read_gate if "gate" in entry else read
            read = _read_continuous if variable.is_continuous else read
            tables.append(read(entry, variable, names, known))
    return tables


def with_drawings(entries: Iterable[Document], model: Any) -> list[Document]:
    """The entries with the titles and positions that the model has for them, after the name."""
    titles, positions, drawn = model.titles, model.positions, []
    for entry in entries:
        name = entry["name"]
        drawing = [("title", titles.get(name)), ("position", list(positions.get(name, ())))]
        drawn.append(without_empty([("name", name), *drawing]) | entry)
    return drawn


def read_drawing(entries: Iterable[Document]) -> dict[str, Any]:
    """The entries' `titles` and `positions`, as keywords for a model."""
    titles, positions = {}, {}
    for entry in entries:
        name = entry["name"]
        with inside_entry(entry):
            if "title" in entry:
                titles[name] = entry["title"]
                if not isinstance(entry["title"], str):
                    raise ModelError(f"The title of {name} must be text in quotes.")
            if "position" in entry:
                position = floats(read_numbers(entry["position"], f"The position of {name}"))
                if position.shape != (2,):
                    raise ModelError(f"The position of {name} must be two numbers: [x, y].")
                positions[name] = tuple(position.tolist())
    return {"titles": titles, "positions": positions}


def _read_plain(entry: Document, variable: Variable, names: Names, known: list[Variable]) -> Table:
    optional = ("states", "parents", "p", "rows", "causes", "gate", "fixed", *DRAWING_KEYS)
    if "type" in entry or "mean" in entry:
        raise ModelError(f'If {variable.name} is continuous, give it type = "{TYPE}".')
    check_keys(entry, f"the variable {variable.name}", ("name",), optional)
    parents = read_parents(entry, names, known)
    require_discrete_parents(variable.name, parents)
    table = read_conditional(variable, parents, entry)
    if not isinstance(is_fixed := entry.get("fixed", False), bool):
        raise ModelError(f"Write fixed = true or fixed = false for {variable.name}.")
    family = (table.name, table.states, table.parent_variables)
    return FormulaTable(*family, table.typed[0]) if is_fixed else table


def _read_gate(entry: Document, variable: Variable, names: Names, known: list[Variable]) -> Table:
    optional = ("states", *GATE_KEYS, *DRAWING_KEYS)
    check_keys(entry, f"the gate {variable.name}", ("name", "parents"), optional)
    return read_gate(entry, variable, read_parents(entry, names, known))


def _read_continuous(
    entry: Document, variable: Variable, names: Names, known: list[Variable]
) -> Table:
    optional = ("parents", "rows", *NUMBER_KEYS, *DRAWING_KEYS)
    check_keys(entry, f"the continuous variable {variable.name}", ("name", "type"), optional)
    return read_gaussian(entry, read_parents(entry, names, known))


def _read_noisy(entry: Document, variable: Variable, names: Names, known: list[Variable]) -> Table:
    name = variable.name
    optional = ("states", "absent", "leak", *DRAWING_KEYS)
    check_keys(entry, f"the noisy variable {name}", ("name", "causes"), optional)
    if "absent" not in entry and not variable.labels.is_boolean:
        raise ModelError(f"Say which state of {name} means no effect, with the key 'absent'.")
    absent = variable.index(entry.get("absent", False))
    shown = 1 - absent if len(variable) == 2 else None
    nothing = [float(i == absent) for i in range(len(variable))]
    effects: dict[int, dict[int, Any]] = {}
    for cause in list_at(entry, "causes", name):
        check_keys(cause, f"a cause of {name}", ("parent", "p"), ("state",))
        (index,) = find_parents(names, name, [cause["parent"]])
        parent = known[index]
        require_discrete_parents(name, [parent])
        if "state" not in cause and not parent.labels.is_boolean:
            raise ModelError(f"Say which state of {parent.name} causes {name}, with 'state'.")
        state = parent.index(cause.get("state", True))
        if state in effects.setdefault(index, {}):
            raise ModelError(f"{parent.name}={parent.states[state]} is a cause of {name} twice.")
        effects[index][state] = cause["p"]
    links = [
        read_distributions(variable, [own.get(s, nothing) for s in range(len(known[i]))], shown)
        for i, own in effects.items()
    ]
    leak = read_distributions(variable, [entry.get("leak", nothing)], shown)[0]
    parents = [known[i] for i in effects]
    return NoisyTable(name, variable.states, parents, links, leak, variable.states[absent])


def _write_noisy(table: NoisyTable) -> Document:
    absent = table.absent_index
    shown = 1 - absent if len(table.states) == 2 else None
    leak, *links = table.typed
    causes = []
    for parent, link in zip(table.parent_variables, links, strict=True):
        effects = write_distributions(link, shown)
        is_active = (link != np.eye(1, len(table.states), absent)).any(axis=1)
        # A parent that causes nothing keeps one row, so that it stays a parent.
        for state in np.flatnonzero(is_active).tolist() or [0]:
            cause = {"parent": parent.name, "state": parent.states[state], "p": effects[state]}
            causes.append(cause)
    return {
        "absent": table.states[absent],
        "leak": write_distributions(leak, shown)[0],
        "causes": causes,
    }
