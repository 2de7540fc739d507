"""Variable elimination, in an order that the user may choose."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from priory.core.distribution import Distribution
from priory.core.factor import Factor
from priory.core.findings import Findings
from priory.graphs.joins import joins
from priory.inference.exact.automatic import Exact
from priory.inference.exact.engine import engine_of
from priory.inference.exact.plan import Plan
from priory.inference.exact.problem import KEPT, Problem
from priory.inference.exact.questions import joint_by, joint_problem
from priory.inference.exact.search import cheapest_tree
from priory.inference.factorisation import Factorisation
from priory.inference.method import Method


@dataclass(frozen=True)
class Elimination(Exact):
    """Drop the irrelevant variables, then sum out the hidden ones, one at a time.

    Those in `order` go first, in that order, and the planner places any others. A variable in
    `order` that is asked about, observed or irrelevant is passed over.
    """

    order: Sequence[str] | None = None

    marginals = Method.marginals
    prefers_all_marginals = Method.prefers_all_marginals
    conditional = Method.conditional

    def __post_init__(self) -> None:
        if self.order is not None:
            order = (self.order,) if isinstance(self.order, str) else tuple(self.order)
            object.__setattr__(self, "order", order)

    def posteriors(
        self, network: Factorisation, findings: Findings, questions: Sequence[tuple[int, ...]]
    ) -> list[Distribution]:
        """For each question, the joint distribution of the variables at those positions."""
        engine = engine_of(network)
        answers = []
        for question in questions:
            plan = self.plan(network, joint_problem(engine, findings, question))
            array = joint_by(engine, plan, plan.problem, findings, question)
            answers.append(
                Distribution.from_array(tuple(network.variables[v] for v in question), array)
            )
        return answers

    def plan(self, network: Factorisation, problem: Problem) -> Plan:
        """The plan that follows the order."""
        chosen = network.names.distinct_indexes(self.order or ())
        stages = np.full(len(network.flat.sizes), len(chosen))
        stages[chosen] = range(len(chosen))
        for effect, inner in network.flat.inner.items():
            parents = list(network.scopes[effect][: len(inner)])
            stages[inner] = stages[parents]  # Each link of a noisy chain goes with its cause.
        stages = np.where(problem.groups == KEPT, len(chosen) + 1, stages[problem.variables])
        return Plan(problem, cheapest_tree(problem, stages=stages))


class Bucket(NamedTuple):
    """One step of elimination. Factors are numbered in the order that they appear."""

    variable: str
    joined: tuple[int, ...]
    product: Factor
    result: Factor


def buckets(factors: Sequence[Factor], order: Sequence[str]) -> Iterator[Bucket]:
    """Run an order over labelled factors, in whatever arithmetic they hold."""
    made = list(factors)
    steps = joins([factor.variables for factor in factors], order)
    for variable, (joined, _) in zip(order, steps, strict=True):
        product = reduce(operator.mul, (made[key] for key in joined))
        made.append(product.sum_out(variable))
        yield Bucket(variable, joined, product, made[-1])
