"""Numbers as people read them."""

from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from typing import NamedTuple

_SHORT_PLACES = 12
_READABLE = 10**15  # Nobody checks a fraction with a longer top or bottom.
_ANY_SIZE = Context(prec=20, Emax=MAX_EMAX, Emin=MIN_EMIN)


class Numeral(NamedTuple):
    """A number whose digits have been chosen: a fraction, a decimal, or both."""

    ratio: Fraction | None
    decimal: str
    is_rounded: bool
    """Whether the decimal is inexact."""


def is_quantity(cell: object) -> bool:
    """Whether a cell is a number to align, as opposed to a label."""
    return isinstance(cell, float | Fraction | Numeral)


def format_float(value: float) -> str:
    """Four decimals, with more wherever those would pass for exactly 0 or exactly 1.

    >>> [format_float(x) for x in (0.28417, 1.0, 3e-7, 0.999999)]
    ['0.2842', '1.0000', '3.000e-07', '0.999999']
    """
    if value != 0 and not 1e-3 <= abs(value) < 1e12:
        return f"{value:.3e}"
    if 0.99995 <= value < 1 - 1e-12:
        return f"{value:.12f}".rstrip("0")
    return f"{value + 0.0:.4f}"


def short_decimal(value: Fraction) -> str | None:
    """The decimal that is exactly this fraction, if there is a short one."""
    scaled = value * 10**_SHORT_PLACES
    if scaled.denominator != 1 or abs(value) >= _READABLE:
        return None
    return f"{Decimal(f'{scaled.numerator}e-{_SHORT_PLACES}'):f}".rstrip("0").rstrip(".")


def is_readable(value: Fraction) -> bool:
    """Whether a fraction is short enough to read."""
    return max(abs(value.numerator), value.denominator) < _READABLE


def format_fraction(value: Fraction) -> str:
    """A decimal where that is short and exact, and otherwise the fraction with its decimal.

    >>> format_fraction(Fraction(1, 8)), format_fraction(Fraction(2, 3))
    ('0.125', '2/3 ≈ 0.6667')
    """
    return format_cell(_numeral(value))


def format_operand(value: object) -> str:
    """A term of a formula: a fraction has no decimal beside it, and is rounded if it is long."""
    value = _numeral(value) if isinstance(value, Fraction) else value
    return str(value.ratio or value.decimal) if isinstance(value, Numeral) else format_cell(value)


def format_cell(cell: object) -> str:
    """Any cell but a bar, as a string. `None` is blank."""
    if isinstance(cell, float):
        return format_float(cell)
    if isinstance(cell, Fraction):
        return format_fraction(cell)
    if isinstance(cell, Numeral):
        return f"{cell.ratio or ''} {'≈ ' * cell.is_rounded}{cell.decimal}".strip()
    return "" if cell is None else str(cell)


def _numeral(value: Fraction) -> Numeral:
    if decimal := short_decimal(value):
        return Numeral(None, decimal, False)
    if 1e-300 < abs(value) < 1e300:
        return Numeral(value if is_readable(value) else None, format_float(float(value)), True)
    return Numeral(None, f"{_ANY_SIZE.divide(value.numerator, value.denominator):.3e}", True)


def counted(count: float) -> object:
    """A number of cases as a cell, aligned as numbers are."""
    return Numeral(None, f"{count:,.0f}", False) if count == round(count) else count
