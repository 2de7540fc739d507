"""Readings and inputs for a user's own model, an item for each step."""

from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

import numpy as np

from priory.data.source import is_frame
from priory.runtime.errors import DataError


def step_rows(data: Any, what: str) -> Any:
    """An item for each step. A frame's rows become arrays, or numbers if it has one column."""
    if is_frame(data):
        rows = np.asarray(data)
        return rows[:, 0] if rows.shape[1] == 1 else rows
    if isinstance(data, np.ma.MaskedArray):
        return np.where(data.mask, np.nan, data.data)
    if isinstance(data, str | bytes | Mapping | Set) or not isinstance(data, Iterable):
        raise DataError(f"Give the {what} as a list, an array or a frame, not {data!r:.60}.")
    if isinstance(data, list | tuple | np.ndarray):
        return data
    return data.to_pylist() if hasattr(data, "to_pylist") else list(data)


def inputs_into(inputs: Any, steps: int) -> Iterator[Any]:
    """The input that leads into each step. The first has none."""
    rows = None if inputs is None else step_rows(inputs, "inputs")
    if rows is not None and len(rows) not in (steps - 1, steps):
        raise DataError(
            f"There are {len(rows):,} inputs for {steps:,} steps. Give one between each two steps."
        )
    return (rows[step - 1] if step and rows is not None else None for step in range(steps))
