"""Moving a tree's root to its middle, so that two threads can take a half each.

When every variable is summed, a table has just the variables found on both sides of it in the
tree. That does not depend on which side is up, so any table can be made a child of the root.
"""

from itertools import pairwise

from priory.inference.exact.tree import ENTRY_COST, JOIN, Tree

_LEAST_SAVING = 0.85


def balanced(tree: Tree) -> Tree | None:
    """The tree, changed in place so that its root's branches cost about the same, if that pays."""
    nodes, root = tree.nodes, tree.root
    path = _path_to_middle(tree)
    if not path:
        return None
    light = sum(nodes.children[root]) - path[0]
    for heavy, deeper in pairwise(path):
        nodes.children[heavy] = sum(nodes.children[heavy]) - deeper, light
        for array in (nodes.axes, nodes.arities, nodes.entries):
            array[heavy] = array[deeper]
        light = heavy
    nodes.children[root] = light, path[-1]
    nodes.operations[root] = nodes.entries[light]
    operations, entries = float(nodes.operations.sum()), float(nodes.entries.sum())
    return tree._replace(operations=operations, entries=entries)


def _path_to_middle(tree: Tree) -> list[int]:
    """From a child of the root down to the table that is best made one."""
    nodes = tree.nodes
    children, is_join = nodes.children.tolist(), (nodes.sources == JOIN).tolist()
    costs = (nodes.operations + ENTRY_COST * nodes.entries).tolist()
    visits = [tree.root]
    for node in visits:
        visits += children[node] if is_join[node] else ()
    for node in reversed(visits):
        costs[node] += sum(costs[child] for child in children[node]) if is_join[node] else 0
    path, total = [tree.root], costs[tree.root]
    best_time, best_length = _LEAST_SAVING * total, 0
    while is_join[path[-1]] and 2 * costs[path[-1]] > total:
        path.append(max(children[path[-1]], key=costs.__getitem__))
        # The table is stored once more, and the root's step has only one thread.
        time = (
            max(costs[path[-1]], total - costs[path[-1]]) + 2 * ENTRY_COST * nodes.entries[path[-1]]
        )
        if time < best_time:
            best_time, best_length = time, len(path)
    return path[1:best_length]
