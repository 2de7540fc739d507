"""Rows keyed by states: `{ given = ["sun", true], p = [0.8, 0.2] }`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Any

from priory.core.numbers import Number, complement, read_numbers
from priory.core.rows import RowError, arrange_rows, read_row, true_index
from priory.core.table import Table
from priory.core.variable import Variable
from priory.formats.native.documents import Document, check_keys, inside, write_numbers
from priory.runtime.arrays import Numbers
from priory.runtime.errors import ModelError
from priory.runtime.wording import listing


def write_rows(parents: Sequence[Variable], values: Iterable[Any], key: str) -> list[Document]:
    """A row for each value, which come with the last parent changing fastest."""
    combinations = product(*(parent.states for parent in parents))
    return [
        {"given": list(given), key: value}
        for given, value in zip(combinations, values, strict=True)
    ]


def read_rows(name: str, parents: Sequence[Variable], rows: object, key: str) -> list[Any]:
    """What each row holds under `key`, with the last parent changing fastest."""
    if not isinstance(rows, list):
        raise ModelError(f"The rows of {name} must be a list of {{ given = [...], {key} = ... }}.")
    current: int | None = None

    def entries() -> Iterator[tuple[list[Any], Any]]:
        nonlocal current
        for current, row in enumerate(rows):  # noqa: B007
            states = _given(check_keys(row, f"a row of {name}", ("given", key)))
            if len(states) != len(parents):
                raise ModelError(
                    f"In a row of {name}, given = {row['given']!r} must have one state for each "
                    f"of ({listing(parent.name for parent in parents)})."
                )
            yield states, row[key]
        current = None

    try:
        return arrange_rows(name, parents, entries())
    except ModelError as fault:
        if current is None:  # A row that is missing has no line.
            raise
        fault.__dict__.pop("trail", None)
        with inside(current):
            raise


@contextmanager
def finding_row(variable: Variable, parents: Sequence[Variable], rows: Any) -> Iterator[None]:
    """A `with` block in which a refusal of a row's probabilities gets that row's line."""
    try:
        yield
    except ModelError as fault:
        if hasattr(fault, "trail") or not parents:
            raise
        for number, row in enumerate(rows):
            with inside(number):
                if not isinstance(fault, RowError):
                    read_distributions(variable, [row["p"]], true_index(variable))
                elif fault.row == tuple(map(Variable.index, parents, _given(row))):
                    raise
        raise


def write_values(axes: Sequence[Variable], values: Numbers) -> Document:
    """One number for each combination of states, as in a factor or a utility."""
    if not axes:
        return {"value": write_numbers(values.reshape(()))}
    return {"rows": write_rows(axes, write_numbers(values.ravel()), "value")}


def read_values(name: str, axes: Sequence[Variable], entry: Document) -> Numbers:
    """The array that `write_values` wrote into an entry."""
    rows = _rows_or_one(name, axes, entry, "value")
    values = read_numbers(rows, f"The values of {name}")
    if values.ndim != 1:
        raise ModelError(f"Each value of {name} must be one number.")
    return values.reshape([len(axis) for axis in axes])


def write_conditional(variable: Variable, parents: Sequence[Variable], table: Numbers) -> Document:
    """A distribution for each combination of the parents' states: `rows`, or `p` if it has none."""
    rows = write_distributions(table, true_index(variable))
    return {"rows": write_rows(parents, rows, "p")} if parents else {"p": rows[0]}


def read_conditional(variable: Variable, parents: Sequence[Variable], entry: Document) -> Table:
    """The table that `write_conditional` wrote into an entry."""
    rows = _rows_or_one(variable.name, parents, entry, "p")
    with finding_row(variable, parents, entry.get("rows")):
        numbers = read_distributions(variable, rows, true_index(variable))
        shaped = numbers.reshape(*map(len, parents), -1)
        return Table(variable.name, variable.states, parents, shaped)


def write_distributions(table: Numbers, shown: int | None = None) -> list[Any]:
    """Each row as a list, or just its entry `shown` if that gives the other back bit for bit."""
    numbers = table.reshape(-1, table.shape[-1])
    rows: list[Any] = write_numbers(numbers)
    if shown is not None and all(_implies(row[shown], row[1 - shown]) for row in numbers.tolist()):
        return [row[shown] for row in rows]
    return rows


def read_distributions(
    variable: Variable, rows: Sequence[Any], shown: int | None = None
) -> Numbers:
    """Rows by states. A row is a list, a mapping from states, or the entry `shown` alone."""
    size, what = len(variable), f"the table of {variable.name}"
    lists = [
        row
        if type(row) is list and len(row) == size
        else read_row(variable, row, what, alone=shown)
        for row in rows
    ]
    table = read_numbers(lists, f"In {what}")
    if table.ndim != 2:
        raise ModelError(f"Each probability of {variable.name} must be one number.")
    return table


def _given(row: Document) -> list[Any]:
    return row["given"] if isinstance(row["given"], list) else [row["given"]]


def _implies(shown: Number, other: Number) -> bool:
    is_typed = not isinstance(shown, float) or round(shown, 12) == shown
    return is_typed and repr(complement(shown)) == repr(other)


def _rows_or_one(name: str, parents: Sequence[Variable], entry: Document, key: str) -> list[Any]:
    wanted, other = ("rows", key) if parents else (key, "rows")
    if wanted not in entry or other in entry:
        depends = listing(parent.name for parent in parents) or "nothing"
        raise ModelError(f"{name} depends on {depends}, so it takes {wanted!r} and not {other!r}.")
    return read_rows(name, parents, entry["rows"], key) if parents else [entry[key]]
