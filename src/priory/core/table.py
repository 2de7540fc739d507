"""A variable's conditional probability table."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from typing import Any, NamedTuple, Self

import numpy as np

from priory.core.factor import Factor
from priory.core.framing import FrameColumns, by_states
from priory.core.labels import Label
from priory.core.node import Node
from priory.core.reshaping import (
    Sources,
    Surroundings,
    averaged,
    repeated,
    restated_axis,
    restated_rows,
)
from priory.core.rows import Rows, describe_row
from priory.core.variable import Variable
from priory.display.blocks import SHOWN_ROWS, Block, Grid, Paragraph
from priory.runtime.arrays import Floats, Ints, Numbers
from priory.runtime.errors import ModelError

_BATCH = 1 << 16


class Support(NamedTuple):
    """The data behind a fitted table."""

    cases: Floats
    """For each row, the cases that showed the variable and all its parents."""
    prior: float = 0.0
    """How many cases the prior of each row was worth."""


class Table(Node):
    """P(variable | parents), as an array.

    Args:
        name: The variable's name, which may hold any character.
        states: Its states, in order.
        parents: Their names. A network labels the rows with their states when it takes the table.
        probabilities: An axis for each parent, in order, and then the variable's own.

    >>> Table("Wet", ["yes", "no"], parents=["Rain"], probabilities=[[0.9, 0.1], [0.2, 0.8]]).shape
    (2, 2)
    """

    _impossible_rows: tuple[tuple[Label, ...], ...] = ()
    support: Support | None = None
    """The counts behind it, if it was fitted."""

    def __init__(
        self,
        name: str,
        states: Iterable[object],
        parents: Iterable[str | Variable] = (),
        probabilities: Any = None,
    ) -> None:
        self._declare(name, states, parents)
        if (
            probabilities is None
            or isinstance(probabilities, dict)
            or hasattr(probabilities, "causes")
        ):
            raise ModelError(
                f"The table of {name} needs an array as probabilities=. Rows keyed by states, and "
                "NoisyOr, go in the mapping that BayesNet takes."
            )
        self._rows = Rows(probabilities, f"The table of {name}", self._describe_index)
        self.shape: tuple[int, ...] = self._rows.given.shape
        if len(self.shape) != len(self.parents) + 1 or self.shape[-1] != len(self.variable):
            raise ModelError(
                f"The table of {name} has the shape {self.shape}. It needs an axis for each of its "
                f"{len(self.parents)} parents, and then one for its {len(self.variable)} states."
            )
        self._check_parent_sizes()

    @classmethod
    def from_joint(cls, axes: Sequence[Variable], joint: Numbers) -> "Table":
        """The last variable given the others, from their joint weights.

        A row whose parents' states cannot occur is uniform, and is listed in `impossible_rows`.
        """
        is_empty = joint.sum(axis=-1, keepdims=True) == 0
        filled = joint + is_empty
        rows = filled / filled.sum(axis=-1, keepdims=True)
        table = Table(axes[-1].name, axes[-1].states, axes[:-1], rows)
        table._impossible_rows = tuple(
            tuple(axis.states[i] for axis, i in zip(axes[:-1], row, strict=False))
            for row in np.argwhere(is_empty)
        )
        return table

    @classmethod
    def from_rows(cls, family: tuple[Variable, ...], rows: Rows) -> "Table":
        """The last variable given the others, from rows that are known to have the right shape."""
        table, parents = Table.__new__(Table), family[:-1]
        table.__dict__.update(
            variable=family[-1],
            shape=rows.given.shape,
            _parents=tuple([parent.name for parent in parents]),
            _parent_variables=parents,
            _rows=rows,
        )
        return table

    @property
    def parent_variables(self) -> tuple[Variable, ...]:
        """The parents with their states, which are positions until a network labels them."""
        if self._parent_variables is None:
            return tuple(map(Variable, self.parents, map(range, self.shape)))
        return self._parent_variables

    @property
    def probabilities(self) -> Floats:
        """The read-only array."""
        return self._rows.probabilities

    def factors(self, exact: bool = False) -> list[Numbers]:
        """The table itself."""
        return [self.exact() if exact else self.probabilities]

    @property
    def parameters(self) -> tuple[Floats, ...]:
        """The table itself."""
        return (self.probabilities,)

    @property
    def parameter_axes(self) -> tuple[tuple[Variable, ...], ...]:
        """All the parents."""
        return (self.parent_variables,)

    def factor_terms(self) -> Ints:
        """Each entry is its own parameter."""
        entries = np.arange(math.prod(self.shape))
        return np.array([entries, entries, np.full(len(entries), -1)])

    def with_parameters(
        self, parameters: Sequence[Numbers], family: Sequence[Variable] | None = None
    ) -> Self:
        """The table with other rows."""
        *parents, own = family or (*self.parent_variables, self.variable)
        return type(self)(own.name, own.states, parents, parameters[0])

    def with_support(self, support: Support) -> Self:
        """The same table, with the counts behind it."""
        table = object.__new__(type(self))
        table.__dict__.update(self.__dict__, support=support)
        return table

    def with_variable(self, place: int, variable: Variable, sources: Sources | None) -> "Table":
        """The node with another variable at this place among its parents and itself.

        With no `sources`, only names change.
        """
        family, arrays = [*self.parent_variables, self.variable], list(self.typed)
        old, family[place] = family[place], variable
        if sources is not None and place == len(self.parents):
            arrays = [restated_rows(array, sources) for array in arrays]
        elif sources is not None:
            arrays = [
                restated_axis(array, axes.index(old), sources) if old in axes else array
                for array, axes in zip(arrays, self.parameter_axes, strict=True)
            ]
        table = self.with_parameters(arrays, family)
        if self.support is None or (sources and {*sources} != {*range(len(old))}):
            return table
        axes, cases = self.parameter_axes[0], self.support.cases
        if sources is not None and old in axes:
            cases = restated_axis(cases, axes.index(old), sources)
        return table.with_support(self.support._replace(cases=cases))

    def with_parent(self, parent: Variable) -> "Table":
        """The node with one more parent, which makes no difference."""
        rows = repeated(self.typed[0], len(self.parents), parent, self.name)
        return self.with_parameters([rows], (*self.parent_variables, parent, self.variable))

    def without_parent(self, place: int, surroundings: Surroundings) -> "Table":
        """The node with one parent averaged out."""
        parents = self.parent_variables
        rows = averaged(self.as_given(), parents, place, surroundings)
        return self.with_parameters(
            [rows], (*parents[:place], *parents[place + 1 :], self.variable)
        )

    def in_full(self) -> "Table":
        """An ordinary table of the same probabilities."""
        return Table(self.name, self.states, self.parent_variables, self.as_given())

    def describe_row(self, number: int) -> str:
        """The row's name, by the parents' states."""
        return self._describe_index(tuple(map(int, np.unravel_index(number, self.shape[:-1]))))

    @property
    def impossible_rows(self) -> tuple[tuple[Label, ...], ...]:
        """In the answer to a query, the parents' states that cannot occur."""
        return self._impossible_rows

    @property
    def free_parameters(self) -> int:
        """How many numbers it takes to fix the table."""
        return math.prod(self.shape[:-1]) * (self.shape[-1] - 1)

    @property
    def factor(self) -> Factor:
        """The table as a `Factor` over the parents and the variable."""
        return Factor.from_array((*self.parent_variables, self.variable), self.probabilities)

    @property
    def typed(self) -> tuple[Numbers, ...]:
        """`parameters` as they were given: not normalised, and fractions if they were."""
        return (self._rows.given,)

    def exact(self) -> Numbers:
        """The probabilities as the fractions that they were given as."""
        return self._rows.exact()

    def as_given(self) -> Numbers:
        """The probabilities: fractions if any was given as one, and otherwise floats."""
        return self.exact() if self.has_fractions else self.probabilities

    def factor_given(self, observed: Sequence[int | None], exact: bool = False) -> Factor:
        """The factor with an observed state, or None, for each parent and then the variable."""
        axes = zip((*self.parent_variables, self.variable), observed, strict=True)
        where = tuple(slice(None) if state is None else state for state in observed)
        array = self._rows_given(where[:-1], exact)[..., where[-1]]
        return Factor.from_array(tuple(axis for axis, state in axes if state is None), array)

    def under(self, parents: tuple[Variable, ...]) -> Self:
        """The table with its rows labelled by these parents' states."""
        if self._parent_variables == parents:
            return self
        require_discrete_parents(self.name, parents)
        for known, parent in zip(self._parent_variables or (), parents, strict=False):
            if known.states != parent.states:
                raise ModelError(
                    f"The table of {self.name} is for the states {known.states} of {parent.name}, "
                    f"which has {parent.states} here.",
                    variable=self.name,
                )
        table = object.__new__(type(self))
        table.__dict__.update(self.__dict__)
        table._parents = tuple(parent.name for parent in parents)
        table._parent_variables = parents
        table._check_parent_sizes()
        return table

    def __getitem__(self, key: object) -> Any:
        """A row by its parents' states, or one entry if the variable's own state follows."""
        from priory.core.distribution import Distribution

        states = key if isinstance(key, tuple) else (key,)
        if len(states) - len(self.parents) not in (0, 1):
            raise ModelError(f"Index this by a state for each of ({', '.join(self.parents)}).")
        row = tuple(map(Variable.index, self.parent_variables, states))
        distribution = Distribution.from_array((self.variable,), self._rows_given(row, False))
        return distribution[states[-1]] if len(states) > len(row) else distribution

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Numbers:
        return np.array(self.probabilities, dtype)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Table)
            and other.is_counted == self.is_counted
            and (self.variable, self.parents) == (other.variable, other.parents)
            and all(map(np.array_equal, self.parameters, other.parameters))
        )

    def __hash__(self) -> int:
        return hash((self.variable, self.parents))

    def blocks(self) -> list[Block]:
        """A row for each combination of the parents' states."""
        keys = islice(product(*(parent.states for parent in self.parent_variables)), SHOWN_ROWS)
        numbers = self.probabilities.reshape(-1, self.shape[-1])
        rows = [(*key, *row.tolist()) for key, row in zip(keys, numbers, strict=False)]
        header = (*self.parents, *(f"{self.name}={state}" for state in self.states))
        blocks: list[Block] = [Grid(header, rows, len(numbers) - len(rows))]
        if self.impossible_rows:
            cases = "; ".join(", ".join(map(str, row)) for row in self.impossible_rows[:12])
            blocks.append(Paragraph(f"Rows that cannot occur are shown as uniform: {cases}."))
        return blocks

    def _frame_columns(self) -> FrameColumns:
        return by_states((*self.parent_variables, self.variable), probability=self.probabilities)

    def _rows_given(self, where: tuple[int | slice, ...], exact: bool) -> Numbers:
        rows: Numbers = self._rows.exact(where) if exact else self.probabilities[where]
        return rows

    def _describe_index(self, row: tuple[int, ...]) -> str:
        try:
            return describe_row(self.name, self._parent_variables or (), row)
        except (IndexError, ValueError):  # The parents' states are not known, or do not fit.
            return f"row {list(row)} of {self.name}"

    def _check_parent_sizes(self) -> None:
        for parent, size in zip(self._parent_variables or (), self.shape, strict=False):
            if len(parent) != size:
                raise ModelError(
                    f"The table of {self.name} has {size} rows along {parent.name}, "
                    f"which has {len(parent)} states. The parents' axes come first, in order.",
                    variable=self.name,
                )


def require_discrete_parents(child: str, parents: Iterable[Variable]) -> None:
    """Refuse a continuous parent of a discrete variable, for which no exact answer exists."""
    for parent in parents:
        if parent.is_continuous:
            raise ModelError(
                f"{child} is discrete, so it cannot have the continuous parent {parent.name}. "
                f"Turn the arc round, with a Gaussian for {parent.name} in each state of {child}, "
                f"or cut {parent.name} into bins.",
                variable=child,
            )


def make_tables(families: Sequence[tuple[Variable, ...]], arrays: Sequence[Floats]) -> list[Table]:
    """A table for each family (parents, then the variable), from an array of the right shape.

    Checking each alone would cost far more than its few numbers do. A `RowError` from here does
    not say which table is at fault: build them singly to find out.
    """
    tables = {}
    for batch in _batches(arrays):
        size, start = arrays[batch[0]].shape[-1], 0
        numbers = np.concatenate([arrays[index] for index in batch], axis=None)
        rows = Rows(numbers.reshape(-1, size), "A table", lambda _: "a table")
        for index in batch:
            tables[index] = Table.from_rows(families[index], rows.part(start, arrays[index].shape))
            start += arrays[index].size // size
    return [tables[index] for index in range(len(arrays))]


def _batches(arrays: Sequence[Floats]) -> Iterator[list[int]]:
    """Indexes of arrays whose rows have one length, few enough to stay in the cache."""
    batches: dict[int, list[int]] = {}
    totals: dict[int, int] = {}
    for index, array in enumerate(arrays):
        size = array.shape[-1]
        batches.setdefault(size, []).append(index)
        totals[size] = totals.get(size, 0) + array.size
        if totals[size] > _BATCH:
            del totals[size]
            yield batches.pop(size)
    yield from batches.values()
