"""What every kind of sensor provides."""

import copy
from typing import Any, NamedTuple, Self

import numpy as np

from priory.core.rows import numbers_by_state
from priory.core.variable import Variable, check_name
from priory.display.blocks import SHOWN_ROWS, Block, Grid, Paragraph
from priory.display.showable import Showable
from priory.runtime.arrays import Flags, Floats, Ints, frozen
from priory.runtime.errors import ModelError
from priory.runtime.immutable import Immutable
from priory.temporal.beliefs import Beliefs
from priory.temporal.channels import Channel
from priory.temporal.readings import Values
from priory.temporal.results import Origin, ReadingForecast

READING = "Reading"
"""The name of the sensor that `emission=` gives. It reads a table's only column, by any name."""


class Refit(NamedTuple):
    """A sensor fitted to weighted readings."""

    sensor: "Sensor"
    empty: Flags
    """The states that had no readings, and so are as they were."""
    notes: tuple[str, ...] = ()
    held: Flags | bool = False
    """The states whose spread would have shrunk past its floor."""


class Sensor(Immutable, Showable):
    """The distribution of a reading in each state. A model names it and labels it, by `under`."""

    name: str
    state: Variable
    columns: tuple[str, ...]
    """The columns of a frame that hold one reading."""

    expects = "a finite number"
    """What a reading must be."""

    def __init__(self, **given: Any) -> None:
        self._arguments: dict[str, Floats] = {}
        self._given = copy.deepcopy({key: item for key, item in given.items() if item is not None})

    @property
    def given(self) -> dict[str, Any]:
        """The arguments that build this sensor."""
        return copy.deepcopy(self._given)

    def arguments(self) -> dict[str, Floats]:
        """In a model, the numbers that were given by state, as arrays with the states first."""
        return dict(self._arguments)

    @property
    def width(self) -> int | None:
        """How many numbers make a reading, if it is a vector."""
        return None

    @property
    def channel(self) -> Channel:
        """What the reader of sequences is to find for the sensor."""
        is_vector, is_named = self.width is not None, self.name != READING
        return Channel(
            self.name, self.columns, None, is_vector, is_named, self.faults, self.expects
        )

    def under(self, name: str, state: Variable) -> Self:
        """The sensor with this name, checked against a model's states."""
        sensor = type(self)(**self._given)
        sensor.name, sensor.state = check_name(name), state
        sensor._check()
        return sensor

    @property
    def free_parameters(self) -> int:
        """How many numbers a fit chooses."""
        return 0

    @property
    def centres(self) -> Floats | None:
        """If it reads numbers, the mean of the first in each state."""
        return None

    def reordered(self, order: Ints) -> Self:
        """The sensor whose states are like these of its own."""
        given = self._given | {key: numbers[order] for key, numbers in self._arguments.items()}
        return type(self)(**given).under(self.name, self.state)

    def numbers(self, values: Values) -> Floats:
        """Those columns of the readings that place a step among the states."""
        return values

    def floor(self, values: Values) -> Floats:
        """The least variance that each column of these readings can show."""
        return np.zeros(len(self.columns))

    def faults(self, values: Values) -> Flags:
        """Which numbers this sensor can never read."""
        return np.isinf(values)

    def log_likelihoods(self, values: Values) -> Floats:
        """A new array of states by steps, with 0 at a gap."""
        raise NotImplementedError

    def statistics(self, values: Values, weights: Floats) -> Floats:
        """Sums over steps that fix the best fit, given each step's weight for each state."""
        return np.zeros(0)

    def refit(self, statistics: Floats, pseudo_count: float, floor: Floats | float = 0.0) -> Refit:
        """The sensor of greatest likelihood. One with nothing to fit stays as it is."""
        return Refit(self, np.zeros(len(self.state), bool))

    def tails(self, values: Values, uniforms: Floats) -> Floats:
        """The logarithms of the chances of a lower reading and of a higher one; NaN at a gap.

        Each is columns by states by steps. A step's uniform number splits the chance of a tie.
        """
        raise ModelError(f"The sensor {self.name} has no distribution to take residuals from.")

    def draw(self, states: Ints, generator: "np.random.Generator") -> Values:
        """A reading for each of these states."""
        raise NotImplementedError

    def forecast(self, beliefs: Floats, origin: Origin) -> Beliefs | ReadingForecast | None:
        """What will be read at steps with these beliefs, or None if the sensor cannot say."""
        return None

    def blocks(self) -> list[Block]:
        """A row for each state."""
        if not hasattr(self, "state"):
            arguments = ", ".join(f"{key}={item!r}" for key, item in self._given.items())
            return [Paragraph(f"{type(self).__name__}({arguments})")]
        shown = self._shown()
        states = self.state.states[:SHOWN_ROWS]
        rows = list(zip(states, *(column.tolist() for column in shown.values()), strict=False))
        return [Grid((self.state.name, *shown), rows, len(self.state) - len(rows))]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sensor) or type(other) is not type(self):
            return False
        if not (hasattr(self, "state") and hasattr(other, "state")):
            return self is other
        return (self.columns, self.state) == (other.columns, other.state) and all(
            map(np.array_equal, self._parameters(), other._parameters())
        )

    def __hash__(self) -> int:
        return hash(type(self))

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self.__dict__.update(attributes)
        for parameter in self._parameters() if "state" in attributes else ():
            frozen(parameter)

    def _check(self) -> None:
        raise NotImplementedError

    def _shown(self) -> dict[str, Floats]:
        return {}

    def _parameters(self) -> tuple[Floats, ...]:
        return ()

    def _by_state(self, argument: str, shared: tuple[int, ...] | None = None) -> Floats:
        """An argument with the states first. One value of the shape `shared` serves them all."""
        given, where = self._given[argument], f"The {argument} of {self.name}"
        numbers = numbers_by_state(self.name, [self.state], given, where, shared)
        self._arguments[argument] = frozen(numbers)
        return numbers

    def _mixture(
        self, origin: Origin, beliefs: Floats, means: Floats, covariances: Floats
    ) -> ReadingForecast:
        """The moments of the mixture over states, by the law of total variance."""
        mean = beliefs @ means
        apart = means - mean[:, None]
        between = np.einsum("tk,tki,tkj->tij", beliefs, apart, apart)
        covariance = np.tensordot(beliefs, covariances, 1) + between
        return ReadingForecast(self.columns, mean if self.width else mean[:, 0], covariance, origin)

    def _require(self, holds: Flags, rule: str) -> None:
        if not holds.all():
            state = self.state.states[np.argwhere(~holds)[0, 0]]
            raise ModelError(f"In the sensor {self.name}, {rule}, but for {state!r} it is not.")
