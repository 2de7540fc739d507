"""Marginals, joint posteriors and the probability of the evidence."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from priory.core.distribution import Distribution
from priory.core.findings import Findings, finding_weights, impossible, minimal_conflict, weighted
from priory.core.variable import Variable
from priory.inference.exact.direct import direct_joint
from priory.inference.exact.engine import Engine, ForwardPass
from priory.inference.exact.passes import LOGS, PLAIN
from priory.inference.exact.plan import FEWER_ADVICE, Plan
from priory.inference.exact.problem import Problem, restrict
from priory.inference.exact.relevance import ancestral_factors, relevant_factors
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import ImpossibleEvidence, TooLarge
from priory.runtime.settings import require_memory

if TYPE_CHECKING:
    from priory.inference.exact.sliced import SlicedQuestion

# A model this small answers every question from its one plan sooner than another could be made.
_FEW_VARIABLES = 300
_FEW_OPERATIONS = 1e5

# Past this, slicing the findings in may save more than a plan of their own costs.
_MANY_OPERATIONS = 1e8
_SQUARED_ROUNDING = 1e-26  # The square of the rounding error in a posterior, with room to spare.


class Posteriors(Sequence[Distribution]):
    """Every variable's posterior, end to end, and labelled only when it is looked at."""

    __slots__ = ("_starts", "_variables", "probabilities")

    def __init__(
        self, variables: tuple[Variable, ...], starts: list[int], probabilities: Floats
    ) -> None:
        self._variables, self._starts = variables, starts
        self.probabilities = probabilities

    def __len__(self) -> int:
        return len(self._variables)

    def __getitem__(self, variable: Any) -> Any:
        axes = (self._variables[variable],)
        own = self.probabilities[self._starts[variable] : self._starts[variable + 1]]
        return Distribution.from_array(axes, own)


def is_small(engine: Engine) -> bool:
    """Whether the plan for all marginals is the quickest way to any one of them."""
    return (
        len(engine.flat.sizes) <= _FEW_VARIABLES
        and len(engine.flat.values) <= _FEW_OPERATIONS
        and engine.whole.operations <= _FEW_OPERATIONS
        and engine.whole.fits
    )


def plan_everything(engine: Engine, findings: Findings) -> tuple[Plan, Problem]:
    """The cheaper way to every marginal: the plan for any findings, or one with these sliced in."""
    whole = engine.whole
    if findings and (whole.operations > _MANY_OPERATIONS or not whole.fits):
        inputs = np.arange(len(engine.variables))
        problem = restrict(engine.flat, engine.all_factors, engine.states(findings), inputs=inputs)
        plan = engine.plan(problem, backward=True)
        if 2 * plan.operations < whole.operations or whole.is_large:
            return plan, problem
    return whole, whole.problem


def joint_problem(engine: Engine, findings: Findings, targets: Sequence[int]) -> Problem:
    """What it takes to find the joint posterior of some variables."""
    states, inputs = engine.states(findings), weighted(findings)
    ruled_out = [variable for variable in inputs if not np.any(findings[variable])]
    factors = relevant_factors(engine.flat, states, inputs, [*targets, *ruled_out])
    return restrict(engine.flat, factors, states, inputs=inputs, kept=targets)


def in_slices(
    engine: Engine, plan: Plan, problem: Problem, findings: Findings
) -> "SlicedQuestion | None":
    """The question of a large plan, if it is to run in slices."""
    from priory.inference.exact.sliced import SlicedQuestion
    from priory.inference.exact.slicing import slices_of

    slices = slices_of(plan)
    return slices and SlicedQuestion(engine, slices, problem, findings)


def forward(
    engine: Engine, plan: Plan, problem: Problem, findings: Findings, arithmetic: int = PLAIN
) -> tuple[Floats, bool, float]:
    """A plan's result, up to a constant; whether that is in logarithms; and the log total."""
    if plan.is_large and (question := in_slices(engine, plan, problem, findings)):
        logs, log_sum = question.log_result(arithmetic)
        return logs, True, log_sum
    run = engine.run(plan, problem, findings, arithmetic)
    outcome = run.result.copy(), run.workspace.in_logs, run.log_total
    run.release()
    return outcome


def marginals(engine: Engine, findings: Findings) -> Posteriors:
    """Forward, then backward."""
    plan, problem = plan_everything(engine, findings)
    if plan.is_large and (question := in_slices(engine, plan, problem, findings)):
        probabilities, log_sum = question.posteriors()
        require_possible(engine, log_sum, findings)
    else:
        run = possible(engine, engine.run(plan, problem, findings), findings)
        probabilities = run.workspace.posteriors(plan, run.weights, run.codes)
        run.release()
    if plan is not engine.whole:
        probabilities = _with_observed(engine, findings, plan, probabilities)
    return Posteriors(engine.variables, engine.state_starts, probabilities)


def joint(engine: Engine, findings: Findings, targets: Sequence[int]) -> Floats:
    """The joint posterior of some variables, with an axis for each."""
    problem = joint_problem(engine, findings, targets)
    if (posterior := direct_joint(problem, engine.values)) is not None:
        return spread(engine.flat.sizes, findings, targets, posterior)
    return joint_by(engine, engine.plan(problem), problem, findings, targets)


def joint_by(
    engine: Engine, plan: Plan, problem: Problem, findings: Findings, targets: Sequence[int]
) -> Floats:
    """As `joint`, by a given plan."""
    weights, in_logs, log_sum = forward(engine, plan, problem, findings)
    require_possible(engine, log_sum, findings)
    posterior = np.exp(weights - weights.max()) if in_logs else weights
    posterior /= posterior.sum()
    return spread(engine.flat.sizes, findings, targets, posterior)


def conditional(engine: Engine, findings: Findings, targets: Sequence[int]) -> Floats:
    """As `joint`, with each row along the last axis on a scale of its own, so none underflows."""
    problem = joint_problem(engine, findings, targets)
    logs, _, log_sum = forward(engine, engine.plan(problem), problem, findings, LOGS)
    require_possible(engine, log_sum, findings)
    is_observed = isinstance(findings.get(targets[-1]), int)
    logs = logs.reshape(-1, 1 if is_observed else engine.flat.sizes[targets[-1]])
    rows = np.exp(logs - np.nan_to_num(logs.max(axis=1, keepdims=True), neginf=0))
    return spread(engine.flat.sizes, findings, targets, rows)


def spread(sizes: Ints, findings: Findings, targets: Sequence[int], unobserved: Floats) -> Floats:
    """A table over the targets, from one over those of them that are not observed."""
    shape = [int(sizes[target]) for target in targets]
    if unobserved.size == math.prod(shape):
        return unobserved.reshape(shape)
    require_memory(8 * math.prod(shape), "The joint table of these variables", FEWER_ADVICE)
    full = np.zeros(shape)
    states = map(findings.get, targets)
    where = (*(state if isinstance(state, int) else slice(None) for state in states), ...)
    full[where] = unobserved.reshape(full[where].shape)
    return full


def log_total(engine: Engine, findings: Findings) -> float:
    """The logarithm of the summed product of the factors and the findings."""
    if is_small(engine):
        plan, problem = engine.whole, engine.whole.problem
    else:
        factors = ancestral_factors(engine.flat, list(findings))
        problem = restrict(engine.flat, factors, engine.states(findings), inputs=weighted(findings))
        plan = engine.plan(problem)
    return forward(engine, plan, problem, findings)[2]


def log_partition(engine: Engine) -> float:
    """The logarithm of what the product of the factors is divided by to give probabilities."""
    if engine.known_log_partition is None:
        log_sum = log_total(engine, {})
        if log_sum == -math.inf:
            raise impossible(engine.variables, {})
        engine.known_log_partition = log_sum
    return engine.known_log_partition


def possible(engine: Engine, run: ForwardPass, findings: Findings) -> ForwardPass:
    """The run, unless it shows that the findings cannot occur."""
    if run.log_total == -math.inf:
        run.release()
        raise contradiction(engine, findings)
    return run


def require_possible(engine: Engine, log_sum: float, findings: Findings) -> None:
    """Refuse findings whose total is 0."""
    if log_sum == -math.inf:
        raise contradiction(engine, findings)


def contradiction(engine: Engine, findings: Findings) -> ImpossibleEvidence:
    """The error for impossible findings, which names as few of them as will do."""

    def is_impossible(some: Findings) -> bool:
        problem = joint_problem(engine, some, ())
        return forward(engine, engine.plan(problem), problem, some)[2] == -math.inf

    with suppress(TooLarge):  # With fewer findings sliced in, the rest may be out of reach.
        findings = minimal_conflict(findings, is_impossible)
    return impossible(engine.variables, findings)


def _with_observed(engine: Engine, findings: Findings, plan: Plan, rest: Floats) -> Floats:
    sizes: Ints = engine.flat.sizes[: len(engine.variables)]
    is_input = np.zeros(len(sizes), np.bool_)
    is_input[list(plan.input_places)] = True
    observed = [finding_weights(findings[v], sizes[v]) for v in np.flatnonzero(~is_input).tolist()]
    probabilities = np.empty(sizes.sum())
    probabilities[np.repeat(is_input, sizes)] = rest
    probabilities[np.repeat(~is_input, sizes)] = np.concatenate([[], *observed])
    return probabilities


def mutual_information(engine: Engine, findings: Findings, now: Posteriors, target: int) -> Floats:
    """I(target; X | findings) in bits, for every variable X.

    It is the mean, over the target's states t, of the divergence of P(X | t) from P(X).
    """
    overall = now.probabilities
    terms = np.zeros(len(overall))
    for state, weight in enumerate(now[target].probabilities.tolist()):
        if weight > 0:
            given = marginals(engine, {**findings, target: state}).probabilities
            # Each term is second order in the gap, so independence leaves no noise to speak of.
            gap = given - overall
            ratio = np.maximum(gap / np.maximum(overall, 1e-300), -1 + 1e-16)
            terms += weight * (given * np.log1p(ratio) - gap)
    bits: Floats = np.add.reduceat(terms, engine.state_starts[: len(engine.variables)])
    bits[bits < _SQUARED_ROUNDING] = 0
    return bits / math.log(2)
