"""Solving under an attitude to risk."""

from typing import NamedTuple

import numpy as np

from priory.decisions.diagram import Diagram
from priory.decisions.induction import Solved, induce
from priory.decisions.problem import DecisionProblem, Terms
from priory.decisions.relevance import unseen
from priory.decisions.risk import Exponential, UtilityFunction, sure_total, utilities_of
from priory.decisions.totals import total_distribution
from priory.runtime.arrays import Floats
from priory.runtime.errors import ModelError


class Stakes:
    """The distribution of the total in each situation of the last decision.

    A function of the total is not a sum of terms, so it is applied here, and leaves one term.
    """

    def __init__(self, diagram: Diagram, problem: DecisionProblem) -> None:
        outline = problem.outline
        counted = [variable for scope in outline.term_scopes for variable in scope]
        decisions = outline.open_decisions
        self._keep = outline.bearing_on(decisions[-1], counted) if decisions else ()
        self._problem = problem
        self._totals = total_distribution(problem, diagram.utilities, self._keep)
        self.outcomes = self._totals.outcomes

    def solve(self, values: Floats) -> Solved:
        """The best that can be done, if the outcomes have these utilities."""
        return induce(self.valued(values))

    def valued(self, values: Floats) -> DecisionProblem:
        """The problem with one term, in which the outcomes have these utilities."""
        _, situations, ranks, probabilities = self._totals
        size = self._problem.structure.size(self._keep)
        weighted = values[ranks] * probabilities
        cells = np.ones((size, 3))
        cells[:, 1] = np.bincount(situations, weighted, size)
        cells[:, 2] = np.bincount(situations, np.abs(weighted), size)
        return self._problem._replace(terms=Terms((self._keep,), cells.ravel()))


class Appraisal(NamedTuple):
    """A problem, solved under a utility function of the total, or under none."""

    diagram: Diagram
    problem: DecisionProblem
    utility: UtilityFunction | None
    solved: Solved
    stakes: Stakes | None = None
    values: Floats | None = None
    """The utility of each outcome at stake."""

    def as_utility(self, value: float) -> float:
        """A solved value, as an expected utility."""
        return self.utility(value) if isinstance(self.utility, Exponential) else value

    def as_money(self, value: float) -> float:
        """A solved value, as a certainty equivalent."""
        if self.utility is None or self.stakes is None or self.values is None:
            return value
        return sure_total(self.utility, self.stakes.outcomes, self.values, value)


def appraise(
    diagram: Diagram, problem: DecisionProblem, utility: UtilityFunction | None
) -> Appraisal:
    """Solve a diagram's problem. Its evidence must be possible."""
    stakes = values = None
    if utility is None:
        solved = induce(problem)
    elif isinstance(utility, Exponential):
        solved = induce(problem, 1 / utility.risk_tolerance)
    else:
        stakes = Stakes(diagram, problem)
        values = utilities_of(utility, stakes.outcomes)
        solved = stakes.solve(values)
    if not solved.is_possible:
        diagram.refuse(problem.findings)
    return Appraisal(diagram, problem, utility, solved, stakes, values)


def decision_at_hand(diagram: Diagram, problem: DecisionProblem) -> int:
    """The first open decision, of which everything that it sees must have been given."""
    outline = problem.outline
    decision = diagram.open_decision(problem.findings, None)
    if missing := unseen(outline, decision):
        raise ModelError(
            f"{diagram.names.labels[decision]} is decided after seeing {diagram.listed(missing)}. "
            "Give one state for each, or use solve() for the choice in every case."
        )
    return decision
