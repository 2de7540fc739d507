"""The readings and inputs of a particle filter, which may be anything that its functions take."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from priory.core.labels import number_key
from priory.core.variable import Names
from priory.data.frame_types import Missing, SequenceOptions
from priory.data.sequences import is_table, split_sequences
from priory.data.source import is_frame
from priory.runtime.errors import DataError
from priory.temporal.channels import Channels, header_advice, numbers_channel, require_inputs
from priory.temporal.reader import Reader
from priory.temporal.readings import Readings


class Run(NamedTuple):
    """One sequence: an item for each step, and any inputs between them."""

    rows: Any
    inputs: Any


def read_runs(
    data: Any,
    inputs: Any,
    names: Names | None,
    missing: Missing = None,
    **options: Unpack[SequenceOptions],
) -> tuple[Readings, list[Run]]:
    """A table's rows become arrays, or numbers if it has one column. Only a table holds several."""
    sequences = split_sequences(data, lambda _: True)
    item, pushes = sequences.items[0], None if inputs is None else step_rows(inputs)
    takes_times = inputs is not None  # They are how a model is told the length of a step.
    if names is None and is_table(item):
        reader = Reader(Channels([], takes_times=takes_times), missing, **options)
        names = Names(reader.headings(sequences) or ())
        if isinstance(item, str | os.PathLike) and any(
            number_key(heading) is not None for heading in names.labels
        ):
            raise DataError(header_advice(item))
        if is_frame(item) and missing is None and not options:
            rows = np.asarray(item.collect() if hasattr(item, "collect") else item)
            if rows.shape[1] == len(names.labels) and not any(reader.lay_out(sequences).layouts):
                names, item = None, flat(rows)  # Its cells keep their types.
    if names is None:
        if missing is not None or any(options.get(key) for key in ("by", "time", "every")):
            raise DataError(
                "missing=, by=, time= and every= are for tables, and for a filter that is built "
                "with readings=[...]."
            )
        rows = _items(item)
        return Readings((), (), np.array([0, len(rows)]), sequences), [Run(rows, pushes)]
    channels = numbers_channel(names, is_named=True, takes_times=takes_times)
    readings, runs = Reader(channels, missing, **options).read(sequences), []
    for number, span in enumerate(readings.spans):
        own = pushes
        if pushes is not None and readings.is_rearranged:
            own = [pushes[k] for k in readings.in_step_order(np.arange(len(pushes)), number)]
        runs.append(Run(flat(readings.values[0][span]), own))
    return readings, runs


def step_rows(data: Any) -> Any:
    """An item for each row, in the order given."""
    item = split_sequences(data, lambda _: True).items[0]
    if is_frame(item):
        return flat(np.asarray(item.collect() if hasattr(item, "collect") else item))
    if is_table(item):
        return read_runs(item, None, None, by=False, time=False)[1][0].rows
    return _items(item)


def inputs_into(inputs: Any, steps: int) -> Iterator[Any]:
    """The input that leads into each step. The first has none."""
    rows = None if inputs is None else step_rows(inputs)
    if rows is not None:
        require_inputs(len(rows), steps)
    return (rows[step - 1] if step and rows is not None else None for step in range(steps))


def flat(rows: NDArray[Any]) -> NDArray[Any]:
    """Rows of one number as those numbers."""
    return rows[:, 0] if rows.shape[1] == 1 else rows


def _items(item: Any) -> Any:
    if isinstance(item, np.ma.MaskedArray):
        return np.where(item.mask, np.nan, item.data)
    if isinstance(item, list | tuple | np.ndarray):
        return item
    return item.to_pylist() if hasattr(item, "to_pylist") else list(item)
