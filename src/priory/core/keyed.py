"""Rows that a user keyed by states, put into array order."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from priory.core.errors import ModelError, UnknownName
from priory.core.rows import describe_row
from priory.core.variable import Variable


def split_heading(heading: object) -> tuple[str, list[str]]:
    """The name and the parents in a heading.

    >>> split_heading("Alarm | Burglary, Earthquake")
    ('Alarm', ['Burglary', 'Earthquake'])
    """
    if isinstance(heading, str):
        name, _, rest = heading.partition("|")
        parents = [parent.strip() for parent in rest.split(",")] if rest.strip() else []
        if name.strip() and all(parents) and "|" not in rest:
            return name.strip(), parents
    raise ModelError(f"{heading!r} is not a heading. Write 'Name' or 'Name | Parent, Parent'.")


def keyed_entries(name: str, rows: object, depth: int) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each row with its `depth` states, whether the keys are tuples, nested mappings or both."""
    pending: list[tuple[tuple[Any, ...], Any]] = [((), rows)]
    while pending:
        key, value = pending.pop()
        if len(key) == depth:
            yield key, value
        elif len(key) < depth and isinstance(value, Mapping) and value:
            pending += [
                (key + (part if isinstance(part, tuple) else (part,)), inner)
                for part, inner in reversed(list(value.items()))
            ]
        else:
            found = f"the key {key!r}" if key else repr(value)
            raise ModelError(
                f"Each row of {name} must be keyed by {depth} state{'s' * (depth > 1)}, "
                f"one for each variable that it depends on, but it has {found}."
            )


def arrange_rows(
    name: str, parents: Sequence[Variable], entries: Iterable[tuple[Sequence[Any], Any]]
) -> list[Any]:
    """The rows with the last parent changing fastest. Each must come exactly once."""
    rows: dict[tuple[int, ...], Any] = {}
    for key, value in entries:
        try:
            row = tuple(parent.index(state) for parent, state in zip(parents, key, strict=True))
        except UnknownName as fault:
            raise UnknownName(f"In the table of {name}, {fault}", fault.nearest) from None
        if row in rows:
            raise ModelError(f"There is a repeat of {describe_row(name, parents, row)}. Keep one.")
        rows[row] = value
    every_row = product(*(range(len(parent)) for parent in parents))
    if absent := math.prod(map(len, parents)) - len(rows):
        first = describe_row(name, parents, next(row for row in every_row if row not in rows))
        others = f", nor for {absent - 1:,} more" if absent > 1 else ""
        raise ModelError(f"Nothing is given for {first}{others}. Add each missing row.")
    return [rows[row] for row in every_row]
