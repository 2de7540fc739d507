"""Which arcs of a graph could point either way and still assert the same independences."""

from collections.abc import Iterable
from itertools import combinations

from priory.graphs.graph import Graph

Arc = tuple[int, int]


def unoriented_arcs(graph: Graph, known: Iterable[Arc] = ()) -> list[Arc]:
    """The arcs that no collider, no `known` direction and none of Meek's four rules orients."""
    parents = graph.parent_indexes
    near = [{*own, *children} for own, children in zip(parents, graph.child_indexes, strict=True)]
    fixed = set(known)
    for child, own in enumerate(parents):
        for one, other in combinations(own, 2):
            if other not in near[one]:
                fixed |= {(one, child), (other, child)}

    def is_forced(a: int, b: int) -> bool:
        into_b = [c for c in parents[b] if (c, b) in fixed and c in near[a]]
        return (
            any((c, a) in fixed and c not in near[b] for c in parents[a])
            or any((a, c) in fixed for c in into_b)
            or any(
                d not in near[c] and not {c, d} <= set(parents[a])
                for c, d in combinations(into_b, 2)
            )
            or any(
                (d, c) in fixed and d in near[a] and d not in near[b]
                for c in into_b
                for d in parents[c]
            )
        )

    loose = [(a, b) for b in graph.topological_order for a in parents[b] if (a, b) not in fixed]
    while True:
        count = len(loose)
        for arc in loose:
            if is_forced(*arc):
                fixed.add(arc)
        loose = [arc for arc in loose if arc not in fixed]
        if len(loose) == count:
            return sorted(loose)
