"""Headings to variables, and the cells that mean "not observed"."""

from collections.abc import Iterable, Sequence

from priory.core.labels import Labels, is_blank, number_key, plain, text_key
from priory.data.cases import Cases
from priory.data.spreadsheet_formulas import find_label
from priory.runtime.errors import DataError
from priory.runtime.wording import listing

Missing = Iterable[object] | str | None
"""The values that mean "not observed", in place of `MARKERS`."""

MARKERS = ("NA", "N/A", "?", "*")


class Markers:
    """What stands for "not observed" in data: `value in markers`."""

    def __init__(self, missing: Missing) -> None:
        self.are_default = missing is None
        is_one = isinstance(missing, str) or not isinstance(missing, Iterable)
        markers = MARKERS if missing is None else [missing] if is_one else list(missing)
        self._texts = {"nan", *map(text_key, markers)}
        numbers = () if missing is None else map(number_key, markers)
        self.numbers = {number for number in numbers if number is not None}

    def __contains__(self, value: object) -> bool:
        value = plain(value)
        if is_blank(value) or text_key(value) in self._texts:
            return True
        return bool(self.numbers) and number_key(value) in self.numbers


def match_columns(cases: Cases, names: Labels | Sequence[str]) -> dict[int, int]:
    """For the position of each name that has a column, in order, the position of that column.

    Data in which no column matches is refused.
    """
    names = names if isinstance(names, Labels) else Labels(names, are_states=False)
    claims: dict[int, list[int]] = {}
    for column, heading in enumerate(cases.columns):
        position = find_label(names, heading)
        if position is not None:
            claims.setdefault(position, []).append(column)
        elif len(names.matches(heading)) > 1:
            raise DataError(f"The column {names.unknown(heading, 'a variable')}", column=heading)
    if not claims:
        raise _no_match(cases, names)
    return {
        position: _only(cases, claims[position], str(names.labels[position]))
        for position in sorted(claims)
    }


def _only(cases: Cases, columns: list[int], name: str) -> int:
    if len(columns) == 1:
        return columns[0]
    exact = [column for column in columns if cases.columns[column] == name]
    if len(exact) != 1:
        numbers = " and ".join(str(column + 1) for column in columns)
        raise DataError(
            f"Columns {numbers} of {cases.file or 'the data'} are each {name}. Keep one of them.",
            column=name,
        )
    return exact[0]


def _no_match(cases: Cases, names: Labels) -> DataError:
    pairs = ((heading, names.nearest(heading)) for heading in cases.columns[:12])
    hint = next((f" Is {h!r} meant to be {near!r}?" for h, near in pairs if near is not None), "")
    return DataError(
        f"No column of {cases.file or 'the data'} is named after a variable.{hint} The columns "
        f"are: {listing(map(repr, cases.columns))}. Name one or more of: {listing(names.labels)}."
    )
