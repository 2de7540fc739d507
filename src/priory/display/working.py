"""The equations and tables that worked solutions are written in."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import islice

from priory.display.blocks import Equation, Grid
from priory.display.formulas import Math, joined, math
from priory.display.numbers import is_quantity
from priory.display.worked import ROWS


def meant(number: float | Fraction) -> Fraction | float:
    """The short decimal or the simple fraction that a float is, but for its last bits."""
    if isinstance(number, Fraction):
        return number
    for guess in (Fraction(f"{number:.13g}"), Fraction(number).limit_denominator(10**5)):
        if abs(guess - number) <= 1e-15 * number:
            return guess
    return number


def equation(*sides: object) -> Equation:
    """Things that are equal. A side that only repeats the next is left out."""
    alone = [s.parts[0] if isinstance(s, Math) and len(s.parts) == 1 else s for s in sides]
    pairs = zip(alone, [*alone[1:], None], strict=True)
    # NumPy would compare one of its numbers with each part of a Ratio.
    return Equation([s for s, after in pairs if is_quantity(s) != is_quantity(after) or s != after])


def call(function: str, of: Iterable[object], given: Iterable[object] = ()) -> Math:
    """Such as EU(a | e)."""
    conditions = joined(", ", given, 8)
    inside = math("{} | {}", commas(of), conditions) if conditions.parts else commas(of)
    return math(function + "({})", inside)


def chance(of: Iterable[object], given: Iterable[object] = ()) -> Math:
    """Such as P(a | b, c)."""
    return call("P", of, given)


def commas(items: Iterable[object]) -> Math:
    """A list."""
    return joined(", ", items, 10)


def times(items: Iterable[object]) -> Math:
    """A product, which is 1 if it is empty."""
    return joined(" × ", list(items) or [Fraction(1)])


def plus(items: Iterable[object]) -> Math:
    """A sum, which is 0 if it is empty."""
    return joined(" + ", list(items) or [Fraction(0)])


def dot(weights: Iterable[object], values: Iterable[object]) -> Math:
    """A sum of products, without those of weight 0."""
    return plus(times(pair) for pair in zip(weights, values, strict=True) if pair[0] != 0)


def grid(header: Sequence[str | Math], rows: Iterable[Sequence[object]], count: int = 0) -> Grid:
    """The first rows of a table. With their `count`, the others are never made."""
    made = list(islice(rows, ROWS) if count else rows)
    return Grid(tuple(header), made[:ROWS], (count or len(made)) - len(made[:ROWS]))
