"""Tables that a function fills."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np

from priory.core.labels import Label, plain
from priory.core.numbers import read_numbers
from priory.core.rows import ROUNDING, describe_row, read_row, true_index
from priory.core.table import Table
from priory.core.variable import BOOLEAN, Variable
from priory.runtime.errors import ModelError, PrioryError
from priory.runtime.immutable import Immutable
from priory.runtime.wording import format_count

MOST_ROWS = 1 << 22
"""The function is called for each row, so more would take minutes."""


class FormulaTable(Table):
    """A table that follows from a rule, and so is never fitted."""

    is_fixed = True


class Formula(Immutable):
    """A table that `function` fills, from the parents' states in order, as the network is built.

    It returns a float, which is P(True); any other single value, which is a state; a row, as a
    list or by state; or a frozen SciPy distribution, which is spread over interval states.
    Without `states`, they are those that it returns: numbers in order, and text as it comes.

    >>> total = Formula(lambda first, second: first + second)
    """

    def __init__(
        self, function: Callable[..., Any], states: Iterable[object] | None = None
    ) -> None:
        if not callable(function):
            raise ModelError(f"A Formula takes a function of the parents' states: {function!r}.")
        self.function = function
        self.states = None if states is None else Variable("the formula", states).states

    def table(self, name: str, parents: Sequence[Variable]) -> FormulaTable:
        """The table of the variable `name`, with these parents."""
        shape = tuple(map(len, parents))
        if (count := math.prod(shape)) > MOST_ROWS:
            raise ModelError(
                f"The formula of {name} has {format_count(count)} rows, and the most is "
                f"{MOST_ROWS:,}. Use a gate or a noisy table, or split it into steps.",
                variable=name,
            )

        def where(number: int) -> str:
            return describe_row(name, parents, [*map(int, np.unravel_index(number, shape))])

        results: list[Any] = []
        for key in product(*(parent.states for parent in parents)):
            try:
                results.append(plain(self.function(*key)))
            except Exception as fault:
                raise ModelError(
                    f"The formula fails for {where(len(results))}: {fault!r}.", variable=name
                ) from fault
        variable, rows = Variable(name, self.states or _states(name, results)), []
        try:
            for result in results:
                rows.append(_row(variable, result))
        except PrioryError as fault:
            raise ModelError(f"For {where(len(rows))}: {fault}", variable=name) from None
        numbers = read_numbers(rows, f"In the formula of {name}")
        return FormulaTable(name, variable.states, parents, numbers.reshape(*shape, -1))

    def __repr__(self) -> str:
        return f"Formula({self.function!r}, states={self.states!r})"


def _states(name: str, results: Sequence[Any]) -> Sequence[object]:
    seen: dict[object, None] = {}
    has_chances = False
    for result in results:
        if isinstance(result, float | Fraction):
            has_chances = True
        elif isinstance(result, Mapping | Label):
            seen |= dict.fromkeys(result if isinstance(result, Mapping) else [result])
        else:
            raise ModelError(
                f"The formula of {name} gives {result!r:.60}, which names no state. "
                "Return a state or a probability, or give states=.",
                variable=name,
            )
    if has_chances or all(isinstance(state, bool) for state in seen):
        return BOOLEAN
    numbers = [state for state in seen if isinstance(state, int)]
    return sorted(numbers) if len(numbers) == len(seen) else list(seen)


def _row(variable: Variable, result: Any) -> Sequence[Any]:
    if hasattr(result, "cdf"):
        return _spread(variable, result)
    if isinstance(result, Mapping | list | tuple | np.ndarray):
        return read_row(variable, result, "the formula", is_sparse=True)
    if isinstance(result, float | Fraction) and variable.labels.is_boolean:
        return read_row(variable, result, "the formula", alone=true_index(variable))
    if isinstance(result, float | Fraction) and variable.labels.find(result) is None:
        raise ModelError(
            f"{result} is no state of {variable.name}, which is not true or false. Return a row."
        )
    return read_row(variable, {result: 1}, "the formula", is_sparse=True)


def _spread(variable: Variable, distribution: Any) -> list[float]:
    """The probability of each interval or, for a discrete distribution, of each whole number."""
    is_discrete, intervals = hasattr(distribution, "pmf"), variable.labels.intervals
    if intervals is not None:
        ends = np.ceil(intervals.cuts) - 1 if is_discrete else intervals.cuts
        lows, highs = ends.reshape(-1, 2)[intervals.owners[1::2].argsort()].T
        below, above = distribution.cdf(highs), distribution.sf(lows)
        # Each tail is taken from its own side, where a small probability keeps its digits.
        row = np.where(
            below <= above, below - distribution.cdf(lows), above - distribution.sf(highs)
        ).clip(0)
    elif is_discrete and all(isinstance(state, int) for state in variable.states):
        row = distribution.pmf(np.array(variable.states, int))
    else:
        raise ModelError(
            f"A distribution needs states of {variable.name} that are intervals, such as "
            "'[0, 10)' and '[10, inf)'."
        )
    if not abs(row.sum() - 1) <= ROUNDING:
        raise ModelError(
            f"The states of {variable.name} hold {row.sum():.4g} of the distribution. "
            "Add states for the rest, such as '(-inf, 0)' and '[10, inf)'."
        )
    return list(row / row.sum())
