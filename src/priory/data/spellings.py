"""The values that a column shows, as states: merged or kept apart, typed and put in order."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from typing import Any

from priory.core.intervals import read_intervals
from priory.core.labels import Label, number_key, plain, plain_text, text_key, word_key
from priory.data.cases import Categories
from priory.runtime.errors import DataError
from priory.runtime.wording import listing

Spellings = Counter[tuple[type, Any]]
"""How many rows show each value. Its type goes with it, because Python holds True equal to 1."""

PADDED_WITH_ZEROS = re.compile(r"\s*0\d+\s*")

_BOOLEANS = {"true": True, "True": True, "false": False, "False": False}
_LONGEST_NUMBER = 18  # Digits that fit in 64 bits.
_GENOTYPE = re.compile(r"(?:([a-z])/?\1 ?)+")
_INITIALS = ({"y", "n"}, {"t", "f"}, {"m", "f"})
_SHORT_WORDS = ("no", "ok", "on")
_WORD_IN_CAPITALS = re.compile(
    "TRUE|FALSE|YES|NO|ON|OFF|OK|LOW|MED|MID|HIGH|ZERO|NONE|SOME|MANY|FEW|PASS|FAIL|MALE|GOOD|FAIR|"
    "POOR|BAD|UP|DOWN|LEFT|RIGHT|OPEN|HOT|WARM|COLD|MILD|SMALL|LARGE|BIG|OLD|NEW|YOUNG|POS|NEG|"
    "AVG|OTHER"
)
_SHAPES = {"NA": "[A-Z]{2,5}", "Na": "[A-Z][a-z]?", "na": "[a-z]{2}", "*": r"\*+"}


def has_rivals(spellings: Spellings) -> bool:
    """Whether some state may be spelled in more than one way."""
    return len({_identity(value) for _, value in spellings}) < len(spellings)


def states_of(name: str, spellings: Spellings, is_all_text: bool) -> list[Label]:
    """A state for each value, in its commonest spelling, in an order that no row order changes.

    `is_all_text` says that the values are from a file that has no types of its own.
    """
    rivals: dict[Hashable, Counter[Label]] = {}
    for (_, value), rows in spellings.items():
        rivals.setdefault(_identity(value), Counter())[_label(value, is_all_text)] += rows
    states: list[Label] = []
    for each in rivals.values():
        if len(each) == 1 or _are_one(name, each, rivals):
            states.append(min(each, key=lambda s: (-each[s], repr(s))))
        else:
            states += each
    if is_all_text and all(state in _BOOLEANS for state in states):
        states = [_BOOLEANS[str(state)] for state in states]
    return in_order(states)


def states_declared(categories: Categories) -> list[Label]:
    """A column's categories as they are spelled, in their own order if they have one."""
    values = map(plain, categories.values)
    states = [value if isinstance(value, Label) else _label(value, False) for value in values]
    return states if categories.are_ordered else in_order(states)


def in_order(states: list[Label]) -> list[Label]:
    """True and False, numbers by value, and then text alphabetically."""
    if intervals := read_intervals(states):
        return [states[position] for position in intervals.owners if position >= 0]
    return sorted(states, key=_place)


def check_markers(name: str, markers: Iterable[str], states: Collection[Label]) -> None:
    """Refuse a usual mark for "not observed", such as NA, among codes of its own shape."""
    for marker in sorted(_SHAPES.keys() & markers):
        codes = [
            state
            for state in map(str, states)
            if re.fullmatch(_SHAPES[marker], state)
            and not _WORD_IN_CAPITALS.fullmatch(state.upper())
            and (marker != "Na" or any(len(str(other)) == 2 for other in states))
        ]
        if 2 * len(codes) > len(states):
            raise DataError(
                f"The column {name} has {marker!r} among codes like it ({listing(codes, 4)}), so "
                'that may be a state or mean "not observed". To keep it, pass missing=[] '
                f'(--missing ""); to make it a blank, missing=[{marker!r}] (--missing {marker}).',
                column=name,
            )


def rivals_refusal(name: str, spellings: Iterable[object]) -> DataError:
    """The error for spellings that may or may not be one value."""
    return DataError(
        f"The column {name} has {' and '.join(sorted(map(repr, spellings)))}, which may be one "
        f"value or different ones. Spell each value one way, or list the states that you mean in "
        f"states={{{name!r}: [...]}} (--states {name}=...).",
        column=name,
    )


def _are_one(name: str, spellings: Collection[Label], column: Collection[Hashable]) -> bool:
    """Whether spellings differ only as people type one thing, and not as codes do."""
    texts = {str(spelling).removesuffix(".") for spelling in spellings}
    key, number = min(texts).casefold(), number_key(min(texts))
    if len(texts) == 1 or (number is not None and number == number.to_integral_value()):
        return True
    if number is not None:  # As versions or clauses, 1.1 and 1.10 are two.
        if len({len(text.partition(".")[2]) for text in texts if "e" not in text.lower()}) < 2:
            return True
    elif _GENOTYPE.fullmatch(key):
        if not all(text.islower() or text.isupper() for text in texts):
            return False
    else:
        letters = sum(map(str.isalpha, key))
        are_usual = all(text in (key, key.upper(), key.title(), key.capitalize()) for text in texts)
        is_word = key in _SHORT_WORDS or any(set(column) <= pair for pair in _INITIALS)
        if is_word or letters > 3 or (letters == 3 and are_usual):
            return True
    raise rivals_refusal(name, spellings)


def _identity(value: object) -> Hashable:
    number = number_key(value)
    is_code = isinstance(value, str) and PADDED_WITH_ZEROS.fullmatch(value)
    return word_key(value) if number is None or is_code else number


def _label(value: object, is_all_text: bool) -> Label:
    if isinstance(value, bool | int):
        return value
    text, number = plain_text(value), number_key(value)
    is_text = isinstance(value, str) and (not is_all_text or PADDED_WITH_ZEROS.fullmatch(text))
    if is_text or number is None or number.adjusted() >= _LONGEST_NUMBER:
        return text
    return int(number) if number == number.to_integral_value() else text


def _place(state: Label) -> tuple[int, Any, str]:
    if isinstance(state, bool):
        return 0, not state, ""
    number = number_key(state)
    return (2, text_key(state), str(state)) if number is None else (1, number, str(state))
