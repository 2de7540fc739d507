"""A file of readings, held so that each row can be written again beside its results."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from priory.core.variable import Names
from priory.data.writing import beside
from priory.runtime.whole_files import FilePath
from priory.temporal.channels import numbers_channel
from priory.temporal.readings import Reader


class TrackedFile:
    """The file's sequences, which any model takes as they are, and the way back to its rows."""

    def __init__(
        self, path: FilePath, names: Sequence[str], takes_times: bool, options: Mapping[str, Any]
    ) -> None:
        channels = numbers_channel(Names(names), is_named=False, takes_times=takes_times)
        self.sequences = Reader(channels, **options).lay_out(path)
        ((self.cases, set_aside),) = self.sequences.opened or ()
        self._blocks = self.cases.held()
        self._layout = self.sequences.locate(0)[1]
        self.columns: tuple[str, ...] = self.cases.columns
        self.unread = [h for h in self.columns if h and not (channels.reads(h) or h in set_aside)]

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

    def beside(self, results: list[pl.DataFrame]) -> pl.DataFrame:
        """The rows that are steps, in the file's order, each with the results for its step."""
        own: pl.DataFrame = pl.concat([block.frame for block in self._blocks])
        added, layout = pl.concat(results, rechunk=True), self._layout
        if layout is not None and layout.timeline is not None:
            added = added[:, 1:]  # The file has the times already.
        if layout is not None and layout.rows is not None:
            steps = np.flatnonzero(layout.rows >= 0)
            steps = steps[layout.rows[steps].argsort()]
            own, added = own[layout.rows[steps]], added[steps]
        return beside(own, self.columns, added)
