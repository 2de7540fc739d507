"""The best parents of a variable among those that come before it, by growing and shrinking."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from priory.learning.scores import FamilyScores, members

TIE = 1e-6
"""Scores closer than this are equal, so that rounding decides nothing."""


class Constraints(NamedTuple):
    """For each variable, the set of parents that it must have and the set that it may not."""

    required: Sequence[int]
    forbidden: Sequence[int]
    max_parents: int


class Choice(NamedTuple):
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

    def __init__(self, scores: FamilyScores, constraints: Constraints) -> None:
        self.scores, self.constraints = scores, constraints
        self._nodes: list[dict[int, _Node]] = [{} for _ in scores.sizes]

    def choose(self, child: int, allowed: int) -> Choice:
        """Add the best allowed parent while any helps, and then drop those that no longer do."""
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
                return Choice(*node.shrunk, relevant)

    def refine(self, child: int, allowed: int, parents: int) -> tuple[float, int]:
        """Add, drop or exchange one parent at a time while that helps. Give the score too."""
        score, required = self.scores.of(child, parents), self.constraints.required[child]
        while True:
            options = []
            for fewer in (parents, *(parents ^ 1 << v for v in members(parents & ~required))):
                own = self.scores.of(child, fewer)
                node = self._nodes[child].get(fewer) or self._node(child, fewer, own)
                options.append((own, fewer))
                options += [(s, fewer | bit) for bit, s in node.additions if bit & allowed][:1]
            best, found = max(options, key=lambda option: round(option[0] / TIE))
            best = self.scores.note(child, found, best)
            if best <= score + TIE:
                return score, parents
            score, parents = best, found

    def _node(self, child: int, parents: int, score: float) -> _Node:
        scores, additions = self.scores, []
        score = scores.note(child, parents, score)
        if parents.bit_count() < self.constraints.max_parents and scores.may_grow(child, parents):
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
