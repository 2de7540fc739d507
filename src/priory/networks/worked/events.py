"""The probability that at least one event holds in a network."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from math import prod
from typing import Any

import numpy as np

from priory.core.findings import Findings
from priory.core.tabulation import evidence
from priory.core.worked_events import EventSum, together
from priory.display.formulas import Ratio
from priory.display.worked import Step, Worked, is_shown, skipped, step, under
from priory.display.working import equation
from priory.inference.factorisation import Factorisation
from priory.networks.worked.choosing import explain, explain_probability
from priory.networks.worked.question import Question

_SMALL_TABLE = 16


def explain_events(
    network: Factorisation, findings: Findings, events: Sequence[Mapping[str, Any]]
) -> Worked:
    """From the joint table of the events' variables if that is small, and else term by term."""
    variables = network.variables
    total = EventSum(network.names, variables, events, evidence(variables, findings))
    shape = [len(variables[v]) for v in total.mentioned]
    is_one_product = len(events) == 1 and not findings
    if shape and (len(shape) == 1 or (prod(shape) <= _SMALL_TABLE and not is_one_product)):
        question = Question(network, findings, total.mentioned)
        joint = explain(question, None, None, None, None)
        table = np.array(list(joint.answer.values()), object).reshape(shape)
        return total.from_table(under(question.symbol, joint.steps), total.mentioned, table)

    if findings:
        Question(network, findings, ()).check_possible()
    steps, known = _probability(network, findings)
    values, ratios = [], []
    for number, (_, term) in enumerate(total.terms):
        own, both = _probability(network, together(variables, findings, term))
        steps += own if is_shown(number, len(total.terms)) else []
        values.append(both / known)
        ratios.append(equation(total.symbol(term), Ratio(both, known), values[-1]))
    if note := skipped(len(total.terms), "terms"):
        steps.append(step("The other terms", note))
    if findings:
        rule = "Divide each term's probability together with the evidence by that of the evidence."
        steps.append(step("Condition", rule, *ratios))
    return total.solution(steps, values)


def _probability(network: Factorisation, findings: Findings | None) -> tuple[list[Step], Fraction]:
    """The steps to the probability of findings. None stands for a contradiction."""
    if not findings:
        return [], Fraction(findings is not None)
    question = Question(network, findings, ())
    worked = explain_probability(question, None)
    return under(question.symbol, worked.steps), worked.answer
