"""The factors that elimination starts from, and the planner's order for them."""

from math import prod

import numpy as np

from priory.core.factor import Factor
from priory.core.network import Network
from priory.core.noisy import NoisyTable
from priory.core.numbers import exact_array
from priory.core.variable import Variable
from priory.display.formulas import Math
from priory.exact.elimination import Elimination
from priory.exact.engine import engine_of
from priory.exact.problem import restrict
from priory.exact.questions import joint_problem, weighted
from priory.exact.relevance import ancestral_factors
from priory.worked.limits import ROWS, require
from priory.worked.notation import chance
from priory.worked.question import Question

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
        """Take a large noisy table as the engine does, one cause at a time."""
        flat, effect = self.question.network.flat, self._variables[table]
        for number, inner in enumerate(flat.inner[table], 1):
            name = f"{effect.name}[{number}]"
            while self.question.network.names.find(name) is not None:
                name += "'"
            self._variables[inner] = Variable(name, effect.states)
        self._chains[table] = [
            tuple(flat.scopes[flat.scope_starts[link] : flat.scope_starts[link + 1]].tolist())
            for link in (*flat.inner[table], table)
        ]
        self.notes.append(
            f"The causes of {effect.name} act independently, so its table is a chain of small "
            f"ones: {effect.name}[k] is the strongest effect of the leak and the first k causes."
        )

    def _links(self, position: int) -> list[tuple[Math, Factor]]:
        network, observed = self.question.network, self.question.observed
        assert isinstance(network, Network)
        table = network.tables[position]
        assert isinstance(table, NoisyTable)
        leak, links = table.exact_parts()
        before = exact_array(np.eye(len(leak)))[:, None, :]
        made = []
        for number, (scope, link) in enumerate(zip(self._chains[position], links, strict=True)):
            axes = tuple(self._variables[v] for v in scope)
            factor = Factor.from_array(axes, table.strongest(before if number else leak, link))
            shown = []
            for v, axis in zip(scope, axes, strict=True):
                factor = factor.with_finding(axis, observed[v]) if v in observed else factor
                shown.append(axis.name + (f"={axis.states[observed[v]]}" if v in observed else ""))
            made.append((chance(shown[-1:], shown[:-1]), factor))
        return made
