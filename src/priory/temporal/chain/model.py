"""Markov chains."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Unpack, overload

import numpy as np

from priory.core.distribution import Distribution
from priory.core.labels import Label
from priory.core.numbers import read_count
from priory.core.table import Table
from priory.data.frame_types import Missing, OneSequence, SequenceOptions, SequenceReadOptions
from priory.display.blocks import Block
from priory.inference.sampling.uniforms import Uniforms
from priory.learning.em import MAX_ITERATIONS, TOLERANCE
from priory.runtime.arrays import Floats
from priory.runtime.errors import ModelError
from priory.runtime.settings import require_memory
from priory.temporal.beliefs import Beliefs, Forecast, beliefs_by_step
from priory.temporal.chain.fitting import ChainFit, channels_of_chain
from priory.temporal.chain.paths import after, log_probability
from priory.temporal.chain.structure import Transitions
from priory.temporal.hmm.arrays import HMMArrays
from priory.temporal.hmm.forward_backward import filter_states, smooth_states
from priory.temporal.hmm.normal_scores import predictions
from priory.temporal.hmm.online import hmm_tracker
from priory.temporal.hmm.prediction import forecasts
from priory.temporal.hmm.sensors.sets import revealing_sensor
from priory.temporal.moves import Walker
from priory.temporal.reader import Reader
from priory.temporal.readings import Readings
from priory.temporal.residuals import Residuals, label_scores, residuals_by_step, tie_breakers
from priory.temporal.results import Several
from priory.temporal.step_reader import StepReader
from priory.temporal.time_model import TimeModel, steps_read
from priory.temporal.tracker import Tracker
from priory.temporal.transitions import (
    STATE,
    free_in_rows,
    is_readable,
    read_start,
)

if TYPE_CHECKING:
    from priory.display.worked import Worked
    from priory.pictures.scene import Scene


class MarkovChain(Transitions, TimeModel):
    """A state whose next value depends on its present one alone.

    Args:
        transition: `{state: {next: probability}}`, or a matrix. A SciPy sparse one stays sparse.
        states: The names of a matrix's states, which are otherwise 0, 1, ...
        orient: Whether the matrix's "rows" or its "columns" are the distributions.
        initial: The default start: a state, `{state: probability}` or a list of probabilities.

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
        super().__init__(transition, states, orient)
        self.initial: Table | None = None if initial is None else self._initial_table(initial)

    @classmethod
    def fit(
        cls,
        sequences: Any,
        states: Iterable[object] | None = None,
        *,
        pseudo_count: float = 0,
        max_iterations: int = MAX_ITERATIONS,
        tolerance: float = TOLERANCE,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> "MarkovChain":
        """The chain that counts the moves in a path or several, and by EM those in any gaps.

        A state that is never left stays put if it ends several paths, and otherwise moves by the
        states' frequencies.

        Args:
            sequences: A path of states, or several. No move is counted from one to the next.
            states: The states in order, seen or not; by default those seen, sorted.
            pseudo_count: Added to the count of every move.
            max_iterations: Stop after this many, with a warning.
            tolerance: Stop once less than this is left to gain in log-likelihood.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        fit = ChainFit(sequences, states, pseudo_count, missing=missing, **options)
        matrix, report, free = fit.run(max_iterations=max_iterations, tolerance=tolerance)
        return cls(matrix, fit.state.states)._reporting(report, free)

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
        """The counts and ratios of `fit`. The answer is the chain, in fractions.

        Args:
            sequences: A path of states, or several. No move is counted from one to the next.
            states: The states in order, seen or not; by default those seen, sorted.
            pseudo_count: Added to the count of every move.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        fit = ChainFit(sequences, states, pseudo_count, missing=missing, **options)
        return fit.explain(cls)

    def after(self, steps: int, start: Any = None) -> Distribution:
        """The distribution this many `steps` after `start`, a state or a distribution."""
        steps = read_count(steps, "steps")
        return self._distribution(after(self._start(start), self.matrix, steps, self._limit))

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
        """The state at each step of a path with gaps, given the states up to it.

        Args:
            observations: A path of states, with None for a gap; or several paths.
            start: The first state, or its distribution; by default `initial`. With neither, a path
                is taken as given its first state.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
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
        """The state at each step of a path with gaps, given all the states seen.

        Args:
            observations: A path of states, with None for a gap; or several paths.
            start: The first state, or its distribution; by default `initial`. With neither, a path
                is taken as given its first state.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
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
        """The state at each of the steps after a path; with no path, from the start on.

        Args:
            observations: The path so far, or several.
            steps: How many steps to forecast.
            start: The first state, or its distribution; by default `initial`. With neither, a path
                is taken as given its first state.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        paths = self._read(observations, missing, options)
        model, log_start = self._as_hmm(paths, start)
        return forecasts(model, paths, read_count(steps, "steps"), log_start)

    def tracker(
        self, start: Any = None, *, missing: Missing = None, **options: Unpack[SequenceOptions]
    ) -> Tracker[Distribution, Forecast]:
        """An online filter, whose readings are states.

        Args:
            start: The first state, or its distribution; by default `initial`.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `exclude`, for keys of a step to pass over. A tracker reads no times.
        """
        reader = StepReader(channels_of_chain(self._state), missing, **options)
        return hmm_tracker(self._revealed(self._start(start)), reader)

    def log_likelihood(
        self,
        observations: Any,
        start: Any = None,
        *,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> float:
        """The log probability of a path or several; with no start, given each one's first state.

        Args:
            observations: A path of states, with None for a gap; or several paths.
            start: The first state, or its distribution; by default `initial`. With neither, a path
                is taken as given its first state.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        return self._score(observations, start, missing=missing, **options)[0]

    @overload
    def residuals(
        self,
        observations: OneSequence,
        start: Any = None,
        *,
        seed: int | None = 0,
        **options: Unpack[SequenceReadOptions],
    ) -> Residuals: ...
    @overload
    def residuals(
        self,
        observations: Sequence[Any],
        start: Any = None,
        *,
        seed: int | None = 0,
        **options: Unpack[SequenceReadOptions],
    ) -> Several[Residuals]: ...
    def residuals(
        self,
        observations: Any,
        start: Any = None,
        *,
        seed: int | None = 0,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> Residuals | Several[Residuals]:
        """Each state as a normal score, given those before.

        Args:
            observations: A path of states, with None for a gap; or several paths.
            start: The first state, or its distribution; by default `initial`. With neither, a path
                is taken as given its first state.
            seed: Fixes the random part that spreads a label or a count over its share.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        paths = self._read(observations, missing, options)
        model, log_start = self._as_hmm(paths, start)
        predicted, logs = predictions(model, paths)
        scores = label_scores(predicted, paths.values[0], tie_breakers(seed, 0, paths.steps))
        if log_start:  # With no start, nothing predicts a path's first state.
            scores[paths.bounds[:-1]] = np.nan
        return residuals_by_step(paths, scores[:, None], logs - log_start)

    def probability(
        self,
        observations: Any,
        start: Any = None,
        *,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> float:
        """The probability whose logarithm is `log_likelihood`. A long path's underflows to 0.

        Args:
            observations: A path of states, with None for a gap; or several paths.
            start: The first state, or its distribution; by default `initial`. With neither, a path
                is taken as given its first state.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        return math.exp(self.log_likelihood(observations, start, missing=missing, **options))

    def sample(self, steps: int, start: Any = None, *, seed: int | None = None) -> list[Label]:
        """A path, as a list of states.

        Args:
            steps: How many states it has, the start included.
            start: The first state, or its distribution; by default `initial`.
            seed: The same seed gives the same result.
        """
        steps = read_count(steps, "steps")
        require_memory(32 * steps, f"A path of {steps:,} steps")
        path = Walker(self._start(start), self.matrix).path(Uniforms(seed).block(0, steps))
        labels: list[Label] = np.array(self.states, object).take(path).tolist()
        return labels

    def explain_after(self, steps: int, start: Any = None) -> "Worked":
        """The products that lead from `start` to `after` so many `steps`, in exact fractions."""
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
        """The product that gives a path's `probability`, in exact fractions.

        Args:
            observations: One path of states.
            start: The first state, or its distribution; by default `initial`. With neither, a path
                is taken as given its first state.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        from priory.temporal.chain.worked import explain_path

        first = self.initial if start is None else read_start(self._state, start)
        path = self._read(observations, missing, options)
        return explain_path(self.transition, first.exact() if first else None, path, self._orient)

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

    def _count_parameters(self) -> int:
        start = free_in_rows(self.initial.probabilities) if self.initial else 0
        return start + free_in_rows(self.matrix)

    def _score(self, observations: Any, *arguments: Any, **options: Any) -> tuple[float, int]:
        (start,) = arguments or [options.pop("start", None)]
        paths = Reader(channels_of_chain(self._state), **options).read(observations)
        first = self._start_if_any(start)
        return log_probability(self._state, self.matrix, first, paths), steps_read(paths)

    def _initial_table(self, initial: Any) -> Table:
        rows = read_start(self._state, initial, "the initial distribution")
        return Table(STATE, self.states, (), rows.given)

    def _suits_a_notebook(self) -> bool:
        return is_readable(self.transition)

    def _read(self, observations: Any, missing: Missing, options: SequenceOptions) -> Readings:
        return Reader(channels_of_chain(self._state), missing, **options).read(observations)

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
            raise ModelError(
                f"Say where the chain starts, as in start={self.states[0]!r} "
                "(--start on the command line)."
            )
        return self.initial.probabilities
