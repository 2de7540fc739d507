"""Readings and inputs as users give them, turned into arrays."""

import os
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from priory.core.labels import is_blank, number_key
from priory.core.variable import Names, check_name
from priory.data.cases import Cases
from priory.data.matching import Missing, match_columns
from priory.data.numeric import read_numbers
from priory.data.source import is_frame, open_cases
from priory.runtime.arrays import Floats
from priory.runtime.errors import DataError, ModelError
from priory.runtime.wording import listing
from priory.temporal.kalman.passes import Series
from priory.temporal.kalman.system import System
from priory.temporal.sequences import Sequences, split_sequences

_PLAIN = frozenset((float, int, np.float64, type(None)))
_INFINITE = frozenset((np.inf, -np.inf))


class Columns:
    """The names of a model's states, readings and inputs, and the reading of data by them."""

    def __init__(self, system: System, states: Any, readings: Any, inputs: Any) -> None:
        self.states = _read_names(states, system.n, "states", "x")
        self.readings = _read_names(readings, system.m, "readings", "y")
        self.inputs = _read_names(inputs, system.k, "inputs", "u")
        given = {"states": states, "readings": readings, "inputs": inputs}
        self.named = tuple(kind for kind, names in given.items() if names is not None)
        """Which of the three were named by the user."""
        Names(self.readings.labels + self.inputs.labels)  # They may be columns of one frame.

    def series(self, readings: Any, inputs: Any, missing: Missing = None, ahead: int = 0) -> Series:
        """One sequence, with the inputs for its steps and for `ahead` more."""
        if inputs is None and "inputs" in self.named and is_table(readings):
            inputs = readings
        rows = self._rows(readings, "readings", missing)
        return Series(rows, self.inputs_for(len(rows) + ahead, inputs, missing))

    def inputs_for(self, steps: int, inputs: Any, missing: Missing = None) -> Floats | None:
        """The inputs between these steps, if the model takes any."""
        if inputs is None and (steps < 2 or not self.inputs.labels):
            return None
        self._require_control(inputs)
        rows = self._rows(inputs, "inputs", missing)
        if len(rows) not in (steps - 1, steps):
            raise DataError(
                f"There are {len(rows):,} rows of inputs for {steps:,} steps. Give one between "
                f"each two steps: {max(steps - 1, 0):,} rows, or {steps:,} with the last unused."
            )
        return self._known(rows[: steps - 1])

    def reading(self, reading: Any, keywords: Mapping[str, Any], missing: Missing) -> Floats:
        """One step's readings, as a new array of one row."""
        if keywords and reading is not None:
            raise DataError("Give a step's readings together or by name, not both ways.")
        return self._row(keywords or reading, "readings", missing)

    def input(self, inputs: Any) -> Floats | None:
        """One step's inputs as a row, if the model takes any."""
        if inputs is None and not self.inputs.labels:
            return None
        self._require_control(inputs)
        return self._known(self._row(inputs, "inputs"))

    def _require_control(self, inputs: Any) -> None:
        if not self.inputs.labels:
            raise ModelError("This model takes no inputs. Build it with a control matrix.")
        if inputs is None:
            raise DataError("This model has a control matrix. Give inputs=, with 0 for no action.")

    def _known(self, inputs: Floats) -> Floats:
        if np.isnan(inputs).any():
            raise _refusal(np.isnan(inputs), self.inputs, "is missing. Write 0 for no action.")
        return inputs

    def _row(self, value: Any, kind: str, missing: Missing = None) -> Floats:
        size = len(getattr(self, kind).labels)
        if isinstance(value, np.ndarray):
            value = (value.ravel() if value.shape in ((size, 1), (1, size)) else value).tolist()
        cells = value if type(value) is list else _cells(value, getattr(self, kind), 0)
        # The usual case is kept short, for the tracker.
        if (
            missing is None
            and len(cells) == size
            and _PLAIN.issuperset(map(type, cells))
            and _INFINITE.isdisjoint(cells)
        ):
            return np.array([cells], float)
        return self._rows([cells], kind, missing).copy()

    def _rows(self, data: Any, kind: str, missing: Missing) -> Floats:
        names: Names = getattr(self, kind)
        size = len(names.labels)
        if is_table(data):
            rows = _from_table(data, names, kind in self.named, kind, missing)
        else:
            rows = _from_rows(data, names, missing)
        if rows.ndim == 1 and (size == 1 or not len(rows)):
            rows = rows.reshape(-1, size)
        if rows.ndim != 2 or rows.shape[1] != size:
            raise DataError(
                f"The {kind} have the shape {rows.shape}. They need a row for each step, "
                f"with a number for each of {listing(names.labels)}."
            )
        if rows.size and np.inf in (np.fmax.reduce(rows, None), -np.fmin.reduce(rows, None)):
            raise _refusal(np.isinf(rows), names, "is infinite. Give a number, or None for a gap.")
        return rows


def _read_names(names: Any, count: int, kind: str, letter: str) -> Names:
    if names is None:
        return Names(f"{letter}{i}" for i in range(count))
    if isinstance(names, Set) or not isinstance(names, Iterable):
        raise ModelError(f"Give the names of the {kind} as a list, not {names!r}.")
    read = Names(map(check_name, [names] if isinstance(names, str) else names))
    if len(read.labels) != count:
        raise ModelError(f"The matrices have {count} {kind}, but {len(read.labels)} are named.")
    return read


def is_table(data: Any) -> bool:
    """Whether data has named columns. Text is the path of a file."""
    return isinstance(data, str | os.PathLike | Mapping | Cases) or is_frame(data)


def split_series(data: Any, width: int) -> Sequences:
    """The sequences in a call. A mapping in a list is a step, or a sequence if it has columns."""
    if is_table(data):
        return Sequences([data], False)
    first = data[0] if isinstance(data, list | tuple) and data else None
    if isinstance(first, Mapping) and any(map(np.ndim, first.values())):
        return Sequences(list(data), True)
    return split_sequences(data, width)


def _refusal(is_bad: Any, names: Names, fault: str) -> DataError:
    step, column = np.argwhere(is_bad)[0].tolist()
    name = names.labels[column]
    return DataError(f"At step {step}, {name} {fault}", step, name)


def _from_table(data: Any, names: Names, is_named: bool, kind: str, missing: Missing) -> Floats:
    cases = open_cases(data, keep_empty_rows=True, expected=names.labels if is_named else ())
    columns = list(range(len(cases.columns)))
    if is_named or set(cases.columns) >= set(names.labels):
        matched = match_columns(cases, names)
        if absent := [name for i, name in enumerate(names.labels) if i not in matched]:
            raise DataError(
                f"There is no column for {listing(absent)} among {listing(cases.columns)}. "
                "Add it; for a sensor that was never read, leave its cells empty.",
                column=absent[0],
            )
        columns = list(matched.values())
    elif len(columns) != len(names.labels):
        raise DataError(
            f"The {kind} have {len(columns)} columns, and the model takes {len(names.labels)}. "
            f"Keep only those, or name them with Kalman(..., {kind}=[...])."
        )
    elif cases.file and any(number_key(c.replace(",", ".")) is not None for c in cases.columns):
        raise DataError(
            f"{cases.file} starts with numbers. Add a first row that names the columns."
        )
    return read_numbers(cases, columns, missing).T


def _from_rows(data: Any, names: Names, missing: Missing) -> Floats:
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(float), np.nan)
    try:
        rows = np.asarray(data)
        if rows.dtype.kind in "fiu" and missing is None:
            return rows.astype(float, copy=False)
    except ValueError:  # The rows differ in length, as when None stands for a whole one.
        pass
    if not isinstance(data, Iterable) or not getattr(data, "ndim", 1):
        raise DataError(f"Give a row of {listing(names.labels)} for each step, not {data!r}.")
    cells = [_cells(row, names, step) for step, row in enumerate(data)]
    columns = {name: [row[i] for row in cells] for i, name in enumerate(names.labels)}
    return read_numbers(open_cases(columns), range(len(columns)), missing).T


def _cells(row: Any, names: Names, step: int) -> list[Any]:
    size = len(names.labels)
    if hasattr(row, "iloc"):  # A row of a pandas frame, which may have other columns too.
        own = {label: cell for label, cell in row.items() if names.find(label) is not None}
        if own and len(own) != size:
            raise DataError(
                f"Step {step} needs one value for each of {listing(names.labels)}.", step
            )
        row = own or row.tolist()
    if isinstance(row, Mapping):
        given = {names.index(name): value for name, value in row.items()}
        return [given.get(position) for position in range(size)]
    if is_blank(row):
        return [None] * size
    cells = list(row) if isinstance(row, list | tuple) or getattr(row, "shape", None) else [row]
    if len(cells) != size:
        raise DataError(
            f"Step {step} has {len(cells)} numbers. It needs one for each of "
            f"{listing(names.labels)}, with None for a gap.",
            step,
        )
    return cells
