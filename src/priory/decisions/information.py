"""The value of information, as the expected regret of acting without it.

Solve the problem with the information, and at each decision charge the uninformed policy what
it falls short of the informed best. Those charges are never negative and are exactly 0 in a
tie, and their expected sum is the difference between the two maximum expected utilities.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np

from priory.core.labels import Label
from priory.decisions.appraisal import Appraisal, appraise
from priory.decisions.diagram import Diagram
from priory.decisions.induction import expect, shares
from priory.decisions.problem import Terms
from priory.decisions.risk import UtilityFunction, boundary, utility_of
from priory.decisions.structure import Scope
from priory.display.blocks import SHOWN_ROWS, Block, Grid, Paragraph
from priory.display.numbers import format_float
from priory.display.showable import Showable
from priory.runtime.arrays import Floats
from priory.runtime.errors import ModelError

_RUINOUS = -1e280


class Outcome(NamedTuple):
    """One way that an observation can turn out."""

    states: dict[str, Label]
    probability: float
    best: tuple[Label, ...]
    """The options of the next decision that are then best, in some case that can arise."""
    changes: tuple[str, ...]
    """The decisions at which the uninformed choice would then be regretted."""


class Comparison:
    """A problem solved without some variables, and with them seen before a decision."""

    def __init__(self, base: Appraisal, variables: Sequence[int], before: int) -> None:
        diagram, problem = base.diagram, base.problem
        self.base, self.variables, self.before = base, tuple(variables), before
        self.unknown = tuple(v for v in variables if not isinstance(problem.findings.get(v), int))
        self.informed = appraise(diagram, problem.informed(self.unknown, before), base.utility)
        self._uninformed = problem.following(base.solved.policies())

    def price(self) -> float:
        """The most that one would pay for the information."""
        base, informed = self.base, self.informed
        regret = float(self._regret(list(informed.solved.choices), ()))
        if base.utility is None or regret == 0:
            return regret
        stakes, utility = informed.stakes, base.utility
        if stakes is None:  # Exponential: paying a price lowers a certainty equivalent by as much.
            return max(0.0, informed.solved.value - base.solved.value)
        return boundary(
            lambda price: (
                stakes.solve(_paying(utility, stakes.outcomes, price)).value > base.solved.value
            ),
            0.0,
            float(np.ptp(stakes.outcomes)),
        )

    def outcomes(self) -> list[Outcome]:
        """Each outcome that can occur while the uninformed policies are followed."""
        diagram, solved = self.base.diagram, self.informed.solved
        logs, _, _ = expect(self._uninformed._replace(terms=Terms.of((), [])), self.unknown)
        probabilities = shares(logs)
        regrets = {diagram.names.labels[d]: self._regret([d], self.unknown) for d in solved.choices}
        seen, is_best = solved.choices[self.before].keep[:-1], solved.regrets(self.before) == 0
        chances = {
            option: self._expected(Terms.of([seen], [1.0 * is_best[..., i]]), self.unknown)
            for i, option in enumerate(diagram.variables[self.before].states)
        }
        axes = diagram.axes(self.unknown)
        return [
            Outcome(
                {axis.name: axis.states[i] for axis, i in zip(axes, where, strict=True)},
                float(probabilities[where]),
                tuple(option for option, chance in chances.items() if chance[where] > 0),
                tuple(name for name, regret in regrets.items() if regret[where] > 0),
            )
            for where in map(tuple, np.argwhere(logs > -np.inf).tolist())
        ]

    def _regret(self, decisions: list[int], keep: Scope) -> Floats:
        solved = self.informed.solved
        scopes = [solved.choices[decision].keep for decision in decisions]
        return self._expected(Terms.of(scopes, list(map(solved.regrets, decisions))), keep)

    def _expected(self, terms: Terms, keep: Scope) -> Floats:
        return expect(self._uninformed._replace(terms=terms), keep)[1]


class InformationValue(Showable, float):
    """A number, the most that one would pay, that also says which outcomes change the decision."""

    _comparison: Comparison

    @classmethod
    def of(cls, comparison: Comparison) -> Self:
        """The value of the information that is compared."""
        value = cls(comparison.price())
        value._comparison = comparison
        return value

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """Each outcome that can occur, with its probability and what it would change."""
        return self._comparison.outcomes()

    @property
    def changing_outcomes(self) -> list[Outcome]:
        """The outcomes that would change a decision. There are none if the value is 0."""
        return [outcome for outcome in self.outcomes if outcome.changes]

    def __format__(self, spec: str) -> str:
        return format(float(self), spec)

    def blocks(self) -> list[Block]:
        """The value, and a row for each outcome."""
        comparison = self._comparison
        diagram = comparison.base.diagram
        decision = diagram.names.labels[comparison.before]
        what = f"Seeing {diagram.listed(comparison.variables)} before {decision}"
        rows: list[tuple[Any, ...]] = [
            (*states.values(), probability, " or ".join(map(str, best)), ", ".join(changes))
            for states, probability, best, changes in islice(self.outcomes, SHOWN_ROWS)
        ]
        header = (*self.outcomes[0].states, "Probability", f"Best {decision}", "Changes")
        return [
            Paragraph(f"{what} is worth {format_float(float(self))}."),
            Grid(header, rows, len(self.outcomes) - len(rows)),
        ]


def check_observable(diagram: Diagram, variables: Sequence[int], before: int) -> None:
    """Refuse variables that cannot be seen before a decision."""
    names = diagram.names.labels
    for variable in variables:
        if variable in diagram.choices:
            raise ModelError(f"{names[variable]} is a decision. Ask about a chance variable.")
        if (cause := diagram.last_cause[variable]) >= before:
            later = "" if cause + 1 == len(names) else f", or with before={names[cause + 1]!r}"
            raise ModelError(
                f"{names[variable]} is influenced by {names[cause]}, so it cannot be seen before "
                f"{names[before]}. Ask about one of its causes{later}."
            )


def _paying(utility: UtilityFunction, totals: Floats, price: float) -> Floats:
    """Utilities after a price. A total past where the function holds and rises is ruin."""
    lowest = float(totals[0])
    floor = utility_of(utility, lowest)
    values = np.full(len(totals), _RUINOUS)
    for i, total in enumerate((totals - price).tolist()):
        try:
            value = utility_of(utility, total)
        except ModelError:
            continue
        if total >= lowest or value <= floor:
            values[i] = value
    return values
