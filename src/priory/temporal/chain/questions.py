"""Where a Markov chain goes in the long run."""

import math
from collections.abc import Set
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from priory.core.distribution import Distribution
from priory.core.factor import Labelled
from priory.core.labels import Label
from priory.core.table import Table
from priory.core.variable import Variable
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import ModelError
from priory.runtime.wording import listing
from priory.temporal.chain import long_run as classes
from priory.temporal.chain import long_run as hitting
from priory.temporal.chain.long_run import stationary

if TYPE_CHECKING:
    from priory.display.worked import Worked

States = tuple[Label, ...]


class LongRun:
    """A chain's classes, stationary distributions, absorption and hitting times."""

    transition: Table
    states: States
    _state: Variable

    @property
    def matrix(self) -> Floats:
        """The read-only transition matrix. Each row is a distribution, however it was given."""
        return self.transition.probabilities

    @property
    def classes(self) -> tuple[States, ...]:
        """The communicating classes: the sets of states that lead to each other."""
        return tuple(map(self._labels, self._classes))

    @property
    def recurrent_classes(self) -> tuple[States, ...]:
        """The classes that are never left."""
        return tuple(map(self._labels, self._closed))

    @property
    def transient_states(self) -> States:
        """The states that the chain leaves for good."""
        return self._labels(np.setdiff1d(np.arange(len(self.states)), np.concatenate(self._closed)))

    @property
    def absorbing_states(self) -> States:
        """The states that are never left."""
        return tuple(members[0] for members in self.recurrent_classes if len(members) == 1)

    @property
    def is_irreducible(self) -> bool:
        """Whether every state leads to every other."""
        return len(self._classes) == 1

    @cached_property
    def periods(self) -> tuple[int, ...]:
        """The period of each recurrent class."""
        edges = self.matrix > 0
        return tuple(classes.period(edges, members) for members in self._closed)

    @property
    def period(self) -> int:
        """The length of the cycle that the chain settles into; 1 if it converges."""
        return math.lcm(*self.periods)

    def stationary(self) -> Distribution:
        """The one distribution that a step leaves unchanged."""
        if len(self._closed) > 1:
            raise ModelError(
                f"This chain has {len(self._closed):,} stationary distributions, one on each "
                f"recurrent class: {listing(map(_braced, self.recurrent_classes), 6)}. Call "
                "stationary_distributions() for all of them, or absorption() for where it ends."
            )
        return self.stationary_distributions()[0]

    def stationary_distributions(self) -> list[Distribution]:
        """One for each recurrent class. Every other is a mixture of these."""
        return [self._distribution(stationary(self.matrix, members)) for members in self._closed]

    def explain_stationary(self) -> "Worked":
        """The equations of `stationary`, and their solution in exact fractions."""
        from priory.temporal.chain.worked import explain_stationary

        self.stationary()
        return explain_stationary(self.transition, self._closed[0])

    def absorption(self) -> Table:
        """From each state, the chance of ending in each absorbing state or larger class."""
        ends = [
            own[0] if len(own) == 1 else _braced(own, len(own)) for own in self.recurrent_classes
        ]
        return Table(
            "End", ends, [self._state], hitting.hitting_probabilities(self.matrix, self._closed)
        )

    def absorption_times(self) -> Labelled:
        """From each state, the expected steps until the chain is in a recurrent class."""
        return self._by_state(hitting.hitting_times(self.matrix, np.concatenate(self._closed)))

    def hitting_probabilities(self, target: Any) -> Labelled:
        """From each state, the chance of ever being in the target: a state or several."""
        chances = hitting.hitting_probabilities(self.matrix, [self._target(target)])
        return self._by_state(chances[:, 0])

    def hitting_times(self, target: Any) -> Labelled:
        """From each state, the expected steps to the target; infinite if it may be missed."""
        return self._by_state(hitting.hitting_times(self.matrix, self._target(target)))

    @cached_property
    def _classes(self) -> list[Ints]:
        return classes.communicating_classes(self.matrix > 0)

    @cached_property
    def _closed(self) -> list[Ints]:
        edges = self.matrix > 0
        return [members for members in self._classes if classes.is_closed(edges, members)]

    def _target(self, target: Any) -> Ints:
        states = target if isinstance(target, Set | list | tuple | range) else [target]
        if not states:
            raise ModelError("The target is empty. Give a state, or a set of states.")
        return np.unique([self._state.index(state) for state in states])

    def _labels(self, positions: Ints) -> States:
        return tuple(self.states[i] for i in positions)

    def _distribution(self, probabilities: Floats) -> Distribution:
        return Distribution.from_array((self._state,), probabilities)

    def _by_state(self, values: Floats) -> Labelled:
        return Labelled.from_array((self._state,), values)


def _braced(states: States, most: int = 4) -> str:
    return f"{{{listing(states, most)}}}"
