"""A query on a network, and the steps that its solutions share."""

from collections.abc import Collection, Iterable, Sequence
from fractions import Fraction
from math import prod
from typing import Any

import numpy as np

from priory.core.factor import Factor
from priory.core.findings import Findings, describe_finding, observed_states
from priory.core.tabulation import assigned, by_state, cases, names
from priory.display.formulas import Math, Ratio, math
from priory.display.worked import Step, require, step
from priory.display.working import chance, commas, equation, plus
from priory.inference.exact.engine import engine_of
from priory.inference.exact.enumeration import finding_factor
from priory.inference.exact.questions import joint
from priory.inference.factorisation import Factorisation, Network
from priory.runtime.arrays import Numbers
from priory.runtime.wording import listing

_MOST_STATES = 10_000
_SPELT_OUT = 8


class Question:
    """The targets' distribution given the findings; with no targets, the findings' probability."""

    def __init__(self, network: Factorisation, findings: Findings, targets: Sequence[int]) -> None:
        self.network, self.findings, self.targets = network, findings, tuple(targets)
        self.observed = observed_states(findings)
        self.axes = tuple(network.variables[v] for v in targets)
        self.evidence = [describe_finding(network.variables[v], f) for v, f in findings.items()]
        asked = names(self.axes)
        self.symbol = chance(asked, self.evidence) if targets else chance(self.evidence)
        require(prod(map(len, self.axes)), _MOST_STATES, "combinations of states to report")

    def named(self, variables: Iterable[int]) -> list[str]:
        """The names at these positions."""
        return [self.network.names.labels[v] for v in variables]

    def check_possible(self) -> None:
        """Refuse findings that contradict each other, as a query does."""
        joint(engine_of(self.network), self.findings, self.targets)

    def table_symbol(self, table: int, states: dict[int, int] | None = None) -> Math:
        """Such as P(E=True | D): a table, with the observed states or these written in."""
        states = self.observed if states is None else states
        variables = self.network.variables
        scope = [
            describe_finding(variables[v], states[v]) if v in states else variables[v].name
            for v in self.network.scopes[table]
        ]
        if isinstance(self.network, Network):
            return chance(scope[-1:], scope[:-1])
        return math("g_{}({})", table + 1, commas(scope))

    def weights(self, variable: int) -> tuple[Math, Factor]:
        """A finding as a factor, with its symbol."""
        own = self.network.variables[variable]
        return math("λ({})", own.name), finding_factor(own, self.findings[variable], exact=True)

    def relevant_tables(self) -> list[int]:
        """The tables that a chain of shared hidden variables ties to the targets."""
        network = self.network
        if not isinstance(network, Network):
            return list(range(len(network.scopes)))
        ancestral = network.graph.with_ancestors([*self.targets, *self.findings])
        if not self.targets:
            return sorted(ancestral)
        tables: set[int] = set()
        frontier = [v for v in self.targets if v not in self.observed]
        seen = {*frontier, *self.observed}
        for variable in frontier:
            for table in ancestral.intersection((variable, *network.graph.child_indexes[variable])):
                if table not in tables:
                    tables.add(table)
                    frontier += [v for v in network.scopes[table] if v not in seen]
                    seen.update(network.scopes[table])
        return sorted(tables)

    def dropped(self, used: Collection[int]) -> list[Step]:
        """The step that says why the other tables are not needed, if there are any."""
        if not isinstance(self.network, Network) or len(used) == len(self.network.tables):
            return []
        ancestral = self.network.graph.with_ancestors([*self.targets, *self.findings])
        barren = [v for v in range(len(self.network.tables)) if v not in ancestral]
        apart = sorted(ancestral.difference(used))
        reasons = {
            "Drop {}: not asked about, not observed, and not an ancestor of a variable that is. "
            "Summing such a variable out gives 1.": barren,
            "Drop {}: d-separated from the question by the evidence, so normalising cancels "
            "what is there.": [v for v in apart if v not in self.observed],
            "Drop the table of {}: with the evidence applied it does not vary with the question, "
            "so normalising cancels it.": [v for v in apart if v in self.observed],
        }
        notes = (why.format(listing(self.named(own))) for why, own in reasons.items() if own)
        return [step("Irrelevant variables", *notes)]

    def over_targets(self, product: Factor) -> Numbers:
        """A factor over the hidden targets as an array over all, with 0 off an observed state."""
        for v in self.observed.keys() & self.targets:
            product = product * self.weights(v)[1]
        return product.aligned(self.axes)

    def normalise(self, weights: Numbers, title: str | Math) -> tuple[Step, dict[Any, Fraction]]:
        """The last step, and the answer."""
        total = weights.sum()
        answer = Factor.from_array(self.axes, np.asarray(weights / total))
        results = [
            equation(
                chance(assigned(self.axes, at), self.evidence),
                Ratio(weights[at], total),
                answer.array[at],
            )
            for at in (cases(self.axes) if weights.size <= _SPELT_OUT else ())
        ]
        table = by_state(self.axes, (title, weights), (self.symbol, answer.array))
        summed = equation("Sum", plus(weights.flat), total)
        return step("Normalise", summed, *results, table), answer.to_dict()
