"""Where a chain goes in the long run: its classes, stationary distributions and hitting times.

`edges[i, j]` says whether the chain can step from `i` to `j`.
"""

from collections.abc import Sequence

import numpy as np

from priory.runtime.arrays import Flags, Floats, Ints, Numbers
from priory.runtime.errors import TooLarge
from priory.temporal.chain.reduction import SAFE_RANGE, Wide, reduce_states, reduce_states_widely


def distances(edges: Flags, sources: Ints, allowed: Flags | None = None) -> Ints:
    """The fewest steps from a source to each state, through allowed ones; -1 if there is no way."""
    steps = np.full(len(edges), -1)
    unseen = np.ones(len(edges), bool) if allowed is None else allowed.copy()
    frontier, step = sources, 0
    while len(frontier):
        steps[frontier] = step
        unseen[frontier] = False
        frontier, step = np.flatnonzero(edges[frontier].any(axis=0) & unseen), step + 1
    return steps


def communicating_classes(edges: Flags) -> list[Ints]:
    """The sets of states that lead to each other, by their first states (Kosaraju's method)."""
    backwards = np.ascontiguousarray(edges.T)
    unplaced = np.ones(len(edges), bool)
    classes = []
    for state in reversed(_finishing_order(edges)):
        if unplaced[state]:
            classes.append(np.flatnonzero(distances(backwards, np.array([state]), unplaced) >= 0))
            unplaced[classes[-1]] = False
    return sorted(classes, key=lambda members: int(members[0]))


def is_closed(edges: Flags, members: Ints) -> bool:
    """Whether the chain can never leave a communicating class."""
    return not np.delete(edges[members].any(axis=0), members).any()


def period(edges: Flags, members: Ints) -> int:
    """The greatest common divisor of the lengths of a class's cycles."""
    inner = edges[np.ix_(members, members)]
    if inner.diagonal().any():
        return 1
    depth = distances(inner, np.array([0]))
    sources, targets = np.nonzero(inner)
    return int(np.gcd.reduce(depth[sources] + 1 - depth[targets]))


def _finishing_order(edges: Flags) -> list[int]:
    """The states in the order that a depth-first search is done with them."""
    unseen = np.ones(len(edges), bool)
    finished: list[int] = []
    path: list[int] = []
    while len(finished) + len(path) < len(edges):
        onward = edges[path[-1]] & unseen if path else unseen
        state = int(onward.argmax())
        if onward[state]:
            unseen[state] = False
            path.append(state)
        else:
            finished.append(path.pop())
    return finished + path[::-1]


def stationary(transition: Numbers, members: Ints) -> Numbers:
    """The one distribution on a closed class that a step leaves unchanged; floats or fractions."""
    size = len(members)
    inner = transition if size == len(transition) else transition[np.ix_(members, members)]
    moves, weights = inner.copy(), np.ones(size, inner.dtype)
    with np.errstate(all="ignore"):
        leaving = reduce_states(moves, size - 1, size)
        for state in reversed(range(size - 1)):  # What flows out of a state is what flows in.
            weights[state] = weights[state + 1 :] @ moves[state + 1 :, state] / leaving[state]
        weights /= weights.sum()
        if inner.dtype != object and not (weights[:-1] * leaving > 1 / SAFE_RANGE).all():
            weights = _stationary_widely(inner)
    distribution = np.zeros(len(transition), inner.dtype)
    distribution[members] = weights
    return distribution


def _stationary_widely(transition: Floats) -> Floats:
    size = len(transition)
    moves, leaving = reduce_states_widely(transition, size - 1, size)
    weights = Wide.of(np.ones(size))
    for state in reversed(range(size - 1)):
        later = slice(state + 1, None)
        inflow = weights.at(later).times(moves.at((later, state))).total()
        weights.put(state, inflow.over(leaving.at(state)))
    return weights.over(weights.total()).floats()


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
