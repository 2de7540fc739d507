"""Markov chains."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack, overload

import numpy as np

from priory.core.distribution import Distribution
from priory.core.factor import Labelled
from priory.core.labels import Label
from priory.core.numbers import Number, exact, read_count, read_number
from priory.core.table import Table
from priory.core.variable import BOOLEAN, Variable
from priory.data.frame_types import Missing, OneSequence, SequenceOptions, SequenceReadOptions
from priory.display.blocks import Block
from priory.inference.sampling.inversion import draw_path
from priory.inference.sampling.uniforms import Uniforms
from priory.learning.em import FitReport
from priory.pictures.drawing import Drawable
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import DataError, ModelError
from priory.runtime.immutable import Immutable
from priory.runtime.settings import require_memory
from priory.runtime.wording import listing
from priory.temporal.beliefs import Beliefs, Forecast, beliefs_by_step
from priory.temporal.chain import long_run
from priory.temporal.chain.paths import count_moves, path_log_probability, propagate
from priory.temporal.channels import Channel, Channels
from priory.temporal.hmm.arrays import HMMArrays
from priory.temporal.hmm.forward_backward import filter_states, smooth_states
from priory.temporal.hmm.online import hmm_tracker
from priory.temporal.hmm.prediction import forecasts
from priory.temporal.hmm.sensors.sets import revealing_sensor
from priory.temporal.readings import Reader, Readings
from priory.temporal.results import Several
from priory.temporal.step_reader import StepReader
from priory.temporal.tracker import Tracker
from priory.temporal.transitions import (
    STATE,
    is_readable,
    read_start,
    read_transition,
    require_matrix,
)

if TYPE_CHECKING:
    from priory.display.worked import Worked
    from priory.pictures.scene import Scene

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
        self._orient = orient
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
        **options: Unpack[SequenceOptions],
    ) -> "MarkovChain":
        """The chain that counts the moves in a path or several. A state never left is uniform."""
        state, counts, extra = _counted(sequences, states, pseudo_count, missing=missing, **options)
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
        **options: Unpack[SequenceOptions],
    ) -> "Worked":
        """The counts and ratios of `fit`. The answer is the chain, in fractions."""
        from priory.learning.worked import Counted, explain_counts

        state, counts, extra = _counted(sequences, states, pseudo_count, missing=missing, **options)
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

    @overload
    def filter(
        self, observations: OneSequence, start: Any = None, **options: Unpack[SequenceReadOptions]
    ) -> Beliefs: ...
    @overload
    def filter(
        self, observations: Sequence[Any], start: Any = None, **options: Unpack[SequenceReadOptions]
    ) -> Several[Beliefs]: ...
    def filter(
        self,
        observations: Any,
        start: Any = None,
        *,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> Beliefs | Several[Beliefs]:
        """The state at each step of a path with gaps, given the states up to it."""
        return self._beliefs(filter_states, self._read(observations, missing, options), start)

    @overload
    def smooth(
        self, observations: OneSequence, start: Any = None, **options: Unpack[SequenceReadOptions]
    ) -> Beliefs: ...
    @overload
    def smooth(
        self, observations: Sequence[Any], start: Any = None, **options: Unpack[SequenceReadOptions]
    ) -> Several[Beliefs]: ...
    def smooth(
        self,
        observations: Any,
        start: Any = None,
        *,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> Beliefs | Several[Beliefs]:
        """The state at each step of a path with gaps, given all the states seen."""
        return self._beliefs(smooth_states, self._read(observations, missing, options), start)

    @overload
    def forecast(
        self,
        observations: OneSequence = (),
        steps: int = 1,
        start: Any = None,
        **options: Unpack[SequenceReadOptions],
    ) -> Forecast: ...
    @overload
    def forecast(
        self,
        observations: Sequence[Any],
        steps: int = 1,
        start: Any = None,
        **options: Unpack[SequenceReadOptions],
    ) -> Several[Forecast]: ...
    def forecast(
        self,
        observations: Any = (),
        steps: int = 1,
        start: Any = None,
        *,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> Forecast | Several[Forecast]:
        """The state at each of the steps after a path; with no path, from the start on."""
        paths = self._read(observations, missing, options)
        model, log_start = self._as_hmm(paths, start)
        return forecasts(model, paths, read_count(steps, "steps"), log_start)

    def tracker(
        self, start: Any = None, *, missing: Missing = None, **options: Unpack[SequenceOptions]
    ) -> Tracker[Distribution, Forecast]:
        """An online filter, whose readings are states."""
        reader = StepReader(_channels(self._state), missing, **options)
        return hmm_tracker(self._revealed(self._start(start)), reader)

    def log_likelihood(
        self,
        observations: Any,
        start: Any = None,
        *,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> float:
        """The log probability of a path or several; with no start, given each one's first state."""
        paths, first = self._read(observations, missing, options), self._start_if_any(start)
        return sum(
            path_log_probability(self.matrix, first, paths.values[0][own]) for own in paths.spans
        )

    def probability(
        self,
        observations: Any,
        start: Any = None,
        *,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> float:
        """The probability whose logarithm is `log_likelihood`. A long path's underflows to 0."""
        return math.exp(self.log_likelihood(observations, start, missing=missing, **options))

    def sample(self, steps: int, start: Any = None, *, seed: int | None = None) -> list[Label]:
        """A path of this many states, of which the first is the start."""
        steps = read_count(steps, "steps")
        require_memory(32 * steps, f"A path of {steps:,} steps")
        path = draw_path(self._start(start), self.matrix, Uniforms(seed).block(0, steps))
        labels: list[Label] = np.array(self.states, object).take(path).tolist()
        return labels

    def explain_after(self, steps: int, start: Any = None) -> "Worked":
        """Each step's product on the way to `after`, in exact fractions."""
        from priory.temporal.chain.worked import explain_after

        self._start(start)
        first = self.initial if start is None and self.initial else read_start(self._state, start)
        return explain_after(
            self.transition, first.exact(), read_count(steps, "steps"), self._orient
        )

    def explain_probability(
        self,
        observations: Any,
        start: Any = None,
        *,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> "Worked":
        """The product that gives a path's `probability`, in exact fractions."""
        from priory.temporal.chain.worked import explain_path

        first = self.initial if start is None else read_start(self._state, start)
        path = self._read(observations, missing, options)
        return explain_path(self.transition, first.exact() if first else None, path, self._orient)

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
        return tuple(long_run.period(edges, members) for members in self._closed)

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
        return [
            self._distribution(long_run.stationary(self.matrix, members))
            for members in self._closed
        ]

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
        """From each state, the chance of ever being in the target: a state or several."""
        chances = long_run.hitting_probabilities(self.matrix, [self._target(target)])
        return self._by_state(chances[:, 0])

    def hitting_times(self, target: Any) -> Labelled:
        """From each state, the expected steps to the target; infinite if it may be missed."""
        return self._by_state(long_run.hitting_times(self.matrix, self._target(target)))

    def scene(self, bars: bool = True) -> "Scene":
        """The state diagram."""
        from priory.temporal.scenes import state_diagram

        start = None if self.initial is None else self.initial.probabilities
        return state_diagram(self.states, self.matrix, start)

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

    def _suits_a_notebook(self) -> bool:
        return is_readable(self.transition)

    def _read(self, observations: Any, missing: Missing, options: SequenceOptions) -> Readings:
        return Reader(_channels(self._state), missing, **options).read(observations)

    def _beliefs(
        self,
        sweep: Callable[[HMMArrays, Readings], tuple[Floats, Floats]],
        paths: Readings,
        start: Any,
    ) -> Beliefs | Several[Beliefs]:
        model, log_start = self._as_hmm(paths, start)
        rows, logs = sweep(model, paths)
        return beliefs_by_step(self._state, paths, rows, logs - log_start)

    def _as_hmm(self, paths: Readings, start: Any) -> tuple[HMMArrays, float]:
        """The chain as an HMM that hides nothing, and what to take out of a path's likelihood."""
        bounds, (codes,) = paths.bounds, paths.values
        are_anchored = np.diff(bounds).all() and (codes[bounds[:-1]] >= 0).all()
        first = self._start_if_any(start) if are_anchored else self._start(start)
        if first is not None:
            return self._revealed(first), 0.0
        # Once the first state is seen any start will do, and its share can be taken out again.
        size = len(self.states)
        return self._revealed(np.full(size, 1 / size)), -math.log(size)

    def _revealed(self, start: Floats) -> HMMArrays:
        return HMMArrays(self._state, start, self.matrix, [revealing_sensor(self._state)])

    def _start_if_any(self, start: Any) -> Floats | None:
        return None if start is None and self.initial is None else self._start(start)

    def _start(self, start: Any) -> Floats:
        if start is not None:
            return read_start(self._state, start).probabilities
        if self.initial is None:
            raise ModelError(f"Say where the chain starts, as in start={self.states[0]!r}.")
        return self.initial.probabilities

    @cached_property
    def _classes(self) -> list[Ints]:
        return long_run.communicating_classes(self.matrix > 0)

    @cached_property
    def _closed(self) -> list[Ints]:
        edges = self.matrix > 0
        return [members for members in self._classes if long_run.is_closed(edges, members)]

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


def _channels(state: Variable) -> Channels:
    return Channels([Channel.of_labels(state, is_named=False)])


def _counted(
    sequences: Any, states: Iterable[object] | None, pseudo_count: float, **reading: Any
) -> tuple[Variable, Ints, Number]:
    if (extra := read_number(pseudo_count, "pseudo_count")) < 0:
        raise ModelError(f"pseudo_count cannot be negative, as {pseudo_count} is.")
    sequences = list(sequences) if isinstance(sequences, Iterator) else sequences
    if states is None:
        reader = Reader(_channels(Variable(STATE, BOOLEAN)), **reading)
        if not (
            states := reader.labels_seen(sequences, 0, "Give text, whole numbers or booleans.")
        ):
            raise DataError("There are no states to count. Give a path, such as ['A', 'B', 'A'].")
    state = Variable(STATE, states)
    require_matrix(len(state))
    paths = Reader(_channels(state), **reading).read(sequences)
    return state, count_moves(paths.values[0], paths.bounds, len(state)), extra


def _braced(states: States, most: int = 4) -> str:
    return f"{{{listing(states, most)}}}"
