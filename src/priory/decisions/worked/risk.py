"""Risk profiles, and what a lottery is worth under an attitude to risk."""

from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction
from itertools import chain
from typing import Any

from priory.core.findings import Findings
from priory.core.numbers import exact
from priory.core.tabulation import cases, headings, labels
from priory.decisions.appraisal import appraise
from priory.decisions.diagram import Diagram
from priory.decisions.lottery import Lottery
from priory.decisions.risk import UtilityFunction, utility_of
from priory.decisions.solution import Solution
from priory.decisions.worked.induction import exact_problem, outcomes, policies_of
from priory.decisions.worked.solving import induction_steps, solved_exactly
from priory.display.formulas import math
from priory.display.worked import Budget, Step, Worked, require, step
from priory.display.working import dot, equation, grid, plus

_MOST_OUTCOMES = 10_000


def explain_risk_profile(
    diagram: Diagram, findings: Findings, utility: UtilityFunction | None
) -> Worked:
    """Each way that the best policies can turn out. The answer maps totals to probabilities."""
    budget, problem = Budget(), exact_problem(diagram, findings)
    if utility is None:
        solved = solved_exactly(diagram, findings, budget)
        policies = policies_of(solved)
        steps = induction_steps(diagram, findings, solved)
        steps[-1] = steps[-1]._replace(title="The best policy")
    else:
        appraisal = appraise(diagram, diagram.posed(findings), utility)
        policies = appraisal.solved.policies()
        note = "These policies give the highest expected value of u, the utility of the total."
        tables = [b for p in Solution(appraisal).policy.values() for b in p.blocks()]
        steps = [step("The best policy", note, *tables)]
    keep = tuple(sorted(set(chain(*diagram.payoff_scopes)).difference(problem.outline.fixed)))
    chances, totals = outcomes(problem.following(policies), keep, budget)
    axes, parts = diagram.axes(keep), defaultdict(list)
    possible = [at for at in cases(axes) if chances[at]]
    for at in possible:
        parts[totals[at]].append(chances[at])
    profile = {total: sum(parts[total]) for total in sorted(parts)}
    ways = [(*labels(axes, at), chances[at], totals[at]) for at in possible]
    rows = [(total, plus(parts[total]), p) for total, p in profile.items()]
    steps += [
        step("Outcomes under the policy", grid([*headings(axes), "Probability", "Total"], ways)),
        step("Risk profile", grid(("Total", "Working", "Probability"), rows)),
    ]
    return Worked(tuple(steps), profile)


def explain_attitude(
    diagram: Diagram, findings: Findings, utility: UtilityFunction | None, *, as_money: bool
) -> Worked:
    """The best policies' expected utility or, `as_money`, their certainty equivalent."""
    profile = explain_risk_profile(diagram, findings, utility)
    steps, expected, sure = _valued(profile.answer, utility)
    return Worked((*profile.steps, *steps), sure if as_money else expected)


def explain_lottery(lottery: Mapping[Any, Any], utility: UtilityFunction | None = None) -> Worked:
    """A lottery's expected value, utility and risk premium. The answer is its expected utility.

    Args:
        lottery: A `Lottery`, or `{amount: probability}`.
        utility: An increasing function of the amount. By default, the amount itself.
    """
    lottery = lottery if isinstance(lottery, Lottery) else Lottery(lottery)
    require(len(lottery), _MOST_OUTCOMES, "outcomes")
    pairs = zip(lottery.outcomes.tolist(), lottery.probabilities.tolist(), strict=True)
    steps, expected, _ = _valued({exact(x): exact(p) for x, p in pairs if p}, utility)
    return Worked(tuple(steps), expected)


def _valued(
    profile: Mapping[Fraction, Fraction], utility: UtilityFunction | None
) -> tuple[list[Step], Any, Any]:
    """The steps, the expected utility and the certainty equivalent."""
    chances, mean = profile.values(), sum(p * total for total, p in profile.items())
    rule = math("Σ_{} P(x) × x", math("x"))
    steps = [step("Expected value", equation(math("EV"), rule, dot(chances, profile), mean))]
    if utility is None:
        return steps, mean, mean
    lottery = Lottery({float(total): p for total, p in profile.items()})
    values = [_if_exact(utility_of(utility, float(total))) for total in profile]
    expected: Any = lottery.expected_utility(utility)
    if all(isinstance(value, Fraction) for value in values):
        expected = sum(p * value for p, value in zip(chances, values, strict=True))
    sure: Any = lottery.certainty_equivalent(utility)
    if isinstance(expected, Fraction) and utility_of(utility, round(sure, 6)) == float(expected):
        sure = exact(round(sure, 6))
    table = grid(("Total x", "Probability", "u(x)"), zip(profile, chances, values, strict=True))
    rule = math("Σ_{} P(x) × u(x)", math("x"))
    steps += [
        step("Expected utility", table, equation(math("EU"), rule, dot(chances, values), expected)),
        step(
            "Certainty equivalent",
            "This is the sure amount with the same utility. The risk premium is what it falls "
            "short of the expected value.",
            equation(math("CE"), math("u⁻¹({})", expected), sure),
            equation("Risk premium", math("{} − {}", mean, sure), mean - sure),
        ),
    ]
    return steps, expected, sure


def _if_exact(value: float) -> float | Fraction:
    """A function's value as a fraction, if it is too short to have been rounded."""
    return exact(value) if float(f"{value:.10g}") == value else value
