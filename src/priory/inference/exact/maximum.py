"""The likeliest states: of all variables (MPE), or of some with the rest summed (marginal MAP)."""

import math
from collections.abc import Sequence
from itertools import count

import numpy as np

from priory.core.findings import Findings, weighted
from priory.inference.exact.descent import best_states
from priory.inference.exact.determined import is_determined, with_determined
from priory.inference.exact.engine import REUSED, Engine, input_weights
from priory.inference.exact.passes import LOGS, MAXIMA
from priory.inference.exact.plan import Plan
from priory.inference.exact.problem import UNOBSERVED, Problem, restrict
from priory.inference.exact.questions import (
    contradiction,
    in_slices,
    plan_everything,
    possible,
    require_possible,
)
from priory.inference.exact.relevance import ancestral_factors
from priory.inference.exact.search import SPEED, cheapest_tree
from priory.runtime.arrays import Ints
from priory.runtime.settings import time_limit

_DIRECT_OPERATIONS = 4e8  # Up to here, summing first and maximising afterwards is quick enough.
_EFFORT = 1.5e9  # Multiply-adds, in logarithms: a few seconds.
_RUN_OVERHEAD = 4e3
_ROUNDING = 1e-11


def most_probable_explanation(engine: Engine, findings: Findings) -> tuple[Ints, float]:
    """The likeliest state of every variable, and its log probability with the findings."""
    inner = range(len(engine.variables), len(engine.flat.sizes))
    if not all(is_determined(engine.flat, v) for v in inner):  # Then they must be summed.
        return marginal_map(engine, findings, range(len(engine.variables)))
    return _trace(engine, *plan_everything(engine, findings), findings, maximises_all=True)


def marginal_map(engine: Engine, findings: Findings, targets: Sequence[int]) -> tuple[Ints, float]:
    """As `most_probable_explanation`, but only the targets' states have meaning."""
    factors = ancestral_factors(engine.flat, [*findings, *targets])
    states = engine.states(findings)
    targets = with_determined(engine.flat, factors, states, targets)
    problem = restrict(engine.flat, factors, states, inputs=weighted(findings), maximised=targets)
    plan = engine.plan(problem, keeps_all=True)
    if plan.operations > _DIRECT_OPERATIONS or not plan.fits:
        inputs = sorted({*targets, *weighted(findings)})
        relaxed = restrict(engine.flat, factors, states, inputs=inputs, maximised=targets)
        if found := branch_and_bound(engine, relaxed, findings):
            return found
    return _trace(engine, plan, problem, findings, maximises_all=False)


def _trace(
    engine: Engine, plan: Plan, problem: Problem, findings: Findings, maximises_all: bool
) -> tuple[Ints, float]:
    arithmetic = MAXIMA if maximises_all else LOGS
    if plan.is_large and (question := in_slices(engine, plan, problem, findings)):
        chosen, log_total = question.best_states(arithmetic)
        require_possible(engine, log_total, findings)
    else:
        run = possible(engine, engine.run(plan, problem, findings, arithmetic), findings)
        chosen = best_states(plan.layout, run.workspace.memory, only_maximised=not maximises_all)
        chosen, log_total = chosen[:-1], run.log_total
        run.release()
    is_whole = len(problem.variables) == len(engine.unobserved)
    states = engine.unobserved.copy() if is_whole else engine.states(findings)
    states[problem.variables] = chosen
    return states, log_total


class _Bounds:
    """Upper bounds on the log probability, with the inputs held at `codes`."""

    def __init__(self, engine: Engine, plan: Plan, findings: Findings) -> None:
        self.plan, self._workspace = plan, plan.borrow()
        self._workspace.load(plan, plan.problem, engine.log_values, in_logs=True)
        self._weights, self.codes, log_scale = input_weights(plan, findings, in_logs=True)
        self._log_scale = log_scale + engine.log_scale

    def now(self) -> float:
        """The bound, which is exact once every target is held."""
        result = self._workspace.forward(self.plan, self._weights, self.codes, LOGS)
        return result.item() + self._log_scale


def branch_and_bound(
    engine: Engine, problem: Problem, findings: Findings
) -> tuple[Ints, float] | None:
    """Search the states of the maximised variables, which are all inputs, or give up with None.

    Maximising before some of the sums is cheap and can only overestimate, so it gives the bounds
    (Park and Darwiche, 2003).
    """
    bounds = _tightest(engine, problem, findings)
    if bounds is None:
        return None
    plan, codes = bounds.plan, bounds.codes
    targets = [int(problem.variables[v]) for v in plan.tree.order[::-1] if problem.groups[v]]
    targets.sort(key=lambda target: target not in engine.flat.inner)  # Noisy effects settle most.
    places = np.array([plan.input_places[target] for target in targets], np.int64)
    runs_left = min(_EFFORT, time_limit() * SPEED / 16) / (plan.tree.cost + _RUN_OVERHEAD)
    if runs_left < 2 * len(targets):
        return None
    states, best = engine.states(findings), -math.inf
    pending = [(bounds.now(), 0, UNOBSERVED)]  # A bound, how many are held, and the last's state.
    while pending:
        bound, held, state = pending.pop()
        if bound <= best + _ROUNDING:
            continue
        codes[places[held:]] = UNOBSERVED
        codes[places[:held][-1:]] = state
        if held == len(targets):
            states[targets], best = codes[places, 0], bound
            continue
        branches = []
        for state in range(engine.flat.sizes[targets[held]]):
            codes[places[held], 0] = state
            branches.append((bounds.now(), held + 1, state))
        pending += sorted(branches)
        if (runs_left := runs_left - len(branches)) < 0:
            return None
    if best == -math.inf:
        raise contradiction(engine, findings)
    return states, best


def _tightest(engine: Engine, problem: Problem, findings: Findings) -> _Bounds | None:
    """Of the cheapest order and one that suits noisy tables, that with the lower bound."""
    free, chained = np.zeros((2, len(engine.unobserved)), np.int64)
    stages = count(1)
    for effect, inner in engine.flat.inner.items():
        # From the effect back, a cause is maximised only after what it leads to has been summed.
        for link in (effect, *reversed(inner)):
            cause = engine.flat.scopes[engine.flat.scope_starts[link + 1] - 2]
            chained[link], chained[cause] = next(stages), next(stages)
    orders = (chained, free) if engine.flat.inner else (free,)
    plans = [
        Plan(problem, cheapest_tree(problem, REUSED, order[problem.variables])) for order in orders
    ]
    usable = [plan for plan in plans if plan.operations < _EFFORT / 10 and plan.fits]
    return min((_Bounds(engine, plan, findings) for plan in usable), key=_Bounds.now, default=None)
