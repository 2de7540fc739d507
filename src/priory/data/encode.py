"""Cells to integer codes: the position of each one's state, or -1 for "not observed"."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime

import numpy as np

from priory.core.labels import Labels, is_blank, number_key, plain_text
from priory.core.variable import Variable
from priory.data.cases import Cases, RowBlock
from priory.data.distinct import FEW_VALUES, Codes, Distinct, code_type
from priory.data.frame_types import Missing
from priory.data.matching import Markers
from priory.data.numeric import column_numbers, plain_numbers, plainly_spelled
from priory.data.spreadsheet_formulas import find_label
from priory.runtime.arrays import Floats
from priory.runtime.errors import DataError, UnknownInData
from priory.runtime.threads import spans

_UNKNOWN = -2
_SPARE_VALUES = 8
_ROWS_A_MATCH = 5000  # Rows that can be scanned in the time that it takes to match one value.
_FEW_ROWS = 10_000
_CELLS_AT_ONCE = 16_000_000
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:|$)")
LOST_BY_PANDAS = frozenset(
    ("None", "NA", "N/A", "n/a", "<NA>", "#N/A", "#NA", "NULL", "null", "NaN", "nan")
)


class Encoder:
    """The columns of some cases, matched to variables and ready to encode block after block.

    `columns` has the position of each variable that is to be read, with that of its column.
    """

    def __init__(
        self,
        cases: Cases,
        variables: Sequence[Variable] | Mapping[int, Variable],
        columns: Mapping[int, int],
        missing: Missing = None,
        unknown: str = "refuse",
    ) -> None:
        if unknown not in ("refuse", "blank"):
            raise DataError(f'unknown= is "refuse" or "blank", not {unknown!r}.')
        self.cases = cases
        self.unknown_cells: Counter[str] | None = Counter() if unknown == "blank" else None
        """By heading, how many cells so far were read as blank because they are no state."""
        self.used = tuple(cases.columns[column] for column in columns.values())
        self.measured = {v: column for v, column in columns.items() if variables[v].is_continuous}
        """The continuous variables, with their columns. They have `numbers`, and no codes."""
        columns = {v: column for v, column in columns.items() if v not in self.measured}
        self._missing = missing
        self.positions = tuple(columns)
        self.columns = tuple(cases.columns[column] for column in columns.values())
        self._sources = list(columns.values())
        self._variables = [variables[position] for position in columns]
        self._markers = Markers(missing)
        self._moments: dict[Labels, dict[datetime | None, list[int]]] = {}
        self._type = code_type(max(map(len, self._variables), default=0))

    def __iter__(self) -> Iterator[tuple[RowBlock, Codes]]:
        """Each block with its codes, in memory that does not grow with a file's length."""
        return ((block, self.encode(block)) for block in self.cases.blocks())

    def encode(self, block: RowBlock) -> Codes:
        """A block's codes, shaped (len(positions), rows)."""
        codes = np.empty((len(self.positions), block.rows), self._type)
        labelled = [
            i for i, variable in enumerate(self._variables) if not variable.labels.intervals
        ]
        for index in sorted(set(range(len(codes))).difference(labelled)):
            self._fill(block, index, self._binned(block, index), codes[index])
        for group in spans(len(labelled), _CELLS_AT_ONCE // (block.rows + 1) + 2):
            found = block.distinct([self._sources[index] for index in labelled[group]])
            jobs = list(zip(labelled[group], found, strict=True))
            block.map(lambda job: self._fill(block, job[0], job[1], codes[job[0]]), jobs)
        return codes

    def numbers(self, block: RowBlock) -> list[Floats]:
        """A column of numbers for each variable that is `measured`, with NaN for a blank."""
        columns, cases = self.measured.values(), self.cases
        if (
            columns
            and block.is_from_pandas
            and block.rows <= _FEW_ROWS
            and not self._markers.numbers
        ):
            # Taking each column from pandas would cost more than a short table's numbers do.
            own = block.frame.take(list(columns), axis=1)
            if set(own.dtypes) == {np.dtype(np.float64)}:
                numbers = own.to_numpy()
                if not np.isinf(numbers).any():
                    return list(numbers.T)
        if self.unknown_cells is None:
            return [column_numbers(cases, block, column, self._missing) for column in columns]
        read = [plain_numbers(cases, block, column, self._markers) for column in columns]
        for column, (_, others) in zip(columns, read, strict=True):
            if others is not None:
                self.unknown_cells[cases.columns[column]] += int((others.indexes >= 0).sum())
        return [numbers for numbers, _ in read]

    def _binned(self, block: RowBlock, index: int) -> Distinct:
        """A column of a variable whose states are intervals, with each number as its state."""
        variable, column = self._variables[index], self._sources[index]
        numbers, others = plain_numbers(self.cases, block, column, self._markers)
        assert variable.labels.intervals
        indexes = variable.labels.intervals.locate(numbers)
        strays = np.flatnonzero((indexes < 0) & ~np.isnan(numbers))
        values = [*variable.states, *numbers[strays[:1]].tolist()]  # The first stands for all.
        indexes[strays] = len(variable)
        if others is not None:
            indexes = np.where(others.indexes < 0, indexes, others.indexes + np.int64(len(values)))
            values += others.values
        return Distinct(values, indexes)

    def _fill(self, block: RowBlock, index: int, column: Distinct, out: Codes) -> None:
        variable, heading = self._variables[index], self.columns[index]
        labels, values = variable.labels, column.values
        table = self._table(labels, self._respelled(block, index, column))
        column.translate(table, out)
        if block.is_from_pandas and self._markers.are_default:
            check_nothing_lost(variable, heading, out)
        if _UNKNOWN in table and len(out) and out.min() == _UNKNOWN:
            if self.unknown_cells is not None:
                self.unknown_cells[heading] += int(np.count_nonzero(out == _UNKNOWN))
                np.maximum(out, -1, out=out)
                return
            row = int(out.argmin())
            reason = labels.unknown(values[column.indexes[row]], f"a state of {variable.name}")
            advice = 'If it means "not observed", list it as missing.'
            raise block.refusal(row, heading, f"{reason} {advice}", UnknownInData)

    def _respelled(self, block: RowBlock, index: int, column: Distinct) -> Distinct:
        """Where states are numbers, 1,5 and $1.50 find the same one."""
        labels = self._variables[index].labels
        if not labels.has_numbers:
            return column
        odd = [
            value
            if isinstance(value, str)
            and not value.isdigit()
            and (number_key(value) is not None or plain_text(value) not in labels.positions)
            else None
            for value in column.values
        ]
        if not any(odd):
            return column
        plain = plainly_spelled(
            self.cases, block, self._sources[index], column._replace(values=odd)
        )
        return column._replace(values=[p or v for p, v in zip(plain, column.values, strict=True)])

    def _code(self, labels: Labels, value: object) -> int:
        if is_blank(value):  # First, because the text of None would find a state called None.
            return labels.positions.get(value, -1) if isinstance(value, str) else -1
        position = find_label(labels, value)
        if position is not None:
            return position
        return -1 if value in self._markers else self._same_moment(labels, value)

    def _same_moment(self, labels: Labels, value: object) -> int:
        """A frame's date has a time of 00:00:00, which the file that is saved from it lacks."""
        if not (moment := _moment(value)):
            return _UNKNOWN
        if labels not in self._moments:
            index: dict[datetime | None, list[int]] = {}
            for position, label in enumerate(labels.labels):
                index.setdefault(_moment(label), []).append(position)
            self._moments[labels] = index
        found = self._moments[labels].get(moment, ())
        return found[0] if len(found) == 1 else _UNKNOWN

    def _table(self, labels: Labels, column: Distinct) -> list[int]:
        """The code of each value. Where they are many, only those that matter are matched."""
        values = column.values
        if len(values) <= len(labels.labels) + _SPARE_VALUES + len(column.indexes) // _ROWS_A_MATCH:
            return [self._code(labels, value) for value in values]
        shown = column.present()
        if len(shown) > FEW_VALUES:  # In row order, so that the first fault is among those found.
            indexes, first_rows = np.unique(column.indexes, return_index=True)
            shown = indexes[first_rows.argsort()].tolist()
        table, faults = [_UNKNOWN] * len(values), 0
        for index in shown:
            if index >= 0 and (faults <= FEW_VALUES or self.unknown_cells is not None):
                table[index] = self._code(labels, values[index])
                faults += table[index] == _UNKNOWN
        return table


def _moment(value: object) -> datetime | None:
    with suppress(ValueError):
        if _ISO_DATE.match(text := plain_text(value)):
            return datetime.fromisoformat(text)
    return None


def check_nothing_lost(variable: Variable, heading: str, codes: Codes) -> None:
    """Refuse a pandas column whose blanks may be a state that `read_csv` took for a blank."""
    if LOST_BY_PANDAS.isdisjoint(variable.states) or not (codes == -1).any():
        return
    for code, state in enumerate(variable.states):
        if state in LOST_BY_PANDAS and not (codes == code).any():
            raise DataError(
                f"The column {heading} has blanks and never shows the state {state!r}, which "
                "pandas.read_csv turns into a blank. Pass the file's path in place of the frame. "
                "If the blanks really are not observed, pass missing=[].",
                column=heading,
            )
