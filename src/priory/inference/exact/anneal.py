"""Simulated annealing of a tree, by rotations (Kalachev, Panteleev and Yung, 2021).

A rotation turns ((stay, leave), enter) into ((stay, enter), leave). Only the inner table changes,
so a move costs time in proportion to its axes. Every variable must be summed or kept.
"""

from typing import NamedTuple

import numpy as np

from priory.inference.exact.problem import Problem
from priory.inference.exact.tree import ENTRY_COST, JOIN, Nodes, Tree, TreeShape, shaped_tree
from priory.runtime.arrays import Flags, Floats, Ints, zero_arrays
from priory.runtime.kernel import lean_kernel, short_loops

MOVE_COST = 100
"""The time of one move, in multiply-adds."""

WARM, COLD = 0.25, 0.08
"""Temperatures: about the logarithm of the factor by which a move may make two joins dearer."""

_SPARE_AXES = 6
_MOVES_AT_ONCE = 2e6  # Between chances to notice an interrupt.
_LEVELS = 1024
_TOLERANCES = -np.log((np.arange(_LEVELS) + 0.5) / _LEVELS)


class _Marks(NamedTuple):
    """For each variable, the last move in which it was an axis of that table."""

    stay: Ints
    leave: Ints
    outer: Ints


def movable(tree: Tree) -> Flags:
    """The joins worth moving: all but those that only absorb small tables into a factor."""
    is_movable = np.zeros(tree.nodes.used[0], np.bool_)
    _mark_movable.sized(10 * len(is_movable))(tree.nodes, is_movable)
    return is_movable


def annealed(
    problem: Problem, tree: Tree, is_movable: Flags, moves: float, heat: float, seed: int = 0
) -> Tree:
    """Where so many moves lead from a `shaped_tree`, as it cools from `heat`."""
    width = int(tree.nodes.arities.max()) + _SPARE_AXES
    nodes = Nodes._make(array.copy() for array in tree.nodes)
    axes = np.zeros((len(nodes.axes), width), np.int64)
    axes[:, : nodes.axes.shape[1]] = nodes.axes[:, :width]
    nodes, joins = nodes._replace(axes=axes), np.flatnonzero(is_movable)
    sweeps = int(moves / max(len(joins), 1)) + 1
    temperatures = np.append(1 / np.linspace(1 / heat, 1 / COLD, sweeps), np.zeros(sweeps // 16))
    sizes, state = problem.sizes.astype(np.float64), 1 + 7919 * seed
    for some in np.array_split(temperatures, int(moves / _MOVES_AT_ONCE) + 1):
        marks = _Marks(*zero_arrays(3, len(sizes)))
        state = _sweep.sized(40 * moves)(
            nodes, sizes, joins, is_movable, some, _TOLERANCES, marks, axes[0].copy(), state
        )
    return shaped_tree(problem, TreeShape.of(tree._replace(nodes=nodes)), int(nodes.arities.max()))


@lean_kernel
@short_loops
def _mark_movable(nodes: Nodes, is_movable: Flags) -> None:
    for node in range(len(is_movable)):
        if nodes.sources[node] == JOIN:
            left, right = nodes.children[node, 0], nodes.children[node, 1]
            grows = nodes.operations[node] > max(nodes.entries[left], nodes.entries[right])
            is_movable[node] = grows or is_movable[left] or is_movable[right]


@lean_kernel
@short_loops
def _sweep(
    nodes: Nodes,
    sizes: Floats,
    joins: Ints,
    is_movable: Flags,
    temperatures: Floats,
    tolerances: Floats,
    marks: _Marks,
    axes: Ints,
    state: int,
) -> int:
    """Try a rotation at each join, at each temperature. Give the random numbers' new state."""
    children, entries, operations, move = nodes.children, nodes.entries, nodes.operations, 0
    for temperature in temperatures:
        for outer in joins:
            state = state * 48_271 % 2_147_483_647
            side, turn = state >> 3 & 1, state >> 4 & 1
            side = side if is_movable[children[outer, side]] else 1 - side
            inner, enter = children[outer, side], children[outer, 1 - side]
            if not is_movable[inner]:
                continue
            stay, leave, move = children[inner, turn], children[inner, 1 - turn], move + 1
            for place in range(nodes.arities[leave]):
                marks.leave[nodes.axes[leave, place]] = move
            for place in range(nodes.arities[outer]):
                marks.outer[nodes.axes[outer, place]] = move
            arity, size, below, above = 0, 1.0, 1.0, entries[leave]
            for table in (stay, enter):
                for place in range(nodes.arities[table]):
                    variable = nodes.axes[table, place]
                    if marks.stay[variable] == move:
                        continue
                    marks.stay[variable] = move
                    below *= sizes[variable]
                    is_shared = marks.leave[variable] == move
                    if is_shared or marks.outer[variable] == move:
                        axes[min(arity, len(axes) - 1)] = variable
                        arity, size = arity + 1, size * sizes[variable]
                        above *= 1.0 if is_shared else sizes[variable]
            before = operations[inner] + operations[outer] + ENTRY_COST * entries[inner]
            after = below + above + ENTRY_COST * size
            tolerance = temperature * tolerances[state >> 8 & (_LEVELS - 1)]
            if arity > len(axes) or (after > before and np.log(after / before) > tolerance):
                continue
            children[inner, 1 - turn], children[outer, 1 - side] = enter, leave
            operations[inner], operations[outer] = below, above
            entries[inner], nodes.arities[inner] = size, arity
            for place in range(arity):
                nodes.axes[inner, place] = axes[place]
    return state
