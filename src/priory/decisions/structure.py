"""The shape of a decision problem, without its numbers."""

import math
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate

Scope = tuple[int, ...]
Sights = tuple[tuple[int, Scope], ...]


class Structure:
    """Which table is over which variables, and what is seen when. Get one from `structure_of`.

    `families[v]` is the scope of the table of `v`, which comes last in it; a decision has none.
    `sights` pairs each decision, in order, with what is seen just before it.
    """

    def __init__(self, sizes: Scope, families: tuple[Scope, ...], sights: Sights) -> None:
        self.sizes = sizes
        self.families = families
        self.sights = sights
        self.decisions = tuple(decision for decision, _ in sights)
        self.starts = list(accumulate((self.size(f) if f else 0 for f in families), initial=0))
        """Where each table starts, when they are laid end to end."""
        self.children: list[list[int]] = [[] for _ in sizes]
        for child, family in enumerate(families):
            for parent in family[:-1]:
                self.children[parent].append(child)
        self.seen_at = [math.inf] * len(sizes)
        """The first decision at which each variable is known."""
        self.last_cause = [-1] * len(sizes)
        """The last decision that influences each variable, or -1."""
        for decision, seen in reversed(sights):
            for variable in (*seen, decision):
                self.seen_at[variable] = decision
            influenced = [decision]
            for variable in influenced:
                if self.last_cause[variable] < 0:
                    self.last_cause[variable] = decision
                    influenced += self.children[variable]

    def shape(self, scope: Iterable[int]) -> list[int]:
        """How many states each of these variables has."""
        return [self.sizes[variable] for variable in scope]

    def size(self, scope: Iterable[int]) -> int:
        """How many entries a table over these variables has."""
        return math.prod(map(self.sizes.__getitem__, scope))

    def strides(self, scope: Scope, width: int = 1) -> dict[int, int]:
        """The step along each variable in such a table, if an entry takes `width` cells."""
        strides = {}
        for variable in reversed(scope):
            strides[variable] = width
            width *= self.sizes[variable]
        return strides

    def tables_behind(self, variables: Iterable[int]) -> list[int]:
        """These variables and their ancestors, leaving out decisions, which have no table."""
        found = set(variables)
        frontier = list(found)
        for variable in frontier:
            for parent in self.families[variable]:
                if parent not in found:
                    found.add(parent)
                    frontier.append(parent)
        return sorted(variable for variable in found if self.families[variable])


@lru_cache(maxsize=64)
def structure_of(sizes: Scope, families: tuple[Scope, ...], sights: Sights) -> Structure:
    """One object for each shape, so that models that differ only in numbers share their plans."""
    return Structure(sizes, families, sights)
