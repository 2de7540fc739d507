"""Answers with a row for each step."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from priory.core.distribution import Distribution
from priory.core.labels import Label
from priory.core.variable import Variable
from priory.display.blocks import SHOWN_ROWS, Block, Grid, Heading, Paragraph
from priory.display.numbers import format_float
from priory.display.showable import Showable
from priory.pictures.plots import plot_beliefs
from priory.runtime.arrays import Floats, frozen
from priory.runtime.errors import ModelError


class Beliefs(Showable, Sequence[Distribution]):
    """A `Distribution` for each step. As an array, steps by states."""

    __slots__ = ("_array", "_log_likelihood", "_steps", "_variable")

    def __init__(
        self,
        variable: Variable,
        array: Floats,
        log_likelihood: float | None = None,
        steps: range | None = None,
    ) -> None:
        self._variable = variable
        self._array = array
        self._log_likelihood = log_likelihood
        self._steps = steps

    @property
    def steps(self) -> range:
        """The step of each row, counted from 0 at the first reading."""
        return range(len(self)) if self._steps is None else self._steps

    @property
    def states(self) -> tuple[Label, ...]:
        """The label of each column."""
        return self._variable.states

    @property
    def probabilities(self) -> Floats:
        """The read-only array of steps by states."""
        return frozen(self._array.view())

    @property
    def log_likelihood(self) -> float | None:
        """Of the readings that the beliefs rest on."""
        return self._log_likelihood

    @property
    def modes(self) -> list[Label]:
        """The likeliest state at each step, each on its own. Together they need not be a path."""
        return _labelled(self._variable, self._array.argmax(axis=1))

    def to_frame(self, backend: str | None = None) -> Any:
        """A frame with a row for each step and a column `"Variable=state"` for each state."""
        from priory.data.frames import number_frame

        names = (f"{self._variable.name}={state}" for state in self.states)
        return number_frame(dict(zip(names, self._array.T, strict=True)), backend)

    @overload
    def __getitem__(self, step: int) -> Distribution: ...

    @overload
    def __getitem__(self, step: slice) -> "Beliefs": ...

    def __getitem__(self, step: int | slice) -> "Distribution | Beliefs":
        if isinstance(step, slice):
            return Beliefs(
                self._variable, self._array[step], self._log_likelihood, self.steps[step]
            )
        if not hasattr(step, "__index__"):
            raise ModelError("Index beliefs by a step and then a state, as in beliefs[-1][state].")
        return Distribution.from_array((self._variable,), self._array[operator.index(step)])

    def __len__(self) -> int:
        return len(self._array)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.probabilities, dtype, copy=copy)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Beliefs)
            and self._variable == other._variable
            and np.array_equal(self._array, other._array)
        )

    def plot(self, *, ax: Any = None) -> Any:
        """Each state's probability over the steps, on Matplotlib axes."""
        return plot_beliefs(self._variable.name, self.states, self._array, ax)

    def blocks(self) -> list[Block]:
        """A row for each step."""
        shown = zip(self.steps, self._array[:SHOWN_ROWS].tolist(), strict=False)
        rows = [(step, *row) for step, row in shown]
        header = ("Step", *(f"{self._variable.name}={state}" for state in self.states))
        return [Grid(header, rows, len(self) - len(rows))]


class Forecast(Beliefs):
    """The state at each step to come, and in `readings`, what each sensor will read."""

    __slots__ = ("_readings",)

    def __init__(
        self,
        variable: Variable,
        array: Floats,
        log_likelihood: float,
        steps: range,
        readings: Mapping[str, Any],
    ) -> None:
        super().__init__(variable, array, log_likelihood, steps)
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


class StatePath(Showable):
    """One state for each step. As an array, its labels."""

    __slots__ = ("_log_probability", "_positions", "_states", "_variable")

    def __init__(self, variable: Variable, positions: NDArray[Any], log_probability: float) -> None:
        self._variable = variable
        self._positions = positions
        self._log_probability = log_probability
        self._states: list[Label] | None = None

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

    @property
    def log_probability(self) -> float:
        """Of the path, jointly with the readings."""
        return self._log_probability

    def __len__(self) -> int:
        return len(self._positions)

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
        rows = list(enumerate(_labelled(self._variable, self._positions[:SHOWN_ROWS])))
        return [
            Grid(("Step", self._variable.name), rows, len(self) - len(rows)),
            Paragraph(f"Log probability: {format_float(self._log_probability)}"),
        ]


def _labelled(variable: Variable, positions: NDArray[Any]) -> list[Label]:
    labels: list[Label] = np.array(variable.states, object).take(positions).tolist()
    return labels
