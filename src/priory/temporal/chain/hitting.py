"""Where a chain arrives first, and how long that takes."""

from collections.abc import Sequence

import numpy as np

from priory.core.arrays import Floats, Ints
from priory.core.errors import TooLarge
from priory.temporal.chain.classes import distances
from priory.temporal.chain.reduction import SAFE_RANGE, reduce_states
from priory.temporal.chain.wide import reduce_states_widely


def hitting_probabilities(transition: Floats, goals: Sequence[Ints]) -> Floats:
    """From each state, the chance of entering each of these disjoint sets before any other."""
    steps = distances(transition.T > 0, np.concatenate(goals))
    on_the_way, lost = np.flatnonzero(steps > 0), np.flatnonzero(steps < 0)
    chances = np.zeros((len(transition), len(goals)))
    chances[on_the_way] = _leave(transition, on_the_way, [*goals, lost])[0][:, :-1]
    for position, goal in enumerate(goals):
        chances[goal, position] = 1
    return np.minimum(chances, 1)


def hitting_times(transition: Floats, goal: Ints) -> Floats:
    """From each state, the expected steps to the goal: infinite where it may never be reached."""
    backwards = transition.T > 0
    steps = distances(backwards, goal)
    may_miss = distances(backwards, np.flatnonzero(steps < 0), allowed=steps != 0) >= 0
    on_the_way = np.flatnonzero((steps > 0) & ~may_miss)
    times = np.where(may_miss, np.inf, 0)
    times[on_the_way] = _leave(transition, on_the_way, [goal])[1]
    if not np.isfinite(times[on_the_way]).all():
        raise TooLarge(
            "The expected number of steps is finite, but past 1.8e308, the largest float. "
            "Ask for a nearer target."
        )
    return times


def _leave(transition: Floats, inside: Ints, exits: Sequence[Ints]) -> tuple[Floats, Floats]:
    """From each state inside, the chance of leaving by each exit, and the expected steps."""
    size, rows = len(inside), transition[inside]
    ways_out = [rows[:, states].sum(axis=1) for states in exits]
    given = np.column_stack([rows[:, inside], *ways_out, np.ones(size)])
    moves = given.copy()
    with np.errstate(all="ignore"):
        reduce_states(moves, size, size + len(exits))
        outcomes = _follow(moves)
        if not (outcomes[:, -1] < SAFE_RANGE).all():
            outcomes = _follow(reduce_states_widely(given, size, size + len(exits))[0].floats())
    return outcomes[:, :-1], outcomes[:, -1]


def _follow(moves: Floats) -> Floats:
    """Add to each state's own outcomes those of the later states that it leaves for."""
    size = len(moves)
    outcomes = moves[:, size:].copy()
    for state in reversed(range(size)):
        outcomes[state] += moves[state, state + 1 : size] @ outcomes[state + 1 :]
    return outcomes
