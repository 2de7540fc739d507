"""Labels that another tool would not take are respelt, and a property keeps what was meant.

The property pairs each spelling with its label, so a name or state that someone then changes in
that tool stays as they changed it.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from priory.core.intervals import read_intervals


class Spelling(NamedTuple):
    """The patterns that a format's names and states must match. Both take any `word_2`."""

    name: str
    state: str
    ignores_case: bool = False
    """Whether names that differ only in case are the same to some readers."""


BLOCK_WORDS = "variable|probability"
"""pgmpy starts a block of BIF at these words, even inside a string."""

_SIGNS = {"<=": "le", ">=": "ge", "<": "lt", ">": "gt", "+": "plus", "%": "percent"}
_SIGN = re.compile(r"[<>]=?|[+%]|(?<![^\s,(\[])-(?=\d)")
_LETTERS = str.maketrans({"ß": "ss", "æ": "ae", "Æ": "Ae", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L"})


def respellings(
    labels: Sequence[str], pattern: str, prefix: str, key: Callable[[str], str] = str
) -> dict[str, str]:
    """An identifier for each label that does not match, or that has another's `key`.

    >>> respellings(["low", "(-inf, -1.5)", "<5", "3"], "[a-z][a-z0-9_]*", "s")
    {'(-inf, -1.5)': 'below_minus_1_5', '<5': 'lt_5', '3': 's3'}
    """
    fits = re.compile(pattern).fullmatch
    taken = {key(label): label for label in reversed(labels) if fits(label)}
    spelt: dict[str, str] = {}
    repeats: dict[str, int] = {}
    for label in labels:
        if taken.get(key(label)) != label:
            word = stem = _identifier(label, prefix)
            while key(word) in taken or not fits(word):
                repeats[stem] = repeats.get(stem, 1) + 1
                word = f"{stem}_{repeats[stem]}"
            spelt[label] = word
            taken[key(word)] = ""
    return spelt


def _identifier(label: str, prefix: str) -> str:
    if read_intervals([label]):
        low, high = (end.strip() for end in label.strip()[1:-1].split(","))
        label = f"from {low}" if "inf" in high else f"from {low} to {high}"
        label = f"below {high}" if "inf" in low else label
    label = _SIGN.sub(lambda sign: f" {_SIGNS.get(sign[0], 'minus')} ", label)
    letters = unicodedata.normalize("NFKD", label.translate(_LETTERS))
    word = "_".join(re.findall("[A-Za-z0-9]+", letters.encode("ascii", "ignore").decode()))
    return word if word[:1].isalpha() else prefix + word


def write_pairs(spelt: dict[str, str]) -> str:
    """The property for these respellings."""
    return ",".join(f"{word}:{encode(label)}" for label, word in spelt.items())


def read_pairs(text: str) -> dict[str, str]:
    """The label that each spelling in a property stands for."""
    pairs = (pair.partition(":") for pair in text.split(","))
    return {word: decode(label) for word, _, label in pairs if label}


def encode(text: str) -> str:
    """Any text in characters that upset no reader, as in a web address."""
    from urllib.parse import quote

    return re.sub(BLOCK_WORDS, lambda word: f"%{ord(word[0][0]):X}{word[0][1:]}", quote(text, ""))


def decode(text: str) -> str:
    """The text that `encode` was given."""
    from urllib.parse import unquote

    return unquote(text)


def other_than(keywords: Iterable[str]) -> str:
    """The start of a pattern that matches none of these words, in any case."""
    return rf"(?!(?i:{'|'.join(keywords)})\Z)"
