"""The best parents of a variable among those that come before it, by growing and shrinking."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from priory.learning.structure.scores import Scores, members

TIE = 1e-6
"""Scores closer than this are equal, so that rounding decides nothing."""

_STEPS_AHEAD = 3
_FEW_VARIABLES, _FEW_CELLS = 5, 20_000


class Constraints(NamedTuple):
    """For each variable, the set of parents that it must have and the set that it may not."""

    required: Sequence[int]
    forbidden: Sequence[int]
    max_parents: int

    def orients(self, parent: int, child: int) -> bool:
        """Whether an arc is required, or its reverse forbidden."""
        return bool((self.required[child] >> parent | self.forbidden[parent] >> child) & 1)


class ParentChoice(NamedTuple):
    """A variable's parents."""

    score: float
    parents: int
    relevant: int
    """The variables whose coming or going could change the choice."""


class _Node:
    """A set of parents on the way, with the additions that improve it, best first."""

    __slots__ = ("additions", "parents", "score", "shrunk")

    def __init__(self, parents: int, score: float, additions: list[tuple[int, float]]) -> None:
        self.parents, self.score, self.additions = parents, score, additions
        self.shrunk: tuple[float, int] | None = None


class ParentChooser:
    """Greedy choices, with every step cached (the grow-shrink trees of Andrews et al., 2023)."""

    def __init__(self, scores: Scores, constraints: Constraints) -> None:
        self.scores, self.constraints = scores, constraints
        self._nodes: list[dict[int, _Node]] = [{} for _ in scores.sizes]
        self._is_tiny = (
            len(scores.sizes) <= _FEW_VARIABLES and math.prod(scores.sizes) <= _FEW_CELLS
        )
        self._exact: dict[tuple[int, int], ParentChoice] = {}

    def choose(self, child: int, allowed: int) -> ParentChoice:
        """Add the best allowed parent while any helps, and then drop those that no longer do."""
        if self._is_tiny:
            return self._best_subset(child, allowed)
        nodes, parents, relevant = self._nodes[child], self.constraints.required[child], 0
        node = nodes.get(parents) or self._node(child, parents, self.scores.of(child, parents))
        while True:
            for bit, score in node.additions:
                relevant |= bit
                if allowed & bit:
                    parents |= bit
                    node = nodes.get(parents) or self._node(child, parents, score)
                    break
            else:
                node.shrunk = node.shrunk or self._shrink(child, node.parents, node.score)
                return ParentChoice(*node.shrunk, relevant)

    def additions(self, child: int, parents: int) -> list[tuple[int, float]]:
        """Each further parent that helps, as a set of one, with the score then. Best first."""
        node = self._nodes[child].get(parents)
        return (node or self._node(child, parents, self.scores.of(child, parents))).additions

    def refine(self, child: int, allowed: int, parents: int) -> int:
        """Add, drop or exchange one parent at a time while that helps, or else add a few."""
        score, required = self.scores.of(child, parents), self.constraints.required[child]
        while True:
            options = []
            for fewer in (parents, *(parents ^ 1 << v for v in members(parents & ~required))):
                options.append((self.scores.of(child, fewer), fewer))
                additions = self.additions(child, fewer)
                options += [(s, fewer | bit) for bit, s in additions if bit & allowed][:1]
            if max(options)[0] <= score + TIE:
                options += self._look_ahead(child, allowed, parents)
            best, found = max(options, key=lambda option: round(option[0] / TIE))
            best = self.scores.note(child, found, best)
            if best <= score + TIE:
                return parents
            score, parents = best, found

    def _best_subset(self, child: int, allowed: int) -> ParentChoice:
        """Among very few variables, every set of parents can be tried."""
        required, forbidden, most = self.constraints
        allowed = allowed & ~forbidden[child] | required[child]
        if (child, allowed) not in self._exact:
            best = ParentChoice(-math.inf, 0, -1)
            for v in members(allowed & ~required[child]):
                fewer = self._best_subset(child, allowed ^ 1 << v)
                best = fewer if fewer.score > best.score + TIE else best
            if allowed.bit_count() <= most and self.scores.of(child, allowed) > best.score + TIE:
                best = ParentChoice(self.scores.of(child, allowed), allowed, -1)
            self._exact[child, allowed] = best
        return self._exact[child, allowed]

    def _look_ahead(self, child: int, allowed: int, parents: int) -> Iterator[tuple[float, int]]:
        """Causes that act together may pay for their parameters only once all have been added."""
        allowed &= ~self.constraints.forbidden[child]
        for _ in range(_STEPS_AHEAD):
            if not self._may_grow(child, parents):
                return
            found = self.scores.most_dependent(child, parents, members(allowed & ~parents))
            if found is None:
                return
            parents |= 1 << found
            yield self.scores.of(child, parents), parents

    def _may_grow(self, child: int, parents: int) -> bool:
        has_room = parents.bit_count() < self.constraints.max_parents
        return has_room and self.scores.may_grow(child, parents)

    def _node(self, child: int, parents: int, score: float) -> _Node:
        scores, additions = self.scores, []
        score = scores.note(child, parents, score)
        if self._may_grow(child, parents):
            extended = scores.with_each(child, parents)
            closed = parents | 1 << child | self.constraints.forbidden[child]
            better = np.flatnonzero(extended > score + TIE)
            ranked = sorted(
                zip(better.tolist(), extended[better].tolist(), strict=True),
                key=lambda addition: -round(addition[1] / TIE),
            )
            additions = [(1 << v, own) for v, own in ranked if not closed >> v & 1]
        node = self._nodes[child][parents] = _Node(parents, score, additions)
        return node

    def _shrink(self, child: int, parents: int, score: float) -> tuple[float, int]:
        while True:
            smaller = [
                parents ^ 1 << v for v in members(parents & ~self.constraints.required[child])
            ]
            options = [(self.scores.of(child, fewer), fewer) for fewer in smaller]
            best = max(options, key=lambda option: round(option[0] / TIE), default=None)
            if best is None or best[0] < score - TIE:
                return score, parents
            score, parents = best
