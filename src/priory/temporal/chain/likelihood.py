"""The probability of a path."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.core.arrays import Floats
from priory.temporal.chain.propagation import propagate


def path_log_probability(transition: Floats, start: Floats | None, path: NDArray[Any]) -> float:
    """The log probability of the states seen, summed over any gaps (-1).

    With no `start`, it is conditional on the first state seen.
    """
    steps = np.flatnonzero(path >= 0)
    if not len(steps):
        return 0.0
    states, lengths = path[steps], np.diff(steps)
    sources, targets = states[:-1], states[1:]
    chances = transition[sources, targets]
    gaps = np.flatnonzero(lengths > 1)
    gaps = gaps[np.argsort(lengths[gaps], kind="stable")]
    for alike in np.split(gaps, 1 + np.flatnonzero(np.diff(lengths[gaps]))) if len(gaps) else ():
        distinct, which = np.unique(sources[alike], return_inverse=True)
        onward = propagate(transition[distinct], transition, int(lengths[alike[0]]) - 1)
        chances[alike] = onward[which, targets[alike]]
    first = 1 if start is None else propagate(start, transition, int(steps[0]))[states[0]]
    with np.errstate(divide="ignore"):
        return float(np.log(first) + np.log(chances).sum())
