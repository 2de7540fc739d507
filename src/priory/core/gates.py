"""Logic gates: true when enough of their inputs are."""

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
from typing import Any, Self

import numpy as np

from priory.core.labels import Label, truth_key
from priory.core.noisy import QUICKER_IN_FULL, NoisyTable
from priory.core.numbers import floats, read_count
from priory.core.reshaping import Sources, Surroundings
from priory.core.table import Table
from priory.core.variable import BOOLEAN, Names, Variable
from priory.display.blocks import SHOWN_ROWS, Block, Grid, Paragraph
from priory.runtime.arrays import Flags, Floats, Ints, Numbers, frozen
from priory.runtime.errors import ModelError
from priory.runtime.immutable import Immutable
from priory.runtime.settings import require_memory
from priory.runtime.wording import listing

_FRACTIONS = np.array([Fraction(0), Fraction(1)], object)
_MOST_AVERAGED = 18


class GateTable(Table):
    """A variable that is on if at least `least` of its inputs are. Inference never expands it.

    `inputs[i]` lists the states in which parent `i` is on; a parent with none is ignored.
    `least=None` means all the inputs. `on` is the gate's own state that is on.
    """

    is_fixed = True

    def __init__(
        self,
        name: str,
        states: Iterable[object],
        parents: Sequence[Variable],
        inputs: Sequence[Iterable[object]],
        least: int | None,
        on: Label,
    ) -> None:
        self._declare(name, states, parents)
        if len(self.variable) != 2:
            raise ModelError(f"{name} is a gate, so it has two states.", variable=name)
        if self._parent_variables is None or len(inputs) != len(self.parents):
            raise ModelError(f"{name} needs its parents' states, and which of them are on.")
        self.on_index = self.variable.index(on)
        self._is_on = tuple(
            frozen(np.bincount([*map(parent.index, states)], minlength=len(parent)) > 0)
            for parent, states in zip(parents, inputs, strict=True)
        )
        self._count = sum(bool(flags.any()) for flags in self._is_on)
        self.least = self._count if least is None else read_count(least, f"The count of {name}", 1)
        if not 1 <= self.least <= self._count:
            raise ModelError(
                f"{name} needs {self.least or 1} of its inputs, but has {self._count}. "
                f"List them in its heading, as in '{name} | A, B'.",
                variable=name,
            )
        self.shape = (*map(len, parents), 2)

    @property
    def inputs(self) -> tuple[tuple[Label, ...], ...]:
        """For each parent, the states in which it is on."""
        return tuple(
            tuple(parent.states[i] for i in flags.nonzero()[0])
            for parent, flags in zip(self.parent_variables, self._is_on, strict=True)
        )

    @property
    def kind(self) -> str:
        """Which of "or", "and" and "at least" it is."""
        return "or" if self.least == 1 else "and" if self.least == self._count else "at least"

    @property
    def probabilities(self) -> Floats:
        """The full array, built on request. It raises `TooLarge` for many parents."""
        return frozen(self._rows_given((slice(None),) * len(self.parents), False))

    def exact(self) -> Numbers:
        """The full array, as fractions."""
        return self._rows_given((slice(None),) * len(self.parents), True)

    @property
    def parameters(self) -> tuple[Floats, ...]:
        """No rows: its zeros and ones are structure."""
        return (frozen(np.empty((0, 2))),)

    @property
    def typed(self) -> tuple[Numbers, ...]:
        """No rows."""
        return self.parameters

    @property
    def parameter_axes(self) -> tuple[tuple[Variable, ...], ...]:
        """No parent picks a row."""
        return ((),)

    @property
    def is_counted(self) -> bool:
        """It is a chain of factors."""
        return False

    @property
    def free_parameters(self) -> int:
        """None."""
        return 0

    def with_parameters(
        self, parameters: Sequence[Numbers], family: Sequence[Variable] | None = None
    ) -> Self:
        """The same gate, perhaps over another family."""
        return self if family is None else self._over(family, self._is_on, self.on_index)

    def factors(self, exact: bool = False) -> list[Numbers]:
        """A chain of tables, with the count of inputs so far between them."""
        size = sum(after.size * width for after, width in self._steps)
        require_memory(32 * size, f"The gate {self.name}", "Split it into smaller gates.")
        chain = [after[..., None] == np.arange(width) for after, width in self._steps]
        return [_numbers(link, exact) for link in chain]

    def factor_terms(self) -> Ints:
        """Each entry that is not 0 is a 1."""
        firsts = accumulate((after.size * width for after, width in self._steps), initial=0)
        entries = np.concatenate(
            [
                first + np.arange(after.size) * width + after.ravel()
                for (after, width), first in zip(self._steps, firsts, strict=False)
            ]
        )
        return np.array([entries, *np.full((2, len(entries)), -1)])

    def describe_chain(self) -> tuple[str, list[Sequence[Label]]]:
        """Between the factors is the count so far."""
        states: list[Sequence[Label]] = [
            [
                f"{'≤' * (0 < count == low)}{'≥' * (count == self.least)}{count}"
                for count in range(low, high + 1)
            ]
            for low, high in self._counts[:-1]
        ]
        return (
            f"{self.name} is a gate, so its table is a chain of small ones: {self.name}[k] counts "
            "how many of its first k inputs hold, as far as that matters."
        ), states

    @property
    def tallies(self) -> Floats | None:
        """`least` and the state that is on, and then a 1 for each state of a parent that is."""
        if math.prod(self.shape) <= QUICKER_IN_FULL:
            return None
        flags = np.concatenate(self._is_on)
        return floats(np.vstack([(self.least, self.on_index), np.column_stack([flags, flags])]))

    def separate_likelihoods(self, state: int) -> list[Floats] | None:
        """An "or" that is off, or an "and" that is on, settles each of its inputs."""
        is_on = state == self.on_index
        if self.least != (self._count if is_on else 1):
            return None
        return [np.ones(()), *(((own == is_on) | ~own.any()) * 1.0 for own in self._is_on)]

    def with_variable(self, place: int, variable: Variable, sources: Sources | None) -> Table:
        """A parent's new state is off. With other than two states, the gate becomes a table."""
        family, is_on = [*self.parent_variables, self.variable], list(self._is_on)
        family[place], on = variable, self.on_index
        if sources is not None and place < len(is_on):
            is_on[place] = np.array([s is not None and is_on[place][s] for s in sources])
            if self._is_on[place].any() and not is_on[place].any():
                raise ModelError(
                    f"The gate {self.name} counts that state of {variable.name}. Replace it first.",
                    variable=self.name,
                )
        elif sources is not None:
            if len(sources) != 2 or None in sources:
                return self.in_full().with_variable(place, variable, sources)
            on = sources.index(on)
        return self._over(family, is_on, on)

    def with_parent(self, parent: Variable) -> Table:
        """The parent is not yet an input."""
        is_on = (*self._is_on, np.zeros(len(parent), bool))
        return self._over((*self.parent_variables, parent, self.variable), is_on, self.on_index)

    def without_parent(self, place: int, surroundings: Surroundings) -> Table:
        """An "or" or an "and" becomes a noisy table whose leak is that input; others, a table."""
        if not self._is_on[place].any():
            family, is_on = [*self.parent_variables, self.variable], list(self._is_on)
            del family[place], is_on[place]
            return self._over(family, is_on, self.on_index)
        if self.kind == "at least":
            if math.prod(self.shape) > 2 ** (_MOST_AVERAGED + 1):
                raise ModelError(
                    f"Averaging an input out of {self.name} needs its full table, and the limit "
                    f"is {_MOST_AVERAGED} inputs of two states. Replace it with a gate on the "
                    "other inputs.",
                    variable=self.name,
                )
            return self.in_full().without_parent(place, surroundings)
        is_or, rows = self.kind == "or", np.eye(2)[[1 - self.on_index, self.on_index]]
        links = [rows[(on if is_or or on.any() else ~on).astype(int)] for on in self._is_on]
        quiet = rows[0 if is_or else 1]
        absent = self.states[quiet.argmax()]
        noisy = NoisyTable(self.name, self.states, self.parent_variables, links, quiet, absent)
        return noisy.without_parent(place, surroundings)

    def blocks(self) -> list[Block]:
        """The rule, and the states that count."""
        needed = {"or": "any", "and": "all"}.get(self.kind, f"at least {self.least}")
        rows = [(p, listing(on)) for p, on in zip(self.parents, self.inputs, strict=True) if on]
        return [
            Paragraph(f"{self.name} is {self.states[self.on_index]} if {needed} of these hold:"),
            Grid(("Input", "State"), rows[:SHOWN_ROWS], max(0, len(rows) - SHOWN_ROWS)),
        ]

    @cached_property
    def _counts(self) -> list[tuple[int, int]]:
        """After each parent, the lowest and highest counts that are worth telling apart.

        Counts that can no longer reach `least` are one, and so are those that have.
        """
        seen = accumulate(int(flags.any()) for flags in self._is_on)
        return [(max(0, self.least - 1 - self._count + n), min(n, self.least)) for n in seen]

    @cached_property
    def _steps(self) -> list[tuple[Ints, int]]:
        """For each parent: the next state by the one before and its own, and how many there are."""
        steps, counts = [], np.array(0)
        for flags, (low, high) in zip(self._is_on, self._counts, strict=True):
            steps.append(((counts[..., None] + flags).clip(low, high) - low, high - low + 1))
            counts = np.arange(low, high + 1)
        steps[-1] = (steps[-1][0] if self.on_index else 1 - steps[-1][0], 2)
        return steps

    def _rows_given(self, where: tuple[int | slice, ...], exact: bool) -> Numbers:
        chosen = [flags[at] for flags, at in zip(self._is_on, where, strict=True)]
        advice = "Its .inputs and .least hold the same information."
        size = math.prod(flags.size for flags in chosen)
        require_memory(48 * size, f"The full table of {self.name}", advice)
        counts = np.array(0)
        for flags in chosen:
            counts = np.add.outer(counts, flags)
        is_on = np.asarray(counts >= self.least)
        return _numbers(is_on[..., None] == (np.arange(2) == self.on_index), exact)

    def _over(self, family: Sequence[Variable], is_on: Sequence[Flags], on: int) -> Self:
        *parents, own = family
        inputs = [
            [parent.states[i] for i in flags.nonzero()[0]]
            for parent, flags in zip(parents, is_on, strict=True)
        ]
        return type(self)(own.name, own.states, parents, inputs, self.least, own.states[on])

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, GateTable)
            and (self.least, self.on_index) == (other.least, other.on_index)
            and super().__eq__(other)
            and all(map(np.array_equal, self._is_on, other._is_on))
        )

    __hash__ = Table.__hash__


class Gate(Immutable):
    """What `And`, `Or` and `AtLeast` share.

    A parent is on when it is true, yes or 1. For others, `when` names the state that is on, for
    all of them or as `{parent: state}`. `states` are the gate's own: a pair such as yes and no,
    or otherwise on and then off.
    """

    def __init__(self, least: int | None, when: Any, states: Sequence[Label]) -> None:
        own = Variable("the gate", states)
        if len(own) != 2:
            raise ModelError("A gate has two states. For more, use a Formula.")
        self.least, self.when, self.states = least, when, own.states
        self._on = own.states[own.labels.is_boolean and not truth_key(own.states[0])]

    def table(self, name: str, parents: Sequence[Variable]) -> GateTable:
        """The table of the variable `name`, with these parents."""
        names, chosen = Names(parent.name for parent in parents), {}
        if isinstance(self.when, Mapping):
            for parent, state in self.when.items():
                if names.find(parent) is None:
                    raise names.unknown(parent, f"a parent of {name}")
                chosen[names.index(parent)] = state
        elif self.when is not None:
            chosen = {
                i: self.when
                for i, parent in enumerate(parents)
                if not parent.labels.is_boolean or parent.labels.find(self.when) is not None
            }
        for i, parent in enumerate(parents):
            if i not in chosen and not parent.labels.is_boolean:
                raise ModelError(
                    f"Say which state of {parent.name} counts for the gate {name}, as in "
                    f"when={parent.states[0]!r} or when={{{parent.name!r}: {parent.states[0]!r}}}.",
                    variable=name,
                )
        given = (chosen.get(i, True) for i in range(len(parents)))
        inputs = [on if isinstance(on, list | tuple | set) else [on] for on in given]
        return GateTable(name, self.states, parents, inputs, self.least, self._on)

    def __repr__(self) -> str:
        arguments = [str(self.least)] * isinstance(self, AtLeast)
        arguments += [f"when={self.when!r}"] * (self.when is not None)
        arguments += [f"states={self.states!r}"] * (self.states != BOOLEAN)
        return f"{type(self).__name__}({', '.join(arguments)})"


class And(Gate):
    """A gate that is true if all its parents are.

    Args:
        when: The state that counts as true in every input, or `{parent: states}`. By default true,
            yes or 1.
        states: The gate's own states: on and then off, or a pair such as no and yes.
    """

    def __init__(self, *, when: Any = None, states: Sequence[Label] = BOOLEAN) -> None:
        super().__init__(None, when, states)


class Or(Gate):
    """A gate that is true if any of its parents is.

    Args:
        when: The state that counts as true in every input, or `{parent: states}`. By default true,
            yes or 1.
        states: The gate's own states: on and then off, or a pair such as no and yes.
    """

    def __init__(self, *, when: Any = None, states: Sequence[Label] = BOOLEAN) -> None:
        super().__init__(1, when, states)


class AtLeast(Gate):
    """A gate that is true if enough of its parents are.

    Args:
        count: The fewest true inputs that make it true.
        when: The state that counts as true in every input, or `{parent: states}`. By default true,
            yes or 1.
        states: The gate's own states: on and then off, or a pair such as no and yes.

    >>> AtLeast(2, when="failed")
    AtLeast(2, when='failed')
    """

    def __init__(self, count: int, *, when: Any = None, states: Sequence[Label] = BOOLEAN) -> None:
        super().__init__(read_count(count, "The count of AtLeast", 1), when, states)


def _numbers(flags: Flags, exact: bool) -> Numbers:
    return _FRACTIONS[flags.astype(int)] if exact else flags.astype(float)
