"""Backward induction, and expectations under given policies."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from priory.decisions.problem import Cells, DecisionProblem, Terms
from priory.decisions.program import HEAD, Builder, Choice, Program
from priory.decisions.relevance import Outline, subproblems
from priory.decisions.structure import Scope, Structure
from priory.runtime.arrays import Flags, Floats, Ints

PLANS_KEPT = 128


class Solved(NamedTuple):
    """The best that can be done, and how. Values are certainty equivalents under `aversion`."""

    structure: Structure
    cells: Cells
    choices: dict[int, Choice]
    """For each open decision, in order."""
    value: float
    is_possible: bool

    def values(self, decision: int) -> Floats:
        """Each option's value in each situation, counting the utilities that it bears on."""
        choice = self.choices[decision]
        return self.cells.plain(choice.options, [*self.structure.shape(choice.keep), 3])[..., 1]

    def regrets(self, decision: int) -> Floats:
        """How far each option falls short of the best in each situation: exactly 0 in a tie."""
        choice = self.choices[decision]
        return self.cells.plain(choice.regrets, self.structure.shape(choice.keep))

    def policies(self) -> dict[int, tuple[Scope, Ints]]:
        """For each open decision, its scope and the first of its best options in each situation."""
        return {
            decision: (choice.keep, np.asarray(self.regrets(decision).argmin(axis=-1)))
            for decision, choice in self.choices.items()
        }


def induce(problem: DecisionProblem, aversion: float = 0.0) -> Solved:
    """Solve each open decision, from the last to the first."""
    program, choices, weight, value = _induction_plan(problem.outline, aversion != 0)
    cells = problem.run(program, aversion)
    is_possible = cells.array.item(weight) > (-math.inf if cells.in_logs else 0)
    return Solved(problem.structure, cells, choices, cells.array.item(value), is_possible)


def expect(problem: DecisionProblem, keep: Scope = ()) -> tuple[Floats, Floats, Floats]:
    """For each state of `keep`: the log probability with the evidence, the expected utility and
    the expected size of the utilities. Each option of an open decision has the weight 1.
    """
    program, start = _expectation_plan(problem.outline, keep)
    return problem.run(program).table(start, problem.structure.shape(keep))


def can_arise(problem: DecisionProblem, scopes: Sequence[Scope]) -> list[Flags]:
    """For each scope, the states that some choices can lead to, given the evidence."""
    shapes = list(map(problem.structure.shape, scopes))
    weights = [f for f in problem.findings.values() if not isinstance(f, int)]
    if problem.tables[len(HEAD) :].all() and all(map(np.all, weights)):
        return [np.ones(shape, bool) for shape in shapes]
    problem = problem._replace(terms=Terms.of(scopes, list(map(np.zeros, shapes))))
    builder = Builder(problem.outline)
    slots = builder.add_over_each_term(problem.outline.whole(()))
    cells = problem.run(builder.program())
    logs = (cells.table(slot.start, shape)[0] for slot, shape in zip(slots, shapes, strict=True))
    return [np.asarray(own > -np.inf) for own in logs]


def shares(logs: Floats) -> Floats:
    """Log weights as probabilities that sum to 1."""
    weights = np.exp(logs - logs.max())
    normalised: Floats = weights / weights.sum()
    return normalised


@lru_cache(maxsize=PLANS_KEPT)
def _induction_plan(
    outline: Outline, multiplies: bool
) -> tuple[Program, dict[int, Choice], int, int]:
    builder = Builder(outline)
    choices = {}
    for subproblem in subproblems(outline, multiplies=multiplies):
        if subproblem.decision is None:
            total = best = builder.add(subproblem).start
        else:
            choices[subproblem.decision] = choice = builder.decide(subproblem)
            total, best = choice.options, choice.best
    return builder.program(), dict(reversed(choices.items())), total, best + 1


@lru_cache(maxsize=PLANS_KEPT)
def _expectation_plan(outline: Outline, keep: Scope) -> tuple[Program, int]:
    builder = Builder(outline)
    start = builder.add(outline.whole(keep)).start
    return builder.program(), start
