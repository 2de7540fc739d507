"""A file of readings, held so that each row can be written again beside its results."""

from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from priory.cli.steps import headed
from priory.core.variable import Names
from priory.data.cases import Cases
from priory.data.matching import kept_columns
from priory.data.writing import beside
from priory.runtime.arrays import Flags
from priory.runtime.errors import ModelError
from priory.runtime.whole_files import FilePath
from priory.runtime.wording import listing
from priory.temporal.channels import numbers_channel
from priory.temporal.reader import Reader
from priory.temporal.results import MeansByStep, ReadingForecast, Several
from priory.temporal.transitions import STATE


class TrackedFile:
    """The file's sequences, which any model takes as they are, and the way back to its rows."""

    def __init__(
        self, path: FilePath, model: Any, options: Mapping[str, Any], column: str | None
    ) -> None:
        names = Names(_column_names(model))
        channels = numbers_channel(names, is_named=False, takes_times=hasattr(model, "drift"))
        if column is not None and len(read := getattr(model, "readings", names.labels)) > 1:
            raise ModelError(
                f"--readings is for a model of one column. This reads {listing(read)}."
            )
        table, own = headed(path, column, names.labels[0], options) if column else (path, None)
        self.sequences = Reader(channels, **options).lay_out(table)
        ((self.cases, set_aside),) = self.sequences.opened or ()
        self._blocks = self.cases.held()
        self._layout = self.sequences.locate(0)[1]
        self.source: Cases = own or self.cases.source
        """The file, under its own headings."""
        self.columns, known = self.source.columns, self.cases.columns
        others = [c for c in kept_columns(known, set_aside) if known[c]]
        are_unread = channels.are_unread([known[c] for c in others])
        self.unread = [self.columns[c] for c in compress(others, are_unread)]
        """The columns that are only copied."""

    def place(self, sequence: int | None, step: int | None) -> str:
        """Where a step of a sequence is in the file, for a message."""
        keys = self._layout.keys if self._layout else ()
        is_known = sequence is not None or self.sequences.size == 1
        name = ", ".join(str(key.cells[sequence or 0]) for key in keys if is_known)
        places = [f"Sequence {name}"] if name else []
        if step is not None and self._layout is not None:
            step += int(self._layout.bounds[sequence or 0])
            step = int(self._layout.rows_of(range(step, step + 1))[0])
        if step is not None and step >= 0:
            block, row = self.cases.find(step)
            places.append(f"{self.cases.file}, {block.place(row)}")
        return " in ".join(places)

    def beside(self, answer: Any, is_gated: bool) -> pl.DataFrame:
        """The rows that are steps, in the file's order, each with the results for its step."""
        own: pl.DataFrame = pl.concat([block.frame for block in self._blocks])
        results = answer.end_to_end() if isinstance(answer, Several) else [answer]
        added, layout = pl.concat(map(_as_polars, results), rechunk=True), self._layout
        if layout is not None and layout.timeline is not None:
            added = added[:, 1:]  # The file has the times already.
        added = _renamed(added, results[0])
        if is_gated:
            added = added.with_columns(rejected=np.concatenate(list(map(_rejected, results))))
        if layout is not None and layout.rows is not None:
            steps = np.flatnonzero(layout.rows >= 0)
            steps = steps[layout.rows[steps].argsort()]
            own, added = own[layout.rows[steps]], added[steps]
        return beside(own, self.columns, added)

    def forecast(self, answer: Any) -> pl.DataFrame:
        """A row for each step to come: its sequence, its time or number, its state and readings."""
        first = answer[0] if isinstance(answer, Several) else answer
        frame = _renamed(_as_polars(answer), first)
        results = answer.end_to_end() if isinstance(answer, Several) else [answer]
        readings = pl.concat(map(_readings, results))
        clashes = {name: f"reading_{name}" for name in readings.columns if name in frame.columns}
        frame = frame.hstack(readings.rename(clashes).get_columns())
        layout, count = self._layout, len(first)
        if layout is not None and layout.timeline is not None and layout.timeline.stride:
            return frame
        rows = np.diff(layout.bounds) if layout else [sum(block.rows for block in self._blocks)]
        steps = pl.Series("step", np.add.outer(rows, np.arange(count)).ravel())
        keys = len(layout.keys) if layout else 0
        return frame if "step" in frame.columns else frame.insert_column(keys, steps)


def _column_names(model: Any) -> list[str]:
    if hasattr(model, "sensors"):
        return [column for sensor in model.sensors.values() for column in sensor.columns]
    if hasattr(model, "readings"):
        return [*model.readings, *getattr(model, "inputs", ())]
    return [*getattr(model, "variables", [STATE])]


def _as_polars(result: Any) -> pl.DataFrame:
    return result if isinstance(result, pl.DataFrame) else result.to_frame("polars")


def _renamed(frame: pl.DataFrame, result: Any) -> pl.DataFrame:
    if isinstance(result, MeansByStep):  # A state often has the name of the column that reads it.
        return frame.rename({name: f"{name}_mean" for name in result.states})
    return frame.rename({STATE: "likeliest_state"}) if hasattr(result, "positions") else frame


def _rejected(result: Any) -> Flags:
    return np.isin(result.steps, result.rejected)


def _readings(forecast: Any) -> pl.DataFrame:
    """What each sensor is expected to read."""
    is_kalman = hasattr(forecast, "reading_means")
    columns: list[pl.Series] = []
    for own in [forecast.reading] if is_kalman else getattr(forecast, "readings", {}).values():
        if isinstance(own, ReadingForecast):
            pairs = np.stack([own.mean, own.sd], axis=-1).reshape(len(own), -1)
            headings = [f"{name}_{moment}" for name in own.columns for moment in ("mean", "sd")]
            columns += pl.DataFrame(pairs, headings, orient="row").get_columns()
        else:
            columns += own.to_frame("polars").get_columns()[-len(own.states) :]
    return pl.DataFrame(columns)
