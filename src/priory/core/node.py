"""The node protocol: what inference, sampling and learning ask of any kind of node."""

import math
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from priory.core.framing import Framed
from priory.core.labels import Label
from priory.core.variable import Variable, check_name
from priory.runtime.arrays import Flags, Floats, Ints, Numbers
from priory.runtime.immutable import Immutable


class Node(Immutable, Framed):
    """A variable's distribution given its parents.

    A kind of node says what its factors are, what to draw from, what its parameters are and
    how to rebuild it from others. Algorithms ask that, and never which kind it is.
    """

    no_effect: int | None = None
    """A state that, once observed, is also that of every variable between the node's factors."""

    is_fixed = False
    """Whether it follows from a rule, so that no data changes it."""

    def _declare(
        self, name: str, states: Iterable[object], parents: Iterable[str | Variable]
    ) -> None:
        self.variable = Variable(name, states)
        given = [parents] if isinstance(parents, str) else list(() if parents is None else parents)
        known = tuple(parent for parent in given if isinstance(parent, Variable))
        self._parents = tuple(p.name if isinstance(p, Variable) else check_name(p) for p in given)
        self._parent_variables = known if len(known) == len(given) else None

    @property
    def name(self) -> str:
        """The variable's name."""
        return self.variable.name

    @property
    def states(self) -> tuple[Label, ...]:
        """The variable's states."""
        return self.variable.states

    @property
    def parents(self) -> tuple[str, ...]:
        """The parents' names."""
        return self._parents

    @property
    def parent_variables(self) -> tuple[Variable, ...]:
        """The parents with their states."""
        raise NotImplementedError

    def factors(self, exact: bool = False) -> list[Numbers]:
        """Conditional tables whose product is the node's distribution; if `exact`, in fractions.

        One table is over the parents and the variable. Several are a chain that takes in a parent
        each: the first is P(so far | parent), and the rest are P(so far | before, parent).
        """
        raise NotImplementedError

    @property
    def hazards(self) -> Floats | None:
        """What to draw from, a parent at a time, if the full table is too large to read."""
        return None

    @property
    def tallies(self) -> Floats | None:
        """The same for a node that counts its inputs: a row for its rule, then each state's."""
        return None

    def describe_chain(self) -> tuple[str, list[Sequence[Label]]]:
        """For a worked solution: why it has several factors, and the states between them."""
        raise NotImplementedError

    def separate_likelihoods(self, state: int) -> list[Floats] | None:
        """P(state | parents) as a constant times a weight for each parent, if it splits so."""
        return None

    def can_rule_out(self, state: int | None) -> bool:
        """Whether some states of the parents may give probability 0 to this state, or to any."""
        return True

    @property
    def parameters(self) -> tuple[Floats, ...]:
        """The arrays whose rows, each a distribution of the variable, define the node."""
        raise NotImplementedError

    @property
    def typed(self) -> tuple[Numbers, ...]:
        """`parameters` as they were given: not normalised, and fractions if they were."""
        raise NotImplementedError

    @property
    def parameter_axes(self) -> tuple[tuple[Variable, ...], ...]:
        """For each array of `parameters`, the parents whose states pick a row."""
        raise NotImplementedError

    @property
    def has_fractions(self) -> bool:
        """Whether any number was given as a fraction."""
        return any(numbers.dtype == object for numbers in self.typed)

    @property
    def is_counted(self) -> bool:
        """Whether its parameters are its one factor, so that counting whole cases fits them."""
        return len(self.parameters) == 1

    def held_rows(self) -> Flags | None:
        """Which rows of the parameters are part of the structure, and so are never fitted."""
        return None

    def factor_terms(self) -> Ints:
        """Each entry of the factors as a sum of products of two parameters, in three rows.

        They are the entry and the two parameters, each counted end to end; -1 stands for a 1.
        """
        raise NotImplementedError

    def with_parameters(
        self, parameters: Sequence[Numbers], family: Sequence[Variable] | None = None
    ) -> Self:
        """A node of this kind with other parameters, and perhaps over another family."""
        raise NotImplementedError

    def label_row(self, number: int) -> dict[str, Label]:
        """The parents' states that pick one of the rows of `parameters`, counted end to end."""
        for axes in self.parameter_axes:
            shape = [len(axis) for axis in axes]
            if number < math.prod(shape):
                break
            number -= math.prod(shape)
        row = np.unravel_index(number, shape)
        return {axis.name: axis.states[i] for axis, i in zip(axes, row, strict=True)}

    def describe_row(self, number: int) -> str:
        """The name of one of the rows of `parameters`, for a report."""
        raise NotImplementedError
