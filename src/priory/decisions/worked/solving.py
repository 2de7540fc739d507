"""Maximum expected utility, by backward induction."""

from fractions import Fraction
from itertools import islice
from typing import Any

import numpy as np

from priory.core.findings import Findings
from priory.core.tabulation import assigned, by_state, cases, evidence, headings, labels, names
from priory.decisions.appraisal import appraise, decision_at_hand
from priory.decisions.diagram import Diagram
from priory.decisions.structure import Scope
from priory.decisions.worked.induction import Stage, exact_problem, stages, value_of
from priory.decisions.worked.posteriors import derivation
from priory.display.blocks import Block
from priory.display.formulas import Math, math
from priory.display.notation import phrase
from priory.display.worked import Budget, Step, Worked, is_shown, skipped, step
from priory.display.working import call, chance, commas, dot, equation, grid, plus
from priory.runtime.arrays import Numbers

_SPELT_OUT = 24
_MOST_COLUMNS = 6


def solved_exactly(diagram: Diagram, findings: Findings, budget: Budget) -> list[Stage]:
    """The stages of a problem whose evidence is possible."""
    problem = exact_problem(diagram, findings)
    solved = stages(problem, budget)
    if not solved[-1].weights.any():
        appraise(diagram, diagram.posed(findings), None)  # This names the findings at fault.
    return solved


def explain_solve(diagram: Diagram, findings: Findings) -> Worked:
    """Each decision from the last to the first. The answer is the maximum expected utility."""
    solved = solved_exactly(diagram, findings, Budget())
    return Worked(tuple(induction_steps(diagram, findings, solved)), value_of(solved))


def explain_expected_utilities(diagram: Diagram, findings: Findings) -> Worked:
    """The same steps. The answer maps each option of the first open decision to its value."""
    decision = decision_at_hand(diagram, diagram.posed(findings))
    solved = solved_exactly(diagram, findings, Budget())
    answer = dict(zip(diagram.variables[decision].states, solved[-1].values, strict=True))
    return Worked(tuple(induction_steps(diagram, findings, solved)), answer)


def induction_steps(diagram: Diagram, findings: Findings, solved: list[Stage]) -> list[Step]:
    """The question, each stage, and the result."""
    known = evidence(diagram.variables, findings)
    count = sum(stage.decision is not None for stage in solved)
    question = step(
        "Question",
        phrase(
            "Find the maximum expected utility (MEU){}{}. An option's expected utility (EU) "
            "weights what each outcome is worth by its probability.",
            " given " if known else "",
            commas(known),
        ),
        "Work back from the last decision, counting only the utilities that each bears on. Once "
        "one is solved, its best value V stands in for those."
        if len(solved) > 1
        else "",
        skipped(len(solved), "stages"),
    )
    last, value = solved[-1], value_of(solved)
    best = [math("max({})", commas(last.values))] if last.decision is not None else []
    choice = ""
    if last.decision is not None:
        choice = f"Choose {diagram.names.labels[last.decision]}={best_of(diagram, last)}."
    result = step("Result", equation(math("MEU"), *best, value), choice if count else "")
    return [question, *stage_steps(diagram, findings, solved), result]


def stage_steps(
    diagram: Diagram, findings: Findings, solved: list[Stage], suffix: str = ""
) -> list[Step]:
    """A step for each stage, with this after its title."""
    steps = []
    for number, stage in enumerate(solved):
        if is_shown(number, len(solved)):
            title = "Average over what is seen first" if number else "Expected utility"
            if stage.decision is not None:
                title = f"Decide {diagram.names.labels[stage.decision]}"
            steps.append(step(title + suffix, *stage_blocks(diagram, findings, solved, stage)))
    return steps


def stage_blocks(
    diagram: Diagram, findings: Findings, solved: list[Stage], stage: Stage
) -> list[Block | str]:
    """The formula, the probabilities in it, each option's sum, and the best in each situation."""
    keep, over = diagram.axes(stage.keep), diagram.axes(stage.over)
    known = evidence(diagram.variables, findings)

    def utility(states: list[str]) -> Math:
        return call("EU", states[-1:], states[:-1] + known) if states else math("EU")

    terms = [_term(diagram, solved, term) for term in stage.terms]
    worth = math("({})", plus(terms)) if len(terms) > 1 else plus(terms)
    causes = diagram.graph.with_ancestors(stage.over)
    conditions = tuple(v for v in stage.keep if v != stage.decision or v in causes)
    weight = chance(names(over), names(diagram.axes(conditions)) + known)
    rule = math("Σ_{} {} × {}", commas(names(over)), weight, worth) if over else plus(terms)
    blocks: list[Block | str] = [equation(utility(names(keep)), rule)]
    possible = [at for at in cases(keep) if stage.weights[at]]
    if stage.detail is not None:
        weights, worths = stage.detail
        totals = np.where(stage.weights == 0, 1, stage.weights)
        shares = weights / totals.reshape(totals.shape + (1,) * len(over))
        if over:
            blocks += derivation(diagram, findings, stage.over, conditions)
            blocks.append(_probabilities(diagram, stage, shares, conditions, weight))
        for at in islice(possible, _SPELT_OUT):
            where: Any = (*at, ...)
            working = [dot(shares[where].flat, worths[where].flat)] if over else []
            blocks.append(equation(utility(assigned(keep, at)), *working, stage.values[at]))
    else:
        blocks.append("There are too many outcomes to write each sum out.")
    if stage.decision is not None:
        *seen, decision = keep
        situations = dict.fromkeys(at[:-1] for at in possible)
        rows: list[tuple[Any, ...]] = [
            (*labels(seen, at), *stage.values[at], best_of(diagram, stage, at)) for at in situations
        ]
        options = [call("EU", [str(option)]) for option in decision.states]
        if len(options) > 2 * _MOST_COLUMNS:
            options = [math("MEU")]
            rows = [(*row[: len(seen)], max(row[len(seen) : -1]), row[-1]) for row in rows]
        blocks.append(grid([*headings(seen), *options, f"Best {decision.name}"], rows))
    return blocks


def best_of(diagram: Diagram, stage: Stage, situation: tuple[int, ...] = ()) -> str:
    """The best options in one situation."""
    values, options = stage.values[situation], diagram.variables[stage.keep[-1]].states
    return " or ".join(str(options[i]) for i in np.flatnonzero(values == values.max())[:12])


def _term(diagram: Diagram, solved: list[Stage], term: int) -> Math:
    if term < len(diagram.utilities):
        utility = diagram.utilities[term]
        return math("{}({})", utility.name, commas(utility.parents))
    *seen, decision = diagram.axes(solved[term - len(diagram.utilities)].keep)
    return math("V_{}({})" if seen else "V_{}{}", decision.name, commas(names(seen)))


def _probabilities(
    diagram: Diagram, stage: Stage, shares: Numbers, conditions: Scope, title: Math
) -> Block:
    """The distribution of the unknowns. The option is left out if it makes no difference."""
    keep, over, weights = diagram.axes(conditions), diagram.axes(stage.over), stage.weights
    if conditions != stage.keep:
        shares, weights = shares.take(0, len(keep)), weights[..., 0]
    if not keep:
        return by_state(over, (title, shares))
    situations = [at for at in cases(keep) if weights[at] != Fraction(0)]
    rows: list[Any]
    if shares.size // weights.size <= _MOST_COLUMNS:
        rows = [(*labels(keep, at), *shares[at].flat) for at in situations]
        return grid([*headings(keep), *(chance(assigned(over, at)) for at in cases(over))], rows)
    entries = (at + rest for at in situations for rest in cases(over))
    rows = [(*labels(keep + over, at), shares[at]) for at in entries if shares[at]]
    return grid([*headings(keep + over), title], rows)
