"""Greedy changes to a graph, held as each variable's set of parents beside an ordering."""

from collections.abc import Sequence
from heapq import heappop, heappush

from priory.learning.parents import TIE, ParentChooser
from priory.learning.scores import as_set, members

Ordered = tuple[list[int], list[int]]
"""Each variable's set of parents, and an ordering that suits them."""

_WEAK = 8.0


def add_greedily(chooser: ParentChooser, parents: Sequence[int], order: Sequence[int]) -> Ordered:
    """The graph that always adding the best arc leads to."""
    parents, order = list(parents), list(order)
    waiting: list[tuple[int, int, int]] = []

    def offer(child: int) -> None:
        score, below = chooser.scores.of(child, parents[child]), _below(parents, order, child)
        for bit, better in chooser.additions(child, parents[child]):
            if not bit & below:
                return heappush(waiting, (round((score - better) / TIE), bit, child))
        return None

    for child in order:
        offer(child)
    while waiting:
        _, bit, child = heappop(waiting)
        below = _below(parents, order, child)
        if not bit & below:
            parents[child] |= bit
            order = _moved_last(order, below)
        offer(child)
    return parents, order


def strong_parents(chooser: ParentChooser, parents: Sequence[int]) -> list[int]:
    """The graph without the arcs that gain little, any of which may bar a better one by a cycle."""
    score, required = chooser.scores.of, chooser.constraints.required
    return [
        required[child]
        | as_set(v for v in members(own) if score(child, own) - score(child, own ^ 1 << v) > _WEAK)
        for child, own in enumerate(parents)
    ]


def refine(chooser: ParentChooser, parents: Sequence[int], order: Sequence[int]) -> Ordered:
    """The parents and an ordering, after each change to a family that gains and is acyclic."""
    parents, order, everything = list(parents), list(order), as_set(order)
    is_changed = True
    while is_changed:
        is_changed = False
        for child in order:
            below = _below(parents, order, child)
            found = chooser.refine(child, everything ^ below, parents[child])
            if found != parents[child]:
                parents[child], is_changed = found, True
                order = _moved_last(order, below)
    return parents, order


def _below(parents: Sequence[int], order: Sequence[int], variable: int) -> int:
    """The set of a variable and its descendants."""
    below = 1 << variable
    for other in order[order.index(variable) :]:
        if parents[other] & below:
            below |= 1 << other
    return below


def _moved_last(order: list[int], variables: int) -> list[int]:
    return sorted(order, key=lambda variable: variables >> variable & 1)
