"""Dates as people write them. Cells of one shape are matched once, and read together."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from priory.runtime.arrays import Flags, Ints
from priory.runtime.errors import DataError

Refuse = Callable[[int, str], DataError]
"""The error for a row, from its position and a reason."""

MICROSECONDS = 1_000_000
_LONGEST = 64
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2}
_ZONES |= {"eet": 2, "eest": 3, "est": -5, "edt": -4, "cst": -6, "cdt": -5}
_ZONES |= {"mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

_Y, _ANY_Y = r"(?P<year>[12]\d{3})", r"(?P<year>[12]\d{3}|\d\d)"
_M, _D = r"(?P<month>\d\d?)", r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_NAME = "(?P<name>" + "|".join([*_MONTHS, "sept", *(name[:3] for name in _MONTHS)]) + r")\.?"
_CLOCK = (
    r"(?P<hour>\d\d?)(?=[:.]\d| ?[ap])(?:[:.](?P<minute>\d\d)"
    r"(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d{1,6})\d*)?)?)?\s*(?:(?P<half>[ap])\.?m\.?)?"
)
_ZONE = (
    rf"\s*(?P<zone>{'|'.join(_ZONES)})?"
    r"(?:(?P<sign>[-+])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?(?: utc|\[[\w/+-]+\])?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?"
_DAYS = (
    rf"{_Y}(?:[-/年]|\. ?){_M}(?:[-/月]|\. ?){_D}[.日]?",
    rf"(?P<first>\d\d?)(?:[-/]|\. ?)(?P<other>\d\d?)(?:[-/]|\. ?){_Y}",
    r"(?!\d\.|\d+\.\d\.)(?P<first>\d\d?)(?P<mark>[-/.])(?P<other>\d\d?)(?P=mark)(?P<year>\d\d)",
    rf"{_D}[-\s./]*(?:of )?{_NAME}[-\s,/]*{_ANY_Y}",
    rf"{_NAME}[-\s/]*{_D}[-\s,/]+{_ANY_Y}",
    rf"{_Y}[-\s/]{_NAME}[-\s/]{_D}",
)
_PACKED = rf"{_Y}(?P<month>\d\d)(?P<day>\d\d)"
_FORMS = (
    *(rf"{_WEEKDAY}{day}(?:(?:[t_:]|,?\s+(?:at )?){_CLOCK})?{_ZONE}" for day in _DAYS),
    rf"{_WEEKDAY}{_NAME}\s+{_D} {_CLOCK}{_ZONE} {_Y}",
    rf"{_PACKED}(?:[t_ ](?P<hour>\d\d):?(?P<minute>\d\d):?(?P<second>\d\d)?{_ZONE})?",
    rf"{_Y}(?:[-/](?=\d\d)|-?m|年){_M}月?",
    rf"{_M}[-/]{_Y}",
    rf"{_NAME}[-\s,/']*{_ANY_Y}",
    rf"{_Y}[-\s/]*{_NAME}",
    rf"{_Y}[-\s/]?q(?P<quarter>\d)",
    rf"q(?P<quarter>\d)[-\s/]?{_Y}",
    rf"{_Y}-?w(?P<week>\d\d)",
)
_NO_DATE = re.compile(r"\D*|\s*[-+]?\d*[.,]?\d*\s*")  # Spares most tables the patterns above.
_FIELDS = ("year", "month", "day", "first", "other", "quarter", "week")


class Written(NamedTuple):
    """Dates in microseconds since 1970, as the clock on the wall showed them."""

    wall: Ints
    offsets: Ints | None
    """How far each is ahead of UTC, if they say."""


def is_date(text: str, *, may_be_packed: bool = False) -> bool:
    """Whether text has the form of a date. Bare digits, as in 20240131, do only if asked."""
    is_packed = may_be_packed and len(text.strip()) == 8
    if (_NO_DATE.fullmatch(text) and not is_packed) or not (match := _match(text)):
        return False
    parts = {name: int(part) for name in _FIELDS if (part := match.groupdict().get(name))}
    low, high = sorted((parts.get("first", 1), parts.get("other", 1)))
    is_in_month = 1 <= parts.get("day", 1) <= 31 and high <= 31
    is_in_year = 1 <= parts.get("month", 1) <= 12 and 1 <= low <= 12
    return is_in_month and is_in_year and not 100 <= parts["year"] < 1500 and parts["year"] < 2300


def is_clock(text: str) -> bool:
    """Whether text is a time of day, such as 14:05."""
    return ":" in text and _match_clock(text) is not None


def read_clocks(texts: Sequence[str], refuse: Refuse) -> Ints:
    """Times of day, in microseconds."""
    return _fields(texts, _match_clock, "a time of day, such as 14:05", refuse)["clock"]


def read_dates(texts: Sequence[str], day_first: bool | None, refuse: Refuse) -> Written:
    """Dates, with or without times and zones. None of the texts is blank."""
    fields = _fields(texts, _match, "a date. Write it like 2024-01-31", refuse)
    years = _with_centuries(fields["year"])
    months, days = fields["month"], fields["day"]
    if (is_open := fields["first"] >= 0).any():
        first, other = fields["first"], fields["other"]
        if day_first is None:
            day_first = _is_day_first(texts, fields, years, refuse)
        months = np.where(is_open, other if day_first else first, months)
        days = np.where(is_open, first if day_first else other, days)
    starts, lengths = month_starts((years - 1970) * 12 + months - 1)
    is_unreal = (months < 1) | (months > 12) | (days < 1) | (days > lengths) | (fields["week"] > 53)
    if is_unreal.any():
        row = int(is_unreal.argmax())
        raise refuse(row, f"{texts[row]!r} is not a day of the calendar. Correct it.")
    days = starts + days - 1
    if (weeks := fields["week"]).any():  # Week 1 is the one that holds 4 January, a Monday first.
        days = np.where(weeks > 0, days + 3 - (days + 6) % 7 + 7 * (weeks - 1), days)
    is_zoned = fields["is_zoned"] > 0
    if is_zoned.any() and not is_zoned.all():
        row = int((is_zoned != is_zoned[0]).argmax())
        raise refuse(row, f"only one of {texts[0]!r} and {texts[row]!r} has a zone. Give all one.")
    wall = days * (86_400 * MICROSECONDS) + fields["clock"]
    return Written(wall, fields["offset"] if is_zoned.any() else None)


def month_starts(months: Ints) -> tuple[Ints, Ints]:
    """The first day of each month, and how many it has. Both are counted from 1970."""
    first = int(months.min(initial=0))
    every = np.arange(first, months.max(initial=0) + 2).astype("M8[M]").astype("M8[D]")
    starts = every.view(np.int64)
    return starts[months - first], np.diff(starts)[months - first]


@cache
def _pattern(form: str) -> re.Pattern[str]:
    return re.compile(rf"\s*{form}\s*", re.IGNORECASE)


def _match(text: str) -> re.Match[str] | None:
    matches = (pattern.fullmatch(text) for pattern in map(_pattern, _FORMS))
    return next(filter(None, matches), None) if len(text) <= _LONGEST else None


def _match_clock(text: str) -> re.Match[str] | None:
    return _pattern(_CLOCK).fullmatch(text) if len(text) <= _LONGEST else None


def _fields(
    texts: Sequence[str],
    match: Callable[[str], re.Match[str] | None],
    wanted: str,
    refuse: Refuse,
) -> dict[str, Ints]:
    """The parts of each text, as numbers."""
    width = min(max(map(len, texts), default=1), _LONGEST + 1)
    letters = np.array(texts, f"U{width}").view(np.uint32).reshape(-1, width).astype(np.uint16)
    fields = {name: np.zeros(len(texts), np.int64) for name in ("clock", "offset", "is_zoned")}
    for name, default in {"year": 0, "month": 1, "day": 1, "week": 0, "first": -1}.items():
        fields[name] = np.full(len(texts), default)
    fields["other"] = fields["first"].copy()
    for rows in _alike(letters):
        row = int(rows[0])
        if (found := match(texts[row])) is None:
            raise refuse(row, f"{texts[row]!r:.70} is not {wanted}.")
        own, is_unreal = _numbers(found, letters if len(rows) == len(texts) else letters[rows])
        if is_unreal.any():
            row = int(rows[is_unreal.argmax()])
            raise refuse(row, f"{texts[row]!r} is not a time of day. Correct it.")
        for name in own.keys() & fields.keys():
            fields[name][rows] = own[name]
    return fields


def _alike(letters: NDArray[np.uint16]) -> list[Ints]:
    """The rows of each shape, in which only digits differ, in the order that they first come."""
    shapes = np.where(letters - np.uint16(ord("0")) < 10, np.uint16(ord("0")), letters)
    if (shapes == shapes[:1]).all():
        return [np.arange(len(shapes))][: len(shapes)]
    numbered: dict[bytes, int] = {}
    keys = shapes.view(f"V{2 * shapes.shape[1]}").ravel().tolist()
    codes = np.array([numbered.setdefault(key, len(numbered)) for key in keys])
    return np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])


def _numbers(found: re.Match[str], letters: NDArray[np.uint16]) -> tuple[dict[str, Any], Flags]:
    """The parts of texts that are shaped like this one, and which have no real time of day."""
    words = {name: part.lower() for name, part in found.groupdict().items() if part}
    own: dict[str, Any] = {}
    for name in (name for name, part in words.items() if part.isdigit()):
        own[name] = np.zeros(len(letters), np.int64)
        for place in range(*found.span(name)):
            own[name] = own[name] * 10 + letters[:, place] - ord("0")
    if "name" in words:
        own["month"] = 1 + [name[:3] for name in _MONTHS].index(words["name"][:3])
    if "quarter" in own:
        own["month"] = 3 * own["quarter"] - 2
    none = np.zeros(len(letters), np.int64)
    hour, minute, second = (own.get(name, none) for name in ("hour", "minute", "second"))
    is_unreal = (hour > (12 if "half" in words else 24)) | (minute > 59) | (second > 60)
    if "half" in words:
        hour = hour % 12 + 12 * (words["half"] == "p")
    fraction = own.get("fraction", 0) * 10 ** (6 - len(words.get("fraction", "")))
    own["clock"] = ((hour * 60 + minute) * 60 + second) * MICROSECONDS + fraction
    ahead = (own.get("hours", 0) * 60 + own.get("minutes", 0)) * int(words.get("sign", "") + "1")
    own["offset"] = (ahead + 60 * _ZONES[words.get("zone", "z")]) * 60 * MICROSECONDS
    own["is_zoned"] = "zone" in words or "sign" in words
    return own, is_unreal


def _with_centuries(years: Ints) -> Ints:
    """Two digits name the years that lie closest together, of which the last is before 2069."""
    if not (is_short := years < 100).any():
        return years
    seen = np.unique(years[is_short])
    last = int(seen[np.diff(seen, append=seen[0] + 100).argmax()])
    latest = last + (2000 if last < 69 else 1900)
    return np.where(is_short, latest - (last - years) % 100, years)


def _is_day_first(
    texts: Sequence[str], fields: dict[str, Ints], years: Ints, refuse: Refuse
) -> bool:
    """Whether 01/02/2024 is in February, as the other cells show."""
    first, other = fields["first"], fields["other"]
    days, months = np.flatnonzero(first > 12), np.flatnonzero(other > 12)
    if len(days) and len(months):
        raise refuse(
            int(max(days[0], months[0])),
            f"{texts[days[0]]!r} has its day first, but {texts[months[0]]!r} has its month first. "
            "Write every date like 2024-01-31.",
        )
    if len(days) or len(months) or (first == other).all():
        return not len(months)
    for day_first, day, month in ((True, first, other), (False, other, first)):
        gaps = np.diff(seen := np.unique(years * 12 + month))
        # One day of the month, over more than a year, with few months left out.
        if np.ptp(day) == 0 and np.ptp(seen) >= 12 and (gaps == gaps.min()).mean() > 0.95:
            return day_first
    row = int((first != other).argmax())
    raise refuse(
        row,
        f"{texts[row]!r} could have its day or its month first, and no other date settles it. "
        "Give day_first=True or False (--day-first or --month-first on the command line), or "
        "write the dates like 2024-01-31.",
    )
