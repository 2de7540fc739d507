"""Where a chain goes in the long run: stationary distributions, and hitting chances and times."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from priory.runtime.arrays import Floats, Ints, Numbers
from priory.runtime.errors import TooLarge
from priory.runtime.settings import require_memory
from priory.temporal.chain.classes import Reach
from priory.temporal.chain.iteration import (
    Estimates,
    settled,
    stationary_estimates,
    total_estimates,
)
from priory.temporal.chain.reduction import dense_stationary, dense_totals
from priory.temporal.chain.sparse_reduction import Reduction
from priory.temporal.moves import MOST_DENSE, Matrix, as_sparse, is_worth_thinning

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_FILLED = 8_000  # States of a sparse chain that may be reduced as a dense one.
_DENSE_SPEED = 150  # Multiply-adds of a dense reduction in the time of one of a sparse one.
_MOST_WORK = 3e10
_FIRST_STEPS = 1_000


def stationary(transition: "Matrix | Numbers", members: Ints) -> Numbers:
    """The one distribution on a closed class that a step leaves unchanged; floats or fractions."""
    inner = _among(transition, members)
    distribution = np.zeros(transition.shape[0], inner.dtype)
    distribution[members] = _solve(
        inner, dense_stationary, Reduction.stationary, stationary_estimates
    )
    return distribution


def hitting_probabilities(transition: Matrix, goals: Sequence[Ints]) -> Floats:
    """From each state, the chance of entering each of these disjoint sets before any other."""
    size, ends = transition.shape[0], np.concatenate(goals)
    require_memory(32 * size * len(goals), f"A table of {size:,} states by {len(goals):,} ends")
    leads = Reach(transition).leading_to(ends)
    chances = np.zeros((size, len(goals)))
    for position, goal in enumerate(goals):
        chances[goal, position] = 1
    on_the_way = np.setdiff1d(np.flatnonzero(leads), ends)
    chances[on_the_way] = _totals(transition, on_the_way, transition[on_the_way] @ chances)
    return np.minimum(chances, 1)


def hitting_times(transition: Matrix, goal: Ints) -> Floats:
    """From each state, the expected steps to the goal: infinite where it may never be reached."""
    reach = Reach(transition)
    may_miss = reach.leading_to(np.flatnonzero(~reach.leading_to(goal)), avoided=goal)
    on_the_way = np.setdiff1d(np.flatnonzero(~may_miss), goal)
    times = np.where(may_miss, np.inf, 0)
    times[on_the_way] = _totals(transition, on_the_way, np.ones((len(on_the_way), 1)))[:, 0]
    if not np.isfinite(times[on_the_way]).all():
        raise TooLarge(
            "The expected number of steps is finite, but past 1.8e308, the largest float. "
            "Ask for a nearer target."
        )
    return times


def _totals(transition: Matrix, inside: Ints, gains: Floats) -> Floats:
    """From each state inside, the expected sum of each column of `gains` until the chain leaves."""
    if not len(inside):
        return gains
    outside = np.ones(transition.shape[0])
    outside[inside] = 0
    exits = (transition @ outside)[inside]
    return _solve(
        _among(transition, inside),
        lambda inner: dense_totals(inner, exits, gains),
        lambda reduction: reduction.totals(exits, gains),
        lambda inner: total_estimates(inner, exits, gains),
    )


def _among(transition: Any, states: Ints) -> Any:
    """The moves among some states, in the form that is quickest to work on."""
    inner = transition if len(states) == transition.shape[0] else transition[states][:, states]
    if isinstance(inner, np.ndarray):
        return as_sparse(inner) if is_worth_thinning(inner) else inner
    return inner if len(states) > MOST_DENSE else inner.toarray()


def _solve(
    inner: Matrix,
    densely: Callable[[Numbers], Numbers | None],
    sparsely: Callable[[Reduction], Floats],
    by_steps: Callable[["csr_array"], Estimates],
) -> Numbers:
    """One answer, by the first of three methods that suits the chain."""
    if isinstance(inner, np.ndarray):
        answer = densely(inner)
        return sparsely(Reduction(inner)) if answer is None else answer
    if (answer := settled(by_steps(inner), _FIRST_STEPS)) is not None:
        return answer
    size, reduction = inner.shape[0], Reduction(inner)
    if size <= _MOST_FILLED and _DENSE_SPEED * reduction.work > size**3:
        require_memory(32 * size**2, f"The long run of a chain of {size:,} states")
        answer = densely(inner.toarray())
    elif reduction.work > _MOST_WORK:
        answer = settled(by_steps(inner), int(_MOST_WORK / inner.nnz / 2))
        if answer is None:
            raise TooLarge(
                f"These {size:,} states are too closely linked to be solved in {_MOST_WORK:,.0f} "
                "operations, and mix too slowly to be followed to the end. Merge states that "
                "behave alike, or use sample()."
            )
    return sparsely(reduction) if answer is None else answer
