"""A variable: a name and its states."""

from collections import Counter
from collections.abc import Iterable, Set
from functools import lru_cache
from typing import ClassVar

from priory.core.labels import Label, Labels, plain
from priory.runtime.errors import ModelError

BOOLEAN = (True, False)

_NO_LABELS = Labels(())


class Variable:
    """A name, and states in their declared order."""

    __slots__ = ("labels", "name", "states")

    is_continuous: ClassVar[bool] = False

    def __init__(self, name: str, states: Iterable[object]) -> None:
        self.name = check_name(name)
        is_list = isinstance(states, list | tuple)
        if not is_list and (isinstance(states, str | Set) or not isinstance(states, Iterable)):
            raise ModelError(f"The states of {name} must be a list of labels, not {states!r}.")
        try:
            self.labels = _checked_labels(*states)
        except (TypeError, ValueError) as fault:
            raise ModelError(f"The states of {name} cannot be used: {fault}.") from None
        self.states = self.labels.labels

    def index(self, state: object) -> int:
        """The position of the state that a user means."""
        position = self.labels.find(state)
        if position is None:
            raise self.labels.unknown(state, f"a state of {self.name}")
        return position

    def __len__(self) -> int:
        return len(self.states)

    def __eq__(self, other: object) -> bool:
        # Types count, because Python holds True equal to 1.
        return (
            isinstance(other, Variable)
            and (self.name, self.states) == (other.name, other.states)
            and list(map(type, self.states)) == list(map(type, other.states))
        )

    def __hash__(self) -> int:
        return hash((self.name, self.states))

    def __repr__(self) -> str:
        return f"Variable({self.name!r}, {self.states!r})"


class Continuous(Variable):
    """A variable whose values are numbers. Whatever needs its states is refused."""

    __slots__ = ()

    is_continuous = True

    def __init__(self, name: str) -> None:
        self.name, self.labels, self.states = check_name(name), _NO_LABELS, ()

    def index(self, state: object) -> int:
        """It has no states to find."""
        raise self.has_no_states()

    def has_no_states(self) -> ModelError:
        """The error for a use that only a discrete variable has."""
        return ModelError(
            f"{self.name} is continuous, and this needs a variable with states. Use a discrete "
            f"one, or a network in which {self.name} is cut into bins.",
            variable=self.name,
        )

    def __len__(self) -> int:
        raise self.has_no_states()

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"Continuous({self.name!r})"


class Names(Labels):
    """The names of a model's variables."""

    labels: tuple[str, ...]

    def __init__(self, names: Iterable[str]) -> None:
        super().__init__(names, are_states=False)
        if len(self.positions) < len(self.labels):
            raise ModelError(f"{_repeated(self.labels)} is declared twice. Keep one of them.")

    def index(self, name: object) -> int:
        """The position of the variable that a user means."""
        position = self.find(name)
        if position is None:
            raise self.unknown(name, "a variable")
        return position

    def indexes(self, names: object) -> list[int]:
        """The positions of one name, or of a collection of names."""
        if isinstance(names, str) or not isinstance(names, Iterable):
            return [self.index(names)]
        positions = [self.index(name) for name in names]
        return sorted(positions) if isinstance(names, Set) else positions

    def distinct_indexes(self, names: Iterable[object]) -> list[int]:
        """The positions of names, or of lists of names, none of which may come twice."""
        positions = [position for name in names for position in self.indexes(name)]
        if len(set(positions)) < len(positions):
            name = _repeated(self.labels[position] for position in positions)
            raise ModelError(f"{name} is named twice in one question. Name it once.")
        return positions


def check_name(name: object) -> str:
    """A variable's name, which must be text."""
    if not isinstance(name, str) or not name.strip():
        raise ModelError(f"A variable's name must be text that is not empty, not {name!r}.")
    return str(name)


@lru_cache(maxsize=1024, typed=True)
def _checked_labels(*states: object) -> Labels:
    labels: list[Label] = []
    for state in map(plain, states):
        if not isinstance(state, Label) or state == "":
            raise ValueError(f"a state is text, a whole number or a boolean, not {state!r}")
        labels.append(state)
    if not labels:
        raise ValueError("there must be at least one")
    if len(set(labels)) < len(labels):
        raise ValueError(f"{_repeated(labels)!r} comes twice")
    return Labels(labels)


def _repeated(labels: Iterable[Label]) -> Label:
    return Counter(labels).most_common(1)[0][0]
