"""Positive numbers that never underflow: a mantissa times `UNIT` to the power of a depth.

Unlike logarithms they keep every digit, and adding them takes no exponential. A depth is a whole
number held as a float. An infinite depth means 0, whatever the mantissa.
"""

import math
from typing import NamedTuple

import numpy as np

from priory.runtime.arrays import Floats
from priory.runtime.kernel import inlined

_BITS = 200  # A product of four mantissas is still a float.
UNIT = 2.0**-_BITS
LOG_UNIT = -_BITS * math.log(2)

_PAST_FLOATS = 8  # No quotient of mantissas shows in a float from this far down.
_DEEPEST = 6.0
_POWERS = np.append(UNIT ** np.arange(-2, _DEEPEST), 0)


class Wide(NamedTuple):
    """An array of such numbers, whose mantissas lie between `UNIT` and 1."""

    mantissas: Floats
    depths: Floats

    @classmethod
    def of(cls, values: Floats) -> "Wide":
        """Exactly these numbers, none of which is much over 1."""
        depths = np.maximum(-np.frexp(values)[1] // _BITS, 0)
        return cls(np.ldexp(values, _BITS * depths), np.where(values > 0, depths, np.inf))

    @classmethod
    def of_logs(cls, logs: Floats) -> "Wide":
        """The numbers that have these logarithms, none of which is positive."""
        depths = np.floor(logs * (1 / LOG_UNIT))
        with np.errstate(invalid="ignore"):
            rest = depths * -LOG_UNIT
            rest += logs
        # What is left of a vast logarithm is only rounding, and of an infinite one, NaN.
        np.fmin(np.fmax(rest, LOG_UNIT, out=rest), 0, out=rest)
        return cls(np.exp(rest, out=rest), depths)

    @classmethod
    def zeros(cls, shape: int | tuple[int, ...]) -> "Wide":
        """An array of 0."""
        return cls(np.zeros(shape), np.full(shape, np.inf))

    def floats(self, depth: Floats | float = 0.0) -> Floats:
        """The nearest floats, after dividing by `UNIT` to the power `depth`."""
        powers = np.clip(depth - self.depths, -_PAST_FLOATS, _PAST_FLOATS).astype(np.int32)
        with np.errstate(over="ignore", under="ignore"):
            values: Floats = np.ldexp(self.mantissas, _BITS * powers)
        return values


@inlined
def plus(mantissa: float, depth: float, other: float, other_depth: float) -> tuple[float, float]:
    """The sum of two numbers, each of which may be a product of two that is not yet `tidied`."""
    if depth == other_depth:
        return mantissa + other, depth
    if other_depth < depth:
        mantissa, depth, other, other_depth = other, other_depth, mantissa, depth
    apart = other_depth - depth
    return mantissa + other * (UNIT if apart == 1 else UNIT * UNIT if apart == 2 else 0.0), depth


@inlined
def tidied(mantissa: float, depth: float) -> tuple[float, float]:
    """The same number, with its mantissa between `UNIT` and 1."""
    while 0 < mantissa < UNIT:
        mantissa, depth = mantissa * (1 / UNIT), depth + 1
    while mantissa > 1:
        mantissa, depth = mantissa * UNIT, depth - 1
    return mantissa, depth


@inlined
def as_float(mantissa: float, depth: float) -> float:
    """The float for a number whose depth is -2 or more; 0 if that is below 1e-300 or so."""
    place = max(depth, -2.0) if depth < _DEEPEST else _DEEPEST  # Vast depths have lost digits.
    power: float = _POWERS[np.uint64(int(place) + 2)]
    return mantissa * power
