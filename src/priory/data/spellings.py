"""The values that a column shows, as states: merged, typed and put in order."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from decimal import Decimal
from typing import Any

import numpy as np

from priory.core.intervals import read_intervals
from priory.core.labels import Label, number_key, plain, text_key
from priory.data.cases import Cases
from priory.data.frame_types import Missing
from priory.data.matching import Markers
from priory.runtime.errors import DataError

Spellings = Counter[tuple[type, Any]]
"""How many rows show each value. Its type goes with it, because Python holds True equal to 1."""

MOST_WHOLE_NUMBERS = 100
MOST_FRACTIONS = 20
MOST_CODES = 199

_BOOLEANS = {"true": True, "True": True, "false": False, "False": False}
_PADDED_WITH_ZEROS = re.compile(r"0\d+")
_LONGEST_NUMBER = 18  # Digits that fit in 64 bits.


def is_measurement(values: Iterable[object], most_whole: int = MOST_WHOLE_NUMBERS) -> bool:
    """Whether these hold too many different numbers to be states."""
    whole: set[Decimal] = set()
    fractions: set[Decimal] = set()
    for value in values:
        number = number_key(value.replace(",", ".") if isinstance(value, str) else value)
        if number is not None:
            (whole if number == number.to_integral_value() else fractions).add(number)
            if len(whole) + len(fractions) > (MOST_FRACTIONS if fractions else most_whole):
                return True
    return False


def are_codes(spellings: Spellings) -> bool:
    """Whether the values are 0, 1, 2, ... with no gap, as an ordinal encoder leaves them."""
    numbers = {number_key(value) for _, value in spellings}
    return numbers == set(range(len(numbers)))


def has_rivals(spellings: Spellings) -> bool:
    """Whether some state is spelled in more than one way."""
    return len({_identity(value) for _, value in spellings}) < len(spellings)


def states_of(spellings: Spellings, is_all_text: bool) -> list[Label]:
    """A state for each value, in its commonest spelling, in an order that no row order changes.

    `is_all_text` says that the values are from a text file, which has no types of its own.
    """
    rivals: dict[Hashable, Counter[Label]] = {}
    for (_, value), rows in spellings.items():
        rivals.setdefault(_identity(value), Counter())[_label(value, is_all_text)] += rows
    states = [min(each, key=lambda s: (-each[s], repr(s))) for each in rivals.values()]
    if is_all_text and all(state in _BOOLEANS for state in states):
        states = [_BOOLEANS[str(state)] for state in states]
    if intervals := read_intervals(states):
        return [states[position] for position in intervals.owners if position >= 0]
    return sorted(states, key=_place)


def _identity(value: object) -> Hashable:
    number = number_key(value)
    return text_key(value) if number is None else number


def _label(value: object, is_all_text: bool) -> Label:
    if isinstance(value, bool | int):
        return value
    text, number = str(value).strip(), number_key(value)
    is_text = isinstance(value, str) and (not is_all_text or _PADDED_WITH_ZEROS.fullmatch(text))
    if is_text or number is None or number.adjusted() >= _LONGEST_NUMBER:
        return text
    return int(number) if number == number.to_integral_value() else text


def _place(state: Label) -> tuple[int, Any]:
    if isinstance(state, bool):
        return 0, not state
    number = number_key(state)
    return (2, text_key(state)) if number is None else (1, number)


def labels_seen(
    columns: Iterable[tuple[Cases, int]], missing: Missing, *, are_tables: bool, advice: str
) -> list[Label]:
    """The labels in these columns, in the order that a fitted network's states have.

    In tables, which people type, spellings that differ in letter case are one label.
    In lists, as of the letters of a text, they are not.
    """
    markers, is_all_text = Markers(missing), True
    spellings: Spellings = Counter()
    for cases, column in columns:
        is_all_text &= bool(cases.file)
        for block in cases.blocks():
            (cells,) = block.distinct([column])
            rows = np.bincount(cells.indexes[cells.indexes >= 0]) if are_tables else None
            for index in cells.present():
                if (value := plain(cells.values[index])) in markers:
                    continue
                if not _is_label(value, bool(cases.file)):
                    raise DataError(f"{value!r} cannot be a state or a symbol. {advice}")
                spellings[type(value), value] += 1 if rows is None else rows.item(index)
    labels = states_of(spellings, is_all_text) if spellings else []
    if are_tables:
        return labels
    places = {_identity(label): place for place, label in enumerate(labels)}
    labels += {value.strip() for _, value in spellings if isinstance(value, str)}.difference(labels)
    return sorted(labels, key=lambda label: (places[_identity(label)], str(label)))


def _is_label(value: object, is_from_file: bool) -> bool:
    number = number_key(value) if is_from_file or not isinstance(value, Label) else None
    if number is None:
        return isinstance(value, Label)
    return abs(number) < 10**18 and number == int(number)
