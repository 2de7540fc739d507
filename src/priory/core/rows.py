"""Rows of probabilities: read as people key them, checked, and estimated from counts."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np

from priory.core.numbers import (
    Number,
    complement,
    exact,
    exact_array,
    floats,
    read_number,
    read_numbers,
)
from priory.core.variable import Variable
from priory.runtime.arrays import Floats, Numbers, frozen
from priory.runtime.errors import ModelError, UnknownName
from priory.runtime.wording import listing

ROUNDING = 1e-3 + 1e-12
"""A row that misses 1 by no more than this is normalised; any other is refused."""

UNTOUCHED = 1e-12
"""A row this close to 1 is left alone, so that saving and loading changes no bit."""


_FEW = 24


class RowError(ModelError):
    """A row is not a distribution. `row` is its index along the leading axes."""

    row: tuple[int, ...] = ()
    looks_transposed = False


class Rows:
    """Distributions along the last axis: checked, read-only, and kept as they were given.

    `describe` names a row for a refusal, from its index along the other axes.
    """

    __slots__ = ("given", "probabilities")

    def __init__(self, values: Any, where: str, describe: Callable[[tuple[int, ...]], str]) -> None:
        self.given: Numbers = frozen(read_numbers(values, where))
        if self.given.ndim == 0 or self.given.size == 0:
            raise ModelError(f"{where}: give a probability for each state.")
        self.probabilities: Floats = frozen(_normalised(floats(self.given), describe))

    def part(self, start: int, shape: tuple[int, ...]) -> "Rows":
        """Consecutive rows, from the row `start`, in a new shape."""
        part, stop = Rows.__new__(Rows), start + math.prod(shape[:-1])
        part.given = part.probabilities = self.given[start:stop].reshape(shape)
        if self.probabilities is not self.given:
            part.probabilities = self.probabilities[start:stop].reshape(shape)
        return part

    def exact(self, where: tuple[int | slice, ...] = ()) -> Numbers:
        """The rows, or those at an index, as fractions that sum to exactly 1."""
        fractions = exact_array(self.given[where])
        rows: Numbers = fractions / fractions.sum(axis=-1, keepdims=True)
        return rows

    def __setstate__(self, state: tuple[None, dict[str, Numbers]]) -> None:
        for name, array in state[1].items():
            setattr(self, name, frozen(array))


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


def numbers_by_state(
    name: str, parents: Sequence[Variable], given: Any, where: str, shared: tuple[int, ...] | None
) -> Floats:
    """A parameter with the parents' axes first, from values keyed by their states or in order.

    One value of the shape `shared` serves every combination of states.
    """
    shape = tuple(map(len, parents))
    if isinstance(given, Mapping) or hasattr(given, "iloc"):
        if not parents:
            raise ModelError(f"{where} is keyed by states, but {name} has no discrete parent.")
        entries = keyed_entries(name, dict(given.items()), len(parents))
        numbers = floats(read_numbers(arrange_rows(name, parents, entries), where))
        return numbers.reshape(shape + numbers.shape[1:])
    numbers = floats(read_numbers(given, where))
    if numbers.shape == shared:
        return np.broadcast_to(numbers, shape + numbers.shape).copy() if shape else numbers
    if numbers.shape[: len(shape)] != shape:
        states = " by ".join(listing(parent.states) for parent in parents)
        raise ModelError(f"{where} needs a value for each of {states}.")
    return numbers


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


def read_row(
    variable: Variable,
    row: object,
    what: str,
    *,
    alone: int | None = None,
    is_sparse: bool = False,
    remainder: int | None = None,
) -> Sequence[Any]:
    """One probability for each state: from a list, `{state: probability}`, or one number.

    A number is the probability of the state at `alone`, of two. If the row `is_sparse`, a state
    that it leaves out has 0, except that the one at `remainder` has what the others leave.

    >>> read_row(Variable("Sky", ["sun", "rain"]), {"RAIN": 1}, "the table", is_sparse=True)
    [0, 1]
    """
    size = len(variable.states)
    if isinstance(row, Mapping):
        given = {variable.index(state): probability for state, probability in row.items()}
        if len(given) == len(row) and (is_sparse or len(given) == size):
            if remainder is not None and remainder not in given:
                given[remainder] = _left_over(given.values(), what)
            return [given.get(position, 0) for position in range(size)]
        rule = "twice" if len(given) < len(row) else "not at all. Write 0 if it cannot occur"
        raise ModelError(
            f"In {what}, the row {dict(row)!r:.80} must name each of {listing(variable.states)} "
            f"once, but names a state {rule}."
        )
    if isinstance(row, list | tuple | np.ndarray):
        if len(row) == size:
            return list(row)
    elif alone is not None:
        number = read_number(row, f"In {what}")
        return [complement(number), number] if alone else [number, complement(number)]
    raise ModelError(
        f"In {what}, {row!r:.80} must give one probability for each of the states "
        f"{listing(variable.states)}."
    )


def true_index(variable: Variable) -> int | None:
    """The state that a bare number is the probability of, if the variable is true or false."""
    return variable.index(True) if variable.labels.is_boolean else None


def rows_from_counts(
    counts: Floats, unseen: Floats, totals: Floats | None = None, negligible: float = 0.0
) -> Floats:
    """The M-step for any rows: each in proportion to its counts or, with none, as in `unseen`.

    Rows lie along the last axis, unless `totals` gives the sum of each entry's own row.
    """
    totals = counts.sum(axis=-1, keepdims=True) if totals is None else totals
    rows: Floats = np.divide(counts, totals, out=unseen.copy(), where=totals > negligible)
    return rows


def describe_row(name: str, parents: Sequence[Variable], row: Sequence[int]) -> str:
    """A row's name in a message, such as "the row (sand, shade) of Bloom | Soil, Light"."""
    if not row:
        return f"the table of {name}"
    states = ", ".join(str(parent.states[i]) for parent, i in zip(parents, row, strict=True))
    return f"the row ({states}) of {name} | {', '.join(parent.name for parent in parents)}"


def _left_over(probabilities: Iterable[object], what: str) -> Number:
    numbers = [read_number(probability, f"In {what}") for probability in probabilities]
    rest = max(Fraction(0), 1 - sum(map(exact, numbers), Fraction(0)))
    return float(rest) if all(isinstance(number, float) for number in numbers) else rest


def _normalised(rows: Floats, describe: Callable[[tuple[int, ...]], str]) -> Floats:
    if rows.size <= _FEW:  # Most tables are small and sound, and NumPy's calls would cost most.
        lists = rows.reshape(-1, rows.shape[-1]).tolist()
        if all(abs(sum(row) - 1) < UNTOUCHED / 2 and min(row) >= 0 for row in lists):
            return rows
    sums = rows.sum(axis=-1, keepdims=True)
    misses = np.abs(sums - 1)
    worst = misses.max()
    if worst > ROUNDING or rows.min() < 0:
        raise _refusal(rows, describe)
    return rows if worst <= UNTOUCHED else np.where(misses > UNTOUCHED, rows / sums, rows)


def _refusal(rows: Floats, describe: Callable[[tuple[int, ...]], str]) -> RowError:
    sums = rows.sum(axis=-1)
    negative = rows.min(axis=-1) < 0
    faulty = negative | (np.abs(sums - 1) > ROUNDING)
    row = tuple(int(i) for i in np.unravel_index(faulty.argmax(), faulty.shape))
    if negative[row]:
        error = RowError(f"In {describe(row)}, a probability is outside the range 0 to 1.")
    else:
        misses = (np.abs(rows.sum(axis) - 1).max() for axis in range(rows.ndim - 1))
        looks_transposed, hint = any(miss <= ROUNDING for miss in misses), ""
        if looks_transposed:
            hint = " The columns sum to 1, so it looks transposed: each row is one distribution."
        elif np.abs(sums / 100 - 1).max() <= ROUNDING:
            hint = " If these are percentages, divide them by 100."
        error = RowError(
            f"The probabilities in {describe(row)} sum to {sums[row]:.6g}, not 1.{hint}"
        )
        error.looks_transposed = looks_transposed
    error.row = row
    return error
