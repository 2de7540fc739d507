"""Bayesian networks."""

from collections.abc import Iterable, Mapping
from typing import Any

from priory.core.immutable import Immutable
from priory.core.labels import Label
from priory.core.network import Network
from priory.core.notation import read_tables
from priory.core.table import Table


class BayesNet(Immutable):
    """A joint distribution, given as a table for each variable conditional on its parents."""

    def __init__(
        self,
        tables: Mapping[str, Any] | Iterable[Table],
        *,
        titles: Mapping[str, str] | None = None,
        positions: Mapping[str, tuple[float, float]] | None = None,
    ) -> None:
        self.network = Network(read_tables(tables) if isinstance(tables, Mapping) else tables)
        self.graph = self.network.graph
        self.variables = self.graph.variables
        self.tables = self.network.tables
        self.titles = dict(titles or {})
        self.positions = dict(positions or {})

    def table(self, variable: str) -> Table:
        """The variable's table."""
        return self.tables[self.network.names.index(variable)]

    def states(self, variable: str) -> tuple[Label, ...]:
        """The variable's states, in the order declared."""
        return self.table(variable).states
