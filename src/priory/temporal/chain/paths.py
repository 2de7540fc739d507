"""Where a chain is after some steps, and the probability of paths with gaps."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from priory.core.variable import Variable
from priory.runtime.arrays import Floats, Ints, Numbers, logarithm, starts
from priory.runtime.errors import TooLarge
from priory.runtime.settings import require_memory
from priory.temporal.hmm.arrays import HMMArrays
from priory.temporal.hmm.forward_backward import log_likelihood
from priory.temporal.hmm.sensors.sets import revealing_sensor
from priory.temporal.moves import MOST_DENSE, Matrix, as_sparse
from priory.temporal.readings import Readings

_PRODUCTS_PER_STATE = 0.25  # A squaring costs about this many vector products for each state.
_MOST_WORK = 2e10
_STEPS_A_CHECK = 1_000
_SETTLED = 1e-11
_SAFE = 1e-250  # A chance this large has lost nothing to underflow on the way.


def propagate(start: Numbers, transition: Numbers, steps: int) -> Numbers:
    """`start`, or each of its rows, times the matrix to the power `steps`.

    Floats and fractions both serve. Long runs square the matrix, and normalise its rows each time,
    because an error in their sums would double with every squaring.
    """
    while steps > max(4, _PRODUCTS_PER_STATE * len(transition)):
        steps, is_odd = divmod(steps, 2)
        if is_odd:
            start = start @ transition
        transition = _squared(transition)
    for _ in range(steps):
        start = start @ transition
    distribution: Numbers = start / start.sum(axis=-1, keepdims=True)
    return distribution


def after(
    start: Floats, transition: Matrix, steps: int, limit: Callable[[Floats], Floats]
) -> Floats:
    """The distribution some steps on. `limit` gives the stationary one that is nearest another."""
    if isinstance(transition, np.ndarray):
        return propagate(start, transition, steps)
    size = len(start)
    if size <= 4 * MOST_DENSE and 50 * steps * transition.nnz > size**3:
        return propagate(start, transition.toarray(), steps)
    into = as_sparse(transition.T)
    for step in range(1, steps + 1):
        start = into @ start
        if step % _STEPS_A_CHECK == 0 and steps - step > 10 * _STEPS_A_CHECK:
            # No step takes a distribution further from one that is stationary.
            if np.abs(start - (end := limit(start))).sum() < _SETTLED:
                return np.asarray(end / end.sum())
            if step * into.nnz > _MOST_WORK / 4 and steps * into.nnz > _MOST_WORK:
                raise TooLarge(
                    f"After {step:,} steps this chain has not settled, and {steps:,} are too many "
                    f"to follow: steps times moves may be {_MOST_WORK:,.0f}. Ask for fewer, or for "
                    "its stationary distributions."
                )
    distribution: Floats = start / start.sum()
    return distribution


class Hops(NamedTuple):
    """Each different way that one state was seen after another, the shortest first."""

    lengths: Ints
    """The steps between the two, which is 1 unless there is a gap."""
    sources: Ints
    targets: Ints
    counts: Ints

    @classmethod
    def of(cls, paths: Readings, size: int) -> "Hops":
        """Those of some paths through this many states. None runs from one path to the next."""
        steps = np.flatnonzero(paths.values[0] >= 0)
        states, lengths = paths.values[0][steps].astype(np.int64), np.diff(steps)
        crossings = steps.searchsorted(paths.bounds[1:-1]) - 1
        lengths[crossings[(crossings >= 0) & (crossings < len(lengths))]] = 0
        keys = (lengths * size + states[:-1]) * size + states[1:]
        if keys.max(initial=0) < 4 * len(keys):
            counts = np.bincount(keys)
            keys, counts = np.flatnonzero(counts), counts[counts > 0]
        else:
            keys, counts = np.unique(keys, return_counts=True)
        return cls(keys // size**2, keys // size % size, keys % size, counts).where(keys >= size**2)

    def where(self, chosen: Any) -> "Hops":
        """Some of them."""
        return Hops(*(part[chosen] for part in self))

    def by_length(self) -> list["Hops"]:
        """Those of each length."""
        edges = [0, *(1 + np.flatnonzero(np.diff(self.lengths))), len(self.lengths)]
        return [self.where(slice(a, b)) for a, b in pairwise(edges) if a < b]


class Bridges:
    """The ways across hops. A dense matrix crosses a long one by its repeated squares."""

    def __init__(self, transition: Matrix) -> None:
        self._powers: list[Any] = [transition]
        self._is_dense = isinstance(transition, np.ndarray)

    def chances(self, hops: Hops) -> Floats:
        """The probability of each hop."""
        parts = [self._cross(alike)[0] for alike in hops.by_length()]
        return np.concatenate([np.zeros(0), *parts])

    def expected_moves(self, hops: Hops) -> tuple[Any, float]:
        """How often each move is expected to have been made, and the hops' log probability.

        That is each entry of the matrix times the logarithm's derivative by it.
        """
        slopes: dict[int, Any] = {}
        log_probability = 0.0
        for alike in hops.by_length():
            chances, rows, stages = self._cross(alike)
            log_probability += float(alike.counts @ logarithm(chances))
            weights = alike.counts / np.maximum(chances, _SAFE)
            back = self._matrix(weights, rows, alike.targets)
            for power, reached in reversed(stages):
                slopes[power] = reached.T @ back + slopes.get(power, 0)
                back = back @ self._powers[power].T
        for power in reversed(range(max(slopes))):
            root, above = self._powers[power].T, slopes[power + 1]
            slopes[power] = above @ root + root @ above + slopes.get(power, 0)
        return self._powers[0] * slopes[0], log_probability

    def _cross(self, alike: Hops) -> tuple[Floats, Ints, list[tuple[int, Any]]]:
        """The chances of hops of one length, the row of each, and what went into each product."""
        sources, rows = np.unique(alike.sources, return_inverse=True)
        length, stages, held = int(alike.lengths[0]), [], 0
        reached = self._matrix(np.ones(len(sources)), np.arange(len(sources)), sources)
        bits = [bit for bit in range(length.bit_length()) if length >> bit & 1]
        for power in bits if self._is_dense else [0] * length:
            while len(self._powers) <= power:
                self._powers.append(_squared(self._powers[-1]))
            held += reached.size
            require_memory(48 * held, f"Crossing a gap of {length - 1:,} steps")
            stages.append((power, reached))
            is_first = len(stages) == 1
            reached = self._powers[power][sources] if is_first else reached @ self._powers[power]
        return reached[rows, alike.targets], rows, stages

    def _matrix(self, entries: Floats, rows: Ints, columns: Ints) -> Any:
        shape = int(rows[-1]) + 1, self._powers[0].shape[0]
        if not self._is_dense:
            return as_sparse((entries, (rows, columns)), shape)
        matrix = np.zeros(shape)
        matrix[rows, columns] = entries
        return matrix


def log_probability(
    state: Variable, transition: Matrix, start: Floats | None, paths: Readings
) -> float:
    """Of the states seen, summed over any gaps. With no `start`, given each path's first."""
    hops = Hops.of(paths, len(state))
    chances = Bridges(transition).chances(hops)
    is_faint = (chances < _SAFE) & (hops.lengths > 1)
    total = float(hops.counts[~is_faint] @ logarithm(chances[~is_faint]))

    def from_start(first: Floats, waits: Ints, targets: Ints) -> float:
        """Of seeing each target after its wait, by the sweep that never underflows."""
        bounds = starts(waits + 1)
        codes = np.full(bounds[-1], -1)
        codes[bounds[1:] - 1] = targets
        model = HMMArrays(state, first, transition, [revealing_sensor(state)])
        return log_likelihood(model, paths._replace(values=(codes,), bounds=bounds))

    for length, source, target, count in zip(*hops.where(is_faint), strict=True):
        if total > -math.inf:
            certain = (np.arange(len(state)) == source).astype(float)
            total += int(count) * from_start(certain, np.array([length]), np.array([target]))
    if start is not None:
        steps = first_and_last_seen(paths)[0]
        waits = steps - paths.bounds[paths.bounds.searchsorted(steps, side="right") - 1]
        firsts, is_late = paths.values[0][steps], waits > 0
        total += float(logarithm(start[firsts[~is_late]]).sum())
        if is_late.any():
            total += from_start(start, waits[is_late], firsts[is_late])
    return total


def first_and_last_seen(paths: Readings) -> tuple[Ints, Ints]:
    """The first step at which a state is seen, and the last, in each path that shows any."""
    steps = np.flatnonzero(paths.values[0] >= 0)
    edges = np.unique(steps.searchsorted(paths.bounds))
    return steps[edges[:-1]], steps[edges[1:] - 1]


def _squared(transition: Numbers) -> Numbers:
    square: Numbers = transition @ transition
    square /= square.sum(axis=1, keepdims=True)
    return square
