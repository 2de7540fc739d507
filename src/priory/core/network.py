"""Tables joined into a network: what the algorithms take."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from priory.core.errors import ModelError
from priory.core.flat import FlatModel, flatten_tables
from priory.core.graph import Graph
from priory.core.notation import find_parents
from priory.core.table import Table
from priory.core.variable import Names


class Network:
    """Variables, their tables and the graph that those imply, all by position."""

    def __init__(self, tables: Iterable[Table]) -> None:
        given = list(tables)
        for table in given:
            if not isinstance(table, Table):
                raise ModelError(f"A network is built from Tables, not from {table!r}.")
        if not given:
            raise ModelError("A network needs at least one variable.")
        self.variables = tuple(table.variable for table in given)
        self.names = Names(variable.name for variable in self.variables)
        parents = [find_parents(self.names, table.name, table.parents) for table in given]
        self.graph = Graph.from_indexes(self.names, parents)
        self.tables = tuple(
            table.under(tuple(self.variables[parent] for parent in own))
            for table, own in zip(given, parents, strict=True)
        )

    @cached_property
    def flat(self) -> FlatModel:
        """The network as arrays, for kernels."""
        return flatten_tables(self.tables, self.graph)

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.tables,)
