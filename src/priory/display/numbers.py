"""Numbers as people read them."""

from decimal import Decimal
from fractions import Fraction

_SHORT_PLACES = 12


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
    if scaled.denominator != 1:
        return None
    return f"{Decimal(f'{scaled.numerator}e-{_SHORT_PLACES}'):f}".rstrip("0").rstrip(".")


def format_fraction(value: Fraction) -> str:
    """A decimal where that is short and exact, and otherwise the fraction with its decimal.

    >>> format_fraction(Fraction(1, 8)), format_fraction(Fraction(2, 3))
    ('0.125', '2/3 ≈ 0.6667')
    """
    return short_decimal(value) or f"{value} ≈ {format_float(float(value))}"


def format_cell(cell: object) -> str:
    """Any cell but a bar, as a string. `None` is blank."""
    if isinstance(cell, float):
        return format_float(cell)
    if isinstance(cell, Fraction):
        return format_fraction(cell)
    return "" if cell is None else str(cell)


def format_count(count: float) -> str:
    """A count with thousands separators, or as a power of ten once it is too long to read."""
    return f"{round(count):,}" if count < 1e15 else f"{Decimal(count):.2e}"


def format_bytes(size: float) -> str:
    """A size in memory.

    >>> format_bytes(1_500_000)
    '1.5 MB'
    """
    for power, unit in enumerate(("bytes", "kB", "MB", "GB", "TB", "PB")):
        if size < 999.5 * 1000**power:
            return f"{size / 1000**power:.3g} {unit}"
    return f"{format_count(size)} bytes"
