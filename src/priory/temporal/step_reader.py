"""The reader of sequences, for a tracker's one step at a time."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from priory.core.labels import is_blank
from priory.data.frame_types import Missing, SequenceOptions
from priory.data.sequences import Sequences, has_cells
from priory.data.source import open_cases
from priory.runtime.errors import DataError, UnknownInData
from priory.runtime.wording import listing
from priory.temporal.channels import Channels, Places
from priory.temporal.reader import INFINITE, Reader
from priory.temporal.readings import Readings

_PLAIN = frozenset((float, int, np.float64, type(None)))
_KEPT_RECORDS = 256


class StepReader(Reader):
    """Takes what is plainly sound at once, and reads anything else as a table of one row."""

    def __init__(
        self, channels: Channels, missing: Missing = None, **options: Unpack[SequenceOptions]
    ) -> None:
        super().__init__(channels, missing, **options)
        if any(wish is not None and wish is not False for wish in self._asked):
            raise DataError(
                "A tracker takes one step at a time, so by=, time= and every= do not apply. Pass "
                "over other keys with exclude=, and call elapse() for a step with no reading."
            )
        self.columns = channels.names.labels
        self._known_records: dict[tuple[Any, ...], Places] = {}
        self._passed_over: set[Any] = set()
        only = channels.only
        self._vector_width = len(self.columns) if only else -1
        self._takes_any_number = bool(
            only and only.variable is None and only.faults is None and missing is None
        )

    def step(self, reading: Any, named: Mapping[str, Any], number: int) -> list[Any]:
        """One step as a cell for each column: a state's position, a number, or a blank."""
        if named:
            reading = self._keywords(reading, named)
        elif type(reading) is np.ndarray:
            is_line = reading.ndim == 2 and 1 in reading.shape
            reading = (reading.ravel() if is_line else reading).tolist()
        elif hasattr(reading, "iloc") and reading.ndim == 1:  # A row of a pandas frame.
            reading = reading.to_dict() if reading.index.inferred_type == "string" else [*reading]
        elif type(reading) is list:
            reading = reading.copy()
        if type(reading) is list and len(reading) == self._vector_width:
            cells = reading
        else:
            cells = self.channels.cells(reading, self._places, number)
        if (
            self._takes_any_number
            and _PLAIN.issuperset(map(type, cells))
            and INFINITE.isdisjoint(cells)
        ):
            return cells
        return self._found_labels(cells) or self._checked(cells)

    def one_step(self, cells: Sequence[Any]) -> Readings:
        """What `step` gave, as a sequence."""
        values = tuple(
            np.array([cells[span]], float)
            if channel.variable is None
            else np.array([-1 if cells[span.start] is None else cells[span.start]], np.int32)
            for channel, span in zip(self.channels.each, self.channels.spans, strict=True)
        )
        return Readings(self.channels.each, values, np.arange(2), Sequences([cells], False))

    def _keywords(self, reading: Any, named: Mapping[str, Any]) -> Mapping[str, Any]:
        if not (is_blank(reading) or isinstance(reading, Mapping)):
            raise DataError("Give a step's readings as one value or by name, not both ways.")
        read = {key for key, _ in self._places(tuple(named), is_whole=False)}
        if unknown := [key for key in named if key not in read]:
            raise UnknownInData(str(self.channels.names.unknown(unknown[0], "read by this model")))
        if isinstance(reading, Mapping) and (twice := reading.keys() & named.keys()):
            raise DataError(f"{listing(twice)} is given twice. Give it once.")
        return {**reading, **named} if isinstance(reading, Mapping) else named

    def _places(self, keys: tuple[Any, ...], is_whole: bool = True) -> Places:
        if (places := self._known_records.get(keys)) is None:
            places = self.channels.places(keys, self._exclude)
            # Keys that have come beside a reading, such as a time, may also come alone.
            if is_whole and not places and not self._passed_over.issuperset(keys):
                found = self.channels.match([*map(str, keys)], self._exclude)
                return [(keys[k], place) for place, k in found.items()]
            if places and len(self._known_records) < _KEPT_RECORDS:
                self._known_records[keys] = places
                self._passed_over.update(keys)
        return places

    def _found_labels(self, cells: list[Any]) -> list[Any] | None:
        """Each cell's state, if every one is plainly a state or None."""
        codes = []
        for channel, cell in zip(self.channels.each, cells, strict=False):
            if channel.variable is None:
                return None
            is_gap = is_blank(cell) and not (type(cell) is str and cell in channel.variable.states)
            codes.append(None if is_gap else channel.variable.labels.find(cell))
            if codes[-1] is None and not is_blank(cell):
                return None
        return codes

    def _checked(self, cells: list[Any]) -> list[Any]:
        if any(map(has_cells, cells)):
            raise DataError("A tracker takes the readings of one step. For a sequence, use filter.")
        checked: list[Any] = []
        for values in self.encode(open_cases(dict(zip(self.columns, zip(cells), strict=True)))):
            checked += (
                values[0].tolist()
                if values.ndim > 1
                else [None if values[0] < 0 else values.item()]
            )
        return checked
