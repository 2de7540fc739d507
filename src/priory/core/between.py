"""A range of numbers, as an event or a finding."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from priory.core.labels import number_key
from priory.core.numbers import read_number
from priory.core.variable import Variable
from priory.runtime.arrays import Flags, Floats
from priory.runtime.errors import ModelError
from priory.runtime.wording import listing


@dataclass(frozen=True, init=False, repr=False)
class Between:
    """The numbers from `low` up to but not including `high`. None is no end.

    It is an event or a finding on a continuous variable, or on one whose states are bins or
    numbers. An end inside a bin takes that share of the bin's width.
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


class Shares(np.ndarray[Any, np.dtype[np.float64]]):
    """The share of each bin that lies in a range, where an end of that is inside a bin."""

    between: Between

    def __reduce__(self) -> tuple[Any, ...]:
        return _with_range, (np.array(self), self.between)

    def __array_wrap__(self, array: Any, context: Any = None, is_scalar: bool = False) -> Any:
        return array[()] if is_scalar else np.asarray(array)  # Arithmetic gives plain weights.


def states_between(variable: Variable, between: Between) -> Flags | Shares:
    """Which of a variable's states are in a range or, if some are only partly so, how far."""
    labels = variable.labels
    if not labels.intervals:
        numbers = [number_key(state) for state in variable.states]
        if None in numbers:
            raise ModelError(
                f"{between} needs a variable whose states are bins or numbers, and those of "
                f"{variable.name} are {listing(variable.states)}. Give a set of states."
            )
        return np.array([between.low <= float(n or 0) < between.high for n in numbers])
    cuts, owners = labels.intervals
    shares = np.zeros(len(variable))
    for state, (low, high) in zip(owners[1::2], cuts.reshape(-1, 2).tolist(), strict=True):
        shares[state] = share = _share(between, low, high)
        if math.isnan(share):
            edges = dict.fromkeys(f"{cut:.15g}" for cut in cuts if abs(cut) < 1e308)
            raise ModelError(
                f"An end of {between} is inside {variable.states[state]}, a bin of "
                f"{variable.name} that has no width to share. Use None or, for that end, a "
                f"number within the edges: {listing(edges, 20)}."
            )
    return _with_range(shares, between) if (shares % 1).any() else shares > 0


def overlap(variable: Variable, one: Between, other: Between) -> Flags | Shares:
    """As `states_between`, for the numbers in both ranges."""
    low, high = max(one.low, other.low), min(one.high, other.high)
    if low >= high:
        return np.zeros(len(variable), bool)
    return states_between(variable, Between(low, high))


def _share(between: Between, low: float, high: float) -> float:
    """How much of a bin is in the range, or NaN if that cannot be told."""
    if math.nextafter(low, math.inf) >= high:  # It is one number.
        return float(between.low <= low < between.high)
    # An open end lies one float from the number that names it.
    inner_low, inner_high = math.nextafter(low, math.inf), math.nextafter(high, -math.inf)
    if between.high <= inner_low or between.low >= inner_high:
        return 0.0
    if between.low <= inner_low and between.high >= inner_high:
        return 1.0
    if max(abs(low), abs(high)) > 1e308:
        return math.nan
    return (min(between.high, high) - max(between.low, low)) / (high - low)


def _with_range(shares: Floats, between: Between) -> Shares:
    marked = shares.view(Shares)
    marked.between = between
    return marked
