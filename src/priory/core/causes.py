"""`NoisyOr` and `NoisyMax`: noisy tables as users write them, keyed by states."""

from collections.abc import Mapping, Sequence
from typing import Any

from priory.core.errors import ModelError, listing
from priory.core.immutable import Immutable
from priory.core.labels import Label, truth_key
from priory.core.noisy import NoisyTable
from priory.core.numbers import Number, exact, read_number
from priory.core.variable import BOOLEAN, Names, Variable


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
        if isinstance(effect, list | tuple):
            return effect
        if effect is not None and not isinstance(effect, Mapping):
            raise ModelError(f"Give each effect on {variable.name} as {{state: probability}}.")
        given: dict[int, Number] = {
            variable.index(state): read_number(probability, f"An effect on {variable.name}")
            for state, probability in (effect or {}).items()
        }
        rest = 1 - sum(map(exact, given.values()))
        is_exact = any(not isinstance(number, float) for number in given.values())
        given.setdefault(variable.index(self.absent), max(0, rest if is_exact else float(rest)))
        return [given.get(i, 0) for i in range(len(variable))]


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
