"""A Markov chain's steps, and its stationary distribution."""

from fractions import Fraction

import numpy as np

from priory.core.numbers import exact_array
from priory.core.table import Table
from priory.core.tabulation import by_state
from priory.display.blocks import Formula
from priory.display.formulas import Math, Ratio, joined, math
from priory.display.worked import STEPS, Budget, Worked, is_shown, require, skipped, step
from priory.display.working import dot, equation, plus
from priory.runtime.arrays import Ints, Numbers
from priory.runtime.wording import listing
from priory.temporal.chain.long_run import stationary
from priory.temporal.chain.paths import propagate
from priory.temporal.worked_transitions import MOST_STEPS, exact_transitions, transition_step

_MOST_UNKNOWNS = 30


def explain_after(transition: Table, start: Numbers, count: int) -> Worked:
    """Each step's product. The answer is the last distribution."""
    state, matrix = exact_transitions(transition)
    require(count, MOST_STEPS, "steps")
    now, before = math("t"), math("t − 1")
    rule = math("Σ_{} p_{}(i) × P(j | i)", math("i"), before)
    steps = [
        step(
            "Question",
            f"Find the distribution after {count:,} step{'s' * (count != 1)}. At each step, a "
            "state collects what moves into it from every state.",
            equation(math("p_{}(j)", now), rule),
            skipped(count, "steps"),
        ),
        *transition_step(state, matrix),
        step("Start", by_state([state], (math("p_{}", 0), start))),
    ]
    belief, budget = start, Budget()
    for t in range(count):
        budget.spend(2 * matrix.size, belief)
        last, belief = belief, propagate(belief, matrix, 1)
        if is_shown(t, count):
            sums = [
                equation(math("p_{}({})", t + 1, str(own)), dot(last, matrix[:, j]), belief[j])
                for j, own in enumerate(state.states[:STEPS])
            ]
            steps.append(step(f"Step {t + 1:,}", *sums))
    steps.append(step("Result", by_state([state], (math("p_{}", count), belief))))
    return Worked(tuple(steps), dict(zip(state.states, belief, strict=True)))


def explain_stationary(transition: Table, members: Ints) -> Worked:
    """The balance equations on the one recurrent class, and their solution."""
    state, matrix = exact_transitions(transition)
    require(len(members), _MOST_UNKNOWNS, "equations")
    longest = max(matrix.flat, key=lambda p: p.denominator)
    Budget().spend(len(members) ** 3, [longest ** len(members)])
    answer = exact_array(stationary(matrix, members))
    symbols = np.array([math("π({})", str(own)) for own in state.states], object)
    shown, base = members[:STEPS], members[-1]

    def inflow(j: int, values: Numbers) -> Math:
        return dot(matrix[members, j], values[members])

    ratios = answer / answer[base]
    in_terms: list[Formula] = [
        equation(symbols[j], math("{} × {}", ratios[j], symbols[base])) for j in shown if j != base
    ]
    transient = [own for i, own in enumerate(state.states) if i not in members]
    steps = (
        step(
            "Question",
            "Find the stationary distribution π, which a step leaves unchanged.",
            equation(math("π(j)"), math("Σ_{} P(j | i) × π(i)", math("i"))),
            f"The chain leaves {listing(transient)} for good, so π is 0 there."
            if transient
            else "",
        ),
        *transition_step(state, matrix),
        step(
            "Equations",
            *(equation(symbols[j], inflow(j, symbols)) for j in shown),
            equation(joined(" + ", symbols[members]), Fraction(1)),
        ),
        step(
            "Solution",
            "Eliminate the states in turn, and substitute back:" if in_terms else "",
            *in_terms,
            "They sum to 1, so:",
            equation(symbols[base], Ratio(Fraction(1), plus(ratios[members])), answer[base]),
        ),
        step("Check", *(equation(symbols[j], inflow(j, answer), answer[j]) for j in shown)),
        step("Result", by_state([state], (math("π"), answer))),
    )
    return Worked(steps, dict(zip(state.states, answer, strict=True)))
