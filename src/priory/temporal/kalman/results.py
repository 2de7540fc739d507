"""What a Kalman model answers with."""

from collections.abc import Iterator, Sequence
from typing import Any, overload

import numpy as np

from priory.core.variable import Names
from priory.display.blocks import SHOWN_ROWS, Block, Grid, Paragraph
from priory.display.showable import Showable
from priory.runtime.arrays import Flags, Floats
from priory.runtime.wording import listing
from priory.temporal.results import MeanAndSpread, MeansByStep, Origin, ReadingForecast


class GaussianBelief(MeanAndSpread):
    """A Gaussian belief about the state. As an array, or indexed by state, it is the mean."""

    __slots__ = ("_covariance", "_mean", "_names", "is_rejected")

    def __init__(
        self, names: Names, mean: Floats, covariance: Floats, is_rejected: bool = False
    ) -> None:
        self._names, self._mean, self._covariance = names, mean, covariance
        self.is_rejected = is_rejected
        """Whether a gate set this step's readings aside."""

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
        return self._covariance.copy()


class Track:
    """A filter's or a smoother's arrays, with a row for each step of every sequence.

    `Estimates` and `Filtered` say what each is. A subclass may work them out when asked.
    """

    log_likelihoods: Floats
    """One for each sequence."""
    means: Floats
    are_rejected: Flags
    residuals: Floats

    def covariance(self, row: int) -> Floats:
        """The states' covariance matrix at one row."""
        covariance: Floats = self.array("covariances")[row]
        return covariance

    def array(self, name: str) -> Floats:
        """What a result gives under this name."""
        array: Floats = getattr(self, name)
        return array


def _rows(name: str, meaning: str) -> Any:
    return property(lambda self: self._track.array(name)[self._span], doc=meaning)


class Estimates(MeansByStep):
    """A `GaussianBelief` for each step. As an array it is the means, steps by states."""

    covariances: Floats = _rows("covariances", "The states' covariance matrix at each step.")
    reading_means: Floats = _rows("reading_means", "The mean of a fresh reading at each step.")
    reading_covariances: Floats = _rows(
        "reading_covariances", "The covariance of a fresh reading at each step, with its noise."
    )

    def __init__(
        self, names: tuple[Names, Names], track: Track, span: slice, origin: Origin
    ) -> None:
        self._names, self._reading_names = names
        self._track, self._span, self._origin = track, span, origin
        self.means = track.means[span]

    @property
    def reading(self) -> ReadingForecast:
        """A fresh reading at each step, noise included: its `mean`, `sd` and `to_frame()`."""
        columns, means = self._reading_names.labels, self.reading_means
        mean = means if len(columns) > 1 else means[:, 0]
        return ReadingForecast(columns, mean, self.reading_covariances, self._origin)

    @property
    def rejected(self) -> list[int]:
        """The steps whose readings the gate set aside."""
        steps: list[int] = np.flatnonzero(self._track.are_rejected[self._span]).tolist()
        return steps

    @overload
    def __getitem__(self, step: int) -> GaussianBelief: ...
    @overload
    def __getitem__(self, step: slice) -> list[GaussianBelief]: ...
    def __getitem__(self, step: int | slice) -> GaussianBelief | list[GaussianBelief]:
        if isinstance(step, slice):
            return [self[each] for each in range(len(self))[step]]
        track, row = self._track, (self._span.start or 0) + range(len(self))[step]
        is_rejected = bool(track.are_rejected[row])
        return GaussianBelief(self._names, track.means[row], track.covariance(row), is_rejected)

    def __iter__(self) -> Iterator[GaussianBelief]:
        return (self[step] for step in range(len(self)))

    def blocks(self) -> list[Block]:
        """A row for each step, and the steps that the gate set aside."""
        steps = self.rejected
        return super().blocks() + [Paragraph(f"Rejected steps: {listing(steps)}")] * bool(steps)

    def _first_deviations(self) -> Floats:
        variances = [own.covariance.diagonal() for own in self[:SHOWN_ROWS]]
        return np.sqrt(np.reshape(variances, (-1, len(self.states))))


class Filtered(Estimates):
    """The state at each step given the readings so far, with the filter's working on request."""

    gains: Floats = _rows(
        "gains", "The Kalman gain at each step, states by readings. A gap's column is 0."
    )
    predicted_means: Floats = _rows(
        "predicted_means", "The state's mean at each step, before that step's reading."
    )
    predicted_covariances: Floats = _rows(
        "predicted_covariances", "The state's covariance at each step, before that step's reading."
    )
    innovations: Floats = _rows("innovations", "Each reading less its prediction; 0 in a gap.")
    innovation_covariances: Floats = _rows(
        "innovation_covariances", "The covariance of each step's readings, before they are seen."
    )


class Sample(Showable, tuple[Floats, ...]):
    """A run of the model: the pair of its `states` and its `readings`."""

    names: tuple[Sequence[str], Sequence[str]]

    @classmethod
    def of(
        cls, states: Floats, readings: Floats, names: tuple[Sequence[str], Sequence[str]]
    ) -> "Sample":
        """The pair, with the names of its columns."""
        sample = cls((states, readings))
        sample.names = names
        return sample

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
