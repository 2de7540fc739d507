"""Variables and their states, written out for a worked solution."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from priory.core.findings import Finding, describe_finding
from priory.core.variable import Variable
from priory.display.blocks import Grid
from priory.display.formulas import Math
from priory.display.working import grid
from priory.runtime.arrays import Numbers


def names(axes: Iterable[Variable]) -> list[str]:
    """The variables' names."""
    return [axis.name for axis in axes]


def assigned(axes: Iterable[Variable], where: Iterable[Finding]) -> list[str]:
    """Such as "Rain=True", for each variable and the position of its state."""
    return [describe_finding(axis, state) for axis, state in zip(axes, where, strict=True)]


def cases(axes: Sequence[Variable]) -> Iterator[tuple[int, ...]]:
    """The positions of each combination of states, in order."""
    return product(*(range(len(axis)) for axis in axes))


def labels(axes: Sequence[Variable], where: Sequence[int]) -> list[object]:
    """The states at these positions."""
    return [axis.states[i] for axis, i in zip(axes, where, strict=True)]


def by_state(axes: Sequence[Variable], *columns: tuple[str | Math, Numbers]) -> Grid:
    """A row for each combination of states, with a column for each titled array."""
    rows = ((*labels(axes, at), *(array[at] for _, array in columns)) for at in cases(axes))
    return grid([*names(axes), *(title for title, _ in columns)], rows, columns[0][1].size)
