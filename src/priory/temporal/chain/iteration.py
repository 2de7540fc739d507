"""Long-run answers by repeated steps, for large chains that mix too well to be reduced.

In such a chain, taking states out soon links every state to every other. Nothing here subtracts,
and an answer is given only with evidence that each entry has settled.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from priory.runtime.arrays import Floats
from priory.temporal.moves import Moves, as_sparse, with_entries

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Estimates = Iterator[tuple[Floats, float]]
"""An answer every few steps, and its greatest relative error."""

_ACCURACY = 1e-12
_STEPS_A_CHECK = 10
_STAY = 0.2  # A chain that sometimes stays has no period.


def settled(estimates: Estimates, steps: int) -> Floats | None:
    """The answer, unless its error shrinks too slowly to be gone in this many steps."""
    checks = steps // _STEPS_A_CHECK
    with np.errstate(all="ignore"):
        for check, (estimate, error) in zip(range(checks), estimates, strict=False):
            if error <= _ACCURACY:
                return estimate
            if check > checks / 8 and not error <= 100 * _ACCURACY ** (check / checks):
                break
    return None


def stationary_estimates(inner: "csr_array") -> Estimates:
    """Two runs from unlike starts. Where parts of a chain seldom meet, they go on disagreeing."""
    size = inner.shape[0]
    jumps, leaving = _jumps(inner, np.zeros(size))
    into = as_sparse(jumps.T)
    flows = np.column_stack([np.ones(size), np.random.default_rng(0).lognormal(0, 2, size)])
    while True:
        for _ in range(_STEPS_A_CHECK):
            flows = into @ flows
        one, other = (flow / flow.sum() for flow in flows.T)
        weights = one * (leaving.min() / leaving)
        yield weights / weights.sum(), float(np.max(np.abs(one - other) / (one + other)))


def total_estimates(inner: "csr_array", exits: Floats, gains: Floats) -> Estimates:
    """From each state, the expected sum of each column of `gains` until the chain exits.

    What is still to be gained is the chance of not having left, times a rate that lies between the
    least and the greatest of a step's gain over its chance of an exit (after MacQueen, 1966).
    """
    jumps, leaving = _jumps(inner, exits)
    steps = np.column_stack([gains, exits, exits]) * ((1 - _STAY) / leaving[:, None])
    steps[:, -1] = 1
    totals, reached = np.zeros(gains.shape), -1
    while True:
        for _ in range(_STEPS_A_CHECK):
            totals += steps[:, :-2]
            steps = jumps @ steps
        rates, staying = steps[:, :-2] / steps[:, -2:-1], steps[:, -1:]
        least, most = np.fmin.reduce(rates), np.fmax.reduce(rates)
        estimate, is_gained = totals + staying * least, totals > 0
        error = (staying * (most - least) / estimate)[is_gained].max(initial=0)
        before, reached = reached, int(np.count_nonzero(is_gained))
        yield estimate, float(error) if reached == before else np.inf


def _jumps(inner: "csr_array", exits: Floats) -> tuple["csr_array", Floats]:
    """The chain in which every state is equally slow to leave, and each one's own chance of it."""
    from scipy.sparse import eye_array

    moves = Moves.of(inner)
    sources = moves.sources
    away = np.where(sources == moves.targets, 0, moves.chances)
    leaving = np.bincount(sources, away, moves.size) + exits
    jumps = with_entries(inner, (1 - _STAY) * away / leaving[sources])
    return as_sparse(jumps + _STAY * eye_array(moves.size)), leaving
