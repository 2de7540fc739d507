"""What every answer with a row for each step shares, and the answers for several sequences."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar, overload

import numpy as np

from priory.core.variable import Names
from priory.data.frame_types import Pandas
from priory.data.frames import POLARS_STYLE, FrameStyle, check_backend, number_frame
from priory.data.grouping import Key
from priory.data.marks import StepMarks, converted, joined, repeated, with_columns
from priory.data.sequences import Sequences
from priory.data.side_columns import as_list
from priory.data.source import is_frame, library_of
from priory.display.blocks import SHOWN_ROWS, Block, Grid, Heading, Paragraph
from priory.display.showable import Showable
from priory.runtime.arrays import Floats, frozen
from priory.runtime.errors import ModelError, UnknownName
from priory.runtime.wording import listing
from priory.temporal.readings import Readings

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

R = TypeVar("R", covariant=True)
T = TypeVar("T")

_SHOWN_SEQUENCES = 5


class Origin(NamedTuple):
    """Where an answer's rows come from."""

    steps: range
    log_likelihood: float = 0.0
    """Of the readings that the answer rests on."""
    style: FrameStyle = POLARS_STYLE

    def rows(self, rows: slice) -> "Origin":
        """The origin of some of the rows."""
        return Origin(self.steps[rows], self.log_likelihood, self.style.rows(rows))

    def after(self, count: int) -> "Origin":
        """The origin of a forecast of the next steps."""
        ahead = range(self.steps.stop, self.steps.stop + count)
        return Origin(ahead, self.log_likelihood, self.style.after(count))


class ByStep(Showable):
    """An answer with a row for each step."""

    __slots__ = ("_origin",)

    _origin: Origin

    @property
    def steps(self) -> range:
        """The step of each row, counted from 0 at the first reading."""
        return self._origin.steps

    @overload
    def to_frame(self, backend: Literal["polars"]) -> "pl.DataFrame": ...
    @overload
    def to_frame(self, backend: Pandas) -> "pd.DataFrame": ...
    @overload
    def to_frame(self, backend: str | None = None) -> Any: ...
    def to_frame(self, backend: str | None = None) -> Any:
        """A frame with a row for each step: of the kind that was read, with its index and times.

        `backend` chooses another kind: "polars", "pandas" or "pyarrow".
        """
        style = self._origin.style.choosing(backend)
        return style.dressed(self._frame(style.backend, style.labels))

    def __len__(self) -> int:
        return len(self._origin.steps)

    def _frame(self, backend: str, index: Any) -> Any:
        raise NotImplementedError

    def _grid(self, header: Iterable[str], rows: Iterable[Iterable[object]]) -> Grid:
        shown = [(step, *row) for step, row in zip(self.steps[:SHOWN_ROWS], rows, strict=False)]
        return Grid(("Step", *header), shown, len(self) - len(shown))


class MeanAndSpread(Showable):
    """A belief about a state of numbers. As an array, or indexed by state, it is the mean."""

    __slots__ = ()

    @property
    def names(self) -> Names:
        """The name of each state."""
        raise NotImplementedError

    @property
    def mean(self) -> Floats:
        """The mean of each state."""
        raise NotImplementedError

    @property
    def covariance(self) -> Floats:
        """The states' covariance matrix."""
        raise NotImplementedError

    def __getitem__(self, state: str | int) -> float:
        return float(self.mean[self.names.index(state) if isinstance(state, str) else state])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.mean, dtype)

    def blocks(self) -> list[Block]:
        """Each state's mean and standard deviation."""
        deviations = np.sqrt(self.covariance.diagonal())
        rows = zip(self.names.labels, self.mean.tolist(), deviations.tolist(), strict=True)
        return [Grid(("State", "Mean", "Deviation"), list(rows))]


class MeansByStep(ByStep):
    """A mean and a covariance at each step. As an array it is the means, steps by states."""

    _names: Names
    means: Floats

    @property
    def covariances(self) -> Floats:
        """The states' covariance matrix at each step."""
        raise NotImplementedError

    @property
    def states(self) -> tuple[str, ...]:
        """The name of each state."""
        return self._names.labels

    @property
    def log_likelihood(self) -> float:
        """Of the readings that the answer rests on."""
        return self._origin.log_likelihood

    @property
    def deviations(self) -> Floats:
        """Each state's standard deviation at each step."""
        return np.sqrt(self.covariances.diagonal(0, 1, 2))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.means, dtype)

    def plot(self, *states: str, ax: Any = None) -> Any:
        """These `states`, or all, each inside its 95% band: on new axes, or one each of `ax`."""
        from priory.pictures.plots import plot_tracks

        own = self._names.distinct_indexes(states or self.states)
        names = [self.states[state] for state in own]
        return plot_tracks(names, self.means[:, own], self.deviations[:, own], self.steps.start, ax)

    def blocks(self) -> list[Block]:
        """A row for each step, with each state's mean and standard deviation."""
        pairs = np.stack([self.means[:SHOWN_ROWS], self._first_deviations()], axis=2)
        header = (title for name in self.states for title in (name, "±"))
        grid = self._grid(header, (row.ravel().tolist() for row in pairs))
        return [grid, Paragraph(f"Log-likelihood: {self.log_likelihood:.4f}")]

    def _first_deviations(self) -> Floats:
        return self.deviations[:SHOWN_ROWS]

    def _frame(self, backend: str, index: Any) -> Any:
        columns: dict[str, Floats] = {}
        for name, means, deviations in zip(
            self.states, self.means.T, self.deviations.T, strict=True
        ):
            columns |= {name: means.copy(), f"{name}_sd": deviations.copy()}
        if len(columns) < 2 * len(self.states):
            raise ModelError("One state is named after another, with _sd added. Rename it.")
        return number_frame(columns, backend, index=index)


class ReadingForecast(ByStep):
    """A reading's `mean`, `sd` and `covariance` at each step. As an array, its means.

    For a reading that is one number, `mean` and `sd` are flat. As a frame, it has each column's
    mean under the column's own name, and its deviation with `_sd` added.
    """

    def __init__(
        self, columns: Sequence[str], mean: Floats, covariance: Floats, origin: Origin
    ) -> None:
        self.columns, self._origin = tuple(columns), origin
        self.mean, self.covariance = frozen(mean.view()), frozen(covariance.view())
        self.sd = frozen(np.sqrt(covariance.diagonal(0, 1, 2)).reshape(mean.shape))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.mean, dtype)

    def blocks(self) -> list[Block]:
        """A row for each step."""
        numbers = np.column_stack([self.mean[:SHOWN_ROWS], self.sd[:SHOWN_ROWS]]).tolist()
        header = [f"{what} of {column}" for what in ("Mean", "SD") for column in self.columns]
        return [self._grid(header, numbers)]

    def _frame(self, backend: str, index: Any) -> Any:
        names = [f"{column}{suffix}" for suffix in ("", "_sd") for column in self.columns]
        if len(set(names)) < len(names):
            raise ModelError("One column is named after another, with _sd added. Rename it.")
        numbers = np.column_stack([self.mean, self.sd]).T.copy()
        return number_frame(dict(zip(names, numbers, strict=True)), backend, index=index)


class Several(Showable, Sequence[R]):
    """A result for each sequence, in order.

    A whole number indexes them by position, and anything else by its place in `keys`.
    """

    def __init__(
        self,
        count: int,
        result: Callable[[int], R],
        whole: Callable[[], R] | None = None,
        outline: Readings | None = None,
    ) -> None:
        self._count, self._result, self._whole, self._outline = count, result, whole, outline

    @property
    def keys(self) -> list[Any]:
        """Each sequence's value of `by`, or a tuple of them; without `by`, its number."""
        columns = [as_list(key.cells) for key in self._keys()]
        return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))

    @property
    def reading(self) -> "Several[Any]":
        """Each result's `reading`: what a Kalman model, or an HMM's only sensor, will read."""
        return self._each(attrgetter("reading"))

    @property
    def readings(self) -> "dict[str, Several[Any]]":
        """For an HMM's forecasts: by sensor, what each sequence will read."""
        first: Any = self[0]
        return {name: self._each(partial(_of_sensor, name)) for name in first.readings}

    def end_to_end(self) -> list[R]:
        """The same rows in order, in as few results as they can be had."""
        return [self._whole()] if self._whole else list(self)

    @overload
    def to_frame(self, backend: Literal["polars"]) -> "pl.DataFrame": ...
    @overload
    def to_frame(self, backend: Pandas) -> "pd.DataFrame": ...
    @overload
    def to_frame(self, backend: str | None = None) -> Any: ...
    def to_frame(self, backend: str | None = None) -> Any:
        """One frame, a sequence after another, with a column that says which each row is of.

        It is of the kind that was read, unless `backend` is "polars", "pandas" or "pyarrow".
        """
        backend, results = backend and check_backend(backend), self.end_to_end()
        parts = [_as_frame(results[0], backend)]
        parts += [_as_frame(result, library_of(parts[0])) for result in results[1:]]
        frame = joined(parts)
        if library_of(frame) == "pandas" and not any(map(_has_own_index, results)):
            frame = frame.reset_index(drop=True)
        lengths = (
            np.diff(self._outline.bounds) if self._whole and self._outline else [*map(len, parts)]
        )
        backend, owners = library_of(frame), np.repeat(np.arange(self._count), lengths)
        indexed = frame.index.names if backend == "pandas" else ()
        keys = (key for key in self._keys() if key.name not in indexed)
        return with_columns(frame, {key.name: repeated(key.cells, owners) for key in keys})

    def _each(self, part: Callable[[Any], T]) -> "Several[T]":
        result, whole = self._result, self._whole
        if self._count:
            part(result(0))  # Results that lack the part are refused now.
        together = None if whole is None else lambda: part(whole())
        return Several(self._count, lambda number: part(result(number)), together, self._outline)

    def _number_of(self, key: object) -> int:
        if key not in (keys := self.keys):
            raise UnknownName(f"No sequence is named {key!r}. They are: {listing(keys)}.")
        return keys.index(key)

    def _keys(self) -> list[Key]:
        return (self._outline.sequences if self._outline else Sequences(self, True)).keys()

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, index: int | str | tuple[Any, ...]) -> R: ...
    @overload
    def __getitem__(self, index: slice) -> list[R]: ...
    def __getitem__(self, index: Any) -> R | list[R]:
        if not (isinstance(index, slice) or hasattr(index, "__index__")):
            index = self._number_of(index)
        found = range(self._count)[index]
        return list(map(self._result, found)) if isinstance(found, range) else self._result(found)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Several | list) and list(self) == list(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return Several, (self._count, list(self).__getitem__, None, self._outline)

    def blocks(self) -> list[Block]:
        """The first few results."""
        blocks: list[Block] = []
        for number, result in enumerate(self[:_SHOWN_SEQUENCES]):
            own = result.blocks() if isinstance(result, Showable) else [_frame_grid(result)]
            name = self._outline.sequences.name(number) if self._outline else ""
            blocks += [Heading(f"Sequence {name or number}"), *own]
        rest = len(self) - _SHOWN_SEQUENCES
        return [*blocks, Paragraph(f"... and {rest:,} more sequences")] if rest > 0 else blocks


def origin_of(readings: Readings, number: int, log_likelihood: float = 0.0) -> Origin:
    """The origin of an answer about each step of one sequence."""
    steps = readings.bounds.item(number + 1) - readings.bounds.item(number)
    return Origin(range(steps), log_likelihood, readings.sequences.style(number))


def answer(readings: Readings, results: Sequence[T]) -> T | Several[T]:
    """A result for each sequence, in the form that the sequences came in."""
    if not readings.sequences.are_several:
        return results[0]
    return Several(len(results), results.__getitem__, None, _outline(readings))


def answer_by_rows(
    readings: Readings, label: Callable[[slice, Origin], T], log_likelihoods: Floats
) -> T | Several[T]:
    """The same, from what labels any span of the steps. Many sequences then cost nothing."""
    bounds, outline = readings.bounds, _outline(readings)

    def result(number: int) -> T:
        span = slice(bounds.item(number), bounds.item(number + 1))
        return label(span, origin_of(outline, number, log_likelihoods.item(number)))

    if not readings.sequences.are_several:
        return result(0)
    style = outline.sequences.whole_style()

    def whole() -> T:
        origin = Origin(range(outline.steps), float(log_likelihoods.sum()), style or POLARS_STYLE)
        return label(slice(None), origin)

    return Several(len(bounds) - 1, result, whole if style else None, outline)


def answer_ahead(
    readings: Readings, count: int, label: Callable[[slice, Origin], T], log_likelihoods: Floats
) -> T | Several[T]:
    """The same for forecasts, whose rows are `count` steps after each sequence in turn."""
    outline, size = _outline(readings), readings.count

    def result(number: int) -> T:
        origin = origin_of(outline, number, log_likelihoods.item(number)).after(count)
        return label(slice(number * count, (number + 1) * count), origin)

    if not readings.sequences.are_several:
        return result(0)
    style = outline.sequences.style(0).after(count)
    if isinstance(style.marks, StepMarks):
        style = style._replace(marks=style.marks.of_every_sequence())

    def whole() -> T:
        return label(slice(None), Origin(range(size * count), float(log_likelihoods.sum()), style))

    later = outline._replace(bounds=count * np.arange(size + 1))
    return Several(size, result, whole if outline.sequences.whole_style() else None, later)


def _of_sensor(name: str, forecast: Any) -> Any:
    return forecast.readings[name]


def _outline(readings: Readings) -> Readings:
    """Results keep neither the readings nor what they were read from."""
    return Readings((), (), readings.bounds, readings.sequences.outline())


def _as_frame(result: Any, backend: str | None) -> Any:
    if hasattr(result, "to_frame"):
        return result.to_frame(backend)
    if not is_frame(result):
        raise ModelError(f"A {type(result).__name__} has no rows to make a frame of.")
    return converted(result, backend or library_of(result))


def _has_own_index(result: Any) -> bool:
    """Whether a result's frame has the index that its readings came with, or the times to come."""
    if not isinstance(result, ByStep):
        return is_frame(result)
    _, labels, marks = result._origin.style
    if isinstance(marks, StepMarks) and marks.is_ahead:
        index = marks.layout.index
        return index is not None and (index.names != [None] or index.dtype.kind not in "iu")
    return marks is not None or labels is not None


def _frame_grid(frame: Any) -> Grid:
    header = frame.column_names if hasattr(frame, "column_names") else frame.columns
    rows = [(step, *row) for step, row in enumerate(np.asarray(frame[:SHOWN_ROWS]).tolist())]
    return Grid(("Row", *header), rows, len(frame) - len(rows))
