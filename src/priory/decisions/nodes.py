"""The two kinds of node that a decision network adds to a Bayesian network."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice, product
from typing import Any, Self

import numpy as np

from priory.core.framing import FrameColumns, Framed, by_states
from priory.core.labels import Label
from priory.core.notation import find_parents
from priory.core.numbers import exact_array, floats, read_number, read_numbers
from priory.core.reshaping import Sources, Surroundings, averaged, repeated, restated_axis
from priory.core.rows import arrange_rows, keyed_entries, split_heading
from priory.core.variable import Names, Variable, check_name
from priory.display.blocks import SHOWN_ROWS, Block, Grid
from priory.runtime.arrays import Floats, Numbers, frozen
from priory.runtime.errors import ModelError
from priory.runtime.immutable import Immutable

LARGEST_UTILITY = 1e300
"""Utilities are added and subtracted, so they need some room below the largest float."""


class Decision(Immutable):
    """A choice, made when its parents and all that came before are known.

    Args:
        name: The decision's name, which may hold any character.
        states: Its options. A tie goes to the earlier.
        parents: The names of what is seen just before it.

    >>> Decision("Drill", ["yes", "no"], parents=["Survey"])
    Decision('Drill', ('yes', 'no'), parents=('Survey',))
    """

    def __init__(self, name: str, states: Iterable[object], parents: Iterable[str] = ()) -> None:
        if isinstance(states, Mapping):
            raise ModelError(f"The decision {name} takes a list of its options, with no numbers.")
        self.variable = Variable(name, states)
        self.name = self.variable.name
        self.states: tuple[Label, ...] = self.variable.states
        self.parents = _names(parents)

    def under(self, parents: Sequence[Variable]) -> "Decision":
        """The decision with its parents' names spelt as these variables spell them."""
        names = tuple(parent.name for parent in parents)
        return self if names == self.parents else Decision(self.name, self.states, names)

    def with_variable(self, place: int, variable: Variable, sources: Sources | None) -> "Decision":
        """The decision with another variable at this place among its parents and itself."""
        if place == len(self.parents):
            return Decision(variable.name, variable.states, self.parents)
        seen = (*self.parents[:place], variable.name, *self.parents[place + 1 :])
        return Decision(self.name, self.states, seen)

    def with_parent(self, parent: Variable) -> "Decision":
        """The decision that also sees this."""
        return Decision(self.name, self.states, (*self.parents, parent.name))

    def without_parent(self, place: int, surroundings: Surroundings) -> "Decision":
        """The decision that no longer sees one of its parents."""
        return Decision(self.name, self.states, self.parents[:place] + self.parents[place + 1 :])

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Decision)
            and self.variable == other.variable
            and self.parents == other.parents
        )

    def __hash__(self) -> int:
        return hash((self.variable, self.parents))

    def __repr__(self) -> str:
        return f"Decision({self.name!r}, {self.states!r}, parents={self.parents!r})"


class Utility(Immutable, Framed):
    """What each combination of some variables' states is worth.

    Args:
        name: The utility's name, which may hold any character.
        parents: The names of chance variables and decisions.
        values: An array with an axis for each parent, in order.

    >>> Utility("Profit", ["Oil", "Drill"], [[100, 0], [-50, 0]]).values.shape
    (2, 2)
    """

    def __init__(self, name: str, parents: Iterable[str], values: Any) -> None:
        self.name = check_name(name)
        self._parents = _names(parents)
        self._given = read_numbers(values, f"The utility {name}")
        self._values = floats(self._given)
        self._parent_variables: tuple[Variable, ...] | None = None
        if self._given.ndim != len(self._parents) or not self._given.size:
            raise ModelError(
                f"The utility {name} has the shape {self._given.shape}. "
                f"It needs an axis for each of its {len(self._parents)} parents."
            )
        if np.abs(self._values).max() > LARGEST_UTILITY:
            raise ModelError(f"The utility {name} goes beyond {LARGEST_UTILITY}. Rescale it.")

    @property
    def parents(self) -> tuple[str, ...]:
        """The parents' names."""
        return self._parents

    @property
    def parent_variables(self) -> tuple[Variable, ...]:
        """The parents with their states, which are positions until a network labels them."""
        if self._parent_variables is None:
            return tuple(map(Variable, self._parents, map(range, self._given.shape)))
        return self._parent_variables

    @property
    def values(self) -> Floats:
        """The read-only array."""
        return frozen(self._values)

    @property
    def has_fractions(self) -> bool:
        """Whether the numbers were given as fractions."""
        return bool(self._given.dtype == object)

    def exact(self) -> Numbers:
        """The values as the fractions that they were given as."""
        return exact_array(self._given)

    def under(self, parents: tuple[Variable, ...]) -> Self:
        """The utility with its entries labelled by these parents' states."""
        if (shape := tuple(map(len, parents))) != self._given.shape:
            raise ModelError(
                f"The utility {self.name} has the shape {self._given.shape}, but its parents' "
                f"states need {shape}. The axes follow the order of the parents.",
                variable=self.name,
            )
        utility = copy.copy(self)
        utility._parents = tuple(parent.name for parent in parents)
        utility._parent_variables = parents
        return utility

    def with_variable(self, place: int, variable: Variable, sources: Sources | None) -> "Utility":
        """The utility with another parent at this place or, past the last, with another name."""
        names = [*self._parents, self.name]
        names[place] = variable.name
        values = self._given if sources is None else restated_axis(self._given, place, sources)
        return Utility(names[-1], names[:-1], values)

    def with_parent(self, parent: Variable) -> "Utility":
        """The utility with one more parent, which makes no difference."""
        values = repeated(self._given, len(self._parents), parent, self.name)
        return Utility(self.name, (*self._parents, parent.name), values)

    def without_parent(self, place: int, surroundings: Surroundings) -> "Utility":
        """The utility with one parent averaged out."""
        parents = list(self.parent_variables)
        values = averaged(self._given, parents, place, surroundings)
        del parents[place]
        return Utility(self.name, [own.name for own in parents], values).under(tuple(parents))

    def __getitem__(self, key: object) -> float:
        states = key if isinstance(key, tuple) else (key,)
        if len(states) != len(self._parents):
            raise ModelError(f"Index this by a state for each of ({', '.join(self._parents)}).")
        return float(self._values[tuple(map(Variable.index, self.parent_variables, states))])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Numbers:
        return np.array(self._values, dtype)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Utility)
            and (self.name, self.parents) == (other.name, other.parents)
            and np.array_equal(self._values, other._values)
        )

    def __hash__(self) -> int:
        return hash((self.name, self.parents))

    def blocks(self) -> list[Block]:
        """A row for each combination of the parents' states."""
        keys = islice(product(*(parent.states for parent in self.parent_variables)), SHOWN_ROWS)
        rows = [(*key, self._values.item(entry)) for entry, key in enumerate(keys)]
        return [Grid((*self._parents, self.name), rows, self._values.size - len(rows))]

    def _frame_columns(self) -> FrameColumns:
        return [*by_states(self.parent_variables), (self.name, self._values.ravel())]


def read_decisions(entries: Mapping[str, Any]) -> list[Decision]:
    """Decisions as people type them: `{"Name | Seen, Seen": options}`."""
    return [
        Decision(name, options, parents)
        for (name, parents), options in zip(
            map(split_heading, entries), entries.values(), strict=True
        )
    ]


def read_utilities(entries: Mapping[str, Any], variables: Sequence[Variable]) -> list[Utility]:
    """Utilities as people type them: `{"Name | Parent, Parent": {(state, state): value}}`."""
    names = Names(variable.name for variable in variables)
    utilities = []
    for heading, rows in entries.items():
        name, listed = split_heading(heading)
        parents = [variables[i] for i in find_parents(names, name, listed)]
        utilities.append(read_utility(name, parents, rows))
    return utilities


def read_utility(name: str, parents: Sequence[Variable], rows: Any) -> Utility:
    """One utility, from values keyed by the parents' states."""
    arranged = arrange_rows(name, parents, keyed_entries(name, rows, len(parents)))
    if any(isinstance(value, Mapping) for value in arranged):
        raise ModelError(f"{name} has values for a parent that its heading does not list.")
    where = f"The utility {name}"
    values = np.array([read_number(value, where) for value in arranged])
    return Utility(name, [p.name for p in parents], values.reshape([len(p) for p in parents]))


def _names(parents: Iterable[str]) -> tuple[str, ...]:
    return tuple(map(check_name, [parents] if isinstance(parents, str) else parents))
