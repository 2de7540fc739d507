"""A column as its few distinct values, so that labels are matched once and not once a row."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from priory.runtime.threads import spans

Codes = NDArray[np.signedinteger[Any]]
"""Positions of states or of values, with -1 for "not observed"."""

FEW_VALUES = 256
"""More distinct values than the columns of most variables have."""

_CACHED_ROWS = 1 << 16


class Distinct(NamedTuple):
    """Row `i` holds `values[indexes[i]]`, or nothing where the index is -1.

    Some of the values may be in no row, as a categorical column's unused categories are.
    """

    values: Sequence[Any]
    indexes: Codes

    def present(self) -> list[int]:
        """The positions of the values that some row holds."""
        seen = np.zeros(len(self.values) + 1, bool)
        for rows in spans(len(self.indexes), _CACHED_ROWS):
            seen[self.indexes[rows]] = True
        return np.flatnonzero(seen[:-1]).tolist()

    def first_row(self, value: object) -> int:
        """The first row that holds this very value."""
        index = next(i for i, each in enumerate(self.values) if each is value)
        return int((self.indexes == index).argmax())

    def translate(self, table: list[Any], out: NDArray[Any], blank: float = -1) -> None:
        """Fill `out` with each row's entry of `table`, which has one for each value."""
        if blank == -1 and table == list(range(len(table))):
            out[:] = self.indexes
            return
        entries = np.array([*table, blank], out.dtype)
        if len(out) <= _CACHED_ROWS:
            out[:] = entries.take(self.indexes)
            return
        for rows in spans(len(out), _CACHED_ROWS):  # `take` widens its indexes first.
            out[rows] = entries.take(self.indexes[rows])


def code_type(count: int) -> type[np.signedinteger[Any]]:
    """The narrowest signed integer that can number this many things."""
    return np.int8 if count < 2**7 else np.int16 if count < 2**15 else np.int32


def distinct_in_list(cells: Sequence[Any]) -> Distinct:
    """The distinct values among any Python objects."""
    try:
        values = list(dict.fromkeys(cells))
    except TypeError:  # A cell is a list or the like. It matches nothing, and is refused by row.
        return Distinct(cells, np.arange(len(cells)))
    keys, distinct_keys = cells, values
    has_numbers = any(type(value) is not str and value is not None for value in values)
    if has_numbers and len(set(map(type, cells)) - {str, type(None)}) > 1:
        keys = list(zip(map(type, cells), cells, strict=True))  # Python holds True equal to 1.
        distinct_keys = list(dict.fromkeys(keys))
        values = [value for _, value in distinct_keys]
    positions = {key: position for position, key in enumerate(distinct_keys)}
    indexes = np.fromiter(map(positions.__getitem__, keys), code_type(len(values)), len(keys))
    return Distinct(values, indexes)


def distinct_in_array(cells: NDArray[Any]) -> Distinct:
    """The distinct values in a flat array."""
    kind = cells.dtype.kind
    if kind == "b":
        return Distinct((False, True), cells.view(np.int8))
    if kind == "M" and np.can_cast("M8[us]", cells.dtype):  # Finer ones are listed as integers.
        coarse = cells.astype("M8[us]")
        cells = coarse if np.array_equal(coarse, cells, equal_nan=True) else cells
    if kind not in "iuf" or not len(cells):
        return distinct_in_list(cells.tolist())
    if counted := _as_small_range(cells):
        return counted
    values, indexes = np.unique(cells, return_inverse=True)
    if kind == "f":  # The text of a float32 0.1 is "0.1", but its value is not.
        values = values if cells.itemsize >= 8 else values.astype(str).astype(float)
        indexes[np.isnan(cells)] = -1
    return Distinct(values.tolist(), indexes)


def _as_small_range(cells: NDArray[Any]) -> Distinct | None:
    """Whole numbers that lie close together are their own indexes, and need no sorting."""
    low, high = np.fmin.reduce(cells).item(), np.fmax.reduce(cells).item()
    if not (high - low < FEW_VALUES and low == int(low) and abs(low) < 2**15):
        return None
    values = range(int(low), int(high) + 1)
    if cells.dtype.kind != "f":
        return Distinct(values, cells.astype(np.int32) - low if low else _signed(cells))
    if (np.floor(cells) < cells).any():
        return None
    return Distinct(values, np.fmax(cells - low, -1).astype(code_type(len(values))))


def _signed(cells: NDArray[Any]) -> Codes:
    return cells if cells.dtype.kind == "i" else cells.astype(np.int16)
