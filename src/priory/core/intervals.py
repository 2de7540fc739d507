"""States that are intervals, such as "[3.5, 7)", so that a raw number finds its state."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from priory.runtime.arrays import Floats, Ints

_END = r"\s*([+-]?(?:inf|(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?))\s*"
_INTERVAL = re.compile(rf"\s*([\[(]){_END},{_END}([\])])\s*", re.IGNORECASE)


class Intervals(NamedTuple):
    """The number line cut into stretches, each of which belongs to one state or to none."""

    cuts: Floats
    """Ascending. A cut belongs to the stretch above it."""
    owners: Ints
    """The position of each stretch's state, or -1."""

    def locate(self, numbers: Any) -> NDArray[np.int64]:
        """The position of each number's state, or -1."""
        found: Ints = self.owners[self.cuts.searchsorted(numbers, side="right")]
        return found


def read_intervals(labels: Sequence[object]) -> Intervals | None:
    """The labels as intervals, if all of them are and no two overlap."""
    spans = []
    for position, label in enumerate(labels):
        parts = _INTERVAL.fullmatch(label) if isinstance(label, str) else None
        if not parts:
            return None
        low, high = float(parts[2]), float(parts[3])
        low = math.nextafter(low, math.inf) if parts[1] == "(" else low
        high = math.nextafter(high, math.inf) if parts[4] == "]" else high
        spans.append((low, high, position))
    spans.sort()
    cuts = [end for low, high, _ in spans for end in (low, high)]
    if not cuts or any(first > second for first, second in pairwise(cuts)):
        return None
    owners = [-1, *(owner for *_, position in spans for owner in (position, -1))]
    return Intervals(np.array(cuts), np.array(owners))


def interval_labels(edges: Sequence[float]) -> list[str]:
    """The states that ascending edges cut the whole line into, with every digit.

    >>> interval_labels([3.5, 7])
    ['(-inf, 3.5)', '[3.5, 7)', '[7, inf)']
    """
    ends = ["-inf", *(repr(float(edge) + 0.0).removesuffix(".0") for edge in edges), "inf"]
    return [f"{'(' if low == '-inf' else '['}{low}, {high})" for low, high in pairwise(ends)]
