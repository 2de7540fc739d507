"""What a model reads at each step, and how any form of a sequence finds those columns."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from priory.core.labels import is_blank, number_key
from priory.core.variable import Names, Variable, check_name
from priory.data.cases import Cases
from priory.data.dates import is_date
from priory.data.matching import Markers, kept_columns, match_headings, no_match
from priory.data.sequences import (
    Sequences,
    first_filled,
    has_cells,
    is_sequence,
    is_table,
    split_sequences,
)
from priory.data.source import library_of, open_cases, open_column
from priory.data.spreadsheet_formulas import find_label
from priory.runtime.arrays import Flags, Floats
from priory.runtime.errors import DataError, ModelError
from priory.runtime.wording import listing


class Channel(NamedTuple):
    """One thing that a model reads: a label, a number, or a vector of numbers."""

    name: str
    columns: tuple[str, ...]
    variable: Variable | None = None
    """The labels that it takes. With none, it takes numbers."""
    is_vector: bool = False
    is_named: bool = True
    """If the user gave it no name, a table of the right width serves whatever its headings."""
    faults: Callable[[Floats], Flags] | None = None
    """Which of some rows' finite numbers it can never read, if there are any such."""
    expects: str = "a finite number"
    takes_infinity: bool = False

    @classmethod
    def of_labels(cls, variable: Variable, *, is_named: bool = True) -> "Channel":
        """The channel that reads a variable's states."""
        return cls(variable.name, (variable.name,), variable, is_named=is_named)


Places = list[tuple[Any, "int | slice"]]
"""The keys of a record that are read, each with its place among the columns."""


class Channels:
    """A model's channels, with their columns laid end to end."""

    def __init__(self, channels: Iterable[Channel], *, takes_times: bool = False) -> None:
        self.each = tuple(channels)
        self.takes_times = takes_times
        """Whether the model is told each reading's time, so that they need not be evenly spaced."""
        self.names = Names(column for channel in self.each for column in channel.columns)
        bounds = [0, *accumulate(len(channel.columns) for channel in self.each)]
        self.spans = [slice(*pair) for pair in pairwise(bounds)]
        """Each channel's columns."""
        self.only = self.each[0] if len(self.each) == 1 else None
        self._vectors = {
            channel.name: number
            for number, channel in enumerate(self.each)
            if channel.is_vector and channel.name
        }
        # A vector may also be given whole, under its own name.
        self._keys = Names(dict.fromkeys([*self.names.labels, *self._vectors]))

    def split(self, data: Any) -> Sequences:
        """The sequences in some data, as these channels tell them apart."""
        is_stack = isinstance(data, np.ndarray) and self._is_stack(data.shape)
        return split_sequences(data, self.is_step, is_stack)

    def reads(self, heading: str) -> bool:
        """Whether a heading names one of the channels' columns."""
        return find_label(self._keys, heading) is not None

    def are_unread(self, headings: Sequence[str]) -> list[bool]:
        """Which of a table's columns may be something other than readings."""
        unread = [not self.reads(heading) for heading in headings]
        is_in_order = self.only and not self.only.is_named and all(unread)
        is_full = is_in_order and len(headings) <= len(self.names.labels)
        return [False] * len(headings) if is_full else unread

    def open_table(self, table: Any, others: Sequence[str] = (), **opening: Any) -> Cases:
        """A frame, a file or a mapping of columns, in which `others` are expected too."""
        if isinstance(table, Mapping):
            table = self._with_vectors_spread(table)
        expected = [*self.names.labels, *others]
        return open_cases(table, keep_empty_rows=True, expected=expected, **opening)

    def is_step(self, item: Any) -> bool:
        """Whether an item of a list is one step's readings, as opposed to a whole sequence."""
        if isinstance(item, Mapping):
            return not any(self._is_column(key, value) for key, value in item.items())
        if isinstance(item, str):
            return bool(self.only and self.only.variable) or not is_sequence(item)
        if not is_sequence(item):
            return True
        if self.only and self.only.is_vector and isinstance(item, list | tuple | np.ndarray):
            is_flat = len(item) == len(self.only.columns)
            return is_flat and not any(has_cells(p) or isinstance(p, Mapping) for p in item)
        return False

    def open(
        self, item: Any, exclude: Sequence[str], *, knows_labels: bool = True
    ) -> tuple[Cases, dict[int, int]]:
        """One sequence as cases and, for each column of the channels that it has, its position."""
        columns = self.names.labels
        if not is_table(item):
            item = self._as_table(item, exclude)
        if not isinstance(item, _Arranged):
            cases = self.open_table(item)
            return cases, self.match(cases.columns, exclude, cases.file, knows_labels)
        return item.cases, dict(enumerate(range(len(columns))))

    def match(
        self,
        headings: Sequence[str],
        exclude: Sequence[str],
        file: str = "",
        knows_labels: bool = True,
    ) -> dict[int, int]:
        """As `match_columns`; but unnamed channels take the columns in order, if none matches."""
        kept = kept_columns(headings, exclude)
        if self.only and not self.only.is_named and not any(map(self.reads, headings)):
            count, width = len(kept), len(self.only.columns)
            # In a file, a heading that could be a reading may be the first of a table with none.
            if knows_labels:
                is_doubtful = any(self._is_reading(headings[column]) for column in kept)
            else:  # A heading that was asked for by name, or that stands over dates, settles it.
                is_doubtful = count == len(headings)
            is_doubtful = bool(file) and (is_doubtful or any(map(is_date, headings)))
            if count == width and not is_doubtful:
                return dict(enumerate(kept))
            fault = no_match(headings, self.names, file)
            advice = f"The model reads {width} columns in order, if there are no others."
            if width == 1:
                advice = "The model reads any one column, if there are no others."
            advice += " Name those with time=, by= or exclude=." * (count > width)
            if width == 1 < count:
                advice += " Or give only that column (--readings on the command line)."
            if is_doubtful:
                advice = header_advice(file)
            fault.args = (f"{fault} {advice}",)
            raise fault
        found = match_headings(headings, self._keys, exclude)
        if matched := {v: column for v, column in found.items() if v < len(self.names.labels)}:
            return matched
        raise no_match(headings, self.names, file)

    def places(self, keys: Sequence[Any], exclude: Sequence[str]) -> Places:
        """Where the keys of one record go. Those that are not read are left out."""
        places: Places = []
        for position, k in match_headings([*map(str, keys)], self._keys, exclude).items():
            vector = self._vectors.get(self._keys.labels[position])
            places.append((keys[k], position if vector is None else self.spans[vector]))
        return places

    def cells(
        self, step: Any, places: Callable[[tuple[Any, ...]], Places], number: int
    ) -> list[Any]:
        """A cell for each column, from one step in any form."""
        width = len(self.names.labels)
        if isinstance(step, Mapping):
            cells = [None] * width
            for key, place in places(tuple(step)):
                if isinstance(place, int):
                    cells[place] = step[key]
                else:
                    cells[place] = self._parts(step[key], place, number)
            return cells
        if self.only is None and not is_blank(step):
            raise DataError(
                f"Step {number} is {step!r:.60}, but this model reads "
                f"{listing(channel.name for channel in self.each)}. Give a frame with a column "
                "for each, or a {name: reading} for each step.",
                number,
            )
        return self._parts(step, slice(0, width), number)

    def _as_table(self, item: Any, exclude: Sequence[str]) -> Any:
        """Steps in a list, an array or a series, as columns."""
        columns = self.names.labels
        if isinstance(item, np.ndarray) and item.ndim > 1 and self.only:
            return _Arranged(open_cases(self._columns_of_array(item, self.only)))
        if library_of(item) and hasattr(item, "to_frame") and self.only is None:
            return item.to_frame()  # A series is named after its channel.
        is_listed = isinstance(item, list | tuple) or getattr(item, "dtype", None) == "O"
        first = first_filled(item) if is_listed else None
        is_flat = not (isinstance(first, Mapping) or has_cells(first))
        if len(columns) == 1 and is_flat and (first is not None or not is_listed):
            return _Arranged(open_column(item, columns[0]))
        records = [step for step in item if isinstance(step, Mapping)]
        places = {keys: self.places(keys, exclude) for keys in dict.fromkeys(map(tuple, records))}
        if any(places) and not any(places.values()):
            return [step if isinstance(step, Mapping) else {} for step in item]
        rows = [self.cells(step, places.__getitem__, number) for number, step in enumerate(item)]
        cells = zip(*rows, strict=True) if rows else [()] * len(columns)
        return _Arranged(open_cases(dict(zip(columns, cells, strict=True))))

    def _with_vectors_spread(self, table: Mapping[Any, Any]) -> Mapping[Any, Any]:
        spread = {}
        for key, cells in table.items():
            if (number := self._vector(key)) is None:
                spread[key] = cells
                continue
            if not isinstance(cells, np.ndarray) or cells.ndim == 1:
                rows = [self._parts(cell, self.spans[number], t) for t, cell in enumerate(cells)]
                cells = np.array(rows, object)
            spread |= self._columns_of_array(cells, self.each[number])
        return spread

    def _columns_of_array(self, rows: NDArray[Any], channel: Channel) -> dict[str, Any]:
        width = len(channel.columns)
        rows = rows if len(rows) else rows.reshape(0, width)
        if rows.shape[1:] != (width,):
            raise DataError(
                f"A reading of {listing(channel.columns)} has {width} value{'s' * (width > 1)}, "
                f"but these have the shape {rows.shape}. Give a row for each step; for several "
                "sequences, give a list, or an array of sequences by steps by values."
            )
        return dict(
            zip(channel.columns, rows.T.tolist() if rows.dtype == object else rows.T, strict=True)
        )

    def _parts(self, vector: Any, span: slice, number: int) -> list[Any]:
        width = span.stop - span.start
        parts = (
            list(vector) if has_cells(vector) else [None] * width if is_blank(vector) else [vector]
        )
        if len(parts) != width:
            raise DataError(
                f"Step {number} has {len(parts)} where it needs {width} value{'s' * (width > 1)}, "
                f"so its shape is wrong. Give one for each of {listing(self.names.labels[span])}, "
                "with None for a gap.",
                number,
            )
        return parts

    def _vector(self, key: object) -> int | None:
        position = self._keys.find(key) if self._vectors else None
        return None if position is None else self._vectors.get(self._keys.labels[position])

    def _is_stack(self, shape: tuple[int, ...]) -> bool:
        """Whether an array has one axis more than a sequence needs."""
        if self.only is None or len(shape) < 2 or not shape[0]:
            return False
        if len(shape) > 2:
            return shape[2:] == (len(self.only.columns),)
        # Where readings are vectors, a tall array is more likely to have the wrong number of them.
        return len(self.only.columns) == 1 and shape[1] > (shape[0] if self.only.is_vector else 1)

    def _is_column(self, key: object, value: Any) -> bool:
        return has_cells(value) and (self._vector(key) is None or any(map(has_cells, value)))

    def _is_reading(self, heading: str) -> bool:
        variable = self.each[0].variable
        if variable is not None:
            return variable.labels.find(heading) is not None or heading in Markers(None)
        return number_key(heading.replace(",", ".")) is not None or heading in Markers(None)


class _Arranged(NamedTuple):
    """Cases that have just the channels' columns, in order."""

    cases: Cases


def header_advice(file: object) -> str:
    """What to say of a file whose first row may be readings."""
    return f"If {file} starts with readings, add a first row that names the columns."


def read_names(names: Any, count: int, kind: str, letter: str) -> Names:
    """The names of some states, readings or inputs; by default, a letter and a number each."""
    if names is None:
        return Names(f"{letter}{i}" for i in range(count))
    if isinstance(names, Set) or not isinstance(names, Iterable):
        raise ModelError(f"Give the names of the {kind} as a list, not {names!r}.")
    read = Names(map(check_name, [names] if isinstance(names, str) else names))
    if len(read.labels) != count:
        raise ModelError(f"The matrices have {count} {kind}, but {len(read.labels)} are named.")
    return read


def numbers_channel(names: Names, is_named: bool, *, takes_times: bool = False) -> Channels:
    """A vector of numbers, with a column for each name."""
    channel = Channel("", names.labels, is_vector=True, is_named=is_named)
    return Channels([channel], takes_times=takes_times)


def require_inputs(rows: int, steps: int) -> None:
    """Refuse inputs that are not one for each move between these steps."""
    if rows not in (steps - 1, steps):
        raise DataError(
            f"There are {rows:,} rows of inputs for {steps:,} steps. Give one between each two "
            f"steps: {max(steps - 1, 0):,} rows, or {steps:,} with the last unused."
        )
