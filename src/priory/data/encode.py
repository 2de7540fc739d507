"""Cells to integer codes: the position of each one's state, or -1 for "not observed"."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from priory.core.labels import Labels, is_blank
from priory.core.variable import Variable
from priory.data.cases import Cases, RowBlock
from priory.data.distinct import FEW_VALUES, Codes, Distinct, code_type
from priory.data.matching import Markers, Missing, match_columns
from priory.data.numeric import plain_numbers
from priory.data.source import open_cases, open_column
from priory.data.spreadsheet_formulas import find_label
from priory.runtime.errors import DataError
from priory.runtime.threads import spans

_UNKNOWN = -2
_SPARE_VALUES = 8
_ROWS_A_MATCH = 5000  # Rows that can be scanned in the time that it takes to match one value.
_CELLS_AT_ONCE = 16_000_000
LOST_BY_PANDAS = frozenset(
    ("None", "NA", "N/A", "n/a", "<NA>", "#N/A", "#NA", "NULL", "null", "NaN", "nan")
)


class Encoded(NamedTuple):
    """Cases as numbers."""

    positions: tuple[int, ...]
    """Which of the variables have a column, in ascending order."""
    columns: tuple[str, ...]
    """The headings of those columns."""
    codes: Codes
    """Shaped (len(positions), rows) and contiguous, with -1 for "not observed"."""

    @property
    def rows(self) -> int:
        """How many cases there are."""
        return int(self.codes.shape[1])


class Encoder:
    """The columns of some cases, matched to variables and ready to encode block after block.

    Columns of the variables at the positions in `skip` count as matches, but are not read.
    `names`, if the model has them at hand, are the variables' names.
    """

    def __init__(
        self,
        cases: Cases,
        variables: Sequence[Variable],
        missing: Missing = None,
        *,
        skip: Sequence[int] = (),
        names: Labels | None = None,
    ) -> None:
        matched = match_columns(cases, names or [variable.name for variable in variables])
        self.cases = cases
        self.skipped = tuple(cases.columns[matched.pop(v)] for v in skip if v in matched)
        """The headings of the columns that were matched but are not read."""
        self.positions = tuple(matched)
        self.columns = tuple(cases.columns[column] for column in matched.values())
        self._sources = list(matched.values())
        self._variables = [variables[position] for position in matched]
        self._markers = Markers(missing)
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

    def _binned(self, block: RowBlock, index: int) -> Distinct:
        """A column of a variable whose states are intervals, with each number as its state."""
        variable, column = self._variables[index], self._sources[index]
        numbers, others = plain_numbers(self.cases, block, column, self._markers)
        assert variable.labels.intervals
        indexes = variable.labels.intervals.locate(numbers)
        strays = np.flatnonzero((indexes < 0) & ~np.isnan(numbers))[:1]  # The first is refused.
        values = [*variable.states, *numbers[strays].tolist()]
        indexes[strays] = len(variable)
        if others is not None:
            indexes = np.where(others.indexes < 0, indexes, others.indexes + np.int64(len(values)))
            values += others.values
        return Distinct(values, indexes)

    def _fill(self, block: RowBlock, index: int, column: Distinct, out: Codes) -> None:
        variable, heading = self._variables[index], self.columns[index]
        labels, values = variable.labels, column.values
        table = self._table(labels, column)
        column.translate(table, out)
        if _UNKNOWN in table and len(out) and out.min() == _UNKNOWN:
            row = int(out.argmin())
            reason = labels.unknown(values[column.indexes[row]], f"a state of {variable.name}")
            advice = 'If it means "not observed", list it as missing.'
            raise block.refusal(row, heading, f"{reason} {advice}")
        if block.is_from_pandas and self._markers.are_default:
            check_nothing_lost(variable, heading, out)

    def _code(self, labels: Labels, value: object) -> int:
        if is_blank(value):  # First, because the text of None would find a state called None.
            return -1
        position = find_label(labels, value)
        if position is not None:
            return position
        return -1 if value in self._markers else _UNKNOWN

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
            if index >= 0 and faults <= FEW_VALUES:
                table[index] = self._code(labels, values[index])
                faults += table[index] == _UNKNOWN
        return table


def encode(cases: Any, variables: Sequence[Variable], missing: Missing = None) -> Encoded:
    """All the cases at once. They are `Cases`, or anything that `open_cases` takes.

    >>> encode({"id": [7, 8], "gear": [" 2", "?"]}, [Variable("Gear", [1, 2, 3])]).codes.tolist()
    [[1, -1]]
    """
    opened = open_cases(cases, expected=(variable.name for variable in variables))
    encoder = Encoder(opened, variables, missing)
    parts = [codes for _, codes in encoder]
    codes = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)
    return Encoded(encoder.positions, encoder.columns, codes)


def encode_labels(cells: Any, variable: Variable, missing: Missing = None) -> Codes:
    """The codes of a flat list, array or series of one variable's states."""
    codes: Codes = encode(open_column(cells, variable.name), [variable], missing).codes[0]
    return codes


def check_nothing_lost(variable: Variable, heading: str, codes: Codes) -> None:
    """Refuse a pandas column whose blanks may be a state that `read_csv` took for a blank."""
    if LOST_BY_PANDAS.isdisjoint(variable.states) or not (codes < 0).any():
        return
    for code, state in enumerate(variable.states):
        if state in LOST_BY_PANDAS and not (codes == code).any():
            raise DataError(
                f"The column {heading} has blanks and never shows the state {state!r}, which "
                "pandas.read_csv turns into a blank. Pass the file's path in place of the frame. "
                "If the blanks really are not observed, pass missing=[].",
                column=heading,
            )
