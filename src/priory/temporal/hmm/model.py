"""Hidden Markov models."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack, overload

from priory.core.distribution import Distribution
from priory.core.numbers import read_count
from priory.core.table import Table
from priory.data.frame_types import (
    Missing,
    OneSequence,
    Pandas,
    Polars,
    SequenceOptions,
    SequenceReadOptions,
)
from priory.data.frames import check_backend
from priory.display.blocks import Block, Heading
from priory.learning.em import MAX_ITERATIONS, TOLERANCE
from priory.runtime.errors import ModelError
from priory.runtime.wording import listing
from priory.temporal.beliefs import Beliefs, Forecast, SampledBeliefs, StatePath, beliefs_by_step
from priory.temporal.hmm import fitting
from priory.temporal.hmm.arrays import HMMArrays
from priory.temporal.hmm.baum_welch import INITIAL, TRANSITION
from priory.temporal.hmm.forward_backward import (
    filter_states,
    last_beliefs,
    log_likelihood,
    smooth_states,
)
from priory.temporal.hmm.kinds import Data
from priory.temporal.hmm.normal_scores import normal_scores
from priory.temporal.hmm.online import filter_particles, hmm_tracker
from priory.temporal.hmm.passage import Passage, TimeTo
from priory.temporal.hmm.prediction import draw_run, forecasts, sample_frame
from priory.temporal.hmm.sensors.sensor import Sensor
from priory.temporal.hmm.sensors.sets import channels_of, read_sensors
from priory.temporal.hmm.viterbi import best_paths
from priory.temporal.moves import is_sparse
from priory.temporal.particles.swarm import Particles, read_method
from priory.temporal.reader import Reader
from priory.temporal.residuals import Residuals, residuals_by_step
from priory.temporal.results import Several, answer, answer_by_rows
from priory.temporal.step_reader import StepReader
from priory.temporal.time_model import TimeModel, steps_read
from priory.temporal.tracker import Tracker
from priory.temporal.transitions import (
    STATE,
    is_readable,
    matrix_of,
    read_start,
    read_target,
    read_transition,
)

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

    from priory.display.worked import Worked
    from priory.pictures.scene import Scene


class HMM(TimeModel):
    """A hidden state that moves as a Markov chain, and sensors that depend on it alone.

    Each question takes one sequence, or several and then gives a result for each.

    Args:
        initial: The distribution of the state at the first reading, before it is seen.
        transition: `{state: {next: probability}}`, or a matrix, dense or sparse, by rows.
        emission: The only sensor: `{state: {symbol: probability}}`, a matrix by rows, or a sensor
            such as `Gaussian`.
        sensors: Several of those by name, in place of `emission`.
        states: The names of arrays' states, which are otherwise 0, 1, ...
        symbols: The names of the columns of an `emission` matrix, likewise.

    >>> hmm = HMM(initial={"a": 0.6, "b": 0.4},
    ...           transition={"a": {"a": 0.7, "b": 0.3}, "b": {"a": 0.3, "b": 0.7}},
    ...           emission={"a": {"a": 0.8, "b": 0.2}, "b": {"a": 0.2, "b": 0.8}})
    >>> hmm.filter(["a", None, "a"])
    Step  State=a  State=b
    0      0.8571   0.1429
    1      0.6429   0.3571
    2      0.8342   0.1658
    """

    def __init__(
        self,
        initial: Any,
        transition: Any,
        emission: Any = None,
        *,
        sensors: Mapping[str, Any] | None = None,
        states: Iterable[object] | None = None,
        symbols: Iterable[object] | None = None,
    ) -> None:
        if states is None and isinstance(initial, Mapping) and len(initial) == _size(transition):
            states = list(initial)
        self.transition: Table = read_transition(transition, states)
        (state,) = self.transition.parent_variables
        if isinstance(initial, Table):
            initial = initial.as_given()
        rows = read_start(state, initial, "the initial distribution")
        self.states = state.states
        self.initial_table = Table(STATE, self.states, (), rows.given)
        bound = read_sensors(state, emission, sensors, symbols)
        self._model = HMMArrays(state, rows.probabilities, matrix_of(self.transition), bound)
        self._channels = channels_of(bound)

    @property
    def initial(self) -> Distribution:
        """The state at the first reading, before it is seen."""
        return Distribution.from_array((self._model.state,), self.initial_table.probabilities)

    @property
    def sensors(self) -> dict[str, Any]:
        """Each sensor by name."""
        return {sensor.name: sensor for sensor in self._model.sensors}

    @property
    def emission(self) -> Any:
        """The only sensor: its `Table`, if it reads symbols."""
        first, *others = self._model.sensors
        if others:
            raise ModelError(f"This model has several sensors: {listing(self.sensors)}. Use those.")
        return getattr(first, "table", first)

    @overload
    def filter(
        self, observations: OneSequence, method: None = None, **options: Unpack[SequenceReadOptions]
    ) -> Beliefs: ...
    @overload
    def filter(
        self,
        observations: Sequence[Any],
        method: None = None,
        **options: Unpack[SequenceReadOptions],
    ) -> Several[Beliefs]: ...
    @overload
    def filter(
        self, observations: OneSequence, method: Particles, **options: Unpack[SequenceReadOptions]
    ) -> SampledBeliefs: ...
    @overload
    def filter(
        self, observations: Sequence[Any], method: Particles, **options: Unpack[SequenceReadOptions]
    ) -> Several[SampledBeliefs]: ...
    def filter(
        self,
        observations: Any,
        method: Particles | None = None,
        *,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> Beliefs | Several[Beliefs]:
        """The state at each step, given the readings up to it.

        Args:
            observations: One sequence of readings, or several.
            method: `Particles(n)` for an estimate; by default the filter is exact.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        model, readings = self._model, Reader(self._channels, missing, **options).read(observations)
        if method is not None:
            return answer(readings, filter_particles(model, readings, read_method(method)))
        return beliefs_by_step(model.state, readings, *filter_states(model, readings))

    @overload
    def smooth(
        self, observations: OneSequence, **options: Unpack[SequenceReadOptions]
    ) -> Beliefs: ...
    @overload
    def smooth(
        self, observations: Sequence[Any], **options: Unpack[SequenceReadOptions]
    ) -> Several[Beliefs]: ...
    def smooth(
        self, observations: Any, *, missing: Missing = None, **options: Unpack[SequenceOptions]
    ) -> Beliefs | Several[Beliefs]:
        """The state at each step, given all the readings.

        Args:
            observations: One sequence of readings, or several.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        model, readings = self._model, Reader(self._channels, missing, **options).read(observations)
        return beliefs_by_step(model.state, readings, *smooth_states(model, readings))

    @overload
    def viterbi(
        self, observations: OneSequence, **options: Unpack[SequenceReadOptions]
    ) -> StatePath: ...
    @overload
    def viterbi(
        self, observations: Sequence[Any], **options: Unpack[SequenceReadOptions]
    ) -> Several[StatePath]: ...
    def viterbi(
        self, observations: Any, *, missing: Missing = None, **options: Unpack[SequenceOptions]
    ) -> StatePath | Several[StatePath]:
        """The likeliest path: its `.states`, and its `.log_probability` with the readings.

        Args:
            observations: One sequence of readings, or several.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        model, readings = self._model, Reader(self._channels, missing, **options).read(observations)
        path, logs = best_paths(model, readings)
        return answer_by_rows(
            readings, lambda span, origin: StatePath(model.state, path[span], origin), logs
        )

    @overload
    def forecast(
        self, observations: OneSequence = (), steps: int = 1, **options: Unpack[SequenceReadOptions]
    ) -> Forecast: ...
    @overload
    def forecast(
        self, observations: Sequence[Any], steps: int = 1, **options: Unpack[SequenceReadOptions]
    ) -> Several[Forecast]: ...
    def forecast(
        self,
        observations: Any = (),
        steps: int = 1,
        *,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> Forecast | Several[Forecast]:
        """The state at each of the next steps and, in `.readings`, what each sensor will read.

        Args:
            observations: The readings so far: one sequence, or several. With none, from step 0.
            steps: How many steps to forecast.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        steps = read_count(steps, "steps")
        readings = Reader(self._channels, missing, **options).read(observations, streamed=True)
        return forecasts(self._model, readings, steps)

    def log_likelihood(
        self, observations: Any, *, missing: Missing = None, **options: Unpack[SequenceOptions]
    ) -> float:
        """Of the readings, summed over sequences; -inf if they are impossible.

        Args:
            observations: One sequence of readings, or several.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        readings = Reader(self._channels, missing, **options).read(observations, streamed=True)
        return log_likelihood(self._model, readings)

    @overload
    def residuals(
        self,
        observations: OneSequence,
        *,
        seed: int | None = 0,
        **options: Unpack[SequenceReadOptions],
    ) -> Residuals: ...
    @overload
    def residuals(
        self,
        observations: Sequence[Any],
        *,
        seed: int | None = 0,
        **options: Unpack[SequenceReadOptions],
    ) -> Several[Residuals]: ...
    def residuals(
        self,
        observations: Any,
        *,
        seed: int | None = 0,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> Residuals | Several[Residuals]:
        """Each reading as a normal score, given those before.

        Args:
            observations: One sequence of readings, or several.
            seed: Fixes the random part that spreads a label or a count over its share.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        readings = Reader(self._channels, missing, **options).read(observations)
        return residuals_by_step(readings, *normal_scores(self._model, readings, seed))

    @overload
    def time_to(
        self, observations: OneSequence, states: Any, **options: Unpack[SequenceReadOptions]
    ) -> TimeTo: ...
    @overload
    def time_to(
        self, observations: Sequence[Any], states: Any, **options: Unpack[SequenceReadOptions]
    ) -> Several[TimeTo]: ...
    def time_to(
        self,
        observations: Any,
        states: Any,
        *,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> TimeTo | Several[TimeTo]:
        """The steps from the last reading until a state, or one of several, is reached.

        Args:
            observations: One sequence of readings, or several.
            states: The state to reach, or a list of states of which any will do.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        model = self._model
        passage = Passage(model.transition, read_target(model.state, states))
        readings = Reader(self._channels, missing, **options).read(observations, streamed=True)
        beliefs, backend = last_beliefs(model, readings)[0], readings.sequences.style(0).backend
        return answer(readings, [TimeTo(passage, own, backend) for own in beliefs])

    @overload
    def sample(
        self, steps: int, *, seed: int | None = None, backend: Polars = None
    ) -> "pl.DataFrame": ...
    @overload
    def sample(self, steps: int, *, seed: int | None = None, backend: Pandas) -> "pd.DataFrame": ...
    @overload
    def sample(self, steps: int, *, seed: int | None = None, backend: str | None) -> Any: ...
    def sample(self, steps: int, *, seed: int | None = None, backend: str | None = None) -> Any:
        """A run of the model, as a frame with the column `State` and each sensor's.

        Args:
            steps: How long the run is.
            seed: The same seed gives the same result.
            backend: "polars", which is the default, "pandas" or "pyarrow".
        """
        steps, backend = read_count(steps, "steps"), check_backend(backend)
        return sample_frame(self._model, *draw_run(self._model, steps, seed), backend)

    def tracker(
        self, *, missing: Missing = None, **options: Unpack[SequenceOptions]
    ) -> Tracker[Distribution, Forecast]:
        """An online filter, which starts at `initial`.

        Args:
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `exclude`, for keys of a step to pass over. A tracker reads no times.
        """
        return hmm_tracker(self._model, StepReader(self._channels, missing, **options))

    def explain_filter(
        self, observations: Any, *, missing: Missing = None, **options: Unpack[SequenceOptions]
    ) -> "Worked":
        """Elapse, observe and normalise at each step of `filter`, in exact fractions.

        Args:
            observations: One sequence of readings.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        from priory.temporal.hmm.worked import explain_filter

        readings = Reader(self._channels, missing, **options).read(observations)
        return explain_filter(self._model, self.initial_table, self.transition, readings)

    def explain_smooth(
        self, observations: Any, *, missing: Missing = None, **options: Unpack[SequenceOptions]
    ) -> "Worked":
        """The forward and backward messages of `smooth`, and their product at each step.

        Args:
            observations: One sequence of readings.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        from priory.temporal.hmm.worked import explain_smooth

        readings = Reader(self._channels, missing, **options).read(observations)
        return explain_smooth(self._model, self.initial_table, self.transition, readings)

    def explain_probability(
        self,
        path: Iterable[object] | StatePath,
        observations: Any,
        *,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> "Worked":
        """The probability of a path of states together with the readings, as one product.

        Args:
            path: A state for each step, or the result of `viterbi`.
            observations: One sequence of readings.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        from priory.temporal.hmm.worked_paths import explain_path

        readings = Reader(self._channels, missing, **options).read(observations)
        return explain_path(self._model, self.initial_table, self.transition, readings, path)

    def explain_viterbi(
        self, observations: Any, *, missing: Missing = None, **options: Unpack[SequenceOptions]
    ) -> "Worked":
        """The trellis of `viterbi`, with its back-pointers.

        Args:
            observations: One sequence of readings.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        from priory.temporal.hmm.worked_paths import explain_viterbi

        readings = Reader(self._channels, missing, **options).read(observations)
        return explain_viterbi(self._model, self.initial_table, self.transition, readings)

    def fit(
        self,
        sequences: Any,
        *,
        fixed: Iterable[str] | str = (),
        pseudo_count: float = 0,
        max_iterations: int = MAX_ITERATIONS,
        tolerance: float = TOLERANCE,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> "HMM":
        """A new model, by Baum-Welch from this one.

        Args:
            sequences: One sequence of readings, or several.
            fixed: Parts to leave as they are: "initial", "transition", "emission" or a sensor.
            pseudo_count: Added to every cell of the start, the transitions and the tables of
                symbols.
            max_iterations: Stop after this many, with a warning.
            tolerance: Stop once less than this is left to gain in log-likelihood.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        held = fitting.fixed_parts(self._model.sensors, fixed)
        readings = Reader(self._channels, missing, **options).read(sequences)
        stopping: dict[str, Any] = {"max_iterations": max_iterations, "tolerance": tolerance}
        fitted = fitting.fit(self._model, readings, held, pseudo_count, **stopping)
        initial = self.initial_table if INITIAL in held else None
        return self._fitted(fitted, initial, self.transition if TRANSITION in held else None)

    @classmethod
    def learn(
        cls,
        sequences: Any,
        states: int | Iterable[object],
        *,
        emission: Any = None,
        sensors: Mapping[Any, Any] | Sequence[str] | None = None,
        left_to_right: bool = False,
        restarts: int = 10,
        seed: int | None = 0,
        pseudo_count: float = 0,
        max_iterations: int = MAX_ITERATIONS,
        tolerance: float = TOLERANCE,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> "HMM":
        """A new model, by Baum-Welch from the best start that a search finds.

        States are ordered by the first numeric sensor's mean, unless they run left to right.

        Args:
            sequences: One sequence of readings, or several.
            states: How many states there are, or their names.
            emission: The kind of the only sensor: `Categorical`, `Gaussian`, `Poisson`, or a list
                of its symbols. With none, fractional numbers are Gaussian and labels categorical.
            sensors: `{column: kind}`, or a list of columns. A tuple of columns makes one vector.
            left_to_right: Whether every sequence starts in the first state, and each state leads
                only to itself and the next.
            restarts: How many starts the search tries.
            seed: Fixes those starts.
            pseudo_count: Added to every cell of the start, the transitions and the tables of
                symbols.
            max_iterations: Stop after this many, with a warning.
            tolerance: Stop once less than this is left to gain in log-likelihood.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        data = Data(sequences, missing, options)
        stopping: dict[str, Any] = {"max_iterations": max_iterations, "tolerance": tolerance}
        kinds = (emission, sensors)
        return cls._fitted(
            fitting.learn(
                data, states, kinds, left_to_right, restarts, seed, pseudo_count, **stopping
            )
        )

    @classmethod
    def count(
        cls,
        sequences: Any,
        labels: Any = STATE,
        *,
        states: Iterable[object] | None = None,
        emission: Any = None,
        sensors: Mapping[Any, Any] | Sequence[str] | None = None,
        pseudo_count: float = 0,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> "HMM":
        """A model from sequences whose states are known.

        Args:
            sequences: One sequence of readings, or several.
            labels: The name of the states' column, or the states in the shape of the sequences. EM
                fills any gaps.
            states: The states in order, seen or not; by default those seen, sorted.
            emission: The kind of the only sensor, as for `learn`.
            sensors: The kinds of several, as for `learn`.
            pseudo_count: Added to every cell of the start, the transitions and the tables of
                symbols.
            missing: The cells that mean "not observed", in place of the usual ones.
            **options: `by`, `time`, `every` and the rest of `SequenceOptions`.
        """
        data = Data(sequences, missing, options)
        return cls._fitted(fitting.count(data, labels, states, (emission, sensors), pseudo_count))

    def scene(self, bars: bool = True) -> "Scene":
        """The state diagram, with what the sensors read in each state."""
        from priory.temporal.scenes import state_diagram, with_sensors

        diagram = state_diagram(self.states, self._model.transition, self._model.initial)
        return with_sensors(diagram, self._model.sensors)

    def _suits_a_notebook(self) -> bool:
        return is_readable(self.transition)

    def blocks(self) -> list[Block]:
        """The initial distribution, the transitions and each sensor."""
        parts = [("Initial", self.initial), ("Transition", self.transition), *self.sensors.items()]
        return [block for name, part in parts for block in (Heading(name), *part.blocks())]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, HMM) and self._parts() == other._parts()

    def __hash__(self) -> int:
        return hash((self.states, *self.sensors))

    def _parts(self) -> tuple[Table, Table, list[tuple[str, Sensor]]]:
        return self.initial_table, self.transition, list(self.sensors.items())

    def _count_parameters(self) -> int:
        return fitting.free_parameters(self._model)

    def _score(self, observations: Any, *arguments: Any, **options: Any) -> tuple[float, int]:
        readings = Reader(self._channels, *arguments, **options).read(observations)
        return log_likelihood(self._model, readings), steps_read(readings)

    @classmethod
    def _fitted(
        cls, fitted: fitting.Fitted, initial: Table | None = None, transition: Table | None = None
    ) -> "HMM":
        model, report, chosen = fitted
        sensors = {sensor.name: sensor for sensor in model.sensors}
        start, moves = initial or model.initial, transition or model.transition
        return cls(start, moves, sensors=sensors, states=model.state.states)._reporting(
            report, chosen
        )


def _size(transition: Any) -> int | None:
    if is_sparse(transition) or isinstance(transition, Table):
        return int(transition.shape[0])
    return len(transition) if hasattr(transition, "__len__") else None
