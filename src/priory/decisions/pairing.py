"""The exact engine's planner, asked for the order in which to join some tables."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

import numpy as np

from priory.decisions.structure import Scope
from priory.inference.exact.problem import KEPT, SUMMED, Problem
from priory.inference.exact.search import HOPELESS, cheapest_tree
from priory.inference.exact.tree import JOIN, Tree
from priory.runtime.arrays import starts
from priory.runtime.errors import TooLarge
from priory.runtime.settings import memory_limit
from priory.runtime.wording import format_bytes

ADVICE = "Let the decisions see less, give more evidence, or simplify the diagram."

Pairing = tuple[int, int, Scope]
"""Two tables to join (the second is -1 for none), and the scope of the result."""

_COST_OF_A_PAIR = 10  # In the multiply-adds that the planner counts.
_NOT_WORTH_PLANNING = 64


def pairings(sizes: Scope, scopes: Sequence[Scope], keep: Scope) -> list[Pairing]:
    """Joins that leave one table over `keep`. Each result is numbered after all before it."""
    # Numbered afresh, the like stages of a long problem share one plan.
    variables = sorted(set(chain.from_iterable(scopes)))
    numbers = {variable: number for number, variable in enumerate(variables)}
    planned = _plan(
        tuple([sizes[variable] for variable in variables]),
        tuple([tuple([numbers[variable] for variable in scope]) for scope in scopes]),
        tuple([KEPT if variable in keep else SUMMED for variable in variables]),
    )
    joins = [(a, b, tuple([variables[number] for number in scope])) for a, b, scope in planned]
    left, right, _ = joins.pop() if joins else (0, -1, ())
    return [*joins, (left, right, keep)]


@lru_cache(maxsize=256)
def _plan(sizes: Scope, scopes: tuple[Scope, ...], groups: Scope) -> list[Pairing]:
    if len(scopes) <= 2 or math.prod(sizes) <= _NOT_WORTH_PLANNING:
        return _as_they_come(scopes, groups)
    # The result is listed as one more table, so that the order allows for its size.
    listed = [*scopes, tuple(v for v, group in enumerate(groups) if group == KEPT)]
    flat, none = np.fromiter(chain.from_iterable(listed), np.int64), np.empty(0, np.int64)
    problem = Problem(
        variables=np.arange(len(sizes)),
        sizes=np.array(sizes, np.int64),
        groups=np.array(groups, np.int64),
        scope_starts=starts([len(scope) for scope in listed]),
        scopes=flat,
        strides=flat,
        bases=np.arange(len(listed)),
        inputs=none,
        kept=none,
    )
    tree = cheapest_tree(problem, _COST_OF_A_PAIR)
    if tree is None:
        raise TooLarge(
            f"This decision network needs over {format_bytes(8 * HOPELESS)} of memory, "
            f"and the limit is {format_bytes(memory_limit())}. {ADVICE}",
            8 * HOPELESS,
            memory_limit(),
        )
    return _joins(tree, scopes)


def _joins(tree: Tree, scopes: Sequence[Scope]) -> list[Pairing]:
    """A tree's joins of these tables, without the leaf that stands for the result."""
    nodes, held = tree.nodes, list(scopes)
    joins: list[Pairing] = []
    numbers: list[int] = []
    columns = (nodes.sources, nodes.children, nodes.axes, nodes.arities)
    rows = zip(*(column[: tree.root + 1].tolist() for column in columns), strict=True)
    for source, children, axes, arity in rows:
        if source != JOIN:
            numbers.append(source if 0 <= source < len(scopes) else -1)
            continue
        right, left = sorted(numbers[child] for child in children)
        present = {*held[left], *(held[right] if right >= 0 else ())}
        scope = tuple(sorted(present.intersection(axes[:arity])))
        if right >= 0 or len(scope) < len(present):
            joins.append((left, right, scope))
            left = len(held)
            held.append(scope)
        numbers.append(left)
    return joins


def _as_they_come(scopes: Sequence[Scope], groups: Scope) -> list[Pairing]:
    """Join from the last table to the first, where no order could cost much more than another."""
    first_use = {v: i for i in reversed(range(len(scopes))) for v in scopes[i]}
    joins: list[Pairing] = []
    scope = scopes[-1]
    for i in reversed(range(len(scopes) - 1)):
        joined = sorted({*scope, *scopes[i]})
        scope = tuple([v for v in joined if groups[v] == KEPT or first_use[v] < i])
        joins.append((len(scopes) - 1 + len(joins), i, scope))
    return joins
