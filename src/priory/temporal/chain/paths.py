"""Where a chain is after some steps, the probability of a path with gaps, and the moves in one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from priory.runtime.arrays import Floats, Ints, Numbers

_PRODUCTS_PER_STATE = 0.25  # A squaring costs about this many vector products for each state.


def propagate(start: Numbers, transition: Numbers, steps: int) -> Numbers:
    """`start`, or each of its rows, times the matrix to the power `steps`.

    Floats and fractions both serve. Long runs square the matrix, and normalise its rows each time,
    because an error in their sums would double with every squaring.
    """
    while steps > max(4, _PRODUCTS_PER_STATE * len(transition)):
        steps, is_odd = divmod(steps, 2)
        if is_odd:
            start = start @ transition
        transition = transition @ transition
        transition /= transition.sum(axis=1, keepdims=True)
    for _ in range(steps):
        start = start @ transition
    distribution: Numbers = start / start.sum(axis=-1, keepdims=True)
    return distribution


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


def count_moves(codes: NDArray[Any], bounds: Ints, size: int) -> Ints:
    """How often each state is seen right after each. No move crosses a gap, or between paths."""
    padded = np.insert(codes.astype(np.int64), bounds[1:], -1) + 1
    pairs = np.bincount(padded[:-1] * (size + 1) + padded[1:], minlength=(size + 1) ** 2)
    return pairs.reshape(size + 1, size + 1)[1:, 1:]
