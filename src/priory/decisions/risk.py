"""Attitudes to risk: increasing functions of the total."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from priory.core.numbers import read_number
from priory.runtime.arrays import Floats
from priory.runtime.errors import ModelError, PrioryError

UtilityFunction = Callable[[float], float]


@dataclass(frozen=True)
class Exponential:
    """u(x) = 1 - exp(-x / risk_tolerance): the same aversion to risk at any wealth.

    Choices are made on certainty equivalents, which no sum of money overflows.

    Args:
        risk_tolerance: In the units of the total; the smaller, the more averse. A negative one
            seeks risk, and the sign of u is turned so that it still increases.
    """

    risk_tolerance: float

    def __post_init__(self) -> None:
        _keep_number(self, "risk_tolerance")
        if abs(self.risk_tolerance) < 1e-300:
            raise ModelError("The risk tolerance cannot be 0. Leave out utility= to be neutral.")

    def __call__(self, total: float) -> float:
        """The utility of a total, which is infinite if it is beyond the range of a float."""
        try:
            utility = -math.expm1(-total / self.risk_tolerance)
        except OverflowError:
            utility = -math.inf
        return utility if self.risk_tolerance > 0 else -utility


@dataclass(frozen=True)
class Logarithmic:
    """u(x) = ln(wealth + x): aversion to risk that falls as wealth grows.

    `wealth` is what one has beforehand. With any total that can occur, it must stay above 0.
    """

    wealth: float = 0

    def __post_init__(self) -> None:
        _keep_number(self, "wealth")

    def __call__(self, total: float) -> float:
        """The utility of a total."""
        if self.wealth + total <= 0:
            raise _ruin(self, total)
        return math.log(self.wealth + total)


@dataclass(frozen=True)
class Power:
    """u(x) = (wealth + x) ** exponent.

    Args:
        exponent: Averse to risk below 1, and seeking it above. If it is negative, the sign of u is
            turned so that it still increases.
        wealth: What one has beforehand, in the units of the total.
    """

    exponent: float
    wealth: float = 0

    def __post_init__(self) -> None:
        _keep_number(self, "exponent")
        _keep_number(self, "wealth")
        if self.exponent == 0:
            raise ModelError("The exponent cannot be 0. Its limit is Logarithmic(wealth=...).")

    def __call__(self, total: float) -> float:
        """The utility of a total."""
        fortune = self.wealth + total
        if fortune < 0 or (fortune == 0 and self.exponent < 0):
            raise _ruin(self, total)
        return math.copysign(math.pow(fortune, self.exponent), self.exponent)


def utility_of(utility: UtilityFunction, total: float) -> float:
    """A function's value at a total, which must be a finite number."""
    if not callable(utility):
        raise ModelError(
            f"A utility is a function of the total, such as Exponential(500), not {utility!r}."
        )
    try:
        with np.errstate(all="ignore"):
            value = float(utility(total))
    except PrioryError:
        raise
    except (ArithmeticError, TypeError, ValueError) as fault:
        reason = str(fault)
    else:
        if abs(value) < 1e300:
            return value
        reason = f"it gives {value}"
    raise ModelError(
        f"The utility function fails at the total {total:g} ({reason}). "
        "It must give a finite number for every total that can occur."
    )


def utilities_of(utility: UtilityFunction, totals: Floats) -> Floats:
    """A function's values at ascending totals, over which it must not fall."""
    values = np.array([utility_of(utility, total) for total in totals.tolist()])
    falls = np.flatnonzero(np.diff(values) < -1e-14 * np.abs(values[1:]))
    if len(falls):
        low, high = totals[falls[0] : falls[0] + 2]
        raise ModelError(
            f"The utility function must increase, but it is lower at {high:g} than at {low:g}."
        )
    return values


def sure_total(utility: UtilityFunction, totals: Floats, values: Floats, level: float) -> float:
    """The least total whose utility is `level`, from the function's `values` at `totals`."""
    above = min(int(np.searchsorted(values, level)), len(values) - 1)
    if above == 0 or values[above] <= level:
        return float(totals[above])
    low, high = totals[above - 1 : above + 1].tolist()
    return boundary(lambda total: utility_of(utility, total) < level, low, high)


def boundary(holds: Callable[[float], bool], low: float, high: float) -> float:
    """Where a condition that holds at `low` and not at `high` stops holding, by bisection."""
    for _ in range(200):
        middle = (low + high) / 2
        if middle in (low, high):
            break
        low, high = (middle, high) if holds(middle) else (low, middle)
    return high


def _keep_number(attitude: object, field: str) -> None:
    number = read_number(getattr(attitude, field), f"The {field.replace('_', ' ')}")
    object.__setattr__(attitude, field, float(number))


def _ruin(attitude: object, total: float) -> ModelError:
    return ModelError(
        f"{attitude!r} has no value at the total {total:g}, which can occur. "
        f"Give wealth= above {0 - total:g}."
    )
