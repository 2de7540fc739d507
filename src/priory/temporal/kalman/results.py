"""What a Kalman model answers with."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, overload

import numpy as np

from priory.core.variable import Names
from priory.display.blocks import SHOWN_ROWS, Block, Grid, Paragraph
from priory.display.showable import Showable
from priory.runtime.arrays import Floats
from priory.temporal.kalman import passes
from priory.temporal.kalman.passes import FactorBlock, Pass, Series
from priory.temporal.kalman.system import System, apply, at, symmetric
from priory.temporal.results import MeanAndSpread, MeansByStep, Origin

_ONLY_SLOT = np.zeros(1, np.int64)


class GaussianBelief(MeanAndSpread):
    """A Gaussian belief about the state. As an array, or indexed by state, it is the mean."""

    __slots__ = ("_factor", "_mean", "_names")

    def __init__(self, names: Names, mean: Floats, factor: Floats) -> None:
        self._names, self._mean, self._factor = names, mean, factor

    @property
    def names(self) -> Names:
        """The name of each state."""
        return self._names

    @property
    def mean(self) -> Floats:
        """The mean of each state."""
        return self._mean.copy()

    @property
    def covariance(self) -> Floats:
        """The states' covariance matrix."""
        run = FactorBlock(slice(0, 1), _ONLY_SLOT, self._factor[None])
        covariance: Floats = passes.covariances([run], len(self._mean))[0]
        return covariance


class Estimates(MeansByStep):
    """An `GaussianBelief` for each step. As an array it is the means, steps by states."""

    def __init__(self, names: Names, system: System, result: Pass, origin: Origin) -> None:
        self._names, self._system, self._runs, self._origin = names, system, result.runs, origin
        self.means = result.means

    @cached_property
    def covariances(self) -> Floats:
        """The states' covariance matrix at each step."""
        return passes.covariances(self._runs, self._system.n)

    @cached_property
    def reading_means(self) -> Floats:
        """The mean of a fresh reading at each step."""
        return apply(self._part("observation"), self.means)

    @cached_property
    def reading_covariances(self) -> Floats:
        """The covariance of a fresh reading at each step, with its noise."""
        observation = self._part("observation")
        spread = observation @ self.covariances @ observation.mT
        return symmetric(spread + self._part("observation_noise"))

    @overload
    def __getitem__(self, step: int) -> GaussianBelief: ...
    @overload
    def __getitem__(self, step: slice) -> list[GaussianBelief]: ...
    def __getitem__(self, step: int | slice) -> GaussianBelief | list[GaussianBelief]:
        if isinstance(step, slice):
            return [self[each] for each in range(len(self))[step]]
        step = range(len(self))[step]
        span, slots, factors = self._runs[step // self._runs[0].span.stop]
        return GaussianBelief(self._names, self.means[step], factors[slots[step - span.start]])

    def __iter__(self) -> Iterator[GaussianBelief]:
        return (self[step] for step in range(len(self)))

    def _first_deviations(self) -> Floats:
        variances = [own.covariance.diagonal() for own in self[:SHOWN_ROWS]]
        return np.sqrt(np.reshape(variances, (-1, self._system.n)))

    def _part(self, name: str) -> Floats:
        return at(self._system.parts[name], slice(self.steps.start, self.steps.stop))


class Filtered(Estimates):
    """The state at each step given the readings so far, with the filter's working on request."""

    def __init__(self, names: Names, system: System, series: Series, origin: Origin) -> None:
        result = passes.run_filter(system, series, "states")
        super().__init__(
            names, system, result, origin._replace(log_likelihood=result.log_likelihood)
        )
        # Copies, because the caller's arrays may change before the working is asked for.
        readings, inputs = series
        self._series = Series(readings.copy(), None if inputs is None else inputs.copy())

    @cached_property
    def gains(self) -> Floats:
        """The Kalman gain at each step, states by readings. A gap's column is 0."""
        return passes.gains(self._system, self._series)

    @cached_property
    def predicted_means(self) -> Floats:
        """The state's mean at each step, before that step's reading."""
        means, inputs = apply(self._move("transition"), self.means[:-1]), self._series.inputs
        if inputs is not None:
            means += apply(self._move("control"), inputs[: len(means)])
        return np.vstack([self._system.parts["mean"], means])[: len(self)]

    @cached_property
    def predicted_covariances(self) -> Floats:
        """The state's covariance at each step, before that step's reading."""
        transition = self._move("transition")
        later = transition @ self.covariances[:-1] @ transition.mT + self._move("process_noise")
        return symmetric(np.vstack([[self._system.parts["covariance"]], later]))[: len(self)]

    @property
    def innovations(self) -> Floats:
        """Each reading less its prediction; 0 in a gap."""
        errors = self._series.readings - apply(self._part("observation"), self.predicted_means)
        return np.where(np.isnan(errors), 0, errors)

    def _move(self, name: str) -> Floats:
        return at(self._system.parts[name], slice(max(len(self) - 1, 0)))


class Sample(Showable, tuple[Floats, ...]):
    """A run of the model: the pair of its `states` and its `readings`."""

    names: tuple[Sequence[str], Sequence[str]]

    @property
    def states(self) -> Floats:
        """Steps by states."""
        return self[0]

    @property
    def readings(self) -> Floats:
        """Steps by readings."""
        return self[1]

    def blocks(self) -> list[Block]:
        """A row for each step."""
        states, readings = self.names
        shown = np.hstack([part[:SHOWN_ROWS] for part in self]).tolist()
        rows = [(step, *row) for step, row in enumerate(shown)]
        header = ("Step", *states, *(f"Reading {name}" for name in readings))
        return [Grid(header, rows, len(self.states) - len(rows))]


def without_states(data: Any) -> Any:
    """Data with each `Sample` as its readings, so that it is not taken for two sequences."""
    if isinstance(data, Sample):
        return data.readings
    if isinstance(data, list | tuple) and data and isinstance(data[0], Sample):
        return list(map(without_states, data))
    return data


def matrix_grid(title: str, rows: Sequence[str], columns: Sequence[str], matrix: Floats) -> Block:
    """A matrix with its rows and columns named."""
    if matrix.ndim == 3:
        return Paragraph(f"{title}: one matrix for each of {len(matrix):,} steps")
    lines = matrix.reshape(len(rows), -1).tolist()
    return Grid((title, *columns), [(name, *line) for name, line in zip(rows, lines, strict=True)])
