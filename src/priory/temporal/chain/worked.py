"""A Markov chain's steps, its stationary distribution, and the probability of a path."""

from fractions import Fraction
from math import prod

import numpy as np

from priory.core.numbers import exact_array
from priory.core.table import Table
from priory.core.tabulation import by_state
from priory.display.blocks import Equation
from priory.display.formulas import Math, Ratio, joined, math
from priory.display.notation import Time, phrase
from priory.display.worked import (
    ONE_SEQUENCE,
    STEPS,
    Budget,
    Worked,
    is_shown,
    require,
    skipped,
    step,
)
from priory.display.working import chance, dot, equation, grid, plus, times
from priory.runtime.arrays import Ints, Numbers
from priory.runtime.errors import DataError
from priory.runtime.wording import listing
from priory.temporal.chain.long_run import stationary
from priory.temporal.chain.paths import propagate
from priory.temporal.readings import Readings
from priory.temporal.worked_transitions import (
    MOST_STEPS,
    exact_transitions,
    state_at,
    transition_step,
)

_MOST_UNKNOWNS = 30


def explain_after(transition: Table, start: Numbers, count: int, orient: str = "rows") -> Worked:
    """Each step's product. The answer is the last distribution."""
    state, matrix = exact_transitions(transition)
    require(count, MOST_STEPS, "steps")
    now, before = math("t"), math("t − 1")
    turn = 1 if orient == "rows" else -1  # The vector is left of rows, and right of columns.
    rule = math("Σ_{} {}", math("i"), times([math("p_{}(i)", before), math("P(j | i)")][::turn]))
    steps = [
        step(
            "Question",
            f"Find the distribution after {count:,} step{'s' * (count != 1)}. At each step, a "
            "state collects what moves into it from every state.",
            equation(math("p_{}(j)", now), rule),
            skipped(count, "steps"),
        ),
        *transition_step(state, matrix, orient),
        step("Start", by_state([state], (math("p_{}", Time(0)), start))),
    ]
    belief, budget = start, Budget()
    for t in range(count):
        budget.spend(2 * matrix.size, belief)
        last, belief = belief, propagate(belief, matrix, 1)
        if is_shown(t, count):
            sums = [
                equation(
                    math("p_{}({})", Time(t + 1), str(own)),
                    dot(*(last, matrix[:, j])[::turn]),
                    belief[j],
                )
                for j, own in enumerate(state.states[:STEPS])
            ]
            steps.append(step(phrase("Step {:,}", Time(t + 1)), *sums))
    steps.append(step("Result", by_state([state], (math("p_{}", Time(count)), belief))))
    return Worked(tuple(steps), dict(zip(state.states, belief, strict=True)))


def explain_stationary(transition: Table, members: Ints, orient: str = "rows") -> Worked:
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
    in_terms: list[Equation] = [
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
        *transition_step(state, matrix, orient),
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


def explain_path(
    transition: Table, start: Numbers | None, path: Readings, orient: str = "rows"
) -> Worked:
    """A term for each state seen. With no start, the answer is given the first of them."""
    state, matrix = exact_transitions(transition)
    if path.sequences.are_several or not path.steps:
        raise DataError(ONE_SEQUENCE)
    require(path.steps, MOST_STEPS, "steps")
    seen = [(t, code) for t, code in enumerate(path.values[0].tolist()) if code >= 0]
    if not seen:
        raise DataError("The path has only gaps, so its probability is 1. Give a state.")
    stated = [state_at(state, t, code) for t, code in seen]
    first, budget = int(start is None), Budget()
    symbols, entries, gaps = [], [], []
    for number, (t, code) in list(enumerate(seen))[first:]:
        if number:
            then, belief = seen[number - 1][0] + 1, matrix[seen[number - 1][1]]
        else:
            then, belief = 0, np.asarray(start)
        before = belief
        for _ in range(t - then):
            budget.spend(2 * matrix.size, belief)
            before, belief = belief, propagate(belief, matrix, 1)
        symbols.append(chance([stated[number]], stated[max(number - 1, 0) : number]))
        entries.append(belief[code])
        if t > then:
            gaps.append(equation(symbols[-1], dot(before, matrix[:, code]), belief[code]))
    answer = prod(entries, start=Fraction(1))
    whole = chance(stated[first:] or stated, stated[:first])
    across = "Across a gap, carry the distribution forward and add up the ways into the state seen."
    steps = (
        step(
            "Question",
            "Find the probability of the path. Each state depends only on the one before it."
            + (" No start is given, so the first state is taken as known." if first else ""),
            equation(whole, times(symbols)),
        ),
        *transition_step(state, matrix, orient),
        *([step("Gaps", across, *gaps[:STEPS])] if gaps else []),
        step("Entries", grid(["Entry", "Value"], zip(symbols, entries, strict=True))),
        step("Multiply", equation(whole, times(entries), answer)),
    )
    return Worked(steps, answer)
