"""A range of numbers, as an event or a finding."""

import math
from dataclasses import dataclass

from priory.core.numbers import read_number
from priory.runtime.errors import ModelError


@dataclass(frozen=True, init=False, repr=False)
class Between:
    """The numbers from `low` up to but not including `high`. None is no end.

    It is an event or a finding on a variable whose states are bins or numbers. An end inside a
    bin takes that share of the bin's width.
    """

    low: float
    high: float

    def __init__(self, low: float | None = None, high: float | None = None) -> None:
        object.__setattr__(self, "low", _end(low, -math.inf))
        object.__setattr__(self, "high", _end(high, math.inf))
        if self.low >= self.high:
            raise ModelError(f"{self} holds no number. Give the lower end first.")

    def __repr__(self) -> str:
        ends = (None if math.isinf(end) else end for end in (self.low, self.high))
        return f"Between({', '.join(repr(end).removesuffix('.0') for end in ends)})"


def _end(end: float | None, unbounded: float) -> float:
    if end is None or end == unbounded:
        return unbounded
    return float(read_number(end, "An end of Between"))
