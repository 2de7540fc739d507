"""Finding variables' states in the data."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from priory.core.intervals import interval_labels
from priory.core.labels import Labels, plain
from priory.core.numbers import read_count
from priory.core.variable import Names, Variable
from priory.data.bins import quantile_edges, read_cut
from priory.data.cases import HeldCases, RowBlock
from priory.data.distinct import Distinct, code_type
from priory.data.examples import Source
from priory.data.frame_types import Missing
from priory.data.matching import Markers
from priory.data.parts import Part, Parts
from priory.data.spellings import (
    MOST_CODES,
    MOST_FRACTIONS,
    MOST_WHOLE_NUMBERS,
    Spellings,
    are_codes,
    has_rivals,
    is_measurement,
    states_of,
)
from priory.runtime.arrays import Floats
from priory.runtime.errors import DataError, ModelError
from priory.runtime.threads import spans

Bins = int | Mapping[str, int | Sequence[float]] | None
"""For some columns, a number of bins or their edges; or a number for all that need bins."""

States = Mapping[str, int | Sequence[Any]] | None
"""For some variables, their states or how many they have."""

MOST_STATES = 10_000

_GLANCED_ROWS = 2048
_FEW_SCANS = 16
_CELLS_AT_ONCE = 16_000_000

_Survey = dict[int, Spellings | None]
"""By column: its values, or None if it holds measurements."""


def find_variables(
    source: Source, names: Names, states: States, bins: Bins, *, takes_codes: bool = False
) -> list[Variable]:
    """A variable for each name, with the states that are given, cut, or else shown by the data.

    `takes_codes` allows a column more whole numbers than usual, if they are ordinal codes.
    """
    columns = source.columns_of(names)
    found = {v: _declared(names.labels[v], own) for v, own in _by_position(names, states).items()}
    is_for_all = bins is not None and not isinstance(bins, Mapping)
    count = read_cut("every column", read_count(bins, "bins", 2)) if is_for_all else 0
    asked = _by_position(names, None if is_for_all else bins)
    cuts = {v: read_cut(names.labels[v], cut) for v, cut in asked.items()}
    for v, name in enumerate(names.labels):
        if v in found and v in cuts:
            raise ModelError(f"{name} is in both states= and bins=. Keep one of them.")
        if v not in found and v not in columns:
            raise _no_data(source, name, "has no column")
    unknown = {columns[v]: v for v in columns if v not in found and v not in cuts}
    most_whole = MOST_CODES if takes_codes and not is_for_all else MOST_WHOLE_NUMBERS
    for column, spellings in _survey(source, list(unknown), is_for_all, most_whole).items():
        v = unknown[column]
        if spellings is None:
            cuts[v] = count
        elif not spellings:
            raise _no_data(source, names.labels[v], "is blank in every row")
        else:
            found[v] = states_of(spellings, source.is_all_text)
    counts = {v: cut for v, cut in cuts.items() if isinstance(cut, int)}
    edges = quantile_edges(source, [columns[v] for v in counts], list(counts.values()))
    found |= {v: interval_labels(cut) for v, cut in cuts.items() if isinstance(cut, list)}
    found |= dict(zip(counts, map(interval_labels, edges), strict=True))
    return [Variable(name, found[v]) for v, name in enumerate(names.labels)]


def _by_position(names: Names, option: Any) -> dict[int, Any]:
    if option is not None and not isinstance(option, Mapping):
        raise ModelError(f"Give states= as {{variable: [state, ...]}}, not {option!r}.")
    return {names.index(name): value for name, value in (option or {}).items()}


def _declared(name: str, states: Any) -> Any:
    if not isinstance(plain(states), int):
        return states
    if read_count(states, f"The number of states of {name}", 1) > MOST_STATES:
        raise ModelError(f"{name} can have at most {MOST_STATES:,} states, not {states:,}.")
    return range(states)


def _no_data(source: Source, name: str, fault: str) -> DataError:
    nearest = Labels(source.names, are_states=False).nearest(name)
    hint = f" Is the column {nearest!r} meant for it?" if nearest not in (None, name) else ""
    return DataError(
        f"{name} {fault}, so its states are not known.{hint} Leave it out or, if it is hidden, "
        f"declare them: states={{{name!r}: 2}} (--states on the command line).",
        column=name,
    )


def _survey(source: Source, columns: list[int], may_cut: bool, most_whole: int) -> _Survey:
    if isinstance(source.cases, HeldCases) and not source.is_distributed:
        held = [Part(source.cases, _Remembering(block)) for block in source.cases.blocks()]
        source.parts = Parts(lambda: held)
    missing, check = source.reader.missing, partial(_checked, source.cases.columns, may_cut)

    def look(columns: list[int], counts_rows: bool) -> _Survey:
        each = source.parts.map(partial(_values_shown, columns, missing, counts_rows, most_whole))
        return each.map(check).total(partial(_add, check, most_whole)) if columns else {}

    survey = look(columns, counts_rows=False)
    for column, shown in survey.items():  # Only the whole column can show that it has no gap.
        many = shown if shown and len(shown) > MOST_WHOLE_NUMBERS else Counter()
        if is_measurement(value for _, value in many) and not are_codes(many):
            check({column: None})
    rivalled = [column for column, shown in survey.items() if shown and has_rivals(shown)]
    return survey | look(rivalled, counts_rows=True)


def _values_shown(
    columns: list[int], missing: Missing, counts_rows: bool, most_whole: int, part: Part
) -> _Survey:
    block, markers = part.block, Markers(missing)

    def spell(job: tuple[int, Distinct]) -> Spellings | None:
        column, found = job
        present = _present(found)
        values = (found.values[i] for i in present if found.values[i] not in markers)
        if len(present) > MOST_FRACTIONS and is_measurement(values, most_whole):
            return None
        rows = np.bincount(found.indexes[found.indexes >= 0]) if counts_rows else None
        spellings: Spellings = Counter()
        for index in present:
            value = plain(found.values[index])
            if isinstance(value, list | dict | set | np.ndarray):
                reason = "a cell holds one value, not a collection."
                row = int((found.indexes == index).argmax())
                raise block.refusal(row, part.cases.columns[column], reason)
            if len(spellings) > MOST_STATES:
                break
            if value not in markers:
                spellings[type(value), value] += 1 if rows is None else int(rows[index])
        return spellings

    survey: _Survey = {}
    for some in spans(len(columns), _CELLS_AT_ONCE // (block.rows + 1) + 2):
        jobs = list(zip(columns[some], block.distinct(columns[some]), strict=True))
        survey.update(zip(columns[some], block.map(spell, jobs), strict=True))
    return survey


def _present(column: Distinct) -> list[int]:
    """The first rows show most values, and a comparison finds each of the rest quickly."""
    count, indexes = len(column.values), column.indexes
    seen = set(Distinct(column.values, indexes[:_GLANCED_ROWS]).present())
    if count - len(seen) > _FEW_SCANS:
        return column.present()
    return [index for index in range(count) if index in seen or (indexes == index).any()]


def _add(check: Any, most_whole: int, one: _Survey, other: _Survey) -> _Survey:
    total: _Survey = {}
    for column, first in one.items():
        second = other[column]
        both = total[column] = None if first is None or second is None else first + second
        if both and first is not None and len(both) > max(len(first), MOST_FRACTIONS):
            total[column] = None if is_measurement((v for _, v in both), most_whole) else both
    check(total)
    return total


def _checked(headings: Sequence[str], may_cut: bool, survey: _Survey) -> _Survey:
    for column, spellings in survey.items():
        name = headings[column].strip()
        if spellings is None and not may_cut:
            raise DataError(
                f"The column {name} holds too many different numbers for each to be a state (the "
                f"limit is {MOST_WHOLE_NUMBERS}, or {MOST_FRACTIONS} if any is fractional, or "
                f"{MOST_CODES} codes from 0 in naive Bayes). "
                f"Discretise it with bins={{{name!r}: 4}} for quantiles, or with a list of edges "
                f"(--bins {name}=4 on the command line). If they are codes, list them in states=.",
                column=name,
            )
        if spellings and len(spellings) > MOST_STATES:
            raise DataError(
                f"The column {name} has more than {MOST_STATES:,} different values, which is too "
                "many for states. Leave it out, or group its values.",
                column=name,
            )
    return survey


class _Remembering(RowBlock):
    """A block that finds each column's distinct values once, for the survey and the encoding."""

    def __init__(self, block: RowBlock) -> None:
        super().__init__(block.frame, block.row_numbers)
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


def _narrowed(column: Distinct) -> Distinct:
    return Distinct(column.values, column.indexes.astype(code_type(len(column.values)), copy=False))
