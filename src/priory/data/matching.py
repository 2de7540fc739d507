"""Headings to variables, and the cells that mean "not observed"."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from priory.core.labels import Labels, is_blank, number_key, plain, text_key
from priory.data.cases import Cases
from priory.data.frame_types import Missing
from priory.data.spreadsheet_formulas import find_label
from priory.runtime.errors import DataError, UnknownInData
from priory.runtime.wording import listing

MARKERS = ("NA", "N/A", "?", "*")
# What a number that failed to compute looks like, in Python and in a spreadsheet.
_ERRORS = ("nan", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
_LONG_NAME = 6  # Letters. Shorter names that differ by one are usually different things.
_LONGEST_SLIP = 100
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[\W_]+(?=\d)")
_PUNCTUATION = re.compile(r"[^\w\0]|_")


class Markers:
    """What stands for "not observed" in data: `value in markers`."""

    def __init__(self, missing: Missing) -> None:
        self.are_default = missing is None
        is_one = isinstance(missing, str) or not isinstance(missing, Iterable)
        markers = MARKERS if missing is None else [missing] if is_one else list(missing)
        self._texts = {*_ERRORS, *map(text_key, markers)}
        numbers = () if missing is None else map(number_key, markers)
        self.numbers = {number for number in numbers if number is not None}

    def __contains__(self, value: object) -> bool:
        value = plain(value)
        if is_blank(value) or text_key(value) in self._texts:
            return True
        return bool(self.numbers) and number_key(value) in self.numbers


def match_columns(
    cases: Cases,
    names: Labels | Sequence[str],
    exclude: Iterable[str] | str = (),
    targets: Collection[int] = (),
) -> dict[int, int]:
    """As `match_headings`, but data in which no column matches is refused."""
    names = names if isinstance(names, Labels) else Labels(names, are_states=False)
    if matched := match_headings(cases.columns, names, exclude, targets):
        return matched
    raise no_match(cases.columns, names, cases.file)


def match_headings(
    headings: Sequence[str],
    names: Labels,
    exclude: Iterable[str] | str = (),
    targets: Collection[int] = (),
) -> dict[int, int]:
    """For the position of each name that has a column, in order, the position of that column.

    Other columns are passed over, unless one looks like a slip for a name that has none. The
    `targets` need no column, and those headed as in `exclude` are never read.
    """
    claims: dict[int, list[int]] = {}
    others = []
    for column in kept_columns(headings, exclude):
        position = find_label(names, heading := headings[column])
        if position is not None:
            claims.setdefault(position, []).append(column)
        elif len(names.matches(heading)) > 1:
            raise DataError(f"The column {names.unknown(heading, 'a variable')}", column=heading)
        else:
            others.append(heading)
    if others and len(claims) < len(names.labels):
        absent = (n for v, n in enumerate(names.labels) if v not in claims and v not in targets)
        _refuse_slips(others, list(map(str, absent)))
    return {
        position: _only(headings, claims[position], str(names.labels[position]))
        for position in sorted(claims)
    }


def no_match(headings: Sequence[str], names: Labels, file: str = "") -> DataError:
    """The error for data in which no column is named after a variable."""
    pairs = ((heading, names.nearest(heading)) for heading in headings[:12])
    hint = next((f" Is {h!r} meant to be {near!r}?" for h, near in pairs if near is not None), "")
    return UnknownInData(
        f"No column of {file or 'the data'} is named after a variable.{hint} The columns "
        f"are: {listing(map(repr, headings))}. Name one or more of: {listing(names.labels)}."
    )


def kept_columns(headings: Sequence[str], exclude: Iterable[str] | str) -> Sequence[int]:
    """The positions of the columns that `exclude` does not name."""
    if not (listed := as_names(exclude)):
        return range(len(headings))
    known = Labels(dict.fromkeys(headings), are_states=False)
    dropped = {known.labels[i] for name in listed for i in known.matches(name)}
    return [column for column, heading in enumerate(headings) if heading not in dropped]


def as_names(names: Iterable[str] | str | None) -> list[str]:
    """An argument that takes one name or several, as a list."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        return [] if names is None else [str(names)]
    return list(map(str, names))


def _refuse_slips(headings: Sequence[str], names: Sequence[str]) -> None:
    """Refuse a heading that differs from a name only by punctuation, by two swapped letters or,
    in a long name, by one letter. Digits never differ, because `x1` is no slip for `x2`."""
    # A slip leaves the two alike once a letter is dropped from each, so an index finds the pairs.
    index: dict[str, list[str]] = defaultdict(list)
    for name in names:
        for key in _less_a_letter(_letters(name)):
            index[key].append(name)
    for heading in headings:
        typed = _letters(heading)
        for name in (name for key in _less_a_letter(typed) for name in index.get(key, ())):
            if typed and _is_slip(typed, _letters(name)):
                fault = UnknownInData(
                    f"The column {heading!r} is not read, and there is no column {name}. Did you "
                    f"mean {name!r}? Rename it or, if it is something else, pass it over with "
                    f"exclude=[{heading!r}] (--exclude on the command line).",
                    column=heading,
                )
                fault.nearest = name
                raise fault


def _letters(name: str) -> str:
    """A name without its punctuation, except where that parts two digits."""
    return _PUNCTUATION.sub("", _BETWEEN_DIGITS.sub("\0", text_key(name)))


def _less_a_letter(word: str) -> list[str]:
    places = range(len(word) if len(word) <= _LONGEST_SLIP else 0)
    return [word, *(word[:i] + word[i + 1 :] for i in places if word[i].isalpha())]


def _is_slip(typed: str, name: str) -> bool:
    """Whether two words that are alike, less a letter of each, differ by a slip."""
    if len(typed) != len(name):
        return len(name) >= _LONG_NAME
    places = [i for i, (one, other) in enumerate(zip(typed, name, strict=True)) if one != other]
    if len(places) != 2:
        return not places or (len(places) == 1 and len(name) >= _LONG_NAME)
    first, second = places
    pair = name[first] + name[second]
    return second == first + 1 and pair.isalpha() and typed[second] + typed[first] == pair


def _only(headings: Sequence[str], columns: list[int], name: str) -> int:
    if len(columns) == 1:
        return columns[0]
    exact = [column for column in columns if headings[column] == name]
    if len(exact) != 1:
        numbers = " and ".join(str(column + 1) for column in columns)
        raise DataError(f"Columns {numbers} are each {name}. Keep one of them.", column=name)
    return exact[0]
