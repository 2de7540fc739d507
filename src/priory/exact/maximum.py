"""The likeliest states: of all variables (MPE), or of some with the rest summed (marginal MAP)."""

import math
from collections.abc import Sequence

import numpy as np

from priory.core.arrays import Ints
from priory.core.evidence import Findings, both
from priory.exact.descent import best_states
from priory.exact.engine import REUSED, Engine
from priory.exact.passes import LOGS, MAXIMA
from priory.exact.plan import Plan
from priory.exact.problem import Problem, restrict
from priory.exact.questions import contradiction, plan_everything, possible, weighted
from priory.exact.relevance import ancestral_factors
from priory.exact.search import cheapest_tree, cost

_SEARCH_EFFORT = 4e8  # Multiply-adds, in logarithms: a few seconds.
_DIRECT_OPERATIONS = 4e8  # Up to here, summing first and maximising afterwards is quick enough.
_RUN_OVERHEAD = 1e4
_ROUNDING = 1e-11


def most_probable_explanation(engine: Engine, findings: Findings) -> tuple[Ints, float]:
    """The likeliest state of every variable, and its log probability with the findings."""
    if len(engine.flat.sizes) > len(engine.variables):  # Inner variables must be summed.
        return marginal_map(engine, findings, range(len(engine.variables)))
    return _trace(engine, *plan_everything(engine, findings), findings, maximises_all=True)


def marginal_map(engine: Engine, findings: Findings, targets: Sequence[int]) -> tuple[Ints, float]:
    """As `most_probable_explanation`, but only the targets' states have meaning."""
    factors = ancestral_factors(engine.flat, [*findings, *targets])
    states = engine.states(findings)
    problem = restrict(engine.flat, factors, states, inputs=weighted(findings), maximised=targets)
    plan = engine.plan(problem, keeps_all=True)
    if plan.operations > _DIRECT_OPERATIONS or not plan.fits:
        inputs = sorted({*targets, *weighted(findings)})
        relaxed = restrict(engine.flat, factors, states, inputs=inputs, maximised=targets)
        if found := _branch_and_bound(engine, relaxed, findings):
            return found
    return _trace(engine, plan, problem, findings, maximises_all=False)


def _trace(
    engine: Engine, plan: Plan, problem: Problem, findings: Findings, maximises_all: bool
) -> tuple[Ints, float]:
    run = engine.run(plan, problem, findings, MAXIMA if maximises_all else LOGS)
    possible(engine, run, findings)
    chosen = best_states(plan.layout, run.workspace.memory, only_maximised=not maximises_all)
    run.release()
    is_whole = len(problem.variables) == len(engine.unobserved)
    states = engine.unobserved.copy() if is_whole else engine.states(findings)
    states[problem.variables] = chosen[:-1]
    return states, run.log_total


def _branch_and_bound(
    engine: Engine, problem: Problem, findings: Findings
) -> tuple[Ints, float] | None:
    """Search the targets' states, or give up with None (Park and Darwiche, 2003).

    Maximising before some of the sums is cheap and can only overestimate, so it gives the bounds.
    """
    tree = cheapest_tree(problem, REUSED, stages=np.zeros_like(problem.groups))
    plan = Plan(problem, tree)
    if tree is None or not plan.fits:
        return None
    targets = [int(problem.variables[v]) for v in tree.order[::-1] if problem.groups[v]]
    targets.sort(key=lambda target: target not in engine.flat.inner)  # Noisy effects settle most.
    runs_left = _SEARCH_EFFORT / (cost(tree) + _RUN_OVERHEAD)
    if runs_left < 2 * len(targets):
        return None
    best: tuple[tuple[int, ...], float] = ((), -math.inf)
    pending: list[tuple[tuple[int, ...], float]] = [((), _bound(engine, plan, findings, {}))]
    while pending:
        chosen, bound = pending.pop()
        if bound <= best[1] + _ROUNDING:
            continue
        if len(chosen) == len(targets):
            best = (chosen, bound)
            continue
        runs_left -= len(engine.variables[targets[len(chosen)]])
        if runs_left < 0:
            return None
        branches = [
            (*chosen, state) for state in range(len(engine.variables[targets[len(chosen)]]))
        ]
        bounds = [
            _bound(engine, plan, findings, dict(zip(targets, b, strict=False))) for b in branches
        ]
        pending += sorted(zip(branches, bounds, strict=True), key=lambda branch: branch[1])
    if best[1] == -math.inf:
        raise contradiction(engine, findings)
    states = engine.states(findings)
    states[targets] = best[0]
    return states, best[1]


def _bound(engine: Engine, plan: Plan, findings: Findings, chosen: Findings) -> float:
    run = engine.run(plan, plan.problem, both(engine.variables, findings, chosen), LOGS)
    run.release()
    return run.log_total
