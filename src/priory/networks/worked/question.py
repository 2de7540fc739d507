"""A query on a network, and the steps that its solutions share."""

from collections.abc import Collection, Iterable, Sequence
from fractions import Fraction
from math import prod
from typing import Any

from priory.core.factor import Factor
from priory.core.findings import Findings, observed_states
from priory.core.tabulation import evidence, names, stated
from priory.core.worked_joint import normalisation
from priory.display.formulas import Math, math
from priory.display.worked import Step, require
from priory.display.working import chance, commas
from priory.graphs.worked_elimination import irrelevance_steps, relevant_tables
from priory.inference.exact.engine import engine_of
from priory.inference.exact.enumeration import finding_factor
from priory.inference.exact.questions import joint
from priory.inference.factorisation import Factorisation, Network
from priory.runtime.arrays import Numbers

_MOST_STATES = 10_000


class Question:
    """The targets' distribution given the findings; with no targets, the findings' probability."""

    def __init__(self, network: Factorisation, findings: Findings, targets: Sequence[int]) -> None:
        self.network, self.findings, self.targets = network, findings, tuple(targets)
        self.observed = observed_states(findings)
        self.axes = tuple(network.variables[v] for v in targets)
        self.evidence = evidence(network.variables, findings)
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
            stated(variables[v], states[v]) if v in states else variables[v].name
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
        return relevant_tables(network.graph, self.targets, self.findings, self.observed)

    def dropped(self, used: Collection[int]) -> list[Step]:
        """The step that says why the other tables are not needed, if there are any."""
        if not isinstance(self.network, Network):
            return []
        asked = [*self.targets, *self.findings]
        return irrelevance_steps(self.network.graph, asked, self.observed, used)

    def over_targets(self, product: Factor) -> Numbers:
        """A factor over the hidden targets as an array over all, with 0 off an observed state."""
        for v in self.observed.keys() & self.targets:
            product = product * self.weights(v)[1]
        return product.aligned(self.axes)

    def normalise(self, weights: Numbers, title: str | Math) -> tuple[Step, dict[Any, Fraction]]:
        """The last step, and the answer."""
        return normalisation(self.axes, self.evidence, weights, title)
