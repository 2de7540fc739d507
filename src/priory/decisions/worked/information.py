"""The value of information."""

from collections.abc import Sequence
from fractions import Fraction
from math import prod

from priory.core.findings import Findings
from priory.core.tabulation import assigned, by_state, cases, evidence, headings, labels, names
from priory.decisions.diagram import Diagram
from priory.decisions.structure import Scope
from priory.decisions.worked.induction import (
    Stage,
    exact_problem,
    outcomes,
    policies_of,
    stages,
    value_of,
)
from priory.decisions.worked.posteriors import derivation
from priory.decisions.worked.solving import (
    best_of,
    solved_exactly,
    stage_blocks,
    stage_steps,
)
from priory.display.blocks import Grid
from priory.display.formulas import math
from priory.display.notation import phrase
from priory.display.worked import Budget, Step, Worked, is_shown, require, skipped, step
from priory.display.working import call, chance, commas, dot, equation, grid
from priory.runtime.wording import listing

_MOST_OUTCOMES = 200


def explain_information(
    diagram: Diagram, findings: Findings, variables: Sequence[int], before: int
) -> Worked:
    """The best that can be done with the variables seen, less the best without."""
    budget, decision = Budget(), diagram.names.labels[before]
    unknown = tuple(v for v in variables if not isinstance(findings.get(v), int))
    asked = names(diagram.axes(variables))
    base = solved_exactly(diagram, findings, budget)
    symbol, informed = call("VOI", asked), math("MEU_{}", commas(asked))
    known = evidence(diagram.variables, findings)
    steps = [
        step(
            "Question",
            phrase(
                "What is it worth to see {} before deciding {}{}{}? It is the maximum expected "
                "utility (MEU) with that information, less the MEU without it.",
                listing(asked),
                decision,
                ", given " if known else "",
                commas(known),
            ),
            equation(symbol, math("{} − MEU", informed)),
        ),
        *stage_steps(diagram, findings, base, ", without the information"),
    ]
    steps[-1] = step(steps[-1].title, *steps[-1].blocks, equation(math("MEU"), value_of(base)))
    if not unknown:
        value = value_of(base)
    elif before == min(d for d in diagram.choices if d not in findings):
        each, value = _by_outcome(diagram, findings, unknown, base, budget)
        steps += each
    else:
        solved = stages(exact_problem(diagram, findings).informed(unknown, before), budget)
        steps += stage_steps(diagram, findings, solved, ", with the information")
        value = value_of(solved)
    gain = value - value_of(base)
    result = step(
        "Result",
        equation(symbol, math("{} − MEU", informed), math("{} − {}", value, value_of(base)), gain),
        "" if gain else _why_zero(diagram, findings, unknown, before),
    )
    return Worked((*steps, result), gain)


def _by_outcome(
    diagram: Diagram, findings: Findings, unknown: Scope, base: list[Stage], budget: Budget
) -> tuple[list[Step], Fraction]:
    axes, known = diagram.axes(unknown), evidence(diagram.variables, findings)
    require(prod(map(len, axes)), _MOST_OUTCOMES, "outcomes to see")
    problem = exact_problem(diagram, findings)
    chances = outcomes(problem.following(policies_of(base)), unknown, budget)[0]
    possible = [at for at in cases(axes) if chances[at]]
    derived = derivation(diagram, findings, unknown, ())
    if not (derived and isinstance(derived[-1], Grid)):
        derived.append(by_state(axes, (chance(names(axes), known), chances)))
    steps, rows, values = [], [], []
    for number, at in enumerate(possible):
        given = {**findings, **dict(zip(unknown, at, strict=True))}
        solved, seen = stages(problem._replace(findings=given), budget), assigned(axes, at)
        last = solved[-1]
        values.append(value_of(solved))
        best = "depends on what else is seen" if last.decision is None else best_of(diagram, last)
        rows.append((*labels(axes, at), chances[at], best, values[-1]))
        if is_shown(number, len(possible)):
            steps.append(
                step(
                    phrase("If {}", commas(seen)),
                    *(b for s in solved[-3:] for b in stage_blocks(diagram, given, solved, s)),
                    equation(call("MEU", seen), values[-1]),
                )
            )
    weights = [chances[at] for at in possible]
    total = sum((p * value for p, value in zip(weights, values, strict=True)), Fraction(0))
    asked = names(axes)
    rule = math("Σ_{} {} × {}", commas(asked), chance(asked, known), call("MEU", asked))
    summary = step(
        "Weight the outcomes",
        skipped(len(possible), "outcomes"),
        grid([*headings(axes), "Probability", "Best option", "MEU"], rows),
        equation(math("MEU_{}", commas(asked)), rule, dot(weights, values), total),
    )
    return [*steps, step("The chance of each outcome", *derived), summary], total


def _why_zero(diagram: Diagram, findings: Findings, unknown: Scope, before: int) -> str:
    parents = diagram.graph.parent_indexes
    seen = {v for decision in diagram.choices if decision <= before for v in parents[decision]}
    if seen.issuperset(unknown):
        return "The value is 0 because this is already known when the decision is made."
    observed = seen.union(diagram.choices, (v for v, f in findings.items() if isinstance(f, int)))
    is_weighted = not observed.issuperset(findings)  # Such a finding can open a collider.
    reached = diagram.graph.d_connected(unknown, observed)
    is_last = before == diagram.choices[-1]
    if is_last and not is_weighted and max(reached) < len(diagram.variables):
        return "The value is 0 because this is d-separated from the utilities: it tells nothing."
    return (
        "The value is 0 because the same choices stay best whatever is seen. The expected utility "
        "may differ between outcomes, but information is worth something only if it can change "
        "a decision."
    )
