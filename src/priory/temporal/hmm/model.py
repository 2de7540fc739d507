"""Hidden Markov models."""

from collections.abc import Iterable, Mapping
from typing import Any

from priory.core.distribution import Distribution
from priory.core.table import Table
from priory.data.matching import Missing
from priory.display.blocks import Block, Heading
from priory.learning.em import MAX_ITERATIONS, TOLERANCE, FitReport
from priory.pictures.drawing import Drawable
from priory.runtime.errors import ModelError
from priory.runtime.immutable import Immutable
from priory.runtime.wording import listing
from priory.temporal.hmm import fitting as hmm_fitting
from priory.temporal.hmm.arrays import HMMArrays
from priory.temporal.hmm.baum_welch import INITIAL, TRANSITION
from priory.temporal.hmm.intake import read_readings
from priory.temporal.hmm.parts import read_sensors
from priory.temporal.hmm.questions import HMMQuestions
from priory.temporal.sensors.sensor import Sensor
from priory.temporal.transitions import STATE, read_start, read_transition


class HMM(HMMQuestions, Immutable, Drawable):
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
            initial = initial.exact() if initial.has_fractions else initial.probabilities
        rows = read_start(state, initial, "the initial distribution")
        self.states = state.states
        self.initial_table = Table(STATE, self.states, (), rows.given)
        bound = read_sensors(state, emission, sensors, symbols)
        self._model = HMMArrays(state, rows.probabilities, self.transition.probabilities, bound)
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

    def fit(
        self,
        sequences: Any,
        *,
        fixed: Iterable[str] | str = (),
        pseudo_count: float = 0,
        max_iterations: int = MAX_ITERATIONS,
        tolerance: float = TOLERANCE,
        missing: Missing = None,
    ) -> "HMM":
        """A new model, by Baum-Welch from this one.

        `fixed` names parts to leave as they are: "initial", "transition", "emission" or a sensor.
        """
        held = hmm_fitting.fixed_parts(self._model.sensors, fixed)
        readings = read_readings(self._model.sensors, sequences, missing)
        stopping: dict[str, Any] = {"max_iterations": max_iterations, "tolerance": tolerance}
        model, report = hmm_fitting.baum_welch(
            [self._model], readings, held, pseudo_count, **stopping
        )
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
    ) -> "HMM":
        """A model with this many states, by Baum-Welch from the best of some random starts.

        A sensor is given by its kind: `Categorical` (the default), `Gaussian`, `Poisson`, or a
        list of its symbols.
        """
        search = ((emission, sensors), restarts, seed, pseudo_count, missing)
        stopping: dict[str, Any] = {"max_iterations": max_iterations, "tolerance": tolerance}
        return cls._fitted(*hmm_fitting.learn(sequences, states, *search, **stopping))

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
    ) -> "HMM":
        """A model from sequences whose states are known. Sensors are given as for `learn`.

        `labels` is the name of their column, or the states in the same shape as the sequences.
        """
        kinds = (emission, sensors)
        return cls._fitted(
            *hmm_fitting.count(sequences, labels, states, kinds, pseudo_count, missing)
        )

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
