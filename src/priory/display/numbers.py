"""Numbers as people read them."""

from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction

_SHORT_PLACES = 12
_READABLE = 10**15  # Nobody checks a fraction with a longer top or bottom.
_ANY_SIZE = Context(prec=20, Emax=MAX_EMAX, Emin=MIN_EMIN)


def is_quantity(cell: object) -> bool:
    """Whether a cell is a number to align, as opposed to a label."""
    return isinstance(cell, float | Fraction)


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


def format_fraction(value: Fraction) -> str:
    """A decimal where that is short and exact, and otherwise the fraction with its decimal.

    >>> format_fraction(Fraction(1, 8)), format_fraction(Fraction(2, 3))
    ('0.125', '2/3 ≈ 0.6667')
    """
    ratio = f"{value} " if is_shown_as_ratio(value) else ""
    return short_decimal(value) or f"{ratio}≈ {rounded(value)}"


def is_shown_as_ratio(value: object) -> bool:
    """Whether this is a fraction that has no short decimal, and is short enough to read."""
    return (
        isinstance(value, Fraction)
        and max(abs(value.numerator), value.denominator) < _READABLE
        and short_decimal(value) is None
    )


def rounded(value: Fraction) -> str:
    """A fraction to a few digits, even beyond the range of a float."""
    if not value or 1e-300 < abs(value) < 1e300:
        return format_float(float(value))
    return f"{_ANY_SIZE.divide(value.numerator, value.denominator):.3e}"


def format_operand(value: object) -> str:
    """A term of a formula: a fraction has no decimal beside it, and is rounded if it is long."""
    if not isinstance(value, Fraction):
        return format_cell(value)
    return str(value) if is_shown_as_ratio(value) else short_decimal(value) or rounded(value)


def format_cell(cell: object) -> str:
    """Any cell but a bar, as a string. `None` is blank."""
    if isinstance(cell, float):
        return format_float(cell)
    if isinstance(cell, Fraction):
        return format_fraction(cell)
    return "" if cell is None else str(cell)
