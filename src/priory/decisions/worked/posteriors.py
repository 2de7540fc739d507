"""The probabilities that a decision's sums use, derived from the tables."""

from collections.abc import Sequence
from itertools import islice
from math import prod

import numpy as np

from priory.core.factor import Factor
from priory.core.findings import Findings, observed_states
from priory.core.numbers import exact_array
from priory.core.tabulation import assigned, cases, evidence, headings, labels, names, stated
from priory.decisions.diagram import Diagram
from priory.decisions.structure import Scope
from priory.display.blocks import Block
from priory.display.formulas import Math, Ratio, math
from priory.display.worked import STEPS
from priory.display.working import chance, commas, equation, grid, plus, times
from priory.graphs.graph import Graph
from priory.graphs.worked_elimination import relevant_tables
from priory.runtime.arrays import Numbers

_MOST_PRODUCTS = 20_000
_LONGEST_SUM = 24  # How many numbers are written out in one cell.


def derivation(diagram: Diagram, findings: Findings, over: Scope, seen: Scope) -> list[Block | str]:
    """P(over | seen, findings), in each situation that can occur. Nothing, if a table gives it."""
    terms = _Terms(diagram, findings, over, seen)
    if len(terms.tables) == 1 and not terms.hidden and not terms.updates:
        return []
    if not terms.is_small:
        return ["These probabilities take too many terms to derive here. Explain them as a query."]
    given, asked, hidden = map(diagram.axes, (seen, over, terms.hidden))
    arrays = terms.arrays()
    joint = np.prod(arrays, axis=0).reshape(*arrays.shape[1 : 1 + len(seen + over)], -1).sum(-1)
    situations = [at for at in cases(given) if joint[at].any()]
    has_working = len(arrays) * prod(map(len, hidden)) <= _LONGEST_SUM

    def row(at: tuple[int, ...]) -> tuple[object, ...]:
        products = ([term[at + rest] for term in arrays] for rest in cases(hidden))
        working = [plus(map(times, products))] if has_working else []
        return (*labels(given + asked, at), *working, joint[at])

    title = terms.joint_symbol()
    rule = times(terms.symbols())
    rows = (row(at + own) for at in situations for own in cases(asked))
    count = len(situations) * prod(map(len, asked))
    blocks: list[Block | str] = [
        "By Bayes' rule, multiply and then normalise:" if terms.updates else "From the tables:",
        equation(title, math("Σ_{} {}", commas(names(hidden)), rule) if hidden else rule),
        grid([*headings(given + asked), *["Working"] * has_working, title], rows, count),
    ]
    if not terms.updates:
        return blocks
    known, spelt_out = evidence(diagram.variables, findings), max(1, STEPS // prod(map(len, asked)))
    for at in situations[:spelt_out]:
        total = joint[at].sum()
        symbol = terms.total_symbol(dict(zip(seen, at, strict=True)))
        blocks.append(equation(symbol, plus(joint[at].flat), total))
        for own in islice(cases(asked), STEPS):
            posterior = chance(assigned(asked, own), assigned(given, at) + known)
            part = joint[at + own]
            blocks.append(equation(posterior, Ratio(part, total), part / total))
    return [*blocks, "The others follow in the same way." if count > STEPS else ""]


class _Terms:
    """The tables whose product is proportional to the distribution."""

    def __init__(self, diagram: Diagram, findings: Findings, over: Scope, seen: Scope) -> None:
        self._diagram, self._findings, self._over, self._seen = diagram, findings, over, seen
        self._fixed = observed_states(findings)
        known, parents = {*seen, *self._fixed}, diagram.graph.parent_indexes
        # A decision is set and not observed, so nothing is learnt through what it could see.
        arcs = [() if v in diagram.choices else parents[v] for v in range(len(diagram.variables))]
        graph = Graph.from_indexes(diagram.names, arcs)
        relevant = relevant_tables(graph, over, [*seen, *findings], known)
        self.tables = [v for v in relevant if v not in diagram.choices]
        scope = {v for table in self.tables for v in (*parents[table], table)}
        self.hidden = tuple(sorted(scope - known - set(over)))
        self._weighted = [v for v in findings if v in scope and v not in known]
        self._observed = [v for v in self.tables if v in known]
        self._conditions = sorted((scope & known | set(seen)).difference(self.tables))
        self.updates = bool(self._observed or self._weighted)
        entries = prod(map(len, diagram.axes(seen + over + self.hidden)))
        self.is_small = entries * len(self.tables) <= _MOST_PRODUCTS
        # The product is itself a probability unless it leaves out a table that lies within it.
        below = graph.with_descendants(self.tables)
        self._is_probability = not self._weighted and below.isdisjoint(self._conditions)

    def symbols(self) -> list[Math]:
        parents = self._diagram.graph.parent_indexes
        tables = [chance(self._stated([v]), self._stated(parents[v])) for v in self.tables]
        return tables + [math("λ({})", *self._stated([v])) for v in self._weighted]

    def arrays(self) -> Numbers:
        """Each term, over the variables seen, those asked about and the hidden ones."""
        diagram, factors = self._diagram, []
        for v in self.tables:
            family = (*diagram.graph.parent_indexes[v], v)
            factor = Factor.from_array(diagram.axes(family), diagram.tables[v].exact())
            for fixed in self._fixed.keys() & family:
                factor = factor.with_finding(diagram.variables[fixed], self._fixed[fixed])
            factors.append(factor)
        for v in self._weighted:
            weights = exact_array(np.asarray(self._findings[v]))
            factors.append(Factor.from_array(diagram.axes([v]), weights))
        axes = diagram.axes(self._seen + self._over + self.hidden)
        shape = [len(axis) for axis in axes]
        return np.array([np.broadcast_to(f.aligned(axes), shape) for f in factors], object)

    def joint_symbol(self) -> Math | str:
        if not self._is_probability:
            return "Product"
        return chance(self._stated([*self._over, *self._observed]), self._stated(self._conditions))

    def total_symbol(self, situation: dict[int, int]) -> Math | str:
        if not self._is_probability:
            return "Sum"
        return chance(*(self._stated(own, situation) for own in (self._observed, self._conditions)))

    def _stated(self, variables: Sequence[int], more: dict[int, int] | None = None) -> list[str]:
        states, axes = self._fixed | (more or {}), self._diagram.variables
        return [stated(axes[v], states[v]) if v in states else axes[v].name for v in variables]
