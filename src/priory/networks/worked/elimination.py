"""Variable elimination, factor by factor, in the order of the planner."""

import operator
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from math import prod

import numpy as np

from priory.core.factor import Factor
from priory.core.findings import impossible, weighted
from priory.core.tabulation import by_state, cases, headings, labels, stated
from priory.core.variable import Variable
from priory.display.blocks import Block, Grid
from priory.display.formulas import Math, Ratio, math
from priory.display.notation import phrase
from priory.display.worked import (
    ROWS,
    Budget,
    Step,
    Worked,
    is_shown,
    require,
    skipped,
    step,
)
from priory.display.working import chance, commas, equation, grid, plus, times
from priory.graphs.joins import joins
from priory.graphs.worked_elimination import cost_step, product_sizes
from priory.inference.exact.elimination import Bucket, Elimination, buckets
from priory.inference.exact.engine import engine_of
from priory.inference.exact.problem import restrict
from priory.inference.exact.questions import joint_problem
from priory.inference.exact.relevance import ancestral_factors
from priory.inference.factorisation import Network
from priory.networks.worked.question import Question

_MOST_PRODUCTS = 200_000
_ONE = Factor.from_array((), np.array(Fraction(1), object))
_LONGEST_SUM = 16  # How many numbers are written out in one cell.
_MOST_FACTORS = 2_000


class Factors:
    """The scopes of a question's factors, which say what it costs before any number is made."""

    def __init__(self, question: Question) -> None:
        self.question = question
        network, observed = question.network, question.observed
        self.tables = question.relevant_tables()
        require(len(self.tables), _MOST_FACTORS, "factors")
        self._variables = {v: network.variables[v] for t in self.tables for v in network.scopes[t]}
        self._weighted = [v for v in weighted(question.findings) if v in self._variables]
        self._chains: dict[int, list[tuple[int, ...]]] = {}
        self.notes: list[str] = []
        for table in self.tables:
            hidden = [self._variables[v] for v in network.scopes[table] if v not in observed]
            if network.flat.inner.get(table) and prod(map(len, hidden)) > ROWS:
                self._unchain(table)
        scopes = [s for t in self.tables for s in self._chains.get(t, [network.scopes[t]])]
        require(len(scopes), _MOST_FACTORS, "factors")
        self.scopes = [
            [self._variables[v].name for v in scope if v not in observed]
            for scope in (*scopes, *((v,) for v in self._weighted))
        ]
        self.sizes = {variable.name: len(variable) for variable in self._variables.values()}

    def order(self, method: Elimination) -> list[str]:
        """The hidden variables, in the order of the method's plan."""
        question = self.question
        engine, findings = engine_of(question.network), question.findings
        if question.targets:
            problem = joint_problem(engine, findings, question.targets)
        else:
            tables = ancestral_factors(engine.flat, list(findings))
            problem = restrict(engine.flat, tables, engine.states(findings), inputs=self._weighted)
        planned = problem.variables[method.plan(question.network, problem).tree.order].tolist()
        hidden = self._variables.keys() - question.targets
        return [self._variables[v].name for v in planned if v in hidden]

    def build(self) -> tuple[list[Math], list[Factor]]:
        """Each factor in fractions, and its symbol."""
        question = self.question
        made: list[tuple[Math, Factor]] = []
        for table in self.tables:
            if table in self._chains:
                made += self._links(table)
            else:
                factor = question.network.factor_given(table, question.observed, exact=True)
                made.append((question.table_symbol(table), factor))
        made += map(question.weights, self._weighted)
        return [symbol for symbol, _ in made], [factor for _, factor in made]

    def _unchain(self, table: int) -> None:
        """Take a large noisy table or gate as the engine does, one cause at a time."""
        network, effect = self.question.network, self._variables[table]
        assert isinstance(network, Network)
        flat, (note, states) = network.flat, network.tables[table].describe_chain()
        for number, inner in enumerate(flat.inner[table], 1):
            name = f"{effect.name}[{number}]"
            while self.question.network.names.find(name) is not None:
                name += "'"
            self._variables[inner] = Variable(name, states[number - 1])
        self._chains[table] = [
            tuple(flat.scopes[flat.scope_starts[link] : flat.scope_starts[link + 1]].tolist())
            for link in (*flat.inner[table], table)
        ]
        self.notes.append(note)

    def _links(self, position: int) -> list[tuple[Math, Factor]]:
        network, observed = self.question.network, self.question.observed
        assert isinstance(network, Network)
        made, links = [], network.tables[position].factors(exact=True)
        for scope, link in zip(self._chains[position], links, strict=True):
            axes = tuple(self._variables[v] for v in scope)
            factor = Factor.from_array(axes, link)
            shown = []
            for v, axis in zip(scope, axes, strict=True):
                factor = factor.with_finding(axis, observed[v]) if v in observed else factor
                shown.append(stated(axis, observed[v]) if v in observed else axis.name)
            made.append((chance(shown[-1:], shown[:-1]), factor))
        return made


def explain_elimination(question: Question, method: Elimination) -> Worked:
    """The posterior of the targets, or the findings' probability, with every factor on the way."""
    source = Factors(question)
    order = source.order(method)
    _check_size(source, order)
    if question.targets:
        question.check_possible()
    symbols, factors = source.build()
    if not factors:
        certain = Factor.from_array(question.axes, question.over_targets(_ONE))
        table = by_state(question.axes, (question.symbol, certain.array))
        note = phrase("In {}, what is asked about is observed, so it is certain.", question.symbol)
        return Worked((step("Result", note, table),), certain.to_dict())

    whole = math("Σ_{} {}", commas(order), times(symbols)) if order else times(symbols)
    is_scaled = question.targets or not isinstance(question.network, Network)
    steps = [
        step(
            "Question",
            phrase(
                "Find {} by variable elimination.{}",
                question.symbol,
                " α is the constant that makes probabilities sum to 1." if is_scaled else "",
            ),
            equation(question.symbol, math("α {}", whole) if is_scaled else whole),
        ),
        *question.dropped(source.tables),
        step(
            "Factors",
            "Each table becomes a factor, with the evidence applied.",
            *source.notes,
            *(
                block
                for key, (symbol, factor) in enumerate(zip(symbols, factors, strict=True))
                if is_shown(key, len(factors))
                for block in _factor(key, symbol, factor)
            ),
            skipped(len(factors), "factors"),
            skipped(len(order), "eliminations"),
        ),
    ]
    remaining, budget = dict(enumerate(factors)), Budget()
    for number, bucket in enumerate(buckets(factors, order)):
        budget.spend(len(bucket.product) * len(bucket.joined), bucket.result.array.flat)
        parts = {key: remaining.pop(key) for key in bucket.joined}
        remaining[len(factors) + number] = bucket.result
        if is_shown(number, len(order)):
            steps.append(_eliminate(bucket, parts, len(factors) + number))
    if order:
        planned = source.order(Elimination()) if method.order else order
        steps.append(cost_step(source.scopes, source.sizes, order, planned))

    product = reduce(operator.mul, remaining.values(), _ONE)
    left = times(_name(*item) for item in remaining.items())
    if not question.targets:
        numbers = times(factor.array[()] for factor in remaining.values())
        return _probability(question, steps, [left, numbers], product.array.item())
    if len(remaining) > 1:
        table = _written_out(product, list(remaining.values()), None, "Product")
        steps.append(step("Multiply what remains", equation("Product", left), table))
    last, answer = question.normalise(
        question.over_targets(product), "Product" if len(remaining) > 1 else left
    )
    return Worked((*steps, last), answer)


def _probability(
    question: Question, steps: list[Step], sides: list[Math], total: Fraction
) -> Worked:
    if isinstance(question.network, Network):
        return Worked((*steps, step("Result", equation(question.symbol, *sides, total))), total)
    source = Factors(Question(question.network, {}, ()))
    order = source.order(Elimination())
    _check_size(source, order)
    factors = source.build()[1]
    results = [*factors, *(bucket.result for bucket in buckets(factors, order))]
    partition = prod(factor.array[()] for factor in results if not factor.axes)
    if not partition:
        raise impossible(question.network.variables, {})
    last = step(
        "Result",
        equation("Sum", *sides, total),
        "The same sum with no evidence is the partition function, 1/α.",
        equation(question.symbol, Ratio(total, partition), total / partition),
    )
    return Worked((*steps, last), total / partition)


def _check_size(source: Factors, order: Sequence[str]) -> None:
    counts = [len(joined) for joined, _ in joins(source.scopes, order)]
    left = len(source.scopes) + len(order) - sum(counts)
    work = sum(map(operator.mul, counts, product_sizes(source.scopes, source.sizes, order)))
    require(work + left * prod(map(len, source.question.axes)), _MOST_PRODUCTS, "multiplications")


def _eliminate(bucket: Bucket, parts: dict[int, Factor], key: int) -> Step:
    name = _name(key, bucket.result)
    summed = math("Σ_{} {}", bucket.variable, times(_name(*item) for item in parts.items()))
    table = _written_out(bucket.result, list(parts.values()), bucket, name)
    return step(f"Eliminate {bucket.variable}", equation(name, summed), table)


def _written_out(
    result: Factor, parts: list[Factor], bucket: Bucket | None, title: str | Math
) -> Grid:
    """Each entry of a factor, beside the numbers that were multiplied and added to make it."""
    gone = [axis for axis in bucket.product.axes if axis not in result.axes] if bucket else []
    if len(parts) * prod(map(len, gone)) > _LONGEST_SUM or len(result) > ROWS:
        return by_state(result.axes, (title, result.array))
    axes = (*result.axes, *gone)
    arrays = np.broadcast_arrays(*(part.aligned(axes) for part in parts))
    rows = [
        (
            *labels(result.axes, at),
            plus(times(array[at + state] for array in arrays) for state in cases(gone)),
            result.array[at],
        )
        for at in cases(result.axes)
    ]
    return grid([*headings(result.axes), "Working", title], rows)


def _name(key: int, factor: Factor) -> Math:
    return math("f_{}({})", key + 1, commas(factor.variables))


def _factor(key: int, symbol: Math, factor: Factor) -> list[Block]:
    name = _name(key, factor)
    if not factor.axes:
        return [equation(name, symbol, factor.array[()])]
    return [equation(name, symbol), by_state(factor.axes, (name, factor.array))]
