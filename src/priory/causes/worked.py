"""An effect, worked by hand: why the formula holds, its terms from counts, and the sum."""

from fractions import Fraction
from itertools import product
from math import prod

import numpy as np

from priory.causes.estimand import Estimand, Expression, Quotient, Term, terms_of
from priory.causes.evaluation import CountedCases
from priory.core.distribution import Distribution
from priory.core.tabulation import cases, headings, labels, stated
from priory.display.blocks import Equation
from priory.display.formulas import Math, Ratio, joined, math
from priory.display.worked import Step, Worked, require, step
from priory.display.working import chance, equation, grid, meant
from priory.runtime.errors import ModelError
from priory.runtime.wording import listing

_MOST_NUMBERS = 400


def explain_effect(formula: Estimand, evaluation: CountedCases | None) -> Worked:
    """The steps to an effect. The answer is its distribution, in exact fractions."""
    if evaluation is None:
        raise ModelError("This effect came from a regression. For steps by hand, pass bins=.")
    working = _Working(evaluation)
    variables, settings, effects = evaluation.variables, evaluation.settings, formula.roles[0]
    axes = tuple(variables[v] for v in effects)
    numbers = prod(map(len, axes)) * working.size(formula.expression)
    require(numbers, _MOST_NUMBERS, "numbers to multiply")
    sums, values = [], []
    for at in cases(axes):
        states = {**settings, **dict(zip(effects, at, strict=True))}
        written, value = working.substituted(formula.expression, states)
        question = formula.question({v: stated(variables[v], s) for v, s in states.items()})
        sums.append(equation(question, written, value))
        values.append(value)
    asked = formula.question({v: stated(variables[v], s) for v, s in settings.items()})
    steps = [
        step("Question", "What would setting the cause do?", equation(asked)),
        step("Formula", _reason(formula), Equation([formula.question(), formula.written()])),
        *map(working.table, terms_of(formula.expression)),
        step("Result", *sums),
    ]
    answer = np.array(values, object).reshape(tuple(map(len, axes)))
    return Worked(tuple(steps), Distribution.from_array(axes, answer))


def _reason(formula: Estimand) -> str:
    effects, causes, through = (
        listing(formula.names[v] for v in some) for some in (*formula.roles[:2], formula.through)
    )
    if formula.method == "front door":
        return (
            f"Every causal path from {causes} to {effects} passes through {through}. No back door "
            f"from {causes} to {through} is open, and {causes} blocks those from {through} to "
            f"{effects}. So the two effects can be found apart, and chained: the front door."
        )
    if formula.method == "no path":
        return f"No causal path leads from {causes} to {effects}, so setting it changes nothing."
    if formula.method == "general":
        return "The rules of the do-calculus remove the intervention, and leave what is observed."
    if not through:
        return f"No back door from {causes} to {effects} is open, so setting is like seeing."
    return (
        f"Adjusting for {through} blocks every back door from {causes} to {effects}, and no causal "
        "path. So within each stratum setting is like seeing, and the strata keep their shares."
    )


class _Working:
    """A formula's terms in exact fractions, and the rows of them that have been used."""

    def __init__(self, evaluation: CountedCases) -> None:
        self._evaluation, self._variables = evaluation, evaluation.variables
        self._used: dict[Term, dict[tuple[int, ...], tuple[Fraction, Fraction]]] = {}

    def size(self, part: Expression) -> int:
        if isinstance(part, Term):
            return 1
        if isinstance(part, Quotient):
            return self.size(part.top) + self.size(part.bottom)
        return prod(len(self._variables[v]) for v in part.over) * sum(map(self.size, part.factors))

    def substituted(self, part: Expression, states: dict[int, int]) -> tuple[object, Fraction]:
        if isinstance(part, Term):
            value = self._ratio(part, tuple(states[v] for v in part.given + part.of))
            return value, value
        if isinstance(part, Quotient):
            (top, over), (bottom, under) = (
                self.substituted(s, states) for s in (part.top, part.bottom)
            )
            return Math((Ratio(top, bottom),)), over / (under or 1)
        summands, total = [], Fraction(0)
        for at in product(*(range(len(self._variables[v])) for v in part.over)):
            inner = states | dict(zip(part.over, at, strict=True))
            factors = [self.substituted(factor, inner) for factor in part.factors]
            if value := prod((value for _, value in factors), start=Fraction(1)):
                shown = [f if isinstance(f, Fraction) else math("({})", f) for f, _ in factors]
                summands.append(joined(" × ", shown, len(shown)))
                total += value
        return joined(" + ", summands, len(summands)) if summands else total, total

    def table(self, term: Term) -> Step:
        of, given = ([self._variables[v] for v in some] for some in (term.of, term.given))
        rows = [
            (*labels(given + of, at), math("{} / {}", count, total), count / total)
            for at, (count, total) in sorted(self._used.get(term, {}).items())
        ]
        symbol = chance([axis.name for axis in of], [axis.name for axis in given])
        return step(f"{symbol} from the data", grid([*headings(given + of), "Ratio", symbol], rows))

    def _ratio(self, term: Term, at: tuple[int, ...]) -> Fraction:
        counts = self._evaluation.counts(term, frozenset()).array
        count, total = (
            Fraction(meant(float(n))) for n in (counts[at], counts[at[: len(term.given)]].sum())
        )
        if not total:  # The stratum is empty, and its weight in the sum is 0.
            return total
        self._used.setdefault(term, {})[at] = count, total
        return count / total
