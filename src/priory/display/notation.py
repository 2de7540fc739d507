"""A course's notation, and the parts of a solution that it changes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from priory.display.formulas import plain
from priory.runtime.errors import ModelError

MOST_PLACES = 15


@dataclass(frozen=True, kw_only=True)
class Notation:
    """How a worked solution is written. It never changes what is computed.

    Numbers are exact by default: a decimal if that is short, and otherwise a fraction with its
    decimal beside it.

    Args:
        fractions: Write 0.8 as 4/5.
        decimals: Round to this many places.
        time_from: The number of the first step.
        signs: Write +a and ¬a for A=True and A=False.
        information: What to call the value of information.
    """

    fractions: bool = False
    decimals: int | None = None
    time_from: Literal[0, 1] = 0
    signs: bool = False
    information: Literal["VOI", "VPI"] = "VOI"

    def __post_init__(self) -> None:
        choices: dict[str, tuple[object, ...]] = {
            "fractions": (True, False),
            "time_from": (0, 1),
            "signs": (True, False),
            "information": ("VOI", "VPI"),
        }
        for name, (one, other) in choices.items():
            if (value := getattr(self, name)) not in (one, other):
                raise ModelError(f"A notation's {name} is {one!r} or {other!r}, not {value!r}.")
        if self.decimals is None:
            return
        if isinstance(self.decimals, bool) or self.decimals not in range(MOST_PLACES + 1):
            raise ModelError(
                f"decimals is a number of places from 0 to {MOST_PLACES}, not {self.decimals!r}."
            )
        if self.fractions:
            raise ModelError("A notation has fractions or decimals. Leave one of them out.")


class Time(int):
    """A step of a sequence, counted from 0."""


class Signed(str):
    """Such as "Rain=True", for a variable that is true or false."""

    name: str
    is_true: bool

    @classmethod
    def of(cls, text: str, name: str, is_true: bool) -> Self:
        """The text, with what it says."""
        signed = cls(text)
        signed.name, signed.is_true = name, is_true
        return signed


class TruthColumn(str):
    """The heading of a column that holds the states of a variable that is true or false."""

    truths: Mapping[Any, bool]

    @classmethod
    def of(cls, name: str, truths: Mapping[Any, bool]) -> Self:
        """The variable's name, with whether each state is the true one."""
        heading = cls(name)
        heading.truths = truths
        return heading


class Phrase(str):
    """Words in the default notation, which keep their parts so that another can be applied."""

    template: str
    parts: tuple[object, ...]


def phrase(template: str, *parts: object) -> Phrase:
    """Words with a part at each `{}`. A user's text must be a part, and never in the template.

    >>> phrase("Step {:,}: {}", Time(1000), "no reading")
    'Step 1,000: no reading'
    """
    words = Phrase(template.format(*(p if isinstance(p, int) else plain(p) for p in parts)))
    words.template, words.parts = template, parts
    return words
