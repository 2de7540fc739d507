"""Bucket elimination as a binary tree: each node joins two tables and sums what it can."""

from typing import NamedTuple

import numpy as np

from priory.inference.exact.order import Order
from priory.inference.exact.problem import KEPT, Problem
from priory.runtime.arrays import Floats, Ints, zero_arrays
from priory.runtime.kernel import lean_kernel, short_loops

JOIN = -1
ONES = -2
INPUT = -3

ENTRY_COST = 4
"""What it costs to store and fetch one entry, in multiply-adds."""

_WINDOW = 8  # How many tables of one bucket are compared for the cheapest pair.


class Nodes(NamedTuple):
    """The tables of a tree."""

    sources: Ints
    """One of the problem's factors, or JOIN, ONES or INPUT."""
    children: Ints
    groups: Ints
    """The group of the variables that a join eliminates."""
    axes: Ints
    arities: Ints
    """Node `n` is over `axes[n, : arities[n]]`."""
    entries: Floats
    operations: Floats
    used: Ints


class Tree(NamedTuple):
    """Which tables to join, and what that costs."""

    nodes: Nodes
    root: int
    order: Ints
    operations: float
    """Multiply-adds in one forward pass."""
    entries: float
    """The sizes of all the tables, added up."""

    @property
    def cost(self) -> float:
        """The time of a forward pass, in multiply-adds."""
        return self.operations + ENTRY_COST * self.entries


class _Buckets(NamedTuple):
    """Each waiting table is listed under the first of its variables to be eliminated."""

    places: Ints
    first: Ints
    following: Ints
    members: Ints
    uses: Ints
    smallest: Ints
    awaits_input: Ints


class TreeShape(NamedTuple):
    """Which tables a tree joins. Their axes follow from that and from the problem."""

    sources: Ints
    variables: Ints
    """The variable of each leaf that is ONES or INPUT, or -1 for none."""
    children: Ints
    groups: Ints
    root: int

    @classmethod
    def of(cls, tree: Tree) -> "TreeShape":
        """The shape of this tree."""
        nodes, count = tree.nodes, int(tree.nodes.used[0])
        is_named = (nodes.arities > 0) | (nodes.sources == INPUT)
        variables = np.where(is_named, nodes.axes[:, 0], -1)
        return cls(nodes.sources[:count], variables, nodes.children, nodes.groups, tree.root)


def build_tree(problem: Problem, order: Order) -> Tree:
    """The tree that eliminates variables in this order."""
    most = 2 * (len(problem.bases) + len(problem.sizes) + 1)
    nodes, buckets = _room(problem, most, max(order.width, len(problem.kept)))
    root, total_operations, total_entries = _grow.sized(60 * most)(
        *(nodes, buckets, problem.sizes, problem.groups, problem.scope_starts, problem.scopes),
        *(problem.inputs, order.variables),
    )
    return Tree(nodes, int(root), order.variables, float(total_operations), float(total_entries))


def shaped_tree(problem: Problem, shape: TreeShape, width: int) -> Tree:
    """The tree of this shape, whose tables have at most `width` axes.

    A variable of one state is left out of every table, unless it is kept.
    """
    count = len(shape.sources)
    nodes, buckets = _room(problem, count, width)
    _follow.sized(60 * count)(
        nodes, buckets, problem.sizes, problem.groups, problem.scope_starts, problem.scopes, shape
    )
    order = np.argsort(buckets.places, kind="stable")
    return Tree(nodes, count - 1, order, float(nodes.operations.sum()), float(nodes.entries.sum()))


def _room(problem: Problem, most: int, width: int) -> tuple[Nodes, _Buckets]:
    sources, groups, arities, first, following, members = zero_arrays(6, most)
    places, uses, smallest, awaits_input = zero_arrays(4, len(problem.sizes))
    entries, operations = zero_arrays(2, most, np.float64)
    children = np.zeros((most, 2), np.int64)
    axes = np.empty((most, width + 1), np.int64)  # One more, for the axis of cases.
    nodes = Nodes(
        sources, children, groups, axes, arities, entries, operations, np.zeros(1, np.int64)
    )
    return nodes, _Buckets(places, first, following, members, uses, smallest, awaits_input)


@lean_kernel
@short_loops
def _follow(
    nodes: Nodes,
    buckets: _Buckets,
    sizes: Ints,
    groups: Ints,
    scope_starts: Ints,
    scopes: Ints,
    shape: TreeShape,
) -> None:
    """Add the leaves, and then the joins depth first. A variable's place is its last table."""
    visits, numbers = buckets.members, buckets.following
    list_parents_first(shape.sources, shape.children, shape.root, visits)
    for old in visits:
        source = shape.sources[old]
        if source == JOIN:
            continue
        node = numbers[old] = _add_node(nodes, source)
        if source >= 0:
            scope = scopes[scope_starts[source] : scope_starts[source + 1]]
        else:
            scope = shape.variables[old : old + (shape.variables[old] >= 0)]
            nodes.axes[node, 0] = shape.variables[old]  # An input is known by this.
        for variable in scope:
            if sizes[variable] > 1 or groups[variable] == KEPT:
                _add_axis(nodes, sizes, node, variable)
                buckets.uses[variable] += 1
    for old in visits[::-1]:
        if shape.sources[old] == JOIN:
            left, right = numbers[shape.children[old, 0]], numbers[shape.children[old, 1]]
            node = _join(nodes, buckets, sizes, groups, left, right, shape.groups[old])
            numbers[old], nodes.operations[node] = node, _product_size(nodes, sizes, left, right)
            for variable in nodes.axes[left, : nodes.arities[left]]:
                buckets.places[variable] = node


def list_parents_first(sources: Ints, children: Ints, root: int, visits: Ints) -> None:
    """A depth-first walk, whose stack grows down from the unfilled end of the list."""
    top = len(visits) - 1
    visits[top] = root
    for done in range(len(visits)):
        node = visits[done] = visits[top]
        top += 1
        if sources[node] == JOIN:
            for side in range(2):
                top -= 1
                visits[top] = children[node, side]


@lean_kernel
@short_loops
def _grow(
    nodes: Nodes,
    buckets: _Buckets,
    sizes: Ints,
    groups: Ints,
    scope_starts: Ints,
    scopes: Ints,
    inputs: Ints,
    order: Ints,
) -> tuple[int, float, float]:
    for place in range(len(order)):
        buckets.places[order[place]] = len(order) if groups[order[place]] == KEPT else place
    for variable in inputs:
        buckets.awaits_input[variable] = 1
    for factor in range(len(scope_starts) - 1):
        scope = scopes[scope_starts[factor] : scope_starts[factor + 1]]
        _file(nodes, buckets, _add_leaf(nodes, buckets, sizes, factor, scope))
    root = 0
    for place in range(len(order) + 1):
        count, node = 0, buckets.first[place] - 1
        while node >= 0:
            buckets.members[count] = node
            count, node = count + 1, buckets.following[node] - 1
        is_last = place == len(order)
        if count == (0 if is_last else 1):  # A join takes two tables, and a result needs one.
            source = ONES if is_last or not buckets.awaits_input[order[place]] else INPUT
            buckets.members[count] = _add_leaf(
                nodes, buckets, sizes, source, order[place : place + 1]
            )
            count += 1
        if count:
            root = _join_all(
                nodes, buckets, sizes, groups, count, -1 if is_last else groups[order[place]]
            )
            if not is_last:
                _file(nodes, buckets, root)
    for place in range(len(inputs)):
        if buckets.awaits_input[inputs[place]]:
            _insert_input(nodes, buckets, sizes, inputs[place : place + 1])
    operations = entries = 0.0
    for node in range(nodes.used[0]):
        operations += nodes.operations[node]
        entries += nodes.entries[node]
    return root, operations, entries


def _join_all(
    nodes: Nodes, buckets: _Buckets, sizes: Ints, groups: Ints, count: int, group: int
) -> int:
    """Join the members of a bucket, cheapest pair first. They wait in a queue."""
    members, front = buckets.members, 0
    while count - front > 1:
        best, best_one, best_other = np.inf, front + 1, front
        for one in range(front + 1, min(count, front + _WINDOW)):
            for other in range(front, one):
                cost = _product_size(nodes, sizes, members[one], members[other])
                if cost < best:
                    best, best_one, best_other = cost, one, other
        left, right = members[best_other], members[best_one]
        members[best_other] = members[front]
        members[best_one] = members[front + 1]
        members[count] = _join(nodes, buckets, sizes, groups, left, right, group)
        nodes.operations[members[count]] = best
        front, count = front + 2, count + 1
    return int(members[front])


def _join(
    nodes: Nodes, buckets: _Buckets, sizes: Ints, groups: Ints, left: int, right: int, group: int
) -> int:
    node = _add_node(nodes, JOIN)
    nodes.children[node, 0], nodes.children[node, 1] = left, right
    nodes.groups[node] = max(group, 0)
    for variable in nodes.axes[left, : nodes.arities[left]]:
        if _has(nodes, right, variable):
            buckets.uses[variable] -= 1
            if buckets.uses[variable] == 1 and groups[variable] == group:
                continue
        _add_axis(nodes, sizes, node, variable)
    for variable in nodes.axes[right, : nodes.arities[right]]:
        if not _has(nodes, left, variable):
            _add_axis(nodes, sizes, node, variable)
    return node


def _insert_input(nodes: Nodes, buckets: _Buckets, sizes: Ints, scope: Ints) -> None:
    """Multiply a variable's weights into the smallest table that has it."""
    host = buckets.smallest[scope[0]] - 1
    moved = _add_node(nodes, nodes.sources[host])
    for variable in nodes.axes[host, : nodes.arities[host]]:
        _add_axis(nodes, sizes, moved, variable)
    nodes.groups[moved], nodes.operations[moved] = nodes.groups[host], nodes.operations[host]
    for side in range(2):
        nodes.children[moved, side] = nodes.children[host, side]
    nodes.sources[host], nodes.operations[host] = JOIN, nodes.entries[host]
    nodes.children[host, 0] = moved
    nodes.children[host, 1] = _add_leaf(nodes, buckets, sizes, INPUT, scope)


def _file(nodes: Nodes, buckets: _Buckets, node: int) -> None:
    """Put a table in its bucket. Lists hold each node plus one, so that 0 ends them."""
    place = len(buckets.places)
    for variable in nodes.axes[node, : nodes.arities[node]]:
        place = min(place, buckets.places[variable])
        smallest = buckets.smallest[variable] - 1
        if smallest < 0 or nodes.entries[node] < nodes.entries[smallest]:
            buckets.smallest[variable] = node + 1
    buckets.following[node] = buckets.first[place]
    buckets.first[place] = node + 1


def _add_leaf(nodes: Nodes, buckets: _Buckets, sizes: Ints, source: int, scope: Ints) -> int:
    node = _add_node(nodes, source)
    for variable in scope:
        _add_axis(nodes, sizes, node, variable)
        buckets.uses[variable] += 1
        if source == INPUT:
            buckets.awaits_input[variable] = 0
    return node


def _add_node(nodes: Nodes, source: int) -> int:
    node = int(nodes.used[0])
    nodes.used[0] += 1
    nodes.sources[node], nodes.entries[node] = source, 1.0
    return node


def _add_axis(nodes: Nodes, sizes: Ints, node: int, variable: int) -> None:
    nodes.axes[node, nodes.arities[node]] = variable
    nodes.arities[node] += 1
    nodes.entries[node] *= sizes[variable]


def _product_size(nodes: Nodes, sizes: Ints, left: int, right: int) -> float:
    size = float(nodes.entries[left])
    for variable in nodes.axes[right, : nodes.arities[right]]:
        if not _has(nodes, left, variable):
            size *= sizes[variable]
    return size


def _has(nodes: Nodes, node: int, variable: int) -> bool:
    is_found = False
    for axis in range(nodes.arities[node]):
        is_found |= nodes.axes[node, axis] == variable
    return is_found
