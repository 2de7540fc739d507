"""The one rule that matches what a user typed to a name or a state."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Sequence
from decimal import Decimal, InvalidOperation
from functools import cached_property

import numpy as np

from priory.core.intervals import Intervals, read_intervals
from priory.runtime.errors import UnknownName
from priory.runtime.wording import listing

Label = str | int | bool

_NUMERIC_TEXT = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,9})?")
_PLAIN_FORMS = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},  # Full-width letters and digits.
    **dict.fromkeys((0xA0, 0x2009, 0x202F, 0x3000), " "),
    **dict.fromkeys((0x200B, 0xFEFF)),
}
_TRUTH_WORDS = {"true": True, "false": False, "yes": True, "no": False}


def plain(value: object) -> object:
    """A NumPy scalar as the Python value that it stands for."""
    return value.item() if isinstance(value, np.generic) else value


def is_blank(value: object) -> bool:
    """Whether a value means "not observed": None, NaN or empty text."""
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def plain_text(value: object) -> str:
    """A value's text, without outer spaces or forms of a character that only look different."""
    text = str(value)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_PLAIN_FORMS)
    return text.strip().rstrip("\0")


def text_key(value: object) -> str:
    """A value's text, apart from letter case and outer spaces."""
    return plain_text(value).casefold()


def word_key(value: object) -> str:
    """As `text_key`, and apart from a full stop after a word."""
    text = text_key(value)
    return text[:-1] if text.endswith(".") and text[-3:-1].isalpha() else text


def number_key(value: object) -> Decimal | None:
    """The value of a number or of numeric text. A boolean has none."""
    text = text_key(value)
    try:
        return Decimal(text) if _NUMERIC_TEXT.fullmatch(text) else None
    except InvalidOperation:
        return None


def truth_key(value: object) -> bool | None:
    """Which side of true/false, yes/no or 1/0 a value is on, if either."""
    number = number_key(value)
    return bool(number) if number in (0, 1) else _TRUTH_WORDS.get(text_key(value))


class Labels:
    """Distinct labels in their declared order, found as users type them.

    >>> Labels((1, 2, 3)).find("2"), Labels((1, 2, 3)).find(True), Labels(("no", "yes")).find(True)
    (1, None, 1)
    """

    def __init__(self, labels: Iterable[Label], *, are_states: bool = True) -> None:
        self.labels: tuple[Label, ...] = tuple(labels)
        self.positions: dict[object, int] = {label: i for i, label in enumerate(self.labels)}
        self._are_states = are_states

    def find(self, value: object) -> int | None:
        """The position of the one label that `value` means, or None."""
        try:
            position = self.positions.get(value)
        except TypeError:
            return None
        if position is not None and type(self.labels[position]) is type(value):
            return position
        matches = self.matches(value)
        return matches[0] if len(matches) == 1 else None

    def nearest(self, value: object) -> Label | None:
        """The label that `value` most resembles, if it resembles any."""
        from difflib import get_close_matches

        by_text = {text_key(label): label for label in self.labels}
        close = get_close_matches(text_key(value)[:200], by_text, n=1, cutoff=0.5)
        return by_text[close[0]] if close else None

    def unknown(self, value: object, what: str) -> UnknownName:
        """The error for a value that was not found; `what` reads like "a state of Gear"."""
        matches = [self.labels[i] for i in self.matches(value)]
        if matches:
            choices = listing(map(repr, matches))
            return UnknownName(f"{value!r} is ambiguous as {what}: write one of {choices}.")
        nearest = self.nearest(value)
        hint = "" if nearest is None else f" Did you mean {nearest!r}?"
        message = f"{plain(value)!r} is not {what}.{hint} Choose from: {listing(self.labels)}."
        return UnknownName(message, nearest)

    def matches(self, value: object) -> Sequence[int]:
        """The position of every label that `value` could mean. Several make it ambiguous."""
        value = plain(value)
        position = self.positions.get(value) if isinstance(value, Label) else None
        if position is not None and type(self.labels[position]) is type(value):
            return [position]
        for key, index in self._loose_indexes:
            if matches := index.get(key(value)):
                return matches
        if self.intervals and (number := number_key(value)) is not None:
            position = int(self.intervals.locate(float(number)))
            return [position] if position >= 0 else []
        return []

    @cached_property
    def intervals(self) -> Intervals | None:
        """The states as intervals such as "[3.5, 7)", in which case a number finds its own."""
        return read_intervals(self.labels) if self._are_states else None

    @cached_property
    def _loose_indexes(
        self,
    ) -> list[tuple[Callable[[object], Hashable], dict[Hashable, list[int]]]]:
        keys: list[Callable[[object], Hashable]] = [text_key, number_key]
        if self._are_states:
            keys = [plain_text, *keys, word_key]
        if self._are_states and self.is_boolean:
            keys.append(truth_key)
        indexes = []
        for key in keys:
            index: dict[Hashable, list[int]] = {}
            for position, label in enumerate(self.labels):
                index.setdefault(key(label), []).append(position)
            index.pop(None, None)
            indexes.append((key, index))
        return indexes

    @cached_property
    def is_boolean(self) -> bool:
        """Whether the labels are a pair such as true/false, yes/no or 1/0."""
        return len(self.labels) == 2 and set(map(truth_key, self.labels)) == {True, False}

    @cached_property
    def has_numbers(self) -> bool:
        """Whether any label is a number, or numeric text."""
        return any(number_key(label) is not None for label in self.labels)

    @cached_property
    def are_positions(self) -> bool:
        """Whether the labels are 0, 1, ..., and so are their own codes."""
        return all(type(label) is int and label == i for i, label in enumerate(self.labels))
