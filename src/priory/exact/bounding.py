"""Marginal MAP by branch and bound (Park and Darwiche, 2003).

Maximising before some of the sums is cheap and can only overestimate, so it gives the bounds.
"""

import math
from itertools import count

import numpy as np

from priory.core.arrays import Ints
from priory.core.evidence import Findings
from priory.exact.engine import REUSED, Engine, input_weights
from priory.exact.passes import LOGS
from priory.exact.plan import Plan
from priory.exact.problem import UNOBSERVED, Problem
from priory.exact.questions import contradiction
from priory.exact.search import cheapest_tree, cost

_EFFORT = 1.5e9  # Multiply-adds, in logarithms: a few seconds.
_RUN_OVERHEAD = 4e3
_ROUNDING = 1e-11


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
    """Search the states of the maximised variables, which are all inputs, or give up with None."""
    bounds = _tightest(engine, problem, findings)
    if bounds is None:
        return None
    plan, codes = bounds.plan, bounds.codes
    targets = [int(problem.variables[v]) for v in plan.tree.order[::-1] if problem.groups[v]]
    targets.sort(key=lambda target: target not in engine.flat.inner)  # Noisy effects settle most.
    places = np.array([plan.input_places[target] for target in targets], np.int64)
    runs_left = _EFFORT / (cost(plan.tree) + _RUN_OVERHEAD)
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
        for state in range(len(engine.variables[targets[held]])):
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
