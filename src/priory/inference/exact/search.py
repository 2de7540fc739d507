"""The search for a cheap tree, with effort in proportion to the cost at stake."""

import numpy as np

from priory.inference.exact.order import Heuristic, greedy_order
from priory.inference.exact.problem import Problem
from priory.inference.exact.tree import Tree, build_tree
from priory.runtime.arrays import Ints
from priory.runtime.kernel import expect_work

HOPELESS = 1e18
"""No machine holds a table of this many entries, so an order is abandoned there."""

# Costs in multiply-adds: of one entry stored and fetched, and of planning for one entry of a scope.
ENTRY_COST = 4
_PLANNING_COST = 1500

_MOST_TRIES = 200
_MOST_EFFORT = 1e9
_CLASSIC = ((True, 0.01), (False, 0.01), (False, 0.99))  # Weighted min-fill, min-fill, min-size.


def cheapest_tree(problem: Problem, runs: float = 1, stages: Ints | None = None) -> Tree | None:
    """The best of several greedy orders, for a plan that will run about `runs` times.

    Variables go in the order of their `stages`, by default their groups. The tries are seeded,
    so a problem always gets the same tree. None means that every try was HOPELESS.
    """
    stages = np.minimum(problem.groups, len(problem.sizes) + 1) if stages is None else stages
    best, best_cost, effort = None, HOPELESS, 0.0
    for attempt in range(_MOST_TRIES):
        heuristic = _heuristic(attempt, len(problem.sizes))
        order = greedy_order(
            problem.sizes, problem.scope_starts, problem.scopes, stages, heuristic, best_cost
        )
        if len(order.variables) == len(problem.sizes):
            tree = build_tree(problem, order)
            if best is None or cost(tree) < best_cost:
                best, best_cost = tree, cost(tree)
                expect_work(6 * best_cost)
        effort += _PLANNING_COST * (len(problem.scopes) + 30) * (1 + order.width / 16)
        is_beyond_hope = best is None and (attempt + 1 >= len(_CLASSIC) or effort > _MOST_EFFORT)
        is_enough = attempt + 1 >= len(_CLASSIC) and effort > _MOST_EFFORT
        if is_beyond_hope or is_enough or 4 * effort > runs * best_cost:
            break
    return best


def cost(tree: Tree) -> float:
    """The time of a forward pass, in multiply-adds."""
    return tree.operations + ENTRY_COST * tree.entries


def _heuristic(attempt: int, count: int) -> Heuristic:
    if attempt < len(_CLASSIC):
        return Heuristic(*_CLASSIC[attempt], noise=np.zeros(count))
    generator = np.random.default_rng(attempt)
    size_share, spread = generator.random(2).tolist()
    return Heuristic(attempt % 2 == 1, size_share**3, spread**2 * generator.random(count))
