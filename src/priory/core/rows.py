"""The rule for rows of probabilities."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from priory.core.arrays import Floats, Numbers, frozen
from priory.core.errors import ModelError
from priory.core.numbers import exact_array, floats, read_numbers
from priory.core.variable import Variable

ROUNDING = 1e-3 + 1e-12
"""A row that misses 1 by no more than this is normalised; any other is refused."""

UNTOUCHED = 1e-12
"""A row this close to 1 is left alone, so that saving and loading changes no bit."""


_FEW = 24


class RowError(ModelError):
    """A row is not a distribution. `row` is its index along the leading axes."""

    row: tuple[int, ...] = ()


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


def describe_row(name: str, parents: Sequence[Variable], row: Sequence[int]) -> str:
    """A row's name in a message, such as "the row (sand, shade) of Bloom | Soil, Light"."""
    if not row:
        return f"the table of {name}"
    states = ", ".join(str(parent.states[i]) for parent, i in zip(parents, row, strict=True))
    return f"the row ({states}) of {name} | {', '.join(parent.name for parent in parents)}"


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
        hint = ""
        if any(np.abs(rows.sum(axis) - 1).max() <= ROUNDING for axis in range(rows.ndim - 1)):
            hint = " The columns sum to 1, so it looks transposed: each row is one distribution."
        elif np.abs(sums / 100 - 1).max() <= ROUNDING:
            hint = " If these are percentages, divide them by 100."
        error = RowError(
            f"The probabilities in {describe(row)} sum to {sums[row]:.6g}, not 1.{hint}"
        )
    error.row = row
    return error
