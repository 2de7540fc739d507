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
from priory.learning.em import MAX_ITERATIONS, TOLERANCE, FitReport
from priory.pictures.drawing import Drawable
from priory.runtime.errors import ModelError
from priory.runtime.immutable import Immutable
from priory.runtime.wording import listing
from priory.temporal.beliefs import Beliefs, Forecast, SampledBeliefs, StatePath, beliefs_by_step
from priory.temporal.hmm import fitting
from priory.temporal.hmm.arrays import HMMArrays
from priory.temporal.hmm.baum_welch import INITIAL, TRANSITION
from priory.temporal.hmm.forward_backward import filter_states, log_likelihood, smooth_states
from priory.temporal.hmm.online import filter_particles, hmm_tracker
from priory.temporal.hmm.prediction import draw_run, forecasts, sample_frame
from priory.temporal.hmm.sensors.sensor import Sensor
from priory.temporal.hmm.sensors.sets import channels_of, read_sensors
from priory.temporal.hmm.viterbi import best_paths
from priory.temporal.particles.swarm import Particles, read_method
from priory.temporal.readings import Reader
from priory.temporal.results import Several, answer, answer_by_rows
from priory.temporal.step_reader import StepReader
from priory.temporal.tracker import Tracker
from priory.temporal.transitions import STATE, is_readable, read_start, read_transition

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

    from priory.display.worked import Worked
    from priory.pictures.scene import Scene


class HMM(Immutable, Drawable):
    """A hidden state that moves as a Markov chain, and sensors that depend on it alone.

    `initial` is the state at the first reading, before it is seen. Give `emission` for one
    sensor, or `sensors` by name. Arrays have the states 0, 1, ... unless `states` names them.
    Each question takes one sequence, or a list of them and then gives a result for each.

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
        self._model = HMMArrays(state, rows.probabilities, self.transition.probabilities, bound)
        self._channels = channels_of(bound)
        self._fit_report: FitReport | None = None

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

    @property
    def fit_report(self) -> FitReport | None:
        """How the model was fitted, if it was."""
        return self._fit_report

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
        """The state at each step, given the readings up to it."""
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
        """The state at each step, given all the readings."""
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
        """The likeliest path: its `.states`, and its `.log_probability` with the readings."""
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
        """The state at each of the next steps and, in `.readings`, what each sensor will read."""
        steps = read_count(steps, "steps")
        readings = Reader(self._channels, missing, **options).read(observations, streamed=True)
        return forecasts(self._model, readings, steps)

    def log_likelihood(
        self, observations: Any, *, missing: Missing = None, **options: Unpack[SequenceOptions]
    ) -> float:
        """Of the readings, summed over sequences; -inf if they are impossible."""
        readings = Reader(self._channels, missing, **options).read(observations, streamed=True)
        return log_likelihood(self._model, readings)

    @overload
    def sample(
        self, steps: int, *, seed: int | None = None, backend: Polars = None
    ) -> "pl.DataFrame": ...
    @overload
    def sample(self, steps: int, *, seed: int | None = None, backend: Pandas) -> "pd.DataFrame": ...
    @overload
    def sample(self, steps: int, *, seed: int | None = None, backend: str | None) -> Any: ...
    def sample(self, steps: int, *, seed: int | None = None, backend: str | None = None) -> Any:
        """A run of the model, as a frame with the column `State` and each sensor's."""
        steps, backend = read_count(steps, "steps"), check_backend(backend)
        return sample_frame(self._model, *draw_run(self._model, steps, seed), backend)

    def tracker(
        self, *, missing: Missing = None, **options: Unpack[SequenceOptions]
    ) -> Tracker[Distribution, Forecast]:
        """An online filter, which starts at `initial`."""
        return hmm_tracker(self._model, StepReader(self._channels, missing, **options))

    def explain_filter(
        self, observations: Any, *, missing: Missing = None, **options: Unpack[SequenceOptions]
    ) -> "Worked":
        """Elapse, observe and normalise at each step of `filter`, in exact fractions."""
        from priory.temporal.hmm.worked import explain_filter

        readings = Reader(self._channels, missing, **options).read(observations)
        return explain_filter(self._model, self.initial_table, self.transition, readings)

    def explain_smooth(
        self, observations: Any, *, missing: Missing = None, **options: Unpack[SequenceOptions]
    ) -> "Worked":
        """The forward and backward messages of `smooth`, and their product at each step."""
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
        """The probability of a path of states together with the readings, as one product."""
        from priory.temporal.hmm.worked_paths import explain_path

        readings = Reader(self._channels, missing, **options).read(observations)
        return explain_path(self._model, self.initial_table, self.transition, readings, path)

    def explain_viterbi(
        self, observations: Any, *, missing: Missing = None, **options: Unpack[SequenceOptions]
    ) -> "Worked":
        """The trellis of `viterbi`, with its back-pointers."""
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

        `fixed` names parts to leave as they are: "initial", "transition", "emission" or a sensor.
        """
        held = fitting.fixed_parts(self._model.sensors, fixed)
        readings = Reader(self._channels, missing, **options).read(sequences)
        stopping: dict[str, Any] = {"max_iterations": max_iterations, "tolerance": tolerance}
        model, report = fitting.baum_welch([self._model], readings, held, pseudo_count, **stopping)
        initial = self.initial_table if INITIAL in held else None
        return self._fitted(model, report, initial, self.transition if TRANSITION in held else None)

    @classmethod
    def learn(
        cls,
        sequences: Any,
        states: int | Iterable[object],
        *,
        emission: Any = None,
        sensors: Mapping[Any, Any] | None = None,
        restarts: int = 10,
        seed: int | None = 0,
        pseudo_count: float = 0,
        max_iterations: int = MAX_ITERATIONS,
        tolerance: float = TOLERANCE,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> "HMM":
        """A model with this many states, by Baum-Welch from the best of some random starts.

        A sensor is given by its kind: `Categorical` (the default), `Gaussian`, `Poisson`, or a
        list of its symbols.
        """
        data = fitting.Data(sequences, missing, options)
        stopping: dict[str, Any] = {"max_iterations": max_iterations, "tolerance": tolerance}
        kinds = (emission, sensors)
        return cls._fitted(
            *fitting.learn(data, states, kinds, restarts, seed, pseudo_count, **stopping)
        )

    @classmethod
    def count(
        cls,
        sequences: Any,
        labels: Any = STATE,
        *,
        states: Iterable[object] | None = None,
        emission: Any = None,
        sensors: Mapping[Any, Any] | None = None,
        pseudo_count: float = 0,
        missing: Missing = None,
        **options: Unpack[SequenceOptions],
    ) -> "HMM":
        """A model from sequences whose states are known. Sensors are given as for `learn`.

        `labels` is the name of their column, or the states in the same shape as the sequences.
        """
        data = fitting.Data(sequences, missing, options)
        return cls._fitted(*fitting.count(data, labels, states, (emission, sensors), pseudo_count))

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

    @classmethod
    def _fitted(
        cls,
        model: HMMArrays,
        report: FitReport,
        initial: Table | None = None,
        transition: Table | None = None,
    ) -> "HMM":
        start = initial or model.initial
        sensors = {sensor.name: sensor for sensor in model.sensors}
        fitted = cls(
            start, transition or model.transition, sensors=sensors, states=model.state.states
        )
        fitted._fit_report = report
        return fitted


def _size(transition: Any) -> int | None:
    return len(transition) if hasattr(transition, "__len__") else None
