"""The questions that follow from estimated posteriors, whichever way those were found."""

import math
from collections.abc import Sequence

import numpy as np

from priory.core.between import Shares
from priory.core.distribution import Distribution
from priory.core.findings import Findings, both, finding_weights
from priory.core.variable import Variable
from priory.inference.estimated import EstimatedNumber
from priory.inference.factorisation import Factorisation
from priory.inference.method import Method
from priory.inference.sampling.estimate import Estimate
from priory.inference.sampling.log_factors import Codes
from priory.runtime.arrays import Floats


def event_chances(
    variables: tuple[Variable, ...],
    findings: Findings,
    events: Sequence[Findings],
    codes: Codes | dict[int, Codes],
) -> Floats | float:
    """For each draw, whether an event holds; or the chance of it, where a range cuts a bin."""

    def chance(event: Findings) -> Floats | float:
        together, product = both(variables, findings, event), np.ones(1)
        for v in event:
            weights = finding_weights(together[v], len(variables[v]))
            if v in findings:
                weights = weights / finding_weights(findings[v], len(weights)).clip(1e-300)
            product = product * weights[codes[v]]
        return product

    first, *rest = events
    if rest and any(isinstance(finding, Shares) for event in events for finding in event.values()):
        overlaps = [both(variables, first, other) for other in rest]
        others, twice = (event_chances(variables, findings, e, codes) for e in (rest, overlaps))
        return chance(first) + others - twice
    most = chance(first)
    for event in rest:
        most = np.maximum(most, chance(event))
    return most


def mutual_information(pairs: Sequence[Distribution]) -> Floats:
    """Of each joint distribution of two variables, in bits."""
    bits = []
    for pair in pairs:
        joint = pair.probabilities
        apart, is_seen = np.outer(joint.sum(axis=1), joint.sum(axis=0)), joint > 0
        bits.append(joint[is_seen] @ np.log2(joint[is_seen] / apart[is_seen]))
    return np.maximum(bits, 0)


def withdrawn(
    method: Method[Distribution],
    network: Factorisation,
    findings: Findings,
    target: int,
    state: int,
) -> tuple[float, Floats]:
    """`Method.withdrawals`, by one question for each finding."""
    fewer = ({v: f for v, f in findings.items() if v != gone} for gone in findings)
    answer, *others = (
        method.posteriors(network, some, [(target,)])[0] for some in (findings, *fewer)
    )
    error = np.asarray(Estimate.exact(answer).standard_error)[state]
    without = np.array([other.probabilities[state] for other in others])
    return EstimatedNumber(answer.probabilities[state], error, (0.0, 1.0)), without


class Estimating(Method[Estimate]):
    """A method whose posteriors have error bars."""

    def event_probability(
        self, network: Factorisation, findings: Findings, events: Sequence[Findings]
    ) -> float:
        """From the joint posterior of the events' variables."""
        scope = sorted({variable for event in events for variable in event})
        if not scope:
            return EstimatedNumber.of(1.0)
        (joint,) = self.posteriors(network, findings, [tuple(scope)])
        cells = np.indices(joint.probabilities.shape).reshape(len(scope), -1)
        codes = dict(zip(scope, cells, strict=True))
        inside = event_chances(network.variables, findings, events, codes)
        share = min(float((joint.probabilities.ravel() * inside).sum()), 1.0)
        errors, effective = np.asarray(joint.standard_error).ravel(), joint.effective_samples
        seen = errors**2 * (joint.probabilities.ravel() > 0)
        by_cells = min((seen * inside**2).sum(), (seen * (1 - inside) ** 2).sum())
        variance = max(by_cells, share * (1 - share) / effective + 1 / (effective + 1) ** 2)
        return EstimatedNumber(share, math.sqrt(variance) * errors.any(), (0.0, 1.0))

    def information(
        self, network: Factorisation, findings: Findings, target: int, now: Sequence[Distribution]
    ) -> Floats:
        """From each variable's joint posterior with the target."""
        others = [v for v in range(len(network.variables)) if v != target]
        pairs = self.posteriors(network, findings, [(target, v) for v in others]) if others else []
        return np.insert(mutual_information(pairs), target, 0)

    def withdrawals(
        self, network: Factorisation, findings: Findings, target: int, state: int
    ) -> tuple[float, Floats]:
        """A question for each finding."""
        return withdrawn(self, network, findings, target, state)
