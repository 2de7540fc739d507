"""What observing each variable would tell about a target."""

import math

import numpy as np

from priory.core.arrays import Floats
from priory.core.evidence import Findings
from priory.exact.engine import Engine
from priory.exact.questions import Posteriors, marginals

_ROUNDING = 1e-26  # The square of the rounding error in a posterior, with room to spare.


def mutual_information(engine: Engine, findings: Findings, now: Posteriors, target: int) -> Floats:
    """I(target; X | findings) in bits, for every variable X.

    It is the mean, over the target's states t, of the divergence of P(X | t) from P(X).
    """
    overall = now.probabilities
    terms = np.zeros(len(overall))
    for state, weight in enumerate(now.distribution(target).probabilities.tolist()):
        if weight > 0:
            given = marginals(engine, {**findings, target: state}).probabilities
            # Each term is second order in the gap, so independence leaves no noise to speak of.
            gap = given - overall
            ratio = np.maximum(gap / np.maximum(overall, 1e-300), -1 + 1e-16)
            terms += weight * (given * np.log1p(ratio) - gap)
    bits: Floats = np.add.reduceat(terms, engine.state_starts[: len(engine.variables)])
    bits[bits < _ROUNDING] = 0
    return bits / math.log(2)
