"""What every answer with a row for each step shares, and the answers for several sequences."""

from collections.abc import Callable, Iterable, Sequence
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
from priory.runtime.arrays import Floats
from priory.runtime.errors import ModelError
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
        """A frame with a row for each step: of the kind that was read, with its index and times."""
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
        """These states, or all, each inside its 95% band on Matplotlib axes of its own."""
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


class Several(Showable, Sequence[R]):
    """A result for each sequence, labelled only when it is asked for."""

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
        """One frame, a sequence after another, with a column that says which each row is of."""
        backend, results = backend and check_backend(backend), self.end_to_end()
        frame = _forecasts_together(results, backend)
        parts: Any = results
        if frame is None:
            parts = [_as_frame(results[0], backend)]
            parts += [_as_frame(result, library_of(parts[0])) for result in results[1:]]
            frame = joined(parts)
        lengths = (
            np.diff(self._outline.bounds) if self._whole and self._outline else [*map(len, parts)]
        )
        backend, owners = library_of(frame), np.repeat(np.arange(self._count), lengths)
        indexed = frame.index.names if backend == "pandas" else ()
        keys = (key for key in self._keys() if key.name not in indexed)
        return with_columns(frame, {key.name: repeated(key.cells, owners) for key in keys})

    def _keys(self) -> list[Key]:
        return (self._outline.sequences if self._outline else Sequences(self, True)).keys()

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, index: int) -> R: ...
    @overload
    def __getitem__(self, index: slice) -> list[R]: ...
    def __getitem__(self, index: int | slice) -> R | list[R]:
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


def _outline(readings: Readings) -> Readings:
    """Results keep neither the readings nor what they were read from."""
    return Readings((), (), readings.bounds, readings.sequences.outline())


def _as_frame(result: Any, backend: str | None) -> Any:
    if hasattr(result, "to_frame"):
        return result.to_frame(backend)
    if not is_frame(result):
        raise ModelError(f"A {type(result).__name__} has no rows to make a frame of.")
    return converted(result, backend or library_of(result))


def _forecasts_together(results: Sequence[Any], backend: str | None) -> Any:
    """The frame of the forecasts for one table, whose times are worked out all at once; or None."""
    style = results[0]._origin.style if isinstance(results[0], ByStep) else POLARS_STYLE
    marks = style.marks
    if not (isinstance(marks, StepMarks) and marks.is_ahead):
        return None
    if len(marks.layout.bounds) != len(results) + 1:
        return None
    numbers = joined([result._frame("polars", None) for result in results])
    columns = {column.name: column.to_numpy(writable=True) for column in numbers}
    return marks.of_every_sequence().dress(number_frame(columns, backend or style.backend))


def _frame_grid(frame: Any) -> Grid:
    header = frame.column_names if hasattr(frame, "column_names") else frame.columns
    rows = [(step, *row) for step, row in enumerate(np.asarray(frame[:SHOWN_ROWS]).tolist())]
    return Grid(("Row", *header), rows, len(frame) - len(rows))
