"""Formulas in the distribution of what is observed."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from priory.display import formulas
from priory.display.blocks import Block, Equation, Paragraph
from priory.display.formulas import Math, joined, math
from priory.display.showable import Showable

_MOST_SHOWN = 20_000  # Terms. Nested quotients share their parts, which text cannot.


@dataclass(frozen=True, eq=False)
class Term:
    """P(of | given), by the variables' positions."""

    of: tuple[int, ...]
    given: tuple[int, ...] = ()
    size: int = field(default=1, init=False)

    @cached_property
    def free(self) -> frozenset[int]:
        """The variables that it is a function of."""
        return frozenset(self.of + self.given)


class SumProduct:
    """A product, summed over some variables. Those are its own, whatever they mean outside."""

    def __init__(self, over: Iterable[int], factors: Iterable["Expression"]) -> None:
        self.over, self.factors = tuple(over), tuple(factors)
        self.free: frozenset[int] = frozenset().union(*(f.free for f in self.factors))
        self.free -= set(self.over)
        self.size: int = sum(factor.size for factor in self.factors)


class Quotient:
    """One expression over another."""

    def __init__(self, top: "Expression", bottom: "Expression") -> None:
        self.top, self.bottom = top, bottom
        self.free: frozenset[int] = top.free | bottom.free
        self.size: int = top.size + bottom.size


Expression = Term | SumProduct | Quotient


def terms_of(expression: Expression) -> Iterator[Term]:
    """Each term once, in the order written."""
    pending, seen = [expression], set()
    while pending:
        if (part := pending.pop()) not in seen:
            seen.add(part)
            if isinstance(part, Term):
                yield part
            else:
                pending += (
                    (part.bottom, part.top) if isinstance(part, Quotient) else part.factors[::-1]
                )


@dataclass(frozen=True, repr=False)
class Estimand(Showable):
    """The effect of an intervention, as a formula in what is observed."""

    names: tuple[str, ...]
    roles: tuple[tuple[int, ...], tuple[int, ...], tuple[int, ...]]
    """The positions of the effects, the causes and the conditions."""
    expression: Expression
    method: Literal["no path", "adjustment", "front door", "general"]
    through: tuple[int, ...] = ()
    """The variables that are adjusted for, or the front door's."""

    @property
    def variables(self) -> tuple[str, ...]:
        """The variables that the formula needs data on."""
        needed = {v for term in terms_of(self.expression) for v in term.free}
        return tuple(self.names[v] for v in sorted(needed.union(*self.roles)))

    def question(self, labels: Mapping[int, object] | None = None) -> Math:
        """P(effect | do(cause), conditions), with these labels in place of names."""
        effects, causes, known = (
            [(labels or {}).get(v, self.names[v]) for v in role] for role in self.roles
        )
        return math(
            "P({} | {})", _listed(effects), _listed([math("do({})", _listed(causes)), *known])
        )

    def written(self, part: Expression | None = None) -> Math:
        """The right-hand side, or a part of it. A variable that is summed anew gets a prime."""
        return self._written(part or self.expression, {v: 0 for role in self.roles for v in role})

    def blocks(self) -> list[Block]:
        """The equation."""
        if self.expression.size > _MOST_SHOWN:
            return [Paragraph(f"{self.question()} has a formula of over {_MOST_SHOWN:,} terms.")]
        return [Equation([self.question(), self.written()])]

    def latex(self) -> str:
        """The equation as LaTeX mathematics, for a document that loads amsmath."""
        from priory.display.latex import side

        return f"{side(self.question())} = {side(self.written())}"

    def _written(self, part: Expression, primes: dict[int, int]) -> Math:
        def named(variables: Iterable[int]) -> Math:
            return _listed(math("{}" + "'" * primes.get(v, 0), self.names[v]) for v in variables)

        if isinstance(part, Term):
            if part.given:
                return math("P({} | {})", named(part.of), named(part.given))
            return math("P({})", named(part.of))
        if isinstance(part, Quotient):
            sides = (self._written(side, primes) for side in (part.top, part.bottom))
            return Math((formulas.Ratio(*sides),))
        if part.over:
            primes = primes | {v: primes.get(v, -1) + 1 for v in part.over}
        factors = []
        for factor in part.factors:  # A sum reaches to the end, so only the last needs no brackets.
            is_last_sum = factor is part.factors[-1] and isinstance(factor, SumProduct)
            form = "{}" if isinstance(factor, Term) or is_last_sum else "[{}]"
            factors.append(math(form, self._written(factor, primes)))
        product = joined(" ", factors, len(factors))
        return math("Σ_{} {}", named(part.over), product) if part.over else product


def _listed(items: Iterable[object]) -> Math:
    every = list(items)
    return joined(", ", every, len(every))
