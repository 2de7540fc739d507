"""What the page shows about the selected node."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice, product
from typing import Any

from priory.core.variable import Names
from priory.decisions.decision_net import DecisionNet
from priory.decisions.solution import Policy
from priory.display.blocks import SHOWN_ROWS, Block, Grid, Heading, Paragraph
from priory.graphs.graph import Graph
from priory.networks.markov_net import MarkovNet
from priory.pictures.scene import Scene, SceneNode, amount
from priory.runtime.errors import ImpossibleEvidence, PrioryError

_SHOWN_FACTORS, _MOST_SITUATIONS, _MOST_RULES = 20, 64, 20_000


def tables_of(net: Any, node: SceneNode, belief: Any) -> list[list[Block]]:
    """A node's own numbers. For a decision, what it would pay to see first, and its policy."""
    if isinstance(net, MarkovNet):
        factors = [factor for factor in net.factors if node.name in factor.variables]
        return [factor.blocks() for factor in factors[:_SHOWN_FACTORS]]
    if node.kind != "decision":
        own = net.table(node.name) if node.kind == "chance" else net.node(node.name)
        return [[Heading("Table"), *(_narrowed(block, node) for block in own.blocks())]]
    parts: list[list[Block]] = []
    try:
        parts.append(_policy(belief.solve().policy[node.name], node))
        if node.name in belief.open_decisions:
            parts.append(_utilities_by_situation(belief, node))
            if ranking := belief.rank_observations(before=node.name):
                rows = [(row.variable, amount(row.value)) for row in ranking[:SHOWN_ROWS]]
                worth = Grid(("Variable", "Value"), rows, len(ranking) - len(rows))
                parts.insert(0, [Heading("Worth seeing first"), worth])
    except PrioryError as refusal:
        parts.append([Paragraph(str(refusal))])
    return list(filter(None, parts))


def neighbourhood(
    net: Any, scene: Scene, v: int, observed: set[int], weighted: set[int]
) -> tuple[list[int], list[int]]:
    """A node's Markov blanket, and the unobserved nodes that the other findings cut off from it."""
    given = observed - {v}
    if isinstance(net, MarkovNet):
        blanket, reached = _undirected(scene, v, given)
    else:
        graph = _as_played(net, observed) if isinstance(net, DecisionNet) else net.graph
        blanket = set(graph.names.indexes(graph.markov_blanket(graph.variables[v])))
        # A finding that leaves several states open acts as an observed child: it blocks no path.
        parents = [*graph.parent_indexes, *zip(weighted - {v})]
        graph = Graph.from_indexes(Names(map(str, range(len(parents)))), parents)
        reached = graph.d_connected([v], given | set(range(len(scene.nodes), len(parents))))
    return sorted(blanket), sorted(set(range(len(scene.nodes))) - reached - given - {v})


def _choice(best: Sequence[object], node: SceneNode) -> str:
    return "(any)" if len(best) == len(node.labels) > 1 else " or ".join(map(str, best))


def _policy(policy: Policy, node: SceneNode) -> list[Block]:
    """The situations that can arise, with the choice first so that it is never out of view."""
    rules = list(islice(policy, _MOST_RULES))
    possible = [rule for rule in rules if rule.is_possible]
    rows = [(_choice(r.best, node), *r.situation.values()) for r in possible[:SHOWN_ROWS]]
    omitted = len(possible) - len(rows) + len(policy) - len(rules)
    blocks: list[Block] = [
        Heading("Best policy"),
        Grid(("Choose", *policy.depends_on), rows, omitted),
    ]
    if moot := len(rules) - len(possible):
        blocks.append(Paragraph(f"Left out: {moot:,} of {len(policy):,} situations cannot arise."))
    return blocks


def _utilities_by_situation(belief: Any, node: SceneNode) -> list[Block]:
    """Each option's expected utility, for everything that may be known by then."""
    graph = _as_played(belief.model, set())
    seen = [name for name in graph.parents(node.name) if name not in belief.evidence]
    states = [belief.states(name) for name in seen]
    if not seen or math.prod(map(len, states)) > _MOST_SITUATIONS:
        return []
    rows = []
    for situation in product(*states):
        with suppress(ImpossibleEvidence):
            options = belief.given(dict(zip(seen, situation, strict=True))).expected_utilities()
            rows.append((*situation, *map(amount, options.to_dict().values())))
    header = (*seen, *(f"{node.name}={label}" for label in node.labels))
    return [Heading("Expected utilities"), Grid(header, rows)]


def _narrowed(block: Block, node: SceneNode) -> Block:
    """The panel already names the node."""
    if not isinstance(block, Grid):
        return block
    return block._replace(
        header=[str(title).removeprefix(f"{node.name}=") for title in block.header]
    )


def _as_played(net: DecisionNet, observed: set[int]) -> Graph:
    """An open decision may use all that was seen before it. One that is made depends on nothing."""
    parents = list(net.graph.parent_indexes)
    remembered: set[int] = set()
    for decision in net.diagram.choices:
        remembered.update(parents[decision])
        parents[decision] = () if decision in observed else tuple(sorted(remembered))
        remembered.add(decision)
    return Graph.from_indexes(net.graph.names, parents)


def _undirected(scene: Scene, v: int, given: set[int]) -> tuple[set[int], set[int]]:
    neighbours: list[set[int]] = [set() for _ in scene.nodes]
    for arc in scene.arcs:
        neighbours[arc.tail].add(arc.head)
        neighbours[arc.head].add(arc.tail)
    reached, frontier = {v}, {v}
    while frontier:
        frontier = set().union(*(neighbours[node] for node in frontier)) - reached - given
        reached |= frontier
    return neighbours[v], reached
