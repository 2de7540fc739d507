"""Markov chains."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from priory.core.distribution import Distribution
from priory.core.labels import Label
from priory.core.numbers import Number, exact, read_count, read_number
from priory.core.table import Table
from priory.core.variable import Variable
from priory.data.matching import Missing
from priory.display.blocks import Block
from priory.inference.sampling.uniforms import Uniforms
from priory.learning.em import FitReport
from priory.pictures.drawing import Drawable
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import ModelError
from priory.runtime.immutable import Immutable
from priory.runtime.settings import require_memory
from priory.temporal.chain.paths import count_moves, encode_paths, open_paths, states_seen
from priory.temporal.chain.propagation import path_log_probability, propagate
from priory.temporal.chain.questions import LongRun
from priory.temporal.chain.seen_paths import SeenPaths, revealed
from priory.temporal.chain.simulation import simulate
from priory.temporal.hmm.forward_backward import filter_states, smooth_states
from priory.temporal.hmm.tracker import HMMTracker
from priory.temporal.transitions import STATE, read_start, read_transition, require_matrix

if TYPE_CHECKING:
    from priory.display.worked import Worked


class MarkovChain(LongRun, Immutable, Drawable):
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
        sequences: Any,
        states: Iterable[object] | None = None,
        *,
        pseudo_count: float = 0,
        missing: Missing = None,
    ) -> "MarkovChain":
        """The chain that counts the moves in a path or several. A state never left is uniform."""
        state, counts, extra = _counted(sequences, states, pseudo_count, missing)
        chain = cls(Table.from_joint([state, state], counts + float(extra)))
        chain._fit_report = FitReport(
            float(counts[counts > 0] @ np.log(chain.matrix[counts > 0])),
            tuple(f"{STATE}={state.states[i]}" for i in np.flatnonzero(~counts.any(axis=1))),
        )
        return chain

    @classmethod
    def explain_fit(
        cls,
        sequences: Any,
        states: Iterable[object] | None = None,
        *,
        pseudo_count: float = 0,
        missing: Missing = None,
    ) -> "Worked":
        """The counts and ratios of `fit`. The answer is the chain, in fractions."""
        from priory.learning.worked import Counted, explain_counts

        state, counts, extra = _counted(sequences, states, pseudo_count, missing)
        moves = Counted((state, Variable("Next", state.states)), counts, exact(extra))
        return explain_counts([moves], "the transitions", lambda tables: cls(tables[0]))

    @property
    def fit_report(self) -> FitReport | None:
        """How the chain was fitted, if it was."""
        return self._fit_report

    def after(self, steps: int, start: Any = None) -> Distribution:
        """The distribution of the state this many steps after the start."""
        steps = read_count(steps, "steps")
        return self._distribution(propagate(self._start(start), self.matrix, steps))

    def filter(self, observations: Any, start: Any = None, *, missing: Missing = None) -> Any:
        """`Beliefs`: the state at each step of a path with gaps, given the states up to it."""
        return self._seen(observations, start, missing).beliefs(filter_states)

    def smooth(self, observations: Any, start: Any = None, *, missing: Missing = None) -> Any:
        """`Beliefs`: the state at each step of a path with gaps, given all the states seen."""
        return self._seen(observations, start, missing).beliefs(smooth_states)

    def forecast(
        self, observations: Any = (), steps: int = 1, start: Any = None, *, missing: Missing = None
    ) -> Any:
        """The state at each of the steps after a path; with no path, from the start on."""
        return self._seen(observations, start, missing).forecast(read_count(steps, "steps"))

    def tracker(self, start: Any = None, *, missing: Missing = None) -> HMMTracker:
        """An online filter, whose readings are states."""
        return HMMTracker(revealed(self._state, self._start(start), self.matrix), missing)

    def log_likelihood(
        self, observations: Any, start: Any = None, *, missing: Missing = None
    ) -> float:
        """The log probability of a path or several; with no start, given each one's first state."""
        paths = encode_paths(open_paths(observations), self._state, missing)
        first = self._start_if_any(start)
        return sum(path_log_probability(self.matrix, first, path) for path in paths)

    def probability(
        self, observations: Any, start: Any = None, *, missing: Missing = None
    ) -> float:
        """The probability whose logarithm is `log_likelihood`. A long path's underflows to 0."""
        return math.exp(self.log_likelihood(observations, start, missing=missing))

    def sample(self, steps: int, start: Any = None, *, seed: int | None = None) -> list[Label]:
        """A path of this many states, of which the first is the start."""
        steps = read_count(steps, "steps")
        require_memory(32 * steps, f"A path of {steps:,} steps")
        path = simulate(self._start(start), self.matrix, Uniforms(seed).block(0, steps))
        labels: list[Label] = np.array(self.states, object).take(path).tolist()
        return labels

    def explain_after(self, steps: int, start: Any = None) -> "Worked":
        """Each step's product on the way to `after`, in exact fractions."""
        from priory.temporal.chain.worked import explain_after

        self._start(start)
        first = self.initial if start is None and self.initial else read_start(self._state, start)
        return explain_after(self.transition, first.exact(), read_count(steps, "steps"))

    def blocks(self) -> list[Block]:
        """The transitions, after the initial distribution if there is one."""
        return (self.initial.blocks() if self.initial else []) + self.transition.blocks()

    def __eq__(self, other: object) -> bool:
        own = self.transition, self.initial
        return isinstance(other, MarkovChain) and own == (other.transition, other.initial)

    def __hash__(self) -> int:
        return hash(self.states)

    def _initial_table(self, initial: Any) -> Table:
        rows = read_start(self._state, initial, "the initial distribution")
        return Table(STATE, self.states, (), rows.given)

    def _seen(self, observations: Any, start: Any, missing: Missing) -> SeenPaths:
        paths = open_paths(observations)
        codes = encode_paths(paths, self._state, missing)
        are_anchored = all(len(path) and path[0] >= 0 for path in codes)
        first = self._start_if_any(start) if are_anchored else self._start(start)
        return SeenPaths(self._state, first, self.matrix, paths, codes)

    def _start_if_any(self, start: Any) -> Floats | None:
        return None if start is None and self.initial is None else self._start(start)

    def _start(self, start: Any) -> Floats:
        if start is not None:
            return read_start(self._state, start).probabilities
        if self.initial is None:
            raise ModelError(f"Say where the chain starts, as in start={self.states[0]!r}.")
        return self.initial.probabilities


def _counted(
    sequences: Any, states: Iterable[object] | None, pseudo_count: float, missing: Missing
) -> tuple[Variable, Ints, Number]:
    if (extra := read_number(pseudo_count, "pseudo_count")) < 0:
        raise ModelError(f"pseudo_count cannot be negative, as {pseudo_count} is.")
    opened = open_paths(sequences)
    state = Variable(STATE, states_seen(opened.items, missing) if states is None else states)
    require_matrix(len(state))
    return state, count_moves(encode_paths(opened, state, missing), len(state)), extra
