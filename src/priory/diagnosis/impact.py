"""An answer with each finding withdrawn."""

import numpy as np

from priory.core.arrays import Floats
from priory.core.evidence import Findings
from priory.exact.derivatives import split_derivatives
from priory.exact.engine import Engine


def withdrawals(
    engine: Engine, findings: Findings, target: int, state: int
) -> tuple[float, Floats]:
    """P(target = state) under all the findings, and then without each in turn.

    The total is linear in a finding's weights, so the sum of its derivatives by them is the
    total with all those weights at 1 (Darwiche, 2003).
    """
    plan, in_logs, totals, derivatives = split_derivatives(
        engine, findings, target, state, by_tables=False
    )
    add = np.logaddexp if in_logs else np.add
    sides = add.reduceat(derivatives, plan.input_starts[:-1], axis=1)
    own = plan.input_places[target]
    own_derivatives = derivatives[0, plan.input_starts[own] : plan.input_starts[own + 1]]
    sides[0, own] = own_derivatives[state]
    own_derivatives[state] = add.identity
    sides[1, own] = add.reduce(own_derivatives)
    asked = sides[:, [own, *(plan.input_places[variable] for variable in findings)]]
    asked[:, 0] = totals
    whole = add(asked[0], asked[1])
    answers = np.exp(asked[0] - whole) if in_logs else asked[0] / whole
    return float(answers[0]), answers[1:]
