"""What a chain's transitions settle by themselves: its classes, and the long run."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from priory.core.distribution import Distribution
from priory.core.factor import Labelled
from priory.core.labels import Label
from priory.core.table import Table
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import ModelError
from priory.runtime.settings import require_memory
from priory.runtime.wording import listing
from priory.temporal.chain import long_run
from priory.temporal.chain.classes import Reach
from priory.temporal.moves import Matrix
from priory.temporal.transitions import matrix_of, read_target, read_transition

if TYPE_CHECKING:
    from priory.display.worked import Worked

States = tuple[Label, ...]


class Transitions:
    """The half of a `MarkovChain` that needs neither a start nor a path."""

    def __init__(self, transition: Any, states: Iterable[object] | None, orient: str) -> None:
        self.transition: Table = read_transition(transition, states, orient)
        (self._state,) = self.transition.parent_variables
        self.states = self._state.states
        self._orient = orient

    @property
    def matrix(self) -> Matrix:
        """The read-only transition matrix, sparse if the chain is. Each row is a distribution."""
        return matrix_of(self.transition)

    @property
    def classes(self) -> tuple[States, ...]:
        """The communicating classes: the sets of states that lead to each other."""
        return tuple(map(self._labels, self._reach.classes))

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
        return len(self._reach.classes) == 1

    @property
    def periods(self) -> tuple[int, ...]:
        """The period of each recurrent class."""
        return self._reach.periods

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
        count, size = len(self._closed), len(self.states)
        require_memory(8 * count * size, f"A list of {count:,} distributions over {size:,} states")
        rows = np.zeros((count, size))
        for row, members in zip(rows, self._closed, strict=True):
            row[members] = self._settled[members]
        return list(map(self._distribution, rows))

    def explain_stationary(self) -> "Worked":
        """The equations of `stationary`, and their solution in exact fractions."""
        from priory.temporal.chain.worked import explain_stationary

        self.stationary()
        return explain_stationary(self.transition, self._closed[0], self._orient)

    def absorption(self) -> Table:
        """From each state, the chance of ending in each absorbing state or larger class."""
        ends = [
            own[0] if len(own) == 1 else _braced(own, len(own)) for own in self.recurrent_classes
        ]
        return Table(
            "End", ends, [self._state], long_run.hitting_probabilities(self.matrix, self._closed)
        )

    def absorption_times(self) -> Labelled:
        """From each state, the expected steps until the chain is in a recurrent class."""
        return self._by_state(long_run.hitting_times(self.matrix, np.concatenate(self._closed)))

    def hitting_probabilities(self, target: Any) -> Labelled:
        """From each state, the chance of ever being in `target`: a state or several."""
        chances = long_run.hitting_probabilities(self.matrix, [read_target(self._state, target)])
        return self._by_state(chances[:, 0])

    def hitting_times(self, target: Any) -> Labelled:
        """From each state, the expected steps to `target`; infinite if it may be missed."""
        return self._by_state(long_run.hitting_times(self.matrix, read_target(self._state, target)))

    @cached_property
    def _reach(self) -> Reach:
        return Reach(self.matrix)

    @property
    def _closed(self) -> list[Ints]:
        return self._reach.closed

    @cached_property
    def _settled(self) -> Floats:
        """Each recurrent class's stationary distribution, side by side."""
        matrix, shares = self.matrix, np.zeros(len(self.states))
        for members in self._closed:
            is_alone = len(members) == 1
            shares[members] = 1 if is_alone else long_run.stationary(matrix, members)[members]
        return shares

    def _limit(self, distribution: Floats) -> Floats:
        """The stationary distribution that gives each recurrent class as much as this one does."""
        limit = self._settled.copy()
        for members in self._closed:
            limit[members] *= distribution[members].sum()
        return limit

    def _labels(self, positions: Ints) -> States:
        return tuple(self.states[i] for i in positions)

    def _distribution(self, probabilities: Floats) -> Distribution:
        return Distribution.from_array((self._state,), probabilities)

    def _by_state(self, values: Floats) -> Labelled:
        return Labelled.from_array((self._state,), values)


def _braced(states: States, most: int = 4) -> str:
    return f"{{{listing(states, most)}}}"
