"""An order of elimination that keeps a large triangle sparse."""

import heapq
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from priory.inference.continuous.triangle import Triangle
from priory.runtime.arrays import starts
from priory.runtime.settings import require_memory

_BYTES_PER_LINK = 100


def sparse_triangle(
    families: Sequence[Sequence[int]], linked: Iterable[Sequence[int]], most_work: float
) -> Triangle | None:
    """The triangle for equations in these blanks, or None if it would take over `most_work`.

    It also has an entry for each pair in `linked`, so that their covariance is found.
    """
    neighbours: dict[int, set[int]] = {}
    for family in chain(families, linked):
        for v in family:
            neighbours.setdefault(v, set()).update(family)
    later = _by_least_degree(neighbours, most_work)
    if later is None:
        return None
    slot = {v: place for place, v in enumerate(_subtree_by_subtree(later))}
    rows = [sorted([slot[u] for u in later[v]]) for v in slot]
    slots = np.full(len(families), -1)
    slots[list(slot)] = np.arange(len(slot))
    leftmost = [min([slot[v] for v in family], default=-1) for family in families]
    return Triangle(
        slots,
        np.argsort(leftmost, kind="stable").astype(np.int64),
        starts([len(row) for row in rows]),
        np.fromiter(chain.from_iterable(rows), np.int64),
    )


def _by_least_degree(
    neighbours: dict[int, set[int]], most_work: float
) -> dict[int, set[int]] | None:
    """In the order eliminated, each variable's neighbours at that time. Children win ties."""
    waiting = [(len(own), -v) for v, own in neighbours.items()]
    heapq.heapify(waiting)
    later: dict[int, set[int]] = {}
    work = widest = 0
    while waiting:
        degree, negated = heapq.heappop(waiting)
        if (v := -negated) in later or degree != len(neighbours[v]):
            continue
        later[v] = own = neighbours[v] - {v}
        if (work := work + degree**2) > most_work:
            return None
        if degree > widest:
            widest = degree
            require_memory(
                _BYTES_PER_LINK * degree**2,
                "Exact inference over these continuous variables",
                "Estimate the answer with method=LikelihoodWeighting(n).",
            )
        for u in own:
            neighbours[u] |= own
            neighbours[u].discard(v)
            heapq.heappush(waiting, (len(neighbours[u]), -u))
    return later


def _subtree_by_subtree(later: dict[int, set[int]]) -> list[int]:
    """The elimination tree in postorder, largest subtree first.

    What is left of an equation then passes through few filled rows before it finds an empty one.
    """
    rank = {v: place for place, v in enumerate(later)}
    sizes = dict.fromkeys(later, 1)
    children: dict[int, list[int]] = {v: [] for v in later}
    pending = []
    for v, own in later.items():
        if own:
            parent = min(own, key=rank.__getitem__)
            sizes[parent] += sizes[v]
            children[parent].append(v)
        else:
            pending.append(v)
    backwards = []
    while pending:
        backwards.append(v := pending.pop())
        pending += sorted(children[v], key=sizes.__getitem__, reverse=True)
    return backwards[::-1]
