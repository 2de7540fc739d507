"""Inference by enumeration, term by term."""

from fractions import Fraction
from math import prod

import numpy as np

from priory.core.factor import Factor
from priory.core.tabulation import assigned, cases, headings, labels, names
from priory.display.formulas import math
from priory.display.notation import phrase
from priory.display.worked import Budget, Worked, is_shown, require, skipped, step
from priory.display.working import chance, commas, equation, grid, plus, times
from priory.inference.exact.enumeration import enumerated, terms_of
from priory.inference.factorisation import Network
from priory.networks.worked.question import Question

_MOST_TERMS = 20_000
_MOST_TABLES = 1_000


def explain_enumeration(question: Question) -> Worked:
    """Each term of the sum over the hidden variables, for each state of the targets."""
    network, findings = question.network, question.findings
    free = enumerated(network, findings)
    require(prod(map(len, free)), _MOST_TERMS, "terms", "Explain it with method=Elimination().")
    require(len(network.scopes), _MOST_TABLES, "tables")
    question.check_possible()
    asked = tuple(axis for axis in question.axes if axis in free)
    hidden = tuple(axis for axis in free if axis not in asked)
    axes, shape = asked + hidden, [len(axis) for axis in asked + hidden]
    entries = [np.broadcast_to(f.aligned(axes), shape) for f in terms_of(network, findings, True)]
    joint, budget = np.full(shape, Fraction(1)), Budget()
    for entry in entries:
        budget.spend(joint.size, joint.flat)
        joint = np.asarray(joint * entry, object)
    sums = Factor.from_array(axes, joint).sum_out(*names(hidden))

    symbols = [question.table_symbol(table) for table in range(len(network.scopes))]
    symbols += [question.weights(v)[0] for v in findings if v not in question.observed]
    summed = math("Σ_{} {}", commas(names(hidden)), times(symbols)) if hidden else times(symbols)
    steps = [
        step(
            "Question",
            phrase(
                "Find {} by enumeration: add up the entries of the joint distribution that agree "
                "with the evidence. α is whatever makes the answer sum to 1.",
                question.symbol,
            ),
            equation(question.symbol, math("α {}", summed)),
            skipped(len(sums), "sums"),
        )
    ]
    for number, at in enumerate(cases(asked)):
        if is_shown(number, len(sums)):
            terms = np.asarray(joint[at], object)
            rows = (
                (*labels(hidden, h), times(entry[at + h] for entry in entries), terms[h])
                for h in cases(hidden)
            )
            states = assigned(asked, at)
            is_joint = isinstance(network, Network) and (states or findings)
            total = chance([*states, *question.evidence]) if is_joint else "Sum"
            steps.append(
                step(
                    phrase("Terms for {}", commas(states)) if states else "Terms",
                    grid([*headings(hidden), "Entries", "Term"], rows, terms.size),
                    equation(total, plus(terms.flat), sums.array[at]),
                )
            )
    last, answer = question.normalise(question.over_targets(sums), "Sum of terms")
    return Worked((*steps, last), answer)
