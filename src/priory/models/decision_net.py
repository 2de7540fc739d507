"""Decision networks."""

from collections.abc import Iterable, Mapping
from typing import Any

from priory.core.immutable import Immutable
from priory.core.labels import Label
from priory.core.notation import read_tables
from priory.core.table import Table
from priory.decisions.diagram import Diagram
from priory.decisions.nodes import Decision, Utility, read_decisions, read_utilities


class DecisionNet(Immutable):
    """Chance variables, decisions made in the order declared, and utilities that add up.

    Each argument is typed notation, or a list of `Table`, `Decision` or `Utility` values, and is
    kept as such a tuple in `.tables`, `.decisions` or `.utilities`. `.variables` names the chance
    variables and then the decisions. `.graph` holds every node and arc.
    """

    def __init__(
        self,
        chance: Mapping[str, Any] | Iterable[Table] = (),
        decisions: Mapping[str, Any] | Iterable[Decision] = (),
        utilities: Mapping[str, Any] | Iterable[Utility] = (),
        *,
        titles: Mapping[str, str] | None = None,
        positions: Mapping[str, tuple[float, float]] | None = None,
    ) -> None:
        choices = read_decisions(decisions) if isinstance(decisions, Mapping) else list(decisions)
        known = [decision.variable for decision in choices]
        tables = read_tables(chance, known) if isinstance(chance, Mapping) else list(chance)
        if isinstance(utilities, Mapping):
            utilities = read_utilities(utilities, [*(table.variable for table in tables), *known])
        self.diagram = Diagram(tables, choices, utilities)
        self.graph = self.diagram.graph
        self.variables = self.diagram.names.labels
        self.tables = self.diagram.tables
        self.decisions = self.diagram.decisions
        self.utilities = self.diagram.utilities
        self.titles = dict(titles or {})
        self.positions = dict(positions or {})

    def states(self, variable: str) -> tuple[Label, ...]:
        """A chance variable's states or a decision's options, in the order declared."""
        return self.diagram.variables[self.diagram.names.index(variable)].states
