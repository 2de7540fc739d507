"""Numbers as people write them: 1,234.5 and 1.234,5, with spaces, signs and currencies."""

import re
from collections.abc import Callable, Iterable

from priory.core.labels import plain_text

_SIGN = "[+\\-\u2212]"
_CURRENCIES = "$€£¥₹"
_CURRENCY = f"[{_CURRENCIES}]"
_OTHER = {".": ",", ",": "."}
_WRITTEN = re.compile(
    rf"({_SIGN})?(?:{_CURRENCY} ?)?({_SIGN})?([\d.,][\d.,'’ ]*?)([eE][+-]?\d+)?"
    rf"(?: ?{_CURRENCY})?"
)
_DIGITS = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}([{other}'’ ])(?:\d{{2,3}}\2)*\d{{3}})(?:[{mark}](\d*))?"
    )
    for mark, other in _OTHER.items()
}
_MAYBE_THOUSANDS = {
    mark: re.compile(rf"(?<![\d.,'’])(?<!\d )[1-9]\d{{0,2}}[{mark}]\d{{3}}(?![\d.,eE])")
    for mark in _OTHER
}


class Doubtful(Exception):
    """A cell such as 1.234 could be a little over 1 or over a thousand."""

    def __init__(self, cell: str) -> None:
        super().__init__(
            f"{cell!r} could have a decimal mark or a thousands separator, and no other cell "
            'settles it. Say which mark is decimal, with decimal="," or "." (--decimal).'
        )
        self.cell = cell


class DecimalMarks:
    """What settles whether the mark in 1.234 or 1,234 is decimal, where its column does not.

    `rest_of_table` gives the decimal mark for a cell that holds a given mark, or "" if unknown.
    """

    def __init__(
        self, rest_of_table: Callable[[str], str] | None = None, *, trusts_points: bool = True
    ) -> None:
        self.given = ""
        """The mark that the user named."""
        self._rest_of_table = rest_of_table
        self._trusts_points = trusts_points

    @property
    def trusts_points(self) -> bool:
        """Whether a point is decimal in any column that is plainly numbers."""
        return self.given == "." if self.given else self._trusts_points

    def of_column(self, texts: list[str]) -> str:
        """The decimal mark for a column's doubtful cells. It may raise `Doubtful`."""
        joined = "\n".join(texts)
        doubtful = [
            m for m, form in _MAYBE_THOUSANDS.items() if m in joined and form.search(joined)
        ]
        if not doubtful or self.given:
            return self.given or ("," if "," in joined and "." not in joined else ".")
        if "," not in joined and self._trusts_points:
            return "."
        suspects = (t for t in texts if any(_MAYBE_THOUSANDS[m].search(t) for m in doubtful))
        if (cell := next(filter(_is_doubtful, suspects), None)) is None:
            return "."
        marks = marks_shown(texts)
        if not marks and self._rest_of_table:
            marks = set(map(self._rest_of_table, doubtful))
        if len(marks) != 1 or "" in marks:
            raise Doubtful(cell)
        return marks.pop()


def respell(text: str, mark: str) -> str | None:
    """A number's plain spelling, or None if the text is no number. `mark` settles any doubt.

    >>> [respell(text, ",") for text in ("3,600.0", "3.600,0", "3 600", "1.000", "-$7.25", "a")]
    ['3600.0', '3600.0', '3600', '1000', '-7.25', None]
    """
    return _read(text, mark) or _read(text, _OTHER[mark])


def marks_shown(texts: Iterable[str], most: int = 1000) -> set[str]:
    """The marks that are surely decimal, in the first so many cells that show one."""
    marks: list[str] = []
    for text in texts:
        if "." in text or "," in text:
            readings = [mark for mark in _OTHER if _read(text, mark)]
            marks += readings if len(readings) == 1 else ()
            if len(marks) >= most:
                break
    return set(marks)


def currencies(texts: list[str]) -> set[str]:
    """The currency signs among some cells."""
    joined = "".join(texts)
    return {sign for sign in _CURRENCIES if sign in joined}


def _is_doubtful(text: str) -> bool:
    return all(_read(text, mark) for mark in _OTHER)


def _read(text: str, mark: str) -> str | None:
    if not (parts := _WRITTEN.fullmatch(plain_text(text))):
        return None
    before, after, body, exponent = parts.groups("")
    digits = _DIGITS[mark].fullmatch(body)
    if not digits or not (digits[1] or digits[3]) or (before and after):
        return None
    if exponent and digits[2]:
        return None
    sign = "-" if (before + after).strip("+") else ""
    whole = digits[1].replace(digits[2], "") if digits[2] else digits[1]
    return f"{sign}{whole}{'.' * bool(digits[3])}{digits[3] or ''}{exponent}"
