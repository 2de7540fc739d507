"""Which states lead to which: reachability, communicating classes and periods.

`edges[i, j]` says whether the chain can step from `i` to `j`.
"""

import numpy as np

from priory.core.arrays import Flags, Ints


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
