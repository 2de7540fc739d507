"""Answers about a state of labels: a distribution at each step, or one path."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from priory.core.distribution import Distribution
from priory.core.labels import Label
from priory.core.variable import Variable
from priory.data.frames import labelled_frame, number_frame, state_columns
from priory.display.blocks import SHOWN_ROWS, Block, Heading, Paragraph
from priory.display.numbers import format_float
from priory.pictures.plots import plot_beliefs
from priory.runtime.arrays import Floats, frozen
from priory.runtime.errors import ModelError
from priory.temporal.readings import Readings
from priory.temporal.results import ByStep, Origin, Several, answer_by_rows


class Beliefs(ByStep, Sequence[Distribution]):
    """A `Distribution` for each step. As an array, steps by states.

    As a frame, it has a column `"Variable=state"` for each state.
    """

    __slots__ = ("_array", "_variable")

    def __init__(self, variable: Variable, array: Floats, origin: Origin) -> None:
        self._variable, self._array, self._origin = variable, array, origin

    @property
    def states(self) -> tuple[Label, ...]:
        """The label of each column."""
        return self._variable.states

    @property
    def probabilities(self) -> Floats:
        """The read-only array of steps by states."""
        return frozen(self._array.view())

    @property
    def log_likelihood(self) -> float:
        """Of the readings that the answer rests on."""
        return self._origin.log_likelihood

    @property
    def modes(self) -> list[Label]:
        """The likeliest state at each step, each on its own. Together they need not be a path."""
        return _labelled(self._variable, self._array.argmax(axis=1))

    @overload
    def __getitem__(self, step: int) -> Distribution: ...

    @overload
    def __getitem__(self, step: slice) -> "Beliefs": ...

    def __getitem__(self, step: int | slice) -> "Distribution | Beliefs":
        if isinstance(step, slice):
            return Beliefs(self._variable, self._array[step], self._origin.rows(step))
        if not hasattr(step, "__index__"):
            raise ModelError("Index beliefs by a step and then a state, as in beliefs[-1][state].")
        return Distribution.from_array((self._variable,), self._array[operator.index(step)])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.probabilities, dtype, copy=copy)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Beliefs)
            and self._variable == other._variable
            and np.array_equal(self._array, other._array)
        )

    def plot(self, *, ax: Any = None) -> Any:
        """Each state's probability over the steps, on new Matplotlib axes or on `ax`."""
        return plot_beliefs(self._variable.name, self.states, self._array, ax)

    def blocks(self) -> list[Block]:
        """A row for each step."""
        header = (f"{self._variable.name}={state}" for state in self.states)
        return [self._grid(header, self._array[:SHOWN_ROWS].tolist())]

    def _frame(self, backend: str, index: Any) -> Any:
        columns = zip(state_columns([self._variable]), self._array.T, strict=True)
        return number_frame(dict(columns), backend, index=index)


class SampledBeliefs(Beliefs):
    """Beliefs from particles, with the `effective_samples` behind each step's."""

    __slots__ = ("effective_samples",)

    def __init__(
        self, variable: Variable, array: Floats, origin: Origin, effective: Floats
    ) -> None:
        super().__init__(variable, array, origin)
        self.effective_samples = effective


class Forecast(Beliefs):
    """The state at each step to come, and in `readings`, what each sensor will read."""

    __slots__ = ("_readings",)

    def __init__(
        self, variable: Variable, array: Floats, origin: Origin, readings: Mapping[str, Any]
    ) -> None:
        super().__init__(variable, array, origin)
        self._readings = readings

    @property
    def readings(self) -> dict[str, Any]:
        """By sensor: a distribution of its symbols at each step, or its `mean` and `sd`."""
        return dict(self._readings)

    @property
    def reading(self) -> Any:
        """The forecast of the only sensor."""
        if len(self._readings) != 1:
            raise ModelError("This forecast is not of one sensor. Choose from readings[name].")
        return next(iter(self._readings.values()))

    def blocks(self) -> list[Block]:
        """The states, and then each sensor."""
        blocks = super().blocks()
        for name, forecast in self._readings.items():
            blocks += [Heading(name), *forecast.blocks()]
        return blocks


class StatePath(ByStep):
    """One state for each step. As an array, its labels."""

    __slots__ = ("_positions", "_states", "_variable")

    def __init__(self, variable: Variable, positions: NDArray[Any], origin: Origin) -> None:
        self._variable, self._positions, self._origin = variable, positions, origin
        self._states: list[Label] | None = None

    @property
    def log_probability(self) -> float:
        """Of the path, jointly with the readings."""
        return self._origin.log_likelihood

    @property
    def states(self) -> list[Label]:
        """The state at each step."""
        if self._states is None:
            self._states = _labelled(self._variable, self._positions)
        return self._states

    @property
    def positions(self) -> NDArray[Any]:
        """Each step's state as its position among the model's, which is quicker than `states`."""
        return frozen(self._positions.view())

    def __getitem__(self, step: Any) -> Any:
        return self.states[step]

    def __eq__(self, other: object) -> bool:
        own = self.states, self.log_probability
        return isinstance(other, StatePath) and own == (other.states, other.log_probability)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        states = self._variable.states
        is_mixed = len(set(map(type, states))) > 1
        return np.array(states, dtype or (object if is_mixed else None)).take(self._positions)

    def blocks(self) -> list[Block]:
        """A row for each step."""
        states = _labelled(self._variable, self._positions[:SHOWN_ROWS])
        note = Paragraph(f"Log probability: {format_float(self.log_probability)}")
        return [self._grid([self._variable.name], zip(states)), note]

    def _frame(self, backend: str, index: Any) -> Any:
        return labelled_frame([self._variable], self._positions[None], backend, index=index)


def beliefs_by_step(
    variable: Variable, readings: Readings, rows: Floats, log_likelihoods: Floats
) -> Beliefs | Several[Beliefs]:
    """Each sequence's beliefs, from a row for every step and a log-likelihood for each sequence."""
    return answer_by_rows(
        readings, lambda span, origin: Beliefs(variable, rows[span], origin), log_likelihoods
    )


def _labelled(variable: Variable, positions: NDArray[Any]) -> list[Label]:
    labels: list[Label] = np.array(variable.states, object).take(positions).tolist()
    return labels
