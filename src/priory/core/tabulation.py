"""Variables and their states, written out for a worked solution."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from priory.core.findings import Finding, Findings, describe_finding
from priory.core.labels import truth_key
from priory.core.variable import Variable
from priory.display.blocks import Grid
from priory.display.formulas import Math
from priory.display.notation import Signed, TruthColumn
from priory.display.working import grid
from priory.runtime.arrays import Numbers


def names(axes: Iterable[Variable]) -> list[str]:
    """The variables' names."""
    return [axis.name for axis in axes]


def headings(axes: Iterable[Variable]) -> list[str]:
    """The variables' names, for columns that hold their states."""
    return [
        TruthColumn.of(axis.name, {state: bool(truth_key(state)) for state in axis.states})
        if axis.labels.is_boolean
        else axis.name
        for axis in axes
    ]


def stated(axis: Variable, finding: Finding) -> str:
    """Such as "Rain=True", which a notation may write as +rain."""
    text = describe_finding(axis, finding)
    if isinstance(finding, int) and axis.labels.is_boolean:
        return Signed.of(text, axis.name, bool(truth_key(axis.states[finding])))
    return text


def assigned(axes: Iterable[Variable], where: Iterable[Finding]) -> list[str]:
    """Each variable, stated with the position of its state."""
    return [stated(axis, state) for axis, state in zip(axes, where, strict=True)]


def evidence(variables: Sequence[Variable], findings: Findings) -> list[str]:
    """Each finding, stated."""
    return [stated(variables[v], finding) for v, finding in findings.items()]


def cases(axes: Sequence[Variable]) -> Iterator[tuple[int, ...]]:
    """The positions of each combination of states, in order."""
    return product(*(range(len(axis)) for axis in axes))


def labels(axes: Sequence[Variable], where: Sequence[int]) -> list[object]:
    """The states at these positions."""
    return [axis.states[i] for axis, i in zip(axes, where, strict=True)]


def by_state(axes: Sequence[Variable], *columns: tuple[str | Math, Numbers]) -> Grid:
    """A row for each combination of states, with a column for each titled array."""
    rows = ((*labels(axes, at), *(array[at] for _, array in columns)) for at in cases(axes))
    return grid([*headings(axes), *(title for title, _ in columns)], rows, columns[0][1].size)
