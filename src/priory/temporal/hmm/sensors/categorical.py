"""A sensor that reads one of a few symbols."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np

from priory.core.labels import Label
from priory.core.notation import table_of_rows
from priory.core.numbers import read_numbers
from priory.core.rows import arrange_rows, keyed_entries, rows_from_counts, true_index
from priory.core.table import Table
from priory.core.variable import BOOLEAN, Variable
from priory.display.blocks import Block
from priory.inference.sampling.inversion import cumulative_rows, draw_from_rows
from priory.runtime.arrays import Floats, Ints, logarithm
from priory.runtime.errors import ModelError
from priory.runtime.kernel import lean_kernel
from priory.temporal.beliefs import Beliefs
from priory.temporal.channels import Channel
from priory.temporal.hmm.sensors.sensor import READING, Refit, Sensor
from priory.temporal.readings import Values
from priory.temporal.results import Origin
from priory.temporal.transitions import free_in_rows
from priory.temporal.wide import Wide


class Categorical(Sensor):
    """A sensor that reads one of a few symbols.

    Args:
        rows: `{state: {symbol: probability}}`, or a matrix with a row for each state. A bare number
            in place of a row is the chance of True.
        symbols: The names of a matrix's columns, which are otherwise 0, 1, ... With them, a keyed
            row may leave out what it never reads.
    """

    table: Table

    def __init__(self, rows: Any, symbols: Any = None) -> None:
        super().__init__(rows=rows, symbols=symbols)

    @property
    def symbols(self) -> tuple[Label, ...]:
        """What the sensor can read, in the order declared."""
        return self.table.states

    @property
    def probabilities(self) -> Floats:
        """The read-only matrix of states by symbols."""
        return self.table.probabilities

    @property
    def channel(self) -> Channel:
        """Its symbols."""
        return Channel.of_labels(self.table.variable, is_named=self.name != READING)

    @cached_property
    def likelihoods(self) -> Floats:
        """A row for each symbol, and then one for a gap, which the code -1 finds."""
        return np.vstack([self.probabilities.T, np.ones(len(self.state))]).copy(order="C")

    @cached_property
    def logarithms(self) -> Floats:
        """The logarithms of `likelihoods`."""
        return logarithm(self.likelihoods)

    @cached_property
    def wide_likelihoods(self) -> Wide:
        """The same as `likelihoods`, in numbers that never underflow."""
        return Wide.of(self.likelihoods)

    @property
    def free_parameters(self) -> int:
        """The probabilities that are not 0, less one for each state."""
        return free_in_rows(self.probabilities)

    def reordered(self, order: Ints) -> Self:
        """The sensor whose states are like these of its own."""
        return type(self)(self.probabilities[order], self.symbols).under(self.name, self.state)

    def log_likelihoods(self, values: Values) -> Floats:
        """A new array of states by steps, with 0 at a gap."""
        return self.logarithms.T.take(values, axis=1)

    def statistics(self, values: Values, weights: Floats) -> Floats:
        """The expected count of each symbol in each state."""
        counts = np.zeros(self.likelihoods.shape)
        _tally.sized(weights.size)(values.astype(np.int32), weights, counts)
        return counts[:-1].T

    def refit(self, statistics: Floats, pseudo_count: float, floor: Floats | float = 0.0) -> Refit:
        """The sensor of greatest likelihood."""
        rows = rows_from_counts(statistics + pseudo_count, self.probabilities)
        sensor = Categorical(rows, self.symbols).under(self.name, self.state)
        return Refit(sensor, statistics.sum(axis=1) == 0)

    def draw(self, states: Ints, generator: "np.random.Generator") -> Values:
        """A reading for each of these states."""
        cumulative = cumulative_rows(self.probabilities)
        return draw_from_rows(cumulative, states, generator.random(len(states)))

    def forecast(self, beliefs: Floats, origin: Origin) -> Beliefs:
        """The distribution of the symbol at each step."""
        return Beliefs(self.table.variable, beliefs @ self.probabilities, origin)

    def blocks(self) -> list[Block]:
        """A row for each state."""
        return self.table.blocks() if hasattr(self, "table") else super().blocks()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.probabilities, dtype)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Categorical) and super().__eq__(other) and self.table == other.table
        )

    __hash__ = Sensor.__hash__

    def _check(self) -> None:
        self.columns = (self.name,)
        rows: Any = self._given.get("rows")
        symbols = self._given.get("symbols")
        if isinstance(rows, Table):
            symbols = rows.states if symbols is None else symbols
            rows = rows.as_given()
        elif hasattr(rows, "iloc"):
            rows = rows.to_dict("index")
        if isinstance(rows, Mapping):
            arranged = arrange_rows(self.name, [self.state], keyed_entries(self.name, rows, 1))
            if not any(isinstance(row, list | tuple | np.ndarray) for row in arranged):
                # With no list of symbols, every row must name them all, so a misspelt one shows.
                first = next(iter(rows.values()))
                named = list(first) if isinstance(first, Mapping) else BOOLEAN
                variable = Variable(self.name, named if symbols is None else symbols)
                form = {"alone": true_index(variable), "is_sparse": symbols is not None}
                self.table = table_of_rows(variable, [self.state], arranged, **form)
                return
            rows = arranged
        matrix = read_numbers(rows, f"The sensor {self.name}")
        if matrix.ndim != 2:
            raise ModelError(
                f"The sensor {self.name} needs a row for each state, with a column for each symbol."
            )
        symbols = range(matrix.shape[1]) if symbols is None else symbols
        self.table = Table(self.name, symbols, [self.state], matrix)


@lean_kernel
def _tally(codes: Values, weights: Floats, counts: Floats) -> None:
    for t in range(len(codes)):
        row, weight = counts[int(codes[t])], weights[t]
        for i in range(len(row)):
            row[i] += weight[i]
