"""Noisy-OR and noisy-MAX: causes that act independently, of which the strongest shows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from priory.core.labels import Label, truth_key
from priory.core.numbers import exact_array
from priory.core.reshaping import MOST_EXPANDED, Sources, Surroundings, restated_rows
from priory.core.rows import Rows, read_row
from priory.core.table import Table
from priory.core.variable import BOOLEAN, Names, Variable
from priory.display.blocks import SHOWN_ROWS, Block, Grid, Paragraph
from priory.runtime.arrays import Flags, Floats, Ints, Numbers, frozen
from priory.runtime.errors import ModelError
from priory.runtime.immutable import Immutable
from priory.runtime.settings import require_memory
from priory.runtime.wording import listing

QUICKER_IN_FULL = 1024  # Entries. A sampler reads a larger table cause by cause.


class NoisyTable(Table):
    """A noisy-MAX table, held as one small table for each cause. Inference never expands it.

    `links[i][s]` is the distribution of the effect that parent `i` has alone in its state `s`,
    and `leak` that of all causes outside the model. The states are graded: `absent` is the first
    or the last of them, and the other end is the strongest.
    """

    def __init__(
        self,
        name: str,
        states: Iterable[object],
        parents: Iterable[str | Variable],
        links: Sequence[Any],
        leak: Any,
        absent: Label,
    ) -> None:
        self._declare(name, states, parents)
        size = len(self.variable)
        self.absent_index = self.no_effect = self.variable.index(absent)
        if self.absent_index not in (0, size - 1):
            raise ModelError(f"The state of {name} that means no effect must be its first or last.")
        if len(links) != len(self.parents):
            raise ModelError(f"{name} needs one table of effects for each of its parents.")
        self._leak = _effects(leak, f"the leak of {name}", (size,))
        self._links = tuple(
            _effects(link, f"the effect of {parent} on {name}", (-1, size))
            for parent, link in zip(self.parents, links, strict=True)
        )
        self.shape = (*(len(link) for link in self.links), size)
        self._check_parent_sizes()

    @property
    def links(self) -> tuple[Floats, ...]:
        """For each parent, its states by the effect's states."""
        return tuple(link.probabilities for link in self._links)

    @property
    def leak(self) -> Floats:
        """The distribution of the effect when no parent causes anything."""
        return self._leak.probabilities

    @property
    def probabilities(self) -> Floats:
        """The full array, built on request. It raises `TooLarge` for many parents."""
        return frozen(self._expanded(self.leak, self.links))

    @property
    def parameters(self) -> tuple[Floats, ...]:
        """The leak, and then each link."""
        return (self.leak, *self.links)

    @property
    def parameter_axes(self) -> tuple[tuple[Variable, ...], ...]:
        """No parent for the leak, and then each alone."""
        return ((), *zip(self.parent_variables))

    def held_rows(self) -> Flags:
        """The states of parents that cannot cause anything."""
        is_held: Flags = np.vstack(self.parameters)[:, self.absent_index] == 1
        is_held[0] = False
        return is_held

    def with_parameters(
        self, parameters: Sequence[Numbers], family: Sequence[Variable] | None = None
    ) -> Self:
        """The table with another leak and links."""
        *parents, own = family or (*self.parent_variables, self.variable)
        leak, *links = parameters
        return type(self)(own.name, own.states, parents, links, leak, own.states[self.absent_index])

    def with_variable(self, place: int, variable: Variable, sources: Sources | None) -> Table:
        """A cause's new state has no effect. Levels that lose their order make a full table."""
        if sources is None or (place < len(self.parents) and None not in sources):
            return super().with_variable(place, variable, sources)
        family, arrays = [*self.parent_variables, self.variable], list(self.typed)
        family[place] = variable
        if place < len(self.parents):
            link = arrays[place + 1]
            arrays[place + 1] = np.array(
                [self._no_cause if s is None else link[s] for s in sources]
            )
            return self.with_parameters(arrays, family)
        kept = [source for source in sources if source is not None]
        is_graded = sorted(kept) in (kept, kept[::-1])
        if not is_graded or self.absent_index not in (sources[0], sources[-1]):
            return self.in_full().with_variable(place, variable, sources)
        absent = sources.index(self.absent_index)
        leak, *links = (restated_rows(array, sources, absent) for array in arrays)
        return NoisyTable(
            variable.name, variable.states, family[:-1], links, leak, variable.states[absent]
        )

    def with_parent(self, parent: Variable) -> Table:
        """The new cause has no effect."""
        arrays = (*self.typed, np.tile(self._no_cause, (len(parent), 1)))
        return self.with_parameters(arrays, (*self.parent_variables, parent, self.variable))

    def without_parent(self, place: int, surroundings: Surroundings) -> Table:
        """The cause joins the leak, unless it depends on the others and the full table is small."""
        parents, (leak, *links) = list(self.parent_variables), self.typed
        parent, link = parents.pop(place), links.pop(place)
        effect = link[0]
        if (link != effect).any():
            if math.prod(self.shape) <= MOST_EXPANDED and surroundings.is_tied(parent, parents):
                return self.in_full().without_parent(place, surroundings)
            effect = surroundings.shares(parent, ()) @ self.links[place]
        if effect[self.absent_index] < 1 or np.count_nonzero(effect) > 1:
            leak = self.strongest(leak, effect)
        return self.with_parameters((leak, *links), (*parents, self.variable))

    @property
    def _no_cause(self) -> Floats:
        row: Floats = np.eye(len(self.states))[self.absent_index]
        return row

    def describe_row(self, number: int) -> str:
        """The leak, or the effect of one cause."""
        causes = [f"effect of {name}={state} on" for name, state in self.label_row(number).items()]
        return f"the {causes[0] if causes else 'leak of'} {self.name}"

    @property
    def free_parameters(self) -> int:
        """The numbers in the leak and in each row of a link, if they can cause anything."""
        rows = np.vstack(self.parameters)
        return int((rows[:, self.absent_index] < 1).sum()) * (len(self.variable) - 1)

    @property
    def typed(self) -> tuple[Numbers, ...]:
        """`parameters` as they were given: not normalised, and fractions if they were."""
        return tuple(rows.given for rows in (self._leak, *self._links))

    def exact_parts(self) -> tuple[Numbers, list[Numbers]]:
        """The leak and the links, as fractions."""
        return self._leak.exact(), [link.exact() for link in self._links]

    def exact(self) -> Numbers:
        """The full array, as fractions."""
        return self._expanded(*self.exact_parts())

    def strongest(self, first: Numbers, second: Numbers) -> Numbers:
        """The distribution of the stronger of two independent effects, along the last axis."""
        upward = slice(None, None, -1 if self.absent_index else 1)
        first, second = first[..., upward], second[..., upward]
        # Only sums of products: a difference of cumulative sums would lose a rare effect.
        first_weaker = np.zeros_like(first)
        first_weaker[..., 1:] = np.cumsum(first[..., :-1], axis=-1)
        stronger: Numbers = first * np.cumsum(second, axis=-1) + first_weaker * second
        return stronger[..., upward]

    def factors(self, exact: bool = False) -> list[Numbers]:
        """A chain of tables, with the strongest effect so far between them."""
        leak, links = self.exact_parts() if exact else (self.leak, self.links)
        if not links:
            return [leak]
        before = np.eye(len(leak))[:, None, :]
        before = exact_array(before) if exact else before
        return [self.strongest(before if i else leak, link) for i, link in enumerate(links)]

    def describe_chain(self) -> tuple[str, list[Sequence[Label]]]:
        """Between the factors is the strongest effect so far."""
        return (
            f"The causes of {self.name} act independently, so its table is a chain of small "
            f"ones: {self.name}[k] is the strongest effect of the leak and the first k causes."
        ), [self.states] * (len(self.parents) - 1)

    def factor_terms(self) -> Ints:
        """An entry sums over the effects whose stronger it is."""
        if not self.parents:
            return super().factor_terms()
        size, stronger = len(self.variable), np.minimum if self.absent_index else np.maximum
        terms, first_entry, first_parameter = [], 0, size
        for place, causes in enumerate(self.shape[:-1]):
            before, cause, effect = np.indices((size, causes, size)).reshape(3, -1)
            # The first table sums over the leak, which the others have as an axis.
            row = before * causes + cause if place else cause
            entries = first_entry + row * size + stronger(before, effect)
            leak = np.full(len(row), -1) if place else before
            terms.append((entries, first_parameter + cause * size + effect, leak))
            first_entry += (size if place else 1) * causes * size
            first_parameter += causes * size
        return np.hstack(terms)

    @property
    def hazards(self) -> Floats | None:
        """log P(effect < level | effect <= level), for the leak and each state of each cause.

        Levels run upward from no effect. These add up over independent causes, and unlike a
        difference of cumulative probabilities they keep a rare effect to full precision.
        """
        if math.prod(self.shape) <= QUICKER_IN_FULL:
            return None
        rows = np.vstack(self.parameters)[:, :: -1 if self.absent_index else 1]
        at_most = rows.cumsum(axis=1)
        below = np.pad(at_most[:, :-1], ((0, 0), (1, 0)))
        with np.errstate(all="ignore"):
            hazards = np.where(rows < below, np.log1p(-rows / at_most), np.log(below / at_most))
        return np.where(at_most > 0, hazards, -np.inf)

    def separate_likelihoods(self, state: int) -> list[Floats] | None:
        """No effect means that each cause had none, which leaves the causes independent."""
        return [rows[..., state] for rows in self.parameters] if state == self.no_effect else None

    def can_rule_out(self, state: int | None) -> bool:
        """It cannot if the leak may give the level, and every cause may stay at or below it."""
        levels = slice(None) if state is None else state
        low, high = sorted((self.absent_index, self.absent_index if state is None else state))
        can_stay_below = all(link[:, low : high + 1].any(axis=1).all() for link in self.links)
        return not (self.leak[levels].all() and can_stay_below)

    def blocks(self) -> list[Block]:
        """The effect of each cause alone."""
        rows: list[tuple[object, ...]] = [("(leak)", None, *self.leak.tolist())]
        for parent, link in zip(self.parent_variables, self.links, strict=True):
            rows += [
                (parent.name, state, *effect.tolist())
                for state, effect in zip(parent.states, link, strict=True)
                if effect[self.absent_index] < 1
            ]
        header = ("Cause", "State", *(f"{self.name}={state}" for state in self.states))
        kind = "noisy-OR" if len(self.states) == 2 else "noisy-MAX"
        return [
            Paragraph(f"{self.name} is a {kind}. Each cause alone gives:"),
            Grid(header, rows[:SHOWN_ROWS], max(0, len(rows) - SHOWN_ROWS)),
        ]

    def _rows_given(self, where: tuple[int | slice, ...], exact: bool) -> Numbers:
        leak, links = self.exact_parts() if exact else (self.leak, self.links)
        return self._expanded(leak, [link[at] for link, at in zip(links, where, strict=True)])

    def _expanded(self, leak: Numbers, links: Sequence[Numbers]) -> Numbers:
        size = len(leak) * math.prod(link.size // len(leak) for link in links)
        advice = "Its .links and .leak hold the same information."
        require_memory(32 * size, f"The full table of {self.name}", advice)
        table = leak
        for link in links:
            table = self.strongest(table[..., None, :] if link.ndim > 1 else table, link)
        return np.ascontiguousarray(table)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, NoisyTable)
            and self.absent_index == other.absent_index
            and super().__eq__(other)
        )

    __hash__ = Table.__hash__


class NoisyMax(Immutable):
    """A graded effect, as strong as the strongest of what its causes produce independently.

    `states` runs from no effect to the strongest; if it runs the other way, name the last as
    `absent`. `causes` gives `{parent: {its state: {effect: probability}}}`, each for that cause
    alone, and `leak` gives `{effect: probability}` for causes outside the model. Whatever is left
    out means no effect. For a true/false parent, `{parent: {effect: probability}}` is enough.

    >>> fever = NoisyMax({"Flu": {"mild": 0.3, "high": 0.6}}, states=["none", "mild", "high"])
    """

    def __init__(
        self,
        causes: Mapping[str, Any],
        states: Sequence[Label],
        leak: Any = None,
        absent: Label | None = None,
    ) -> None:
        if not isinstance(causes, Mapping):
            raise ModelError(f"{type(self).__name__} takes its causes as {{parent: effect}}.")
        effect = Variable("the effect", states)
        self.causes = dict(causes)
        self.states = effect.states
        self.leak = leak
        self.absent = effect.states[0 if absent is None else effect.index(absent)]

    def table(self, name: str, parents: Sequence[Variable]) -> NoisyTable:
        """The table of the variable `name`, with these parents."""
        variable = Variable(name, self.states)
        names = Names(parent.name for parent in parents)
        causes = {}
        for cause, effects in self.causes.items():
            if names.find(cause) is None:
                raise names.unknown(cause, f"a parent of {name}")
            causes[names.index(cause)] = effects
        if not len(causes) == len(self.causes) == len(parents):
            raise ModelError(
                f"{name} needs exactly one effect for each of {listing(names.labels)}."
            )
        links = [self._link(variable, parent, causes[i]) for i, parent in enumerate(parents)]
        leak = self._distribution(variable, self.leak)
        return NoisyTable(name, self.states, parents, links, leak, self.absent)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.causes!r}, states={self.states!r}, leak={self.leak!r})"

    def _is_by_state(self, effects: object) -> bool:
        return isinstance(effects, Mapping) and any(
            isinstance(effect, Mapping | list | tuple) for effect in effects.values()
        )

    def _link(self, variable: Variable, parent: Variable, effects: Any) -> list[Sequence[Any]]:
        if not self._is_by_state(effects):
            if not parent.labels.is_boolean:
                raise ModelError(
                    f"Say which states of {parent.name} cause {variable.name}, as in "
                    f"{{{parent.name!r}: {{{parent.states[0]!r}: {effects!r}}}}}."
                )
            effects = {True: effects}
        by_state = {parent.index(state): effect for state, effect in effects.items()}
        if len(by_state) < len(effects):
            raise ModelError(
                f"A state of {parent.name} is given twice as a cause of {variable.name}."
            )
        return [self._distribution(variable, by_state.get(i)) for i in range(len(parent))]

    def _distribution(self, variable: Variable, effect: Any) -> Sequence[Any]:
        row, what = {} if effect is None else effect, f"an effect on {variable.name}"
        return read_row(variable, row, what, is_sparse=True, remainder=variable.index(self.absent))


class NoisyOr(NoisyMax):
    """An effect that shows if any of its causes produces it, each independently.

    `causes` gives each parent's chance of producing the effect alone when it is true, or
    `{its state: chance}`. `leak` is the chance of the effect with no cause present. `states`
    is a pair such as yes and no, or otherwise the effect and then its absence.

    >>> fever = NoisyOr({"Flu": 0.8, "Cold": 0.4}, leak=0.01)
    """

    def __init__(
        self, causes: Mapping[str, Any], leak: Any = 0, states: Sequence[Label] = BOOLEAN
    ) -> None:
        effect = Variable("the effect", states)
        if len(effect) != 2:
            raise ModelError("A NoisyOr has two states. For more, use NoisyMax.")
        self._present = int(effect.labels.is_boolean and not truth_key(effect.states[0]))
        super().__init__(causes, effect.states, leak, effect.states[1 - self._present])

    def _is_by_state(self, effects: object) -> bool:
        return isinstance(effects, Mapping)

    def _distribution(self, variable: Variable, effect: Any) -> Sequence[Any]:
        chance = 0 if effect is None else effect
        return super()._distribution(variable, {self.states[self._present]: chance})


def _effects(values: Any, what: str, shape: tuple[int, ...]) -> Rows:
    rows = Rows(values, f"In {what}", lambda _: what)
    if rows.given.ndim != len(shape) or rows.given.shape[-1] != shape[-1]:
        raise ModelError(f"Each row of {what} needs {shape[-1]} probabilities, one for each state.")
    return rows
