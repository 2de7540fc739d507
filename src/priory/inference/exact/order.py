"""Greedy elimination orders.

Each variable's fill-in is kept up to date as edges come and go, so an order costs time in
proportion to the edges that it creates, however many neighbours one variable has.
"""

import math
from typing import NamedTuple

import numpy as np

from priory.runtime.arrays import Floats, Ints, zero_arrays
from priory.runtime.kernel import lean_kernel, short_loops

_STAGE_GAP = 1e6  # Wider than the range of any score.
_GONE = -1


class Heuristic(NamedTuple):
    """What makes a variable cheap to eliminate next."""

    is_weighted: bool
    """Whether a new edge counts as the product of its ends' sizes, and not as 1."""
    size_share: float
    """From 0, where only the fill-in counts, to 1, where only the new table's size does."""
    noise: Floats
    """Added to each variable's score, which is a logarithm."""


class Order(NamedTuple):
    """An order of elimination, complete unless it met a table over the bound."""

    variables: Ints
    width: int
    """The most variables in one product."""
    largest: float
    """The most entries in one product."""


class _Graph(NamedTuple):
    """The variables that share a factor: linked lists to walk, and a hash set to look edges up."""

    first: Ints
    following: Ints
    ends: Ints
    edges: Ints
    used: Ints
    degrees: Ints
    weights: Floats
    neighbour_weights: Floats
    fills: Floats
    log_sizes: Floats
    log_products: Floats


class _Ranking(NamedTuple):
    """A tournament tree, whose root holds the variable with the lowest score."""

    winners: Ints
    scores: Floats
    offsets: Floats
    size_share: float


def greedy_order(
    sizes: Ints, scope_starts: Ints, scopes: Ints, stages: Ints, heuristic: Heuristic, bound: float
) -> Order:
    """Eliminate the cheapest variable of the lowest stage, until none is left.

    It stops early, with fewer variables in the order, at a product of over `bound` entries.
    """
    count = len(sizes)
    order, neighbours = zero_arrays(2, count)
    capacity = 1 << (8 * len(scopes) + 16).bit_length()
    offsets = heuristic.noise + _STAGE_GAP * stages
    while True:
        ranking = _Ranking(
            np.zeros(2 * count, np.int64), np.zeros(count), offsets, heuristic.size_share
        )
        graph = _empty_graph(sizes, heuristic.is_weighted, capacity)
        done, width, largest = _eliminate_all.sized(120 * len(scopes))(
            graph, ranking, scope_starts, scopes, math.log(bound), order, neighbours
        )
        if done >= 0:
            return Order(order[:done], int(width), math.exp(min(largest, 700)))
        capacity *= 4


def _empty_graph(sizes: Ints, is_weighted: bool, capacity: int) -> _Graph:
    first, degrees = zero_arrays(2, len(sizes))
    neighbour_weights, fills = zero_arrays(2, len(sizes), np.float64)
    following, ends, edges = zero_arrays(3, capacity)
    weights = sizes.astype(np.float64) if is_weighted else fills + 1
    log_sizes = np.log(sizes)
    used = np.zeros(1, np.int64)
    return _Graph(
        *(first, following, ends, edges, used, degrees),
        *(weights, neighbour_weights, fills, log_sizes, log_sizes.copy()),
    )


@lean_kernel
@short_loops
def _eliminate_all(
    graph: _Graph,
    ranking: _Ranking,
    scope_starts: Ints,
    scopes: Ints,
    log_bound: float,
    order: Ints,
    neighbours: Ints,
) -> tuple[int, int, float]:
    """Fill `order`. Give how many are in it (-1 if the edges did not fit), and the largest step."""
    for match in range(2 * len(order) - 1, 0, -1):  # All tie until their factors are added.
        is_entrant = match >= len(order)
        ranking.winners[match] = match - len(order) if is_entrant else ranking.winners[2 * match]
    for factor in range(len(scope_starts) - 1):
        if not _connect_all(
            graph, ranking, scopes[scope_starts[factor] : scope_starts[factor + 1]]
        ):
            return -1, 0, 0.0
    width, largest = 0, 0.0
    for done in range(len(order)):
        variable = order[done] = ranking.winners[1]
        degree = graph.degrees[variable]
        width, largest = max(width, degree + 1), max(largest, graph.log_products[variable])
        if largest > log_bound:
            return done, width, largest
        link = _next_live(graph, graph.first[variable])
        for place in range(degree):
            neighbours[place] = graph.ends[link]
            link = _next_live(graph, graph.following[link])
        if not _connect_all(graph, ranking, neighbours[:degree]):
            return -1, 0, 0.0
        _remove(graph, ranking, variable, neighbours[:degree])
    return len(order), width, largest


def _connect_all(graph: _Graph, ranking: _Ranking, variables: Ints) -> bool:
    for place in range(len(variables)):
        for other in variables[:place]:
            slot = _slot(graph, variables[place], other)
            if graph.edges[slot] == 0:
                if graph.used[0] + 3 > len(graph.ends):
                    return False
                graph.edges[slot] = _key(graph, variables[place], other)
                _connect(graph, ranking, variables[place], other)
    for variable in variables:
        _rank(graph, ranking, variable)
    return True


def _connect(graph: _Graph, ranking: _Ranking, one: int, other: int) -> None:
    if graph.degrees[one] > graph.degrees[other]:
        one, other = other, one
    shared_weight = 0.0
    link = graph.first[one] = _next_live(graph, graph.first[one])
    while link:
        neighbour = graph.ends[link]
        if graph.edges[_slot(graph, neighbour, other)]:
            shared_weight += graph.weights[neighbour]
            graph.fills[neighbour] -= graph.weights[one] * graph.weights[other]
            _rank(graph, ranking, neighbour)
        graph.following[link] = _next_live(graph, graph.following[link])
        link = graph.following[link]
    for start, end in ((one, other), (other, one)):
        graph.fills[start] += graph.weights[end] * (graph.neighbour_weights[start] - shared_weight)
        graph.neighbour_weights[start] += graph.weights[end]
        graph.log_products[start] += graph.log_sizes[end]
        graph.degrees[start] += 1
        link = graph.used[0] = graph.used[0] + 1
        graph.ends[link], graph.following[link] = end, graph.first[start]
        graph.first[start] = link


def _remove(graph: _Graph, ranking: _Ranking, variable: int, neighbours: Ints) -> None:
    """Take out a variable whose neighbours are all connected to each other."""
    weight = graph.weights[variable]
    clique_weight = graph.neighbour_weights[variable] + weight
    graph.degrees[variable] = _GONE
    _rank(graph, ranking, variable)
    for neighbour in neighbours:
        outside = graph.neighbour_weights[neighbour] + graph.weights[neighbour] - clique_weight
        graph.fills[neighbour] -= weight * outside
        graph.neighbour_weights[neighbour] -= weight
        graph.log_products[neighbour] -= graph.log_sizes[variable]
        graph.degrees[neighbour] -= 1
        _rank(graph, ranking, neighbour)


def _rank(graph: _Graph, ranking: _Ranking, variable: int) -> None:
    score = np.inf
    if graph.degrees[variable] != _GONE:
        fill = graph.fills[variable]
        # With no fill-in, eliminating a variable now can do no harm.
        score = (1 - ranking.size_share) * math.log(fill) if fill > 0 else -1e3
        score += ranking.size_share * graph.log_products[variable]
        # Rounded, so that a tie stays a tie however the logarithms were added up.
        score = ranking.offsets[variable] + math.floor(score * 4096 + 0.5) / 4096
    ranking.scores[variable] = score
    match = (len(ranking.scores) + variable) // 2
    while match:
        left, right = ranking.winners[2 * match], ranking.winners[2 * match + 1]
        winner = left if ranking.scores[left] <= ranking.scores[right] else right
        if winner == ranking.winners[match] and winner != variable:
            return
        ranking.winners[match] = winner
        match //= 2


def _next_live(graph: _Graph, link: int) -> int:
    while link and graph.degrees[graph.ends[link]] == _GONE:
        link = graph.following[link]
    return link


def _key(graph: _Graph, one: int, other: int) -> int:
    return max(one, other) * len(graph.first) + min(one, other)


def _slot(graph: _Graph, one: int, other: int) -> int:
    """Where an edge is in the hash set, or the empty place where it would go."""
    key, mask = _key(graph, one, other), len(graph.edges) - 1
    slot = (max(one, other) * 2_654_435_761 + min(one, other) * 2_246_822_519) >> 7 & mask
    while graph.edges[slot] != 0 and graph.edges[slot] != key:
        slot = (slot + 1) & mask
    return slot
