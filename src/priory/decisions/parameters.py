"""One number of a diagram, and the diagram with that number changed."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from priory.core.arrays import Floats
from priory.core.errors import ModelError, listing
from priory.core.noisy import NoisyTable
from priory.core.table import Table
from priory.core.variable import Names, Variable
from priory.decisions.diagram import Diagram
from priory.decisions.nodes import Utility


class Parameter(NamedTuple):
    """A probability or a utility that can be moved."""

    description: str
    value: float
    limits: tuple[float, float]
    at: Callable[[float], Diagram]
    """The diagram with the parameter at another value."""
    indicator: Utility | None = None
    """For a utility: a utility of 1 in just the case where it applies."""


def find_parameter(
    diagram: Diagram, node: str, state: object, parents: Mapping[str, Any]
) -> Parameter:
    """A utility's value, or the probability of a state, for some states of the parents."""
    position = diagram.graph.names.index(node)
    if position in diagram.choices:
        raise ModelError(f"{node} is a decision. Name a chance variable or a utility.")
    if position < len(diagram.tables):
        return _probability(diagram, position, state, parents)
    if state is not None:
        raise ModelError(f"{node} is a utility, so it has no states. Give only parents=.")
    return _utility(diagram, position - len(diagram.variables), parents)


def _utility(diagram: Diagram, place: int, parents: Mapping[str, Any]) -> Parameter:
    utility = diagram.utilities[place]
    row, case = _row(utility.name, utility.parent_variables, parents)

    def changed(values: Floats, value: float) -> Utility:
        values = values.copy()
        values[row] = value
        return Utility(utility.name, utility.parents, values)

    def at(value: float) -> Diagram:
        utilities = _replaced(diagram.utilities, place, changed(utility.values, value))
        return Diagram(diagram.tables, diagram.decisions, utilities)

    indicator = changed(np.zeros(utility.values.shape), 1)
    value = float(utility.values[row])
    return Parameter(f"{utility.name}({case})", value, (-math.inf, math.inf), at, indicator)


def _probability(
    diagram: Diagram, place: int, state: object, parents: Mapping[str, Any]
) -> Parameter:
    table = diagram.tables[place]
    variable, axes = table.variable, table.parent_variables
    if len(variable) == 1:
        raise ModelError(f"{table.name} has only one state, so its probability cannot move.")
    if state is None and not variable.labels.is_boolean:
        raise ModelError(f"Say which state of {table.name} is meant: {listing(table.states)}.")
    own = variable.index(True if state is None else state)
    part = 0
    if isinstance(table, NoisyTable):  # Its parameters are the leak and each cause's effect alone.
        if len(parents) > 1:
            raise ModelError(
                f"{table.name} is noisy. Give one cause's state, or none for the leak."
            )
        parts = [table.leak, *table.links]
        causes = Names(table.parents).indexes(list(parents))
        part, axes = (causes[0] + 1, (axes[causes[0]],)) if causes else (0, ())
    else:
        parts = [table.probabilities]
    row, case = _row(table.name, axes, parents)
    rest = parts[part][row].copy()
    rest[own] = 0
    if not rest.any():
        rest[:] = np.arange(len(rest)) != own

    def at(value: float) -> Diagram:
        numbers = parts[part].copy()
        numbers[row] = (1 - value) * (rest / rest.sum())
        numbers[(*row, own)] = value
        heading = (table.name, table.states, table.parent_variables)
        if isinstance(table, NoisyTable):
            leak, *links = _replaced(parts, part, numbers)
            changed: Table = NoisyTable(*heading, links, leak, table.states[table.absent_index])
        else:
            changed = Table(*heading, numbers)
        tables = _replaced(diagram.tables, place, changed)
        return Diagram(tables, diagram.decisions, diagram.utilities)

    description = f"P({table.name}={table.states[own]}{' | ' * bool(case)}{case})"
    return Parameter(description, float(parts[part][(*row, own)]), (0.0, 1.0), at)


def _row(
    name: str, axes: Sequence[Variable], parents: Mapping[str, Any]
) -> tuple[tuple[int, ...], str]:
    names = Names(axis.name for axis in axes)
    states = {names.find(parent): state for parent, state in parents.items()}
    if len(parents) != len(axes) or set(states) != set(range(len(axes))):
        wanted = f"a state for each of {listing(names.labels)}" if axes else "no parents"
        raise ModelError(f"To pick a number of {name}, give {wanted} in parents=.")
    row = tuple(axis.index(states[i]) for i, axis in enumerate(axes))
    return row, ", ".join(f"{a.name}={a.states[i]}" for a, i in zip(axes, row, strict=True))


def _replaced(items: Sequence[Any], place: int, item: object) -> list[Any]:
    return [*items[:place], item, *items[place + 1 :]]
