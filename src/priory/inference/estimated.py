"""A number that says how far it can be trusted."""

import math
from typing import Any

from priory.display.numbers import format_float


class EstimatedNumber(float):
    """A float with a `standard_error`, and `bounds` on the truth. It shows the error if it has one.

    >>> EstimatedNumber(0.25, 0.01)
    0.25 ± 0.01
    """

    __slots__ = ("bounds", "standard_error")

    bounds: tuple[float, float]
    standard_error: float

    def __new__(
        cls, value: float, standard_error: float, bounds: tuple[float, float] | None = None
    ) -> "EstimatedNumber":
        """With no bounds, nothing is ruled out."""
        number = super().__new__(cls, value)
        number.standard_error = float(standard_error)
        number.bounds = bounds or (-math.inf, math.inf)
        return number

    @classmethod
    def of(cls, number: float) -> "EstimatedNumber":
        """The number itself, or a plain float as one that is exact."""
        return number if isinstance(number, cls) else cls(number, 0.0, (number, number))

    def __repr__(self) -> str:
        return log_with_error(self) if self.standard_error else float.__repr__(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (float(self), self.standard_error, self.bounds)


def log_ratio(above: float, below: float, most: float = math.inf) -> float:
    """The difference of two independent logarithms, which is known to be at most `most`."""
    value = min(above - below, most)
    if type(above) is not EstimatedNumber and type(below) is not EstimatedNumber:
        return value
    one, other = EstimatedNumber.of(above), EstimatedNumber.of(below)
    bounds = min(one.bounds[0] - other.bounds[1], most), min(one.bounds[1] - other.bounds[0], most)
    return EstimatedNumber(value, math.hypot(one.standard_error, other.standard_error), bounds)


def exponential(log: float) -> float:
    """A number from its logarithm. It can underflow to 0, or be infinite."""
    value = math.exp(log) if log < 709 else math.inf
    if not isinstance(log, EstimatedNumber):
        return value
    low, high = map(exponential, log.bounds)
    return EstimatedNumber(value, log.standard_error and value * log.standard_error, (low, high))


def with_error(number: float) -> str:
    """A probability in a sentence, with its standard error if it has one."""
    error = EstimatedNumber.of(number).standard_error
    return format_float(float(number)) + (f" ± {error:.2g}" if error else "")


def log_with_error(log: float) -> str:
    """A number to six figures, as suits a logarithm, with its standard error if it has one."""
    error = EstimatedNumber.of(log).standard_error
    return f"{log:.6g}" + (f" ± {error:.2g}" if error else "")
