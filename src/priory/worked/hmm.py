"""The forward recursion of a hidden Markov model."""

from fractions import Fraction
from typing import Any

import numpy as np

from priory.core.arrays import Numbers
from priory.core.numbers import exact_array, floats
from priory.core.table import Table
from priory.display.blocks import Block
from priory.display.formulas import math
from priory.temporal.hmm.filtering import last_beliefs
from priory.temporal.hmm.parameters import Parameters
from priory.temporal.hmm.readings import Readings
from priory.temporal.hmm.scaled import STORE, UNGUARDED, scaled_sweep
from priory.worked.chain import transition_step
from priory.worked.limits import STEPS, Budget, is_shown, skipped
from priory.worked.notation import dot, equation, grid, plus
from priory.worked.sensing import Sensing
from priory.worked.solution import Worked, step


def explain_filter(
    model: Parameters, initial: Table, transition: Table, readings: Readings
) -> Worked:
    """Elapse, observe and normalise at each step. The answer is the last belief."""
    given = Sensing(model, initial, transition, readings)
    last_beliefs(model, readings)  # This refuses impossible readings.
    states, shown, now = given.state.states, given.shown, math("t")
    elapsed = math("Σ_{} B_{}(i) × P(j | i)", math("i"), math("t − 1"))
    steps = [
        step(
            "Question",
            "Find the belief B in the state at each step, given the readings so far. Let time "
            "elapse, multiply by the likelihood of the reading e, and normalise by α. Steps count "
            "from 0, where the initial distribution is the prediction.",
            equation(math("B_{}⁻(j)", now), elapsed),
            equation(math("B_{}(j)", now), math("α B_{}⁻(j) × P(e_{} | j)", now, now)),
            ""
            if given.is_exact
            else "A density or a Poisson chance is not rational: it is rounded.",
            skipped(given.count, "steps"),
        ),
        *transition_step(given.state, given.matrix),
    ]
    belief, budget = given.initial, Budget()
    for t in range(given.count):
        budget.spend(3 * given.matrix.size, belief)
        likelihood, before = given.likelihood(t), belief
        predicted, product = _advance(given, before, likelihood, t)
        belief = product / product.sum()
        belief = belief if given.is_exact else exact_array(floats(belief))
        if not is_shown(t, given.count):
            continue
        parts: list[Block | str] = []
        if t:
            parts.append("Elapse:")
            parts += [
                equation(
                    math("B_{}⁻({})", t, str(own)),
                    dot(shown(before), given.matrix[:, j]),
                    shown(predicted[j]),
                )
                for j, own in enumerate(states[:STEPS])
            ]
        if read := given.read(t):
            header = ("State", "Prediction", "Likelihood", "Product", math("B_{}", t))
            columns = map(shown, (predicted, likelihood, product, belief))
            parts += [
                "Observe, and normalise by the sum of the products:",
                equation("Sum", plus(shown(product)), shown(product.sum())),
                grid(header, zip(states, *columns, strict=True)),
            ]
        else:
            parts += [
                "Nothing is read, so the belief is the prediction.",
                grid(("State", math("B_{}", t)), zip(states, shown(belief), strict=True)),
            ]
        steps.append(step(f"Step {t:,}: {read or 'no reading'}", *parts))
    answer = dict(zip(states, shown(belief), strict=True))
    result = grid(("State", math("B_{}", given.count - 1)), answer.items())
    return Worked((*steps, step("Result", result)), answer)


def _advance(
    given: Sensing, belief: Numbers, likelihood: Numbers, t: int
) -> tuple[Numbers, Numbers]:
    """One step of the filter's own sweep: the prediction, and that times the likelihood."""
    n, zero = len(belief), np.zeros(1, int)
    scale = likelihood.max() or Fraction(1)
    carried, predicted, rescaled = belief[None].copy(), np.empty((1, n), object), np.zeros(1)
    sweep: Any = scaled_sweep.source
    lost, _ = sweep(
        unrolled=(0,) * n,
        matrix=given.matrix.T,
        table=likelihood[None] / scale,
        offsets=zero,
        codes=zero,
        firsts=zero,
        lengths=zero + 1,
        direction=1,
        task=STORE,
        resumes=t > 0,
        count_from=0,
        carried=carried,
        log_totals=rescaled,
        out=predicted,
        pairs=None,
        guard=UNGUARDED,
        sunk=False,
        work=np.empty((1, 2 * n), object),
        pending=None,
    )
    if lost >= 0 or rescaled.any():
        raise given.too_faint(t)
    return predicted[0], carried[0] * scale
