"""Equations that are linear with normal noise, as Hugin and GeNIe write them.

They are parsed here and reduced to intercepts, slopes and variances. None is ever run as code.
"""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from priory.core.gaussian import GaussianTable
from priory.core.labels import number_key
from priory.formats.draft import Draft, DraftNode
from priory.runtime.errors import ModelError

_TOKEN = re.compile(r'(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?|\w++|"[^"]*+"|<>|[<>!=]=|\S')
_MOST_DEPTH = 100
_MOST_STEPS = 50_000_000
_OF_CONSTANTS: dict[str, Callable[..., float]] = {
    "abs": abs,
    "exp": math.exp,
    "ln": math.log,
    "log10": math.log10,
    "pi": lambda: math.pi,
    "pow": math.pow,
    "sqrt": math.sqrt,
    "not": lambda flag: not flag,
    "and": lambda *flags: all(flags),
    "or": lambda *flags: any(flags),
}


class _Term(NamedTuple):
    """A number, a name, a quoted state, or an operator or function with its operands."""

    head: str
    operands: tuple["_Term", ...] | None = None


class _Linear(NamedTuple):
    constant: float
    slopes: Mapping[str, float] = {}
    variance: float = 0.0

    def times(self, factor: float) -> "_Linear":
        slopes = {name: slope * factor for name, slope in self.slopes.items()}
        return _Linear(self.constant * factor, slopes, self.variance * factor * factor)


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens = ["", *reversed(_TOKEN.findall(text))]
        self._depth = 0

    def skip(self, *tokens: str) -> str | None:
        return self.tokens.pop() if self.tokens[-1] in tokens else None

    def expect(self, token: str) -> None:
        if self.skip(token) is None:
            found = repr(self.tokens[-1][:40]) if self.tokens[-1] else "its end"
            raise ModelError(f"it has {found} where {repr(token) if token else 'its end'} belongs")

    def expression(self) -> _Term:
        term = self._chain(("+", "-"), self._product)
        if comparison := self.skip("=", "==", "<>", "!=", "<", ">", "<=", ">="):
            term = _Term(comparison, (term, self._chain(("+", "-"), self._product)))
        if not self.skip("?"):
            return term
        chosen = self._nested(self.expression)
        self.expect(":")
        return _Term("If", (term, chosen, self._nested(self.expression)))

    def _product(self) -> _Term:
        return self._chain(("*", "/"), self._factor)

    def _chain(self, signs: tuple[str, str], operand: Callable[[], _Term]) -> _Term:
        """A sum or a product, kept flat so that a long one nests no deeper."""
        terms = [operand()]
        while sign := self.skip(*signs):
            terms.append(operand() if sign == signs[0] else _Term(sign, (operand(),)))
        return _Term(signs[0], tuple(terms)) if terms[1:] else terms[0]

    def _factor(self) -> _Term:
        if sign := self.skip("+", "-"):
            return _Term(sign, (self._nested(self._factor),))
        term = self._atom()
        return _Term("Pow", (term, self._nested(self._factor))) if self.skip("^") else term

    def _atom(self) -> _Term:
        if self.skip("("):
            term = self._nested(self.expression)
            self.expect(")")
            return term
        if not re.match(r'\w|\.\d|".', self.tokens[-1], re.DOTALL):
            self.expect("a number or a name")
        head = self.tokens.pop()
        if not self.skip("("):
            return _Term(head)
        operands: list[_Term] = []
        while not self.skip(")"):
            if operands:
                self.expect(",")
            operands.append(self._nested(self.expression))
        return _Term(head, tuple(operands))

    def _nested(self, part: Callable[[], _Term]) -> _Term:
        self._depth += 1
        if self._depth > _MOST_DEPTH:
            raise ModelError(f"it nests more than {_MOST_DEPTH} deep")
        term = part()
        self._depth -= 1
        return term


class _Reducer:
    """Gives a term's linear form, with the discrete parents in given states."""

    def __init__(self, parents: Mapping[str, DraftNode], takes_variance: bool) -> None:
        self.states: dict[str, str] = {}
        self._parents, self._takes_variance, self._steps = parents, takes_variance, 0

    def linear(self, term: _Term) -> _Linear:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise ModelError(f"it takes over {_MOST_STEPS:,} steps to reduce")
        if term.operands is None:
            return self._leaf(term.head)
        head, operands = term.head.lower(), term.operands
        match head, operands:
            case "+", _:
                return _added(list(map(self.linear, operands)))
            case "-", (one,):
                return self.linear(one).times(-1)
            case "*", _:
                return self._product(operands)
            case "normal", (mean, spread):
                size = self._constant(spread, "the spread of a normal")
                if size < 0:
                    raise ModelError("the spread of a normal is negative")
                variance = size if self._takes_variance else _squared(size)
                return _added([self.linear(mean), _Linear(0, {}, variance)])
            case "if", (test, one, other):
                return self.linear(one if self._constant(test, "a condition") else other)
            case "switch", (key, _, *_):
                return self.linear(self._switched(key, operands[1:]))
            case "choose", (key, *options):
                return self.linear(self._chosen(key, options))
            case "=" | "==" | "<>" | "!=", (one, other):
                return _Linear(self._are_equal(one, other) == (head[0] == "="))
        if head not in _OF_CONSTANTS:
            raise ModelError(f"it uses {term.head[:40]}, which is neither linear nor normal")
        numbers = [self._constant(each, f"an operand of {term.head}") for each in operands]
        try:
            return _Linear(float(_OF_CONSTANTS[head](*numbers)))
        except (ArithmeticError, TypeError, ValueError):
            raise ModelError(f"{term.head} has no value for {numbers}") from None

    def _leaf(self, word: str) -> _Linear:
        if word in self._parents and word not in self.states:
            return _Linear(0, {word: 1})
        if number_key(word) is not None:
            return _Linear(float(word))
        kind = "a state, used as a number" if self._state(_Term(word)) else "not one of its parents"
        raise ModelError(f"{word[:40]} is {kind}")

    def _constant(self, term: _Term, what: str) -> float:
        value = self.linear(term)
        if value.slopes or value.variance:
            raise ModelError(f"{what} depends on a continuous value")
        return value.constant

    def _product(self, factors: Sequence[_Term]) -> _Linear:
        total = _Linear(1)
        for factor in factors:
            if factor.head == "/" and factor.operands:
                if not (divisor := self._constant(factor.operands[0], "a divisor")):
                    raise ModelError("it divides by 0")
                total = total.times(1 / divisor)
            elif total.slopes or total.variance:
                total = total.times(self._constant(factor, "each of two factors"))
            else:
                total = self.linear(factor).times(total.constant)
        return total

    def _state(self, term: _Term) -> str | None:
        if term.operands is not None:
            return None
        return term.head[1:-1] if term.head[0] == '"' else self.states.get(term.head)

    def _are_equal(self, one: _Term, other: _Term) -> bool:
        if self._state(one) is None or self._state(other) is None:
            return self._constant(one, "a condition") == self._constant(other, "a condition")
        for parent, quoted in ((one, other), (other, one)):
            known = self._parents[parent.head].states if parent.head in self.states else None
            if known and quoted.head[0] == '"' and quoted.head[1:-1] not in known:
                raise ModelError(f"{quoted.head[:40]} is not a state of {parent.head}")
        return self._state(one) == self._state(other)

    def _switched(self, key: _Term, branches: Sequence[_Term]) -> _Term:
        for case, branch in zip(branches[::2], branches[1::2], strict=False):
            self._steps += 1
            if self._are_equal(key, case):
                return branch
        if len(branches) % 2 == 0:
            raise ModelError(f"a Switch has no case for {self._state(key) or 'its value'}")
        return branches[-1]

    def _chosen(self, key: _Term, options: Sequence[_Term]) -> _Term:
        state = self.states.get(key.head, "")
        if state.isidentifier():
            place: float = list(self._parents[key.head].states).index(state)
        else:
            place = self._constant(key, "the first operand of Choose")
        if place not in range(len(options)):
            raise ModelError(f"a Choose has no option number {place:g}")
        return options[int(place)]


def _squared(deviation: float) -> float:
    """The variance, as it was typed if the deviation is the long root of a short number."""
    short = float(f"{deviation * deviation:.14g}")
    is_root = float(f"{deviation:.14g}") != deviation and math.sqrt(short) == deviation
    return short if is_root else deviation * deviation


def _added(parts: Sequence[_Linear]) -> _Linear:
    """Each normal in an equation is a draw of its own, so variances add."""
    slopes: dict[str, float] = {}
    for part in parts:
        for name, slope in part.slopes.items():
            slopes[name] = slopes.get(name, 0) + slope
    return _Linear(sum(p.constant for p in parts), slopes, sum(p.variance for p in parts))


def read_normals(draft: Draft, node: DraftNode, text: str, names: Sequence[str]) -> GaussianTable:
    """Hugin's `normal (mean, variance)` for each row. `text` calls the parents `names`."""

    def terms(count: int) -> Iterator[_Term]:
        parser = _Parser(text)
        for _ in range(count):
            while parser.skip("(", ")"):
                pass
            if parser.tokens[-1].lower() != "normal":
                raise ModelError(
                    f"its discrete parents call for {count:,} of normal (mean, variance)"
                )
            yield parser.expression()
        while parser.skip(")"):
            pass
        parser.expect("")

    return _table(draft, node, names, terms, takes_variance=True)


def read_equation(draft: Draft, node: DraftNode, text: str) -> GaussianTable:
    """GeNIe's `X = ...`, in which `Normal` takes a deviation and states choose among forms."""

    def terms(count: int) -> Iterator[_Term]:
        parser = _Parser(text)
        parser.expect(node.name)
        parser.expect("=")
        term = parser.expression()
        parser.expect("")
        return (term for _ in range(count))

    return _table(draft, node, node.parents, terms, takes_variance=False)


def _table(
    draft: Draft,
    node: DraftNode,
    names: Sequence[str],
    terms: Callable[[int], Iterator[_Term]],
    takes_variance: bool,
) -> GaussianTable:
    *shape, width = draft.shape(node)
    family = draft.parents(node)
    parents = dict(zip(names, family, strict=True))
    discrete = {
        name: list(map(str, p.states)) for name, p in parents.items() if not p.is_continuous
    }
    continuous = [name for name in names if name not in discrete]
    if len(parents) < len(names):
        raise node.refusal(f"{node.name} lists a parent twice. List it once.")
    reducer, rows = _Reducer(parents, takes_variance), []
    try:
        for states, term in zip(product(*discrete.values()), terms(math.prod(shape)), strict=True):
            reducer.states = dict(zip(discrete, states, strict=True))
            constant, slopes, variance = reducer.linear(term)
            rows.append([constant, variance, *(slopes.get(name, 0) for name in continuous)])
    except ModelError as fault:
        raise node.refusal(
            f"The equation of {node.name} cannot be read: {fault}. It must be linear in the "
            "continuous parents, with normal noise. Rewrite it so, or make the node discrete."
        ) from None
    numbers = np.array(rows, np.float64).reshape(*shape, width)
    try:
        return GaussianTable(
            node.meant_name,
            [parent.variable() for parent in family],
            numbers[..., 0],
            numbers[..., 2:],
            numbers[..., 1],
        )
    except ModelError as fault:
        raise node.refusal(str(fault)) from None
