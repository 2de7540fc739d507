"""A solution's numbers in a notation, with the digits that it takes for each line to be true."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import MAX_EMAX, MIN_EMIN, ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

from priory.display.arithmetic import calculate
from priory.display.formulas import Math, Matrix, Symbol, flattened, leaves, mapped
from priory.display.notation import Notation
from priory.display.numbers import Numeral, is_readable, short_decimal

_PLACES = 4
_MOST_GUARD_DIGITS = 16
_UNCHECKED_GUARD_DIGITS = 3
_WIDEST_FRACTIONS = 80  # Characters, in one row of a matrix or a table.
_NEAREST_TO_ONE = 12  # Places.
_WIDE = Context(prec=80, rounding=ROUND_HALF_UP, Emax=MAX_EMAX, Emin=MIN_EMIN)
_KEPT_BITS = 400

_ABOUT = Symbol("≈ ")


def numeral(value: Fraction | float, notation: Notation, extra: int = 0) -> Numeral:
    """A number as the notation writes it, with `extra` digits if it has to be rounded.

    >>> numeral(Fraction(2, 3), Notation(decimals=2)).decimal
    '0.67'
    """
    if isinstance(value, float) and not math.isfinite(value):
        return Numeral(None, str(value), False)
    if isinstance(value, Fraction) and notation.decimals is None:
        if notation.fractions and value.denominator > 1 and is_readable(value):
            return Numeral(value, "", False)
        if decimal := short_decimal(value):
            return Numeral(None, decimal, False)
        if is_readable(value):
            return Numeral(value, _rounded(value, notation, extra, stands_alone=False), True)
    decimal = _rounded(value, notation, extra, stands_alone=True)
    if Fraction(decimal) != _as_fraction(value):
        return Numeral(None, decimal, True)
    return Numeral(None, short_decimal(Fraction(decimal)) or decimal, False)


def written(part: object, notation: Notation, extra: int = 0) -> object:
    """Any part, with each of its numbers as a `Numeral`."""
    return mapped(part, lambda leaf: numeral(leaf, notation, extra) if _is_raw(leaf) else leaf)  # type: ignore[arg-type]


def fitting(rows: Iterable[Iterable[object]], notation: Notation) -> Notation:
    """The notation, or decimals if it leaves the choice and a row's fractions are too wide."""
    if notation.fractions or notation.decimals is not None:
        return notation
    for row in rows:
        ratios = (numeral(cell, notation).ratio for cell in row if isinstance(cell, Fraction))
        if sum(len(str(ratio)) for ratio in ratios if ratio) > _WIDEST_FRACTIONS:
            return replace(notation, decimals=_PLACES)
    return notation


def checked(sides: Sequence[object], notation: Notation) -> list[object]:
    """Things that are equal, with enough digits that a calculator gives the last as written."""
    *workings, result = sides
    if not (_is_raw(result) or isinstance(result, Matrix)):
        return [_told_apart(side, notation) for side in sides]
    # A result on the edge between two roundings may be out of any rounded working's reach.
    for extra in range(3):
        found = [_sufficient(side, result, notation, extra) for side in workings]
        if all(side is not None for side in found):
            return [*found, written(result, notation, extra)]
    return [
        *(written(s, notation, _MOST_GUARD_DIGITS) for s in workings),
        written(result, notation),
    ]


def related(sides: Sequence[object]) -> list[object]:
    """Written sides, with ≈ on either hand of one that is rounded, and decimals after fractions."""
    first, *rest = sides
    shown, follows_rounding = [_marked(first)], _is_rounded(first)
    for side in rest:
        if isinstance(side, Numeral) and not follows_rounding:
            shown.append(side)
            follows_rounding = side.is_rounded
            continue
        for form in _forms(side):
            is_rounded = _is_rounded(form)
            shown.append(Math((_ABOUT, form)) if is_rounded or follows_rounding else form)
            follows_rounding = is_rounded
    return shown


def _forms(side: object) -> list[object]:
    """A result in fractions and then in decimals, if it has both."""
    if not isinstance(side, Numeral | Matrix) or not any(
        n.ratio and n.decimal for n in _numerals(side)
    ):
        return [side]
    decimals = mapped(side, lambda n: n._replace(ratio=None) if isinstance(n, Numeral) else n)
    return [decimals] if _is_rounded(side) else [side, decimals]


def _marked(side: object) -> object:
    """A side that holds equations of its own, with ≈ in those whose number is rounded."""
    if not isinstance(side, Math):
        return side
    parts = flattened(side)
    for i, part in enumerate(parts):
        if part == Symbol(" = ") and any(map(_is_rounded, parts[i - 1 : i + 2])):
            parts[i] = Symbol(" ≈ ")
    return Math(tuple(parts))


def _sufficient(side: object, result: object, notation: Notation, extra: int) -> object | None:
    """The side with the fewest digits that lead to the result, or None if none do."""
    plainest = written(side, notation)
    if not _is_rounded(plainest):
        return plainest
    if calculate(written(side, notation, _MOST_GUARD_DIGITS)) is None:
        return written(side, notation, _UNCHECKED_GUARD_DIGITS)
    goals = [_goal(leaf, notation, extra) for leaf in leaves(result)]  # type: ignore[arg-type]
    for guard in range(_MOST_GUARD_DIGITS + 1):
        attempt = written(side, notation, guard)
        values = calculate(attempt)
        if values and all(map(_rounds_to, values, goals)):
            return attempt
    return None


def _goal(value: Fraction | float, notation: Notation, extra: int) -> Decimal:
    """The digits that a calculation must match. An exact 16 is matched as 16.0000."""
    shown = numeral(value, notation, extra)
    if shown.is_rounded:
        return Decimal(shown.decimal)
    padded = _rounded(value, notation, extra, stands_alone=True)
    forms = map(Decimal, (padded, shown.decimal or padded))
    return min(forms, key=lambda form: int(form.as_tuple().exponent))


def _rounds_to(value: Fraction, goal: Decimal) -> bool:
    half = Fraction(10) ** int(goal.as_tuple().exponent) / 2
    miss = abs(value - Fraction(goal))
    return miss < half or (miss == half and abs(value) < abs(goal))


def _told_apart(side: object, notation: Notation) -> object:
    """A side with no result to reach. Numbers that it says are unequal must look so."""
    parts = list(leaves(side))
    count = len(set(filter(_is_raw, parts))) if Symbol(" ≠ ") in parts else 0
    for extra in range(_MOST_GUARD_DIGITS):
        attempt = written(side, notation, extra)
        if len({n.ratio or Decimal(n.decimal) for n in _numerals(attempt)}) >= count:
            break
    return attempt


def _rounded(value: Fraction | float, notation: Notation, extra: int, stands_alone: bool) -> str:
    """To so many places, and to more wherever those would pass for exactly 0 or exactly 1."""
    exact = _as_fraction(value)
    spare = max(0, min(exact.numerator.bit_length(), exact.denominator.bit_length()) - _KEPT_BITS)
    near = _WIDE.divide(exact.numerator >> spare, exact.denominator >> spare)
    is_fixed = notation.decimals is not None
    places = extra + (_PLACES if notation.decimals is None else int(notation.decimals))
    power = near.adjusted() if near else 0
    if power >= 12 or power < (-max(places, 6) if is_fixed else -3):
        mantissa = _at_places(near.scaleb(-power, _WIDE), max(places - 1, 1))
        if mantissa.copy_abs() == 10:
            mantissa, power = _at_places(mantissa / 10, max(places - 1, 1)), power + 1
        return f"{mantissa:f}e{power:+03d}"
    if stands_alone and not is_fixed:
        places = max(places, places - power - 1)  # Leading zeros do not count as digits.
    while (digits := _at_places(near, places)) != near and digits in (0, 1):
        if digits == 1 and (near > 1 or places >= _NEAREST_TO_ONE):
            break
        places += 1
    return f"{digits:f}"


def _at_places(number: Decimal, places: int) -> Decimal:
    return number.quantize(Decimal(1).scaleb(-places), context=_WIDE)


def _as_fraction(value: Fraction | float) -> Fraction:
    return value if isinstance(value, Fraction) else Fraction(repr(float(value)))


def _is_raw(part: object) -> bool:
    return isinstance(part, Fraction | float)


def _numerals(part: object) -> list[Numeral]:
    return [leaf for leaf in leaves(part) if isinstance(leaf, Numeral)]


def _is_rounded(part: object) -> bool:
    """Whether it is inexact within a formula, where a fraction has no decimal beside it."""
    return any(number.is_rounded and number.ratio is None for number in _numerals(part))
