"""The index, the times and the names of sequences, put on a frame of results."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from priory.data.layout import StepLayout
from priory.data.side_columns import as_list, take
from priory.data.source import library_of
from priory.runtime.arrays import Ints


class StepMarks(NamedTuple):
    """Some steps of a table, or of a forecast from one of its sequences."""

    layout: StepLayout
    steps: range
    sequence: int | Ints = 0
    """Several, for their forecasts one after another."""
    is_ahead: bool = False
    """Whether `steps` are counted onward from the last step of that sequence."""

    def rows(self, rows: slice) -> "StepMarks":
        """The marks of some of the rows."""
        return self._replace(steps=self.steps[rows])

    def after(self, count: int) -> "StepMarks":
        """The marks of the steps that follow the sequence."""
        return self._replace(steps=range(1, count + 1), is_ahead=True)

    def of_every_sequence(self) -> "StepMarks":
        """The marks of this forecast for each of the table's sequences in turn."""
        return self._replace(sequence=np.arange(len(self.layout.bounds) - 1))

    def dress(self, frame: Any) -> Any:
        """The frame with its index, and with its times as the first column unless they are that."""
        backend, timeline = library_of(frame), self.layout.timeline
        rows = None if self.is_ahead else self.layout.rows_of(self.steps)
        times = self._times(backend, rows)
        if backend == "pandas" and self.layout.index is not None:
            if (index := self._index(rows, times)) is not None:
                frame.index = index
            if timeline and timeline.level is not None:
                return frame
        if timeline is None or times is None:
            return frame
        return with_columns(frame, {timeline.name or "time": times})

    def _times(self, backend: str, rows: Ints | None) -> Any:
        if (timeline := self.layout.timeline) is None:
            return None
        steps = np.arange(self.steps.start, self.steps.stop, self.steps.step)
        if self.is_ahead:
            bounds, owners = self.layout.bounds, np.repeat(self.sequence, len(steps))
            if (bounds[owners] == bounds[owners + 1]).any():
                return None
            later = timeline.ahead(bounds[owners + 1] - 1, np.resize(steps, len(owners)))
            return None if later is None else later.column(backend)
        cells, form = timeline.cells, timeline.times.form
        is_own = (library_of(cells) or "polars") == backend.replace("pyarrow", "polars")
        is_kept = (is_own and library_of(cells)) or (isinstance(form, str) and form == "text")
        if cells is not None and is_kept and rows is not None and not (rows < 0).any():
            return take(cells, rows)
        return timeline.times.at(steps).column(backend)

    def _index(self, rows: Ints | None, times: Any) -> Any:
        """A step with no row has its time and its sequence, and is blank in any other level."""
        import pandas as pd

        layout, index = self.layout, self.layout.index
        if rows is not None and not (rows < 0).any():
            is_plain = layout.rows is None and self.steps.step == 1
            return index[self.steps.start : self.steps.stop] if is_plain else index.take(rows)
        owners = np.repeat(self.sequence, len(self.steps))
        if rows is not None:
            owners = layout.bounds.searchsorted(np.asarray(self.steps), side="right") - 1
        known = {key.level: take(key.cells, owners) for key in layout.keys}
        known[layout.timeline.level if layout.timeline else None] = times
        levels = []
        for level, name in enumerate(index.names):
            cells = known.get(level)
            if cells is None and rows is not None:
                nullable = pd.Series(index.get_level_values(level)).convert_dtypes().array
                cells = nullable.take(rows, allow_fill=True)
            if cells is not None:
                levels.append(pd.Index(cells, name=name))
        return pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else next(iter(levels), None)


def with_columns(frame: Any, columns: Mapping[str, Any]) -> Any:
    """A frame of any library, with these columns of any library before its own."""
    backend = library_of(frame)
    for position, (name, cells) in enumerate(columns.items()):
        while name in (frame.column_names if backend == "pyarrow" else frame.columns):
            name += "_"
        if library_of(cells) not in ("", backend.replace("pyarrow", "polars")):
            cells = as_list(cells)
        if backend == "pandas":
            frame = frame.copy(deep=False)
            frame.insert(position, name, getattr(cells, "array", cells))
            continue
        import polars as pl

        series = pl.Series(name, cells, strict=False)
        if backend == "pyarrow":
            frame = frame.add_column(position, name, series.to_arrow())
        else:
            frame = frame.clone().insert_column(position, series)
    return frame


def repeated(cells: Any, positions: Ints) -> Any:
    """The cells at these positions, of which there may be very many."""
    if isinstance(cells, list) and set(map(type, cells)) == {int} and max(map(abs, cells)) < 2**63:
        cells = np.array(cells)
    return take(cells, positions)


def joined(frames: list[Any]) -> Any:
    """Frames of one library, one under another."""
    backend = library_of(frames[0])
    if len(frames) == 1:
        return frames[0]
    if backend == "pandas":
        import pandas as pd

        return pd.concat(frames)
    import polars as pl

    whole = pl.concat(map(pl.DataFrame, frames), how="diagonal_relaxed", rechunk=True)
    return whole.to_arrow() if backend == "pyarrow" else whole


def converted(frame: Any, backend: str) -> Any:
    """A frame of numbers and times, in another library."""
    if library_of(frame) == backend:
        return frame
    import polars as pl

    frame = pl.from_pandas(frame, include_index=True) if library_of(frame) == "pandas" else frame
    frame = pl.DataFrame(frame)
    return frame if backend == "polars" else getattr(frame, f"to_{backend.removeprefix('py')}")()
