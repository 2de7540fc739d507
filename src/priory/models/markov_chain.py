"""Markov chains."""

import math
from collections.abc import Iterable, Set
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from priory.core.arrays import Floats, Ints
from priory.core.distribution import Distribution
from priory.core.errors import ModelError, listing
from priory.core.immutable import Immutable
from priory.core.labelled import Labelled
from priory.core.labels import Label
from priory.core.numbers import Number, exact, read_count, read_number
from priory.core.settings import require_memory
from priory.core.table import Table
from priory.core.variable import Variable
from priory.data.matching import Missing
from priory.display.blocks import Block
from priory.learning.report import FitReport
from priory.models.drawing import Drawable
from priory.sampling.uniforms import Uniforms
from priory.temporal.chain import classes, hitting
from priory.temporal.chain.likelihood import path_log_probability
from priory.temporal.chain.paths import count_moves, encode_path, open_paths, states_seen
from priory.temporal.chain.propagation import propagate
from priory.temporal.chain.simulation import simulate
from priory.temporal.chain.stationary import stationary
from priory.temporal.chain.transitions import STATE, read_start, read_transition, require_matrix

if TYPE_CHECKING:
    from priory.worked.solution import Worked

States = tuple[Label, ...]


class MarkovChain(Immutable, Drawable):
    """A state whose next value depends on its present one alone.

    Give `{state: {next: probability}}`, or a matrix whose `orient`, "rows" or "columns", says
    which are the distributions. A start is a state or a distribution; `initial` is the default.

    >>> chain = MarkovChain({"A": {"A": 0.9, "B": 0.1}, "B": {"A": 0.2, "B": 0.8}})
    >>> round(chain.after(2, start="A")["A"], 4), round(chain.stationary()["A"], 4)
    (0.83, 0.6667)
    """

    def __init__(
        self,
        transition: Any,
        states: Iterable[object] | None = None,
        orient: str = "rows",
        *,
        initial: Any = None,
    ) -> None:
        self.transition: Table = read_transition(transition, states, orient)
        (self._state,) = self.transition.parent_variables
        self.states = self._state.states
        self.initial: Table | None = None if initial is None else self._initial_table(initial)
        self._fit_report: FitReport | None = None

    @classmethod
    def fit(
        cls,
        paths: Any,
        states: Iterable[object] | None = None,
        *,
        pseudo_count: float = 0,
        missing: Missing = None,
    ) -> "MarkovChain":
        """The chain that counts the moves in a path or several. A state never left is uniform."""
        state, counts, extra = _counted(paths, states, pseudo_count, missing)
        chain = cls(Table.from_joint([state, state], counts + float(extra)))
        chain._fit_report = FitReport(
            float(counts[counts > 0] @ np.log(chain.matrix[counts > 0])),
            tuple(f"{STATE}={state.states[i]}" for i in np.flatnonzero(~counts.any(axis=1))),
        )
        return chain

    @classmethod
    def explain_fit(
        cls,
        paths: Any,
        states: Iterable[object] | None = None,
        *,
        pseudo_count: float = 0,
        missing: Missing = None,
    ) -> "Worked":
        """The counts and ratios of `fit`. The answer is the chain, in fractions."""
        from priory.worked.counts import Counted, explain_counts

        state, counts, extra = _counted(paths, states, pseudo_count, missing)
        moves = Counted((state, Variable("Next", state.states)), counts, exact(extra))
        return explain_counts([moves], "the transitions", lambda tables: cls(tables[0]))

    @property
    def matrix(self) -> Floats:
        """The read-only transition matrix. Each row is a distribution, however it was given."""
        return self.transition.probabilities

    @property
    def fit_report(self) -> FitReport | None:
        """How the chain was fitted, if it was."""
        return self._fit_report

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

    def after(self, steps: int, start: Any = None) -> Distribution:
        """The distribution of the state this many steps after the start."""
        steps = read_count(steps, "steps")
        return self._distribution(propagate(self._start(start), self.matrix, steps))

    def log_likelihood(self, paths: Any, start: Any = None, *, missing: Missing = None) -> float:
        """The log probability of a path or several; with no start, given each one's first state."""
        first = None if start is None and self.initial is None else self._start(start)
        codes = (encode_path(path, self._state, missing) for path in open_paths(paths))
        return sum(path_log_probability(self.matrix, first, path) for path in codes)

    def probability(self, path: Any, start: Any = None, *, missing: Missing = None) -> float:
        """The probability whose logarithm is `log_likelihood`. A long path's underflows to 0."""
        return math.exp(self.log_likelihood(path, start, missing=missing))

    def sample(self, steps: int, start: Any = None, *, seed: int | None = None) -> list[Label]:
        """A path of this many states, of which the first is the start."""
        steps = read_count(steps, "steps")
        require_memory(32 * steps, f"A path of {steps:,} steps")
        path = simulate(self._start(start), self.matrix, Uniforms(seed).block(0, steps))
        labels: list[Label] = np.array(self.states, object).take(path).tolist()
        return labels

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

    def explain_after(self, steps: int, start: Any = None) -> "Worked":
        """Each step's product on the way to `after`, in exact fractions."""
        from priory.worked.chain import explain_after

        self._start(start)
        first = self.initial if start is None and self.initial else read_start(self._state, start)
        return explain_after(self.transition, first.exact(), read_count(steps, "steps"))

    def explain_stationary(self) -> "Worked":
        """The equations of `stationary`, and their solution in exact fractions."""
        from priory.worked.chain import explain_stationary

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

    def blocks(self) -> list[Block]:
        """The transitions, after the initial distribution if there is one."""
        return (self.initial.blocks() if self.initial else []) + self.transition.blocks()

    def __eq__(self, other: object) -> bool:
        own = self.transition, self.initial
        return isinstance(other, MarkovChain) and own == (other.transition, other.initial)

    def __hash__(self) -> int:
        return hash(self.states)

    @cached_property
    def _classes(self) -> list[Ints]:
        return classes.communicating_classes(self.matrix > 0)

    @cached_property
    def _closed(self) -> list[Ints]:
        edges = self.matrix > 0
        return [members for members in self._classes if classes.is_closed(edges, members)]

    def _initial_table(self, initial: Any) -> Table:
        rows = read_start(self._state, initial, "the initial distribution")
        return Table(STATE, self.states, (), rows.given)

    def _start(self, start: Any) -> Floats:
        if start is not None:
            return read_start(self._state, start).probabilities
        if self.initial is None:
            raise ModelError(f"Say where the chain starts, as in start={self.states[0]!r}.")
        return self.initial.probabilities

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


def _counted(
    paths: Any, states: Iterable[object] | None, pseudo_count: float, missing: Missing
) -> tuple[Variable, Ints, Number]:
    if (extra := read_number(pseudo_count, "pseudo_count")) < 0:
        raise ModelError(f"pseudo_count cannot be negative, as {pseudo_count} is.")
    opened = open_paths(paths)
    state = Variable(STATE, states_seen(opened, missing) if states is None else states)
    require_matrix(len(state))
    codes = [encode_path(path, state, missing) for path in opened]
    return state, count_moves(codes, len(state)), extra


def _braced(states: States, most: int = 4) -> str:
    return f"{{{listing(states, most)}}}"
