"""A quick test that the total utility takes too many values to list.

Listing them finds that out only at the limit, after seconds of work. But draws from a set of
`n` values repeat after about √n of them, and sooner if the values are not equally likely.
"""

import math
from collections.abc import Sequence
from graphlib import TopologicalSorter

import numpy as np

from priory.core.findings import finding_weights
from priory.decisions.problem import DecisionProblem
from priory.decisions.structure import Scope
from priory.runtime.arrays import Ints, Numbers

_REPEATS = 40
"""How many repeats the draws should show, within the limit. Seeing none has a chance of e⁻⁴⁰."""


def has_more_totals(problem: DecisionProblem, amounts: Sequence[Numbers], limit: int) -> bool:
    """Whether the terms, with these whole values, surely add up in over `limit` ways."""
    draws = math.isqrt(2 * _REPEATS * limit)
    structure, generator = problem.structure, np.random.default_rng(0)
    states: dict[int, Ints] = {}

    def positions(scope: Scope) -> Ints:
        steps = structure.strides(scope).items()
        return sum((states[v] * np.int64(step) for v, step in steps), np.zeros(draws, np.int64))

    is_possible = np.ones(draws, bool)
    parents = {v: family[:-1] for v, family in enumerate(structure.families)}
    for v in TopologicalSorter(parents).static_order():
        size = structure.sizes[v]
        allowed = (problem.table(v) if structure.families[v] else np.ones(size)) > 0
        allowed = allowed.reshape(-1, size)
        if v in problem.findings:
            allowed &= finding_weights(problem.findings[v], size) > 0
        rows = positions(parents[v])
        counts = allowed.sum(axis=1)[rows]
        is_possible &= counts > 0
        allowed_first = np.argsort(~allowed, axis=1).astype(np.min_scalar_type(size))
        states[v] = allowed_first[rows, (generator.random(draws) * counts).astype(np.int64)]
    totals = np.zeros(draws, np.uint64)  # Wrapping round can only add repeats.
    for scope, own in zip(problem.terms.scopes, amounts, strict=True):
        totals += (own.astype(object) % 2**64).astype(np.uint64)[positions(scope)]
    return len(np.unique(totals[is_possible])) == draws
