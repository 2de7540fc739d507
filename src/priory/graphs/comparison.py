"""How one structure differs from another."""

from dataclasses import dataclass

from priory.display.blocks import SHOWN_ROWS, Block, Grid, Paragraph
from priory.display.showable import Showable
from priory.graphs.graph import Graph
from priory.graphs.partly_directed import PartlyDirectedGraph
from priory.runtime.errors import ModelError
from priory.runtime.wording import listing

NamedArcs = tuple[tuple[str, str], ...]


@dataclass(frozen=True, repr=False)
class GraphDifference(Showable):
    """A graph beside another that is taken as the reference. Arcs are (parent, child)."""

    missing: NamedArcs
    """The reference's arcs between variables that the graph does not link."""
    extra: NamedArcs
    """The graph's arcs between variables that the reference does not link."""
    reversed: NamedArcs
    """The graph's arcs that the reference has the other way round, equivalent or not."""
    shd: int
    """The structural Hamming distance: how many pairs the equivalence classes link differently."""

    def blocks(self) -> list[Block]:
        """The distance, and each arc that differs."""
        kinds = {"missing": self.missing, "extra": self.extra, "reversed": self.reversed}
        counts = ", ".join(f"{len(arcs):,} {kind}" for kind, arcs in kinds.items())
        summary = Paragraph(f"Arcs: {counts}. Structural Hamming distance: {self.shd:,}.")
        rows = [(*arc, kind) for kind, arcs in kinds.items() for arc in arcs]
        grid = Grid(("Parent", "Child", "Is"), rows[:SHOWN_ROWS], max(0, len(rows) - SHOWN_ROWS))
        return [summary, grid] if rows else [summary]


def compare(graph: Graph, reference: object) -> GraphDifference:
    """The arcs in which two graphs differ. A variable that one lacks has no arcs there."""
    other = getattr(reference, "graph", reference)
    if not isinstance(other, Graph):
        raise ModelError(f"compare takes a Graph or a network, not a {type(reference).__name__}.")
    if graph.variables and other.variables and set(graph.variables).isdisjoint(other.variables):
        raise ModelError(
            f"The graphs share no variable: one has {listing(graph.variables, 4)}, and the other "
            f"{listing(other.variables, 4)}. Give them the same names."
        )
    own, theirs = set(graph.edges), set(other.edges)
    links, their_links = _links(graph), _links(other)
    return GraphDifference(
        tuple(arc for arc in other.edges if arc not in own and arc[::-1] not in own),
        tuple(arc for arc in graph.edges if arc not in theirs and arc[::-1] not in theirs),
        tuple(arc for arc in graph.edges if arc[::-1] in theirs),
        len({pair for pair, _ in links ^ their_links}),
    )


def _links(graph: Graph) -> set[tuple[frozenset[str], str | None]]:
    """Each linked pair, with the child if all equivalent graphs agree on it."""
    pattern, names = PartlyDirectedGraph.equivalence_class(graph), graph.variables
    return {
        (frozenset((names[a], names[b])), names[b] if (a, b) in pattern.arcs else None)
        for a, b in pattern.arcs | pattern.edges
    }
