"""The search for a cheap tree, with effort in proportion to the cost at stake.

Effort is counted in multiply-adds, never by the clock, and every try is seeded. So a problem
always gets the same tree.
"""

from itertools import count

import numpy as np

from priory.inference.exact.order import Heuristic, Order, greedy_order
from priory.inference.exact.problem import MAXIMISED, Problem
from priory.inference.exact.tree import Tree, build_tree
from priory.runtime.arrays import Ints
from priory.runtime.kernel import expect_work
from priory.runtime.settings import time_limit

HOPELESS = 1e18
"""No machine holds a table of this many entries, so an order is abandoned there."""

SPEED = 4e9
"""Multiply-adds in a second, as `Tree.cost` counts them, on one core of an ordinary machine."""

_PLANNING_COST = 1500  # Of a greedy order, for one entry of a scope.
_MOST_TRIES = 200
_MOST_EFFORT = 1e9
_CLASSIC = ((True, 0.01), (False, 0.01), (False, 0.99))  # Weighted min-fill, min-fill, min-size.

_WORTH_ANNEALING = 5e6
_BEYOND_ANNEALING = 1e25
_ANNEALING_EFFORT = (5e8, 5e9)
_ROUND_COST = 2e6
_EFFORT_AN_AXIS = 2e5  # A small tree soon settles.
_MOST_SWEEPS = 2500
_HEATS = (0.5, 1.0, 0.4, 0.7)


def cheapest_tree(problem: Problem, runs: float = 1, stages: Ints | None = None) -> Tree | None:
    """The best of several greedy orders, for a plan that will run about `runs` times.

    Variables go in the order of their `stages`, by default their groups. None means that every
    try was HOPELESS.
    """
    return _greedy_search(problem, runs, stages, may_anneal=False)


def best_tree(problem: Problem, runs: float = 1) -> Tree | None:
    """As `cheapest_tree`, but annealed where that pays, and then no order of elimination."""
    return _greedy_search(problem, runs, None, may_anneal=True)


def planning_effort(cost: float, runs: float) -> float:
    """How much annealing a tree of this cost deserves."""
    least, most = _ANNEALING_EFFORT
    allowed = SPEED * time_limit()
    if cost > 1000 * allowed:  # No amount would bring it within reach.
        most = least
    return min(runs * cost / 8, max(cost, least), most, allowed / 10)


def _greedy_search(
    problem: Problem, runs: float, stages: Ints | None, *, may_anneal: bool
) -> Tree | None:
    best, best_cost, effort = None, HOPELESS, 0.0
    for attempt in range(_MOST_TRIES):
        order = try_order(problem, attempt, best_cost, stages)
        if len(order.variables) == len(problem.sizes):
            tree = build_tree(problem, order)
            if best is None or tree.cost < best_cost:
                best, best_cost = tree, tree.cost
                expect_work(6 * best_cost)
        effort += _order_effort(problem, order)
        is_dear = best_cost > _WORTH_ANNEALING and runs * best_cost > 20 * effort
        if may_anneal and is_dear and MAXIMISED not in problem.groups:
            return _annealing_search(problem, runs, best)
        is_beyond_hope = best is None and (attempt + 1 >= len(_CLASSIC) or effort > _MOST_EFFORT)
        is_enough = attempt + 1 >= len(_CLASSIC) and effort > _MOST_EFFORT
        if is_beyond_hope or is_enough or 4 * effort > runs * best_cost:
            break
    return best


def _annealing_search(problem: Problem, runs: float, greedy: Tree | None) -> Tree | None:
    """Anneal from one greedy order after another, and at times from the best tree so far."""
    from priory.inference.exact.anneal import MOVE_COST, WARM, annealed, movable
    from priory.inference.exact.simplify import Simplified

    simplified = Simplified(problem)
    best, best_cost = None, greedy.cost if greedy else _BEYOND_ANNEALING
    effort = 0.0
    for attempt in count():
        by_size = max(best_cost, _EFFORT_AN_AXIS * len(problem.scopes))
        budget = min(planning_effort(best_cost, runs), by_size)
        if effort >= budget or (best is None and attempt >= 2 * len(_CLASSIC)):
            break
        start, heat = best, WARM
        if best is None or attempt % 4 != 3:
            order = try_order(simplified.problem, attempt, 1e6 * min(best_cost, HOPELESS))
            effort += 2 * _order_effort(simplified.problem, order)
            if len(order.variables) == len(problem.sizes):
                start, heat = simplified.tree(order), _HEATS[attempt // 2 % len(_HEATS)]
        if start is not None:
            is_movable = movable(start)
            moves = min(budget / MOVE_COST / 4, _MOST_SWEEPS * int(is_movable.sum()))
            tree = annealed(problem, start, is_movable, moves, heat, attempt)
            effort += MOVE_COST * (moves + 5 * len(is_movable)) + _ROUND_COST
            if tree.cost < best_cost:
                best, best_cost = tree, tree.cost
    return best if best and best_cost < HOPELESS else greedy


def try_order(problem: Problem, attempt: int, bound: float, stages: Ints | None = None) -> Order:
    """One of the classic greedy orders or, after those, a seeded noisy variant."""
    size = len(problem.sizes)
    if attempt < len(_CLASSIC):
        heuristic = Heuristic(*_CLASSIC[attempt], noise=np.zeros(size))
    else:
        generator = np.random.default_rng(attempt)
        size_share, spread = generator.random(2).tolist()
        heuristic = Heuristic(attempt % 2 == 1, size_share**3, spread**2 * generator.random(size))
    stages = np.minimum(problem.groups, size + 1) if stages is None else stages
    return greedy_order(
        problem.sizes, problem.scope_starts, problem.scopes, stages, heuristic, bound
    )


def _order_effort(problem: Problem, order: Order) -> float:
    return _PLANNING_COST * (len(problem.scopes) + 30) * (1 + order.width / 16)
