"""Inference by enumeration: write out the joint distribution, and add up its entries."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from priory.core.distribution import Distribution
from priory.core.factor import Factor
from priory.core.findings import Finding, Findings, finding_weights, observed_states, weighted
from priory.core.numbers import exact_array
from priory.core.variable import Variable
from priory.inference.exact.automatic import Exact
from priory.inference.exact.engine import engine_of
from priory.inference.exact.questions import contradiction, spread
from priory.inference.factorisation import Factorisation
from priory.inference.method import Method
from priory.runtime.settings import require_memory


@dataclass(frozen=True)
class Enumeration(Exact):
    """The textbook's first method. Its cost doubles with each variable that is not observed."""

    marginals = Method.marginals
    prefers_all_marginals = Method.prefers_all_marginals
    conditional = Method.conditional

    def posteriors(
        self, network: Factorisation, findings: Findings, questions: Sequence[tuple[int, ...]]
    ) -> list[Distribution]:
        """For each question, the joint distribution of the variables at those positions."""
        joint = _joint(network, findings)
        answers = []
        for question in questions:
            axes = tuple(network.variables[target] for target in question)
            rest = set(joint.variables).difference(axis.name for axis in axes)
            hidden = joint.sum_out(*rest).normalized().aligned(axes)
            array = spread(network.flat.sizes, findings, question, hidden)
            answers.append(Distribution.from_array(axes, array))
        return answers


def enumerated(network: Factorisation, findings: Findings) -> tuple[Variable, ...]:
    """The variables whose states are run through."""
    fixed = _fixed(network, findings)
    return tuple(variable for v, variable in enumerate(network.variables) if v not in fixed)


def terms_of(network: Factorisation, findings: Findings, exact: bool = False) -> list[Factor]:
    """What is multiplied: each table with the evidence applied, and then each finding's weights."""
    fixed = _fixed(network, findings)
    factors = [network.factor_given(f, fixed, exact) for f in range(len(network.scopes))]
    for v in weighted(findings):
        factor = finding_factor(network.variables[v], findings[v], exact)
        factors.append(factor.with_finding(network.variables[v], 0) if v in fixed else factor)
    return factors


def finding_factor(variable: Variable, finding: Finding, exact: bool) -> Factor:
    """A finding as a weight for each state."""
    weights = finding_weights(finding, len(variable))
    if exact:
        weights = exact_array(weights if isinstance(finding, int) else finding)
    return Factor.from_array((variable,), weights)


def _fixed(network: Factorisation, findings: Findings) -> dict[int, int]:
    one_state = {v: 0 for v, variable in enumerate(network.variables) if len(variable) == 1}
    return one_state | observed_states(findings)


def _joint(network: Factorisation, findings: Findings) -> Factor:
    """The product of all factors and findings, up to a constant."""
    axes = enumerated(network, findings)
    advice = "Leave out method=, and the exact engine will not build the joint table."
    require_memory(24 * math.prod(map(len, axes)), "Enumeration", advice)
    factors = terms_of(network, findings)
    logs = np.zeros([len(axis) for axis in axes])
    with np.errstate(divide="ignore"):
        for factor in factors:
            logs += np.log(factor.aligned(axes))
    if logs.max() == -np.inf:
        raise contradiction(engine_of(network), findings)
    return Factor.from_array(axes, np.asarray(np.exp(logs - logs.max())))
