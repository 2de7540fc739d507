"""What each column shows, gathered a part at a time: its labels, or else its numbers."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from priory.core.labels import Label, is_blank, number_key, plain
from priory.core.numbers import floats
from priory.data.bins import Histogram
from priory.data.cases import Cases, Categories, HeldCases, RowBlock
from priory.data.distinct import Distinct, code_type
from priory.data.examples import PartReader, Source
from priory.data.frame_types import Missing
from priory.data.matching import Markers
from priory.data.number_spellings import respell
from priory.data.numeric import plainly_spelled, value_numbers
from priory.data.parts import Part, Parts
from priory.data.spellings import (
    PADDED_WITH_ZEROS,
    Spellings,
    check_markers,
    has_rivals,
    in_order,
    states_declared,
    states_of,
)
from priory.runtime.arrays import Floats
from priory.runtime.errors import DataError
from priory.runtime.threads import spans

FEW_NUMBERS = 12
"""Up to this many different numbers are states."""
MOST_STATES = 10_000

_GLANCED_ROWS, _PEEKED_ROWS = 2048, 64
_WORTH_A_GLANCE = 50_000
_FEW_SCANS = 16
_CELLS_AT_ONCE = 16_000_000
_LONG_CODE = re.compile(r"\s*\d{16,}\s*")  # A float would lose its last digits.
_NO_NUMBERS = Histogram(np.empty(0), np.empty(0), 0)
_TRAILING_ZEROS = re.compile(r"^ *(\d+\.[1-9])0 *$", re.MULTILINE)
_SURELY_DECIMAL = re.compile(r"\.0\d")


@dataclass
class Shown:
    """What some rows of a column show. Where numbers are many, they are kept as a histogram."""

    spellings: Spellings = field(default_factory=Counter)
    numbers: Histogram = _NO_NUMBERS
    categories: Categories | None = None
    markers: set[str] = field(default_factory=set)
    """The usual marks for "not observed" that occur."""
    rivals: tuple[str, ...] = ()
    """Two spellings of a number in the histogram that may be different codes."""
    rows: int = 0
    weight: float = 0.0
    blanks: int = 0
    """Exact only where the values are many."""
    has_repeats: bool = False
    has_text: bool = False

    def plus(self, other: "Shown") -> "Shown":
        """What both sets of rows show."""
        spellings = self.spellings
        if len(spellings) <= MOST_STATES:
            spellings = spellings + other.spellings
        mine, theirs = self.categories, other.categories
        if mine and theirs and mine != theirs:
            mine = Categories(tuple(dict.fromkeys(mine.values + theirs.values)), False)
        return Shown(
            spellings,
            self.numbers.plus(other.numbers),
            mine or theirs,
            self.markers | other.markers,
            self.rivals or other.rivals,
            self.rows + other.rows,
            self.weight + other.weight,
            self.blanks + other.blanks,
            self.has_repeats or other.has_repeats,
            self.has_text or other.has_text,
        )

    def states(self, name: str, is_all_text: bool) -> list[Label]:
        """Every value as a state."""
        if self.categories:
            return states_declared(self.categories)
        spellings = self.spellings.copy()
        for number in self.numbers.values.tolist():
            value = int(number) if number.is_integer() else number
            spellings[(str, str(value)) if self.has_text else (type(value), value)] += 1
        states = states_of(name, spellings, is_all_text)
        check_markers(name, self.markers, states)
        return states


def survey(source: Source, columns: Sequence[int]) -> dict[int, Shown]:
    """What each of these columns shows."""
    if isinstance(source.cases, HeldCases) and not source.is_distributed:
        held = [Part(source.cases, _Remembering(block)) for block in source.cases.blocks()]
        source.parts = Parts(lambda: held)

    def look(columns: Sequence[int], counts_rows: bool) -> dict[int, Shown]:
        each = source.parts.map(partial(_survey_part, source.reader, columns, counts_rows))
        return each.total(_add) if columns else {}

    found = look(columns, counts_rows=False)
    rivalled = [
        column
        for column, shown in found.items()
        if not shown.categories and len(shown.spellings) <= MOST_STATES
        if has_rivals(shown.spellings)
    ]
    return found | look(rivalled, counts_rows=True)


def labels_seen(
    columns: Iterable[tuple[Cases, int]], missing: Missing, *, are_tables: bool, advice: str
) -> list[Label]:
    """The labels in these columns, as a fitted network's states would be.

    In tables, which people type, spellings may be one label. In lists, as of the letters of a
    text, they stay apart.
    """
    shown, name, is_all_text = None, "", True
    for cases, column in columns:
        name, is_all_text = cases.columns[column].strip(), is_all_text and cases.is_all_text
        for block in cases.blocks():
            looking = _Looking(cases, block, Markers(missing), None, are_tables, lists_all=True)
            own = looking.at(column, block.distinct([column])[0])
            shown = shown.plus(own) if shown else own
    if shown is None:
        return []
    for _, value in () if shown.categories else shown.spellings:
        if not _is_label(value, is_all_text):
            raise DataError(f"{value!r} cannot be a state or a symbol. {advice}")
    if are_tables or shown.categories:
        return shown.states(name, is_all_text) if shown.spellings or shown.categories else []
    texts = {value.strip() for kind, value in shown.spellings if kind is str}
    if missing is not None and not any(True for _ in missing):
        texts |= {marker for marker in shown.markers if marker.isspace()}
    check_markers(name, shown.markers - {"*"}, texts)
    others = Counter({key: 1 for key in shown.spellings if key[0] is not str})
    labels = states_of(name, others, False) if others else []
    return in_order([*labels, *(text for text in texts if text not in map(str, labels))])


def _is_label(value: object, is_from_file: bool) -> bool:
    number = number_key(value) if is_from_file or not isinstance(value, Label) else None
    if number is None:
        return isinstance(value, Label)
    return abs(number) < 10**18 and number == int(number)


def _add(one: dict[int, Shown], other: dict[int, Shown]) -> dict[int, Shown]:
    return {column: shown.plus(other[column]) for column, shown in one.items()}


def _survey_part(
    reader: PartReader, columns: Sequence[int], counts_rows: bool, part: Part
) -> dict[int, Shown]:
    block = part.block
    looking = _Looking(part.cases, block, Markers(reader.missing), reader.weigh(part), counts_rows)
    found = looking.at_plain_numbers(columns)
    rest = [column for column in columns if column not in found]
    for some in spans(len(rest), _CELLS_AT_ONCE // (block.rows + 1) + 2):
        jobs = list(zip(rest[some], block.distinct(rest[some]), strict=True))
        found.update(zip(rest[some], block.map(lambda job: looking.at(*job), jobs), strict=True))
    return {column: found[column] for column in columns}


@dataclass
class _Looking:
    """One block, and how to read it."""

    cases: Cases
    block: RowBlock
    markers: Markers
    weights: Floats | None
    counts_rows: bool
    lists_all: bool = False

    def at(self, column: int, found: Distinct) -> Shown:
        if categories := self.block.categories(column):
            is_dropped = is_blank if self.markers.are_default else self.markers.__contains__
            kept = tuple(value for value in categories.values if not is_dropped(value))
            return Shown(categories=categories._replace(values=kept))
        present = _present(found)
        values = [found.values[index] for index in present]
        shown = Shown(rows=self.block.rows, weight=self._weight, has_repeats=True)
        rows = weights = np.ones(len(present), np.int64)
        is_small = self.block.rows < _GLANCED_ROWS
        if is_counted := self.counts_rows or is_small or len(present) > FEW_NUMBERS:
            indexes, size = found.indexes.astype(np.intp) + 1, len(found.values) + 1
            rows = weights = np.bincount(indexes, minlength=size)[1:][present]
            if self.weights is not None:
                weights = np.bincount(indexes, self.weights, size)[1:][present]
        is_listed = np.ones(len(values), bool)
        if len(values) > FEW_NUMBERS and not self.lists_all and _are_mostly_numbers(values):
            numbers = value_numbers(self.cases, self.block, column, found, self.markers)[present]
            is_listed = ~np.isfinite(numbers)
            is_listed |= np.isin(numbers, list(map(float, self.markers.numbers)))
            shown.numbers = Histogram.of(numbers[~is_listed], floats(weights[~is_listed]))
            texts = [value for value in values if isinstance(value, str)]
            shown.has_text, shown.rivals = bool(texts), _rivals(texts)
        elif self.cases.is_all_text and _are_mostly_numbers(values):
            spelled = plainly_spelled(self.cases, self.block, column, found)
            values = [spelled[index] for index in present]
        is_shown = np.ones(len(values), bool)
        for position in np.flatnonzero(is_listed).tolist():
            value = plain(values[position])
            if isinstance(value, list | dict | set | np.ndarray):
                reason = "a cell holds one value, not a collection."
                row = found.first_row(values[position])
                raise self.block.refusal(row, self.cases.columns[column], reason)
            if value in self.markers:
                is_shown[position] = False
                if isinstance(value, str) and (self.markers.are_default or value.isspace()):
                    shown.markers.add(value.strip() or value)
            else:
                shown.spellings[type(value), value] += rows.item(position)
            if len(shown.spellings) > MOST_STATES and not self.lists_all:
                break
        if is_counted:
            shown.rows, shown.weight = int(rows[is_shown].sum()), float(weights[is_shown].sum())
            shown.blanks = self.block.rows - shown.rows
            shown.has_repeats = bool(rows[is_shown].max(initial=0) > 1)
        return shown

    def at_plain_numbers(self, columns: Sequence[int]) -> dict[int, Shown]:
        """The columns whose first rows show so many numbers that listing them would be slow."""
        found: dict[int, Shown] = {}
        is_long = self.block.rows > _WORTH_A_GLANCE
        if not is_long and (self.block.rows < _GLANCED_ROWS or self.cases.is_all_text):
            return found
        glanced = _GLANCED_ROWS if is_long else _PEEKED_ROWS
        for column, glance in zip(columns, self.block.head(glanced).distinct(columns), strict=True):
            if len(glance.values) < glanced // 2:
                continue
            are_floats = set(map(type, glance.values)) == {float}
            if not (are_floats or (is_long and _are_mostly_numbers(glance.values))):
                continue
            is_plain = self.cases.decimal_marks.trusts_points and not self.markers.numbers
            numbers = self.block.numbers(column) if is_plain else None
            if numbers is None or np.isinf(numbers).any() or self.block.categories(column):
                continue
            is_shown = ~np.isnan(numbers)
            values = numbers[is_shown]
            histogram = Histogram.of(
                values, None if self.weights is None else self.weights[is_shown]
            )
            has_ties = len(histogram.values) < len(values) and not histogram.dropped_bits
            found[column] = Shown(
                numbers=histogram,
                rows=len(values),
                weight=float(histogram.weights.sum()),
                blanks=len(numbers) - len(values),
                has_repeats=has_ties or len(glance.present()) < int((glance.indexes >= 0).sum()),
            )
        return found

    @property
    def _weight(self) -> float:
        return float(self.block.rows if self.weights is None else self.weights.sum())


def _are_mostly_numbers(values: Sequence[Any]) -> bool:
    """By some of a column's distinct values. Codes such as 007 are no numbers."""
    some = [value for value in values[:: len(values) // 64 + 1] if not is_blank(value)]
    numbers = sum(
        respell(value, ".") is not None if isinstance(value, str) else number_key(value) is not None
        for value in some
    )
    if 2 * numbers < len(some):
        return False
    if any(isinstance(value, str | int) and _LONG_CODE.fullmatch(str(value)) for value in some):
        return False
    texts = (value for value in values if isinstance(value, str) and value.lstrip()[:1] == "0")
    return not any(map(PADDED_WITH_ZEROS.fullmatch, texts))


def _rivals(texts: Collection[str]) -> tuple[str, ...]:
    """Such as 1.1 and 1.10, unless a number such as 1.05 shows that these are decimals."""
    joined = "\n".join(texts)
    if "." not in joined or _SURELY_DECIMAL.search(joined):
        return ()
    known = set(texts)
    pairs = ((padded[1], padded[0]) for padded in _TRAILING_ZEROS.finditer(joined))
    return next((pair for pair in pairs if pair[0] in known), ())


def _present(column: Distinct) -> list[int]:
    """The first rows show most values, and a comparison finds each of the rest quickly."""
    count, indexes = len(column.values), column.indexes
    seen = set(Distinct(column.values, indexes[:_GLANCED_ROWS]).present())
    if count - len(seen) > _FEW_SCANS:
        return column.present()
    return [index for index in range(count) if index in seen or (indexes == index).any()]


class _Remembering(RowBlock):
    """A block that finds each column's distinct values once, for the survey and the encoding."""

    def __init__(self, block: RowBlock) -> None:
        super().__init__(block.frame, block.row_numbers, block.file)
        self.is_from_pandas = block.is_from_pandas
        self._block = block
        self._found: dict[int, Distinct] = {}

    def distinct(self, columns: Sequence[int]) -> list[Distinct]:
        new = [column for column in columns if column not in self._found]
        found = self.map(_narrowed, self._block.distinct(new))
        self._found.update(zip(new, found, strict=True))
        return [self._found[column] for column in columns]

    def numbers(self, column: int) -> Floats | None:
        return self._block.numbers(column)

    def categories(self, column: int) -> Categories | None:
        return self._block.categories(column)

    def head(self, rows: int) -> RowBlock:
        return self._block.head(rows)


def _narrowed(column: Distinct) -> Distinct:
    return Distinct(column.values, column.indexes.astype(code_type(len(column.values)), copy=False))
