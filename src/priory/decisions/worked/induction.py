"""The solver's own program for a decision network, run on fractions."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from math import prod
from typing import Any, NamedTuple

import numpy as np

from priory.core.findings import Findings
from priory.core.numbers import exact_array
from priory.decisions.diagram import Diagram
from priory.decisions.kernel import run_steps
from priory.decisions.problem import DecisionProblem, Terms
from priory.decisions.program import HEAD, Builder
from priory.decisions.relevance import Subproblem, subproblems
from priory.decisions.structure import Scope, structure_of
from priory.display.worked import Budget, require
from priory.runtime.arrays import Ints, Numbers
from priory.runtime.errors import TooLarge

_MOST_ENTRIES = 20_000
_MOST_DETAIL = 2_000
_MOST_VARIABLES = 300


class Stage(NamedTuple):
    """One sum of backward induction. Arrays have an axis for each variable of `keep`."""

    decision: int | None
    """If there is one, it is last in `keep`."""
    keep: Scope
    terms: list[int]
    """The utilities that it counts, and past those the best values of earlier stages."""
    weights: Numbers
    values: Numbers
    over: Scope
    """The unknown variables that those terms depend on."""
    detail: tuple[Numbers, Numbers] | None
    """The weights and utilities with further axes for `over`, unless there are too many."""


def exact_problem(diagram: Diagram, findings: Findings) -> DecisionProblem:
    """The diagram in fractions, with each table written out in full."""
    require(len(diagram.variables), _MOST_VARIABLES, "variables")
    require(sum(prod(table.shape) for table in diagram.tables), _MOST_ENTRIES, "probabilities")
    require(sum(utility.values.size for utility in diagram.utilities), _MOST_ENTRIES, "utilities")
    parents, sizes = diagram.graph.parent_indexes, tuple(map(len, diagram.variables))
    families = tuple(() if v in diagram.choices else (*parents[v], v) for v in range(len(sizes)))
    sights = tuple((decision, parents[decision]) for decision in diagram.choices)
    tables = np.concatenate([HEAD, *(table.exact() for table in diagram.tables)], axis=None)
    cells = [(1, u, abs(u)) for utility in diagram.utilities for u in utility.exact().flat]
    terms = Terms(tuple(diagram.payoff_scopes), np.array(cells, object).ravel())
    return DecisionProblem(structure_of(sizes, families, sights), tables, terms, findings)


def stages(problem: DecisionProblem, budget: Budget) -> list[Stage]:
    """Each open decision from the last to the first, and then the whole, if that is left."""
    builder, shape = Builder(problem.outline), problem.structure.shape
    planned = []
    for subproblem in subproblems(problem.outline, multiplies=False):
        scopes = (builder.terms[term].scope for term in subproblem.terms)
        over = tuple(sorted(set(chain(*scopes)).difference(subproblem.keep)))
        detail = None
        if problem.structure.size(subproblem.keep + over) <= _MOST_DETAIL:
            detail = builder.add(subproblem._replace(keep=subproblem.keep + over)).start
        is_choice = subproblem.decision is not None
        start = builder.decide(subproblem).options if is_choice else builder.add(subproblem).start
        planned.append((subproblem, start, over, detail))
    cells = _run(problem, builder, budget)
    return [
        Stage(
            subproblem.decision,
            subproblem.keep,
            list(subproblem.terms),
            *_table(cells, start, shape(subproblem.keep)),
            over,
            None if detail is None else _table(cells, detail, shape(subproblem.keep + over)),
        )
        for subproblem, start, over, detail in planned
    ]


def value_of(solved: list[Stage]) -> Fraction:
    """The maximum expected utility."""
    return Fraction(solved[-1].values.max())


def policies_of(solved: Iterable[Stage]) -> dict[int, tuple[Scope, Ints]]:
    """For each open decision, its scope and the first of its best options in each situation."""
    return {
        stage.decision: (stage.keep, np.asarray(stage.values.argmax(axis=-1)))
        for stage in solved
        if stage.decision is not None
    }


def outcomes(problem: DecisionProblem, keep: Scope, budget: Budget) -> tuple[Numbers, Numbers]:
    """The probability and the expected total of each state of `keep`, with no decision open."""
    require(problem.structure.size(keep), _MOST_ENTRIES, "outcomes")
    builder = Builder(problem.outline)
    subproblem: Subproblem = problem.outline.whole(keep)
    start = builder.add(subproblem).start
    weights, totals = _table(_run(problem, builder, budget), start, problem.structure.shape(keep))
    return np.asarray(weights / weights.sum(), object), totals


def _run(problem: DecisionProblem, builder: Builder, budget: Budget) -> list[Any]:
    program = builder.program()
    states = [finding for finding in problem.findings.values() if isinstance(finding, int)]
    weights = [exact_array(f) for f in problem.findings.values() if not isinstance(f, int)]
    parts = [problem.tables, *(own / (own.max() or 1) for own in weights), problem.terms.cells]
    given: list[Any] = exact_array(np.concatenate(parts, dtype=object)).tolist()
    longest = max(given, key=lambda number: number.denominator)
    budget.spend(8 * program.work, [longest ** (len(problem.structure.sizes) // 2)])
    cells, axes = given + [Fraction(0)] * (program.cells - len(given)), program.axes.tolist()
    run: Any = run_steps.source
    for steps, start, stop, room in chain.from_iterable(program.rounds):
        if not run(cells, steps.tolist(), axes, states, [0] * room, start, stop, False, 0.0):
            raise TooLarge("These probabilities are too small to show step by step. Use solve().")
    return cells


def _table(cells: list[Any], start: int, shape: list[int]) -> tuple[Numbers, Numbers]:
    entries = np.array(cells[start : start + 3 * prod(shape)], object).reshape(*shape, 3)
    return entries[..., 0], entries[..., 1]
