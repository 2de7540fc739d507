"""Mathematics as plain data. A `str` in it is a user's text, and only a `Symbol` is notation."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from priory.display.numbers import format_cell, format_operand, is_quantity

_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class Symbol(NamedTuple):
    """Notation, in Unicode, such as "P(" or " × "."""

    text: str


class Index(NamedTuple):
    """A subscript to what comes before it."""

    part: object


class Ratio(NamedTuple):
    """One thing over another."""

    top: object
    bottom: object


class Matrix(NamedTuple):
    """Numbers in brackets."""

    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Math:
    """Parts side by side: symbols, names, numbers, and any of the above."""

    parts: tuple[object, ...]

    def __str__(self) -> str:
        return plain(self)


def math(template: str, *values: object) -> Math:
    """Notation with a value at each `{}`. `_{}` makes the value a subscript.

    >>> from fractions import Fraction
    >>> print(math("f_{}({}) = {} × {}", 1, "Rain", Fraction(1, 3), Fraction(-2)))
    f₁(Rain) = 1/3 × (-2)
    """
    *leading, last = template.split("{}")
    parts: list[object] = []
    for text, value in zip(leading, values, strict=True):
        parts += [Symbol(text[:-1]), Index(value)] if text.endswith("_") else [Symbol(text), value]
    parts.append(Symbol(last))
    return Math(tuple(part for part in parts if part != Symbol("")))


def joined(separator: str, items: Iterable[object], most: int = 16) -> Math:
    """Items with a symbol between them. Past `most`, dots stand for the middle ones."""
    shown = list(items)
    if len(shown) > most:
        shown[most - 2 : -1] = [Symbol("…")]
    return Math(tuple(part for item in shown for part in (Symbol(separator), item))[1:])


def flattened(formula: Math) -> list[object]:
    """The parts, with none nested, and brackets round each number that an operator would split."""
    parts: list[object] = []
    for part in _side_by_side(formula):
        before = parts[-1].text[-2:] if parts and isinstance(parts[-1], Symbol) else ""
        digits = format_operand(part) if before in _OPERATORS and is_quantity(part) else ""
        is_split = digits.startswith("-") or (before == "/ " and "/" in digits)
        parts += [Symbol("("), part, Symbol(")")] if is_split else [part]
    return parts


_OPERATORS = ("× ", "+ ", "− ", "/ ")


def mapped(part: object, change: Callable[[object], object]) -> object:
    """The same mathematics, with each symbol, name and number changed."""
    match part:
        case Math(parts):
            return Math(tuple(mapped(inner, change) for inner in parts))
        case Index() | Ratio():
            return type(part)(*(mapped(inner, change) for inner in part))
        case Matrix(rows):
            return Matrix([[change(entry) for entry in row] for row in rows])
    return change(part)


def leaves(part: object) -> list[object]:
    """Each symbol, name and number, in order."""
    found: list[object] = []
    mapped(part, found.append)
    return found


def plain(part: object) -> str:
    """Any part on one line."""
    match part:
        case Math():
            return "".join(map(plain, flattened(part)))
        case Symbol(text):
            return text
        case Index(int(number)):
            return str(number).translate(_LOWERED)
        case Index(inner):
            text = plain(inner)
            return f"_{text}" if text.isalnum() else f"_{{{text}}}"
        case Ratio(top, bottom):
            return f"{_grouped(top)} / {_grouped(bottom)}"
        case Matrix(rows):
            return f"[{'; '.join(', '.join(map(plain, row)) for row in rows)}]"
    return format_operand(part)


def plain_side(side: object) -> str:
    """One side of an equation. A number that stands alone has its decimal beside it."""
    return format_cell(side) if is_quantity(side) else plain(side)


def _side_by_side(formula: Math) -> Iterator[object]:
    for part in formula.parts:
        yield from _side_by_side(part) if isinstance(part, Math) else (part,)


def _grouped(part: object) -> str:
    text = plain(part)
    is_one_call = text.startswith("P(") and text.find(")") == len(text) - 1
    return text if is_one_call or not any(mark in text for mark in " /") else f"({text})"
