"""Numbers as they were typed: a decimal is exactly that decimal, and a fraction stays one."""

import math
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from priory.core.labels import plain
from priory.runtime.arrays import Floats, Numbers
from priory.runtime.errors import ModelError

Number = float | Fraction

LARGEST = 1e150
"""The most that a continuous value may be, so that its square does not overflow."""

_DECIMALS = Context(prec=40)


def read_number(value: object, where: str) -> Number:
    """A finite number, from a number or from text such as "0.25" or "1/3"."""
    if type(value) is float and math.isfinite(value):
        return value
    value = plain(value)
    if isinstance(value, int | float | Fraction | Decimal | str) and not isinstance(value, bool):
        is_fraction = isinstance(value, Fraction) or (isinstance(value, str) and "/" in value)
        try:
            number = Fraction(value) if is_fraction else float(value)
            if math.isfinite(number):
                return number
        except (ValueError, ZeroDivisionError, OverflowError):
            pass
    raise ModelError(f"{where}: {value!r} is not a finite number.")


def read_numbers(values: Any, where: str) -> Numbers:
    """A new array of finite numbers: all fractions if any was one, and otherwise float64."""
    try:
        array = np.array(values, order="C")
    except ValueError:
        raise ModelError(f"{where}: the rows are not all of one length.") from None
    if array.dtype.kind in "fiub":
        if np.count_nonzero(np.isfinite(array)) < array.size:
            read_number(array[~np.isfinite(array)].flat[0], where)
        return array.astype(np.float64, copy=False)
    numbers = [read_number(value, where) for value in np.array(values, object).flat]
    if any(isinstance(number, Fraction) for number in numbers):
        return np.array([exact(number) for number in numbers], object).reshape(array.shape)
    return np.array(numbers, np.float64).reshape(array.shape)


def read_count(value: object, what: str, least: int = 0) -> int:
    """A whole number, such as how many draws or steps."""
    value = plain(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, int) or isinstance(value, bool) or value < least:
        raise ModelError(f"{what} must be a whole number, at least {least}, not {value!r}.")
    return value


def exact(number: Number) -> Fraction:
    """The fraction that a number was meant as.

    >>> exact(0.1), exact(1 / 3)
    (Fraction(1, 10), Fraction(1, 3))
    """
    if isinstance(number, Fraction):
        return number
    number = float(number)
    if float(f"{number:.14g}") != number:  # Too many digits to have been typed.
        simple = Fraction(number).limit_denominator(10**6)
        if float(simple) == number:
            return simple
    return Fraction(repr(number))


def exact_array(numbers: Numbers) -> Numbers:
    """The fractions that an array of numbers was meant as."""
    return np.array([exact(number) for number in numbers.flat], object).reshape(numbers.shape)


def floats(numbers: Numbers) -> Floats:
    """The numbers as float64, with no copy if they are already."""
    return np.asarray(numbers, np.float64)


def complement(probability: Number) -> Number:
    """One minus a probability, as it would have been typed: 0.05 for 0.95."""
    if isinstance(probability, Fraction):
        return 1 - probability
    if float(f"{probability:.14g}") != probability:
        return float(1 - exact(probability))
    return float(_DECIMALS.subtract(1, Decimal(repr(probability))))


def read_amount(value: object, name: str) -> float:
    """A number that is not negative."""
    amount = float(read_number(value, name))
    if not 0 <= amount <= 1e100:
        raise ModelError(f"{name} must be a number from 0 to 1e100, not {value!r}.")
    return amount
