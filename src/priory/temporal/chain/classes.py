"""Which states of a chain lead to which: distances, communicating classes and periods."""

from functools import cached_property

import numpy as np

from priory.runtime.arrays import Flags, Ints, starts
from priory.runtime.kernel import lean_kernel
from priory.temporal.moves import Matrix, Moves, count_moves


class Reach:
    """The graph of a chain's moves."""

    def __init__(self, transition: Matrix) -> None:
        self._transition, self._size = transition, transition.shape[0]
        self._is_complete = count_moves(transition) == self._size**2

    @cached_property
    def classes(self) -> list[Ints]:
        """The sets of states that lead to each other, by their first states."""
        order = self._firsts.argsort(kind="stable")
        sizes = np.bincount(self._firsts)
        return np.split(order, starts(sizes[sizes > 0])[1:-1])

    @cached_property
    def closed(self) -> list[Ints]:
        """The classes that are never left."""
        if len(self.classes) == 1:
            return self.classes
        own, onward = self._firsts[self._moves.sources], self._firsts[self._moves.targets]
        is_left = np.zeros(self._size, bool)
        is_left[own[own != onward]] = True
        return [members for members in self.classes if not is_left[members[0]]]

    @cached_property
    def periods(self) -> tuple[int, ...]:
        """For each closed class, the greatest common divisor of the lengths of its cycles."""
        firsts = np.array([members[0] for members in self.closed])
        depths, divisors = _search(self._moves, firsts)[0], np.zeros(self._size, np.int64)
        sources, targets = self._moves.sources, self._moves.targets
        np.gcd.at(divisors, self._firsts[sources], depths[sources] + 1 - depths[targets])
        return tuple(divisors[firsts].tolist())

    def leading_to(self, goal: Ints, avoided: Ints | None = None) -> Flags:
        """Which states can reach the goal, by a way through none that is avoided."""
        return _search(self._backwards, goal, avoided)[0] >= 0

    @cached_property
    def _moves(self) -> Moves:
        return Moves.of(self._transition)

    @cached_property
    def _backwards(self) -> Moves:
        return self._moves.reversed()

    @cached_property
    def _firsts(self) -> Ints:
        """The first state of each state's class, by Kosaraju's method."""
        if self._is_complete:
            return np.zeros(self._size, np.int64)
        finished, path = np.empty((2, self._size), np.int64)
        cursors = np.full(self._size, -1)
        _finish.sized(len(self._moves.targets))(self._moves, cursors, path, finished)
        roots = _search(self._backwards, finished[::-1].copy())[1]
        _, firsts, classes = np.unique(roots, return_index=True, return_inverse=True)
        return firsts[classes]


def _search(moves: Moves, roots: Ints, avoided: Ints | None = None) -> tuple[Ints, Ints]:
    """Each state's steps from the first root that reaches it, and that root; or -1."""
    depths, found_by, queue = np.full((3, moves.size), -1)
    if avoided is not None:
        found_by[avoided] = moves.size
    _spread.sized(len(moves.targets))(moves, roots, depths, found_by, queue)
    return depths, found_by


@lean_kernel
def _spread(moves: Moves, roots: Ints, depths: Ints, found_by: Ints, queue: Ints) -> None:
    done = found = 0
    for root in roots:
        if found_by[root] < 0:
            depths[root], found_by[root], queue[found] = 0, root, root
            found += 1
        while done < found:
            state = queue[done]
            done += 1
            for target in moves.targets[moves.starts[state] : moves.starts[state + 1]]:
                if found_by[target] < 0:
                    depths[target], found_by[target], queue[found] = depths[state] + 1, root, target
                    found += 1


@lean_kernel
def _finish(moves: Moves, cursors: Ints, path: Ints, finished: Ints) -> None:
    """List the states in the order that a depth-first search is done with them."""
    done = 0
    for root in range(len(cursors)):
        if cursors[root] >= 0:
            continue
        depth, path[0], cursors[root] = 0, root, moves.starts[root]
        while depth >= 0:
            state = path[depth]
            if cursors[state] == moves.starts[state + 1]:
                finished[done] = state
                done, depth = done + 1, depth - 1
                continue
            target = moves.targets[cursors[state]]
            cursors[state] += 1
            if cursors[target] < 0:
                depth += 1
                path[depth], cursors[target] = target, moves.starts[target]
