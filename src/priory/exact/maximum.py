"""The likeliest states: of all variables (MPE), or of some with the rest summed (marginal MAP)."""

from collections.abc import Sequence

from priory.core.arrays import Ints
from priory.core.evidence import Findings
from priory.exact.bounding import branch_and_bound
from priory.exact.descent import best_states
from priory.exact.engine import Engine
from priory.exact.passes import LOGS, MAXIMA
from priory.exact.plan import Plan
from priory.exact.problem import Problem, restrict
from priory.exact.questions import plan_everything, possible, weighted
from priory.exact.relevance import ancestral_factors

_DIRECT_OPERATIONS = 4e8  # Up to here, summing first and maximising afterwards is quick enough.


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
        if found := branch_and_bound(engine, relaxed, findings):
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
