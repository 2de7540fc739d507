"""A dynamic network as the algorithms see it."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from priory.core.noisy import NoisyTable
from priory.core.table import Table
from priory.core.variable import Variable
from priory.inference.factorisation import Network
from priory.runtime.arrays import Floats, logarithm
from priory.runtime.settings import require_memory
from priory.temporal.dynamic.notation import BEFORE
from priory.temporal.transitions import as_given

_BYTES_A_TABLE = 2_000


class Slice:
    """One step's tables. `before` and `after` are the interface, in the last step and in this.

    The interface is the variables that the next step reads. Given them, the past tells no more.
    """

    def __init__(
        self, network: Network, before: tuple[int, ...], after: tuple[int, ...], values: Floats
    ) -> None:
        self.network, self.before, self.after = network, before, after
        self.values = values.copy()
        """As `flat.values`, with weights of 1 for the variables of the step before."""
        for variable in before:
            self.values[slice(*network.flat.value_starts[variable : variable + 2])] = 1

    @cached_property
    def log_values(self) -> Floats:
        """The logarithms of `values`."""
        return logarithm(self.values)

    @cached_property
    def log_floor(self) -> float:
        """No product of one entry from each table lies between 0 and the exponential of this."""
        logs = np.where(self.values > 0, self.log_values, 0)
        return float(np.minimum.reduceat(logs, self.network.flat.value_starts[:-1]).sum())


class Slices:
    """The first slice and any later one."""

    def __init__(self, first: Network, later: Network) -> None:
        self.variables, self.names = first.variables, first.names
        before = tuple(range(len(self.variables), len(later.variables)))
        after = tuple(self.names.index(later.variables[v].name[: -len(BEFORE)]) for v in before)
        self.first = Slice(first, (), after, first.flat.values)
        self.later = Slice(later, before, after, later.flat.values)
        self.size = math.prod(len(self.variables[v]) for v in after)
        """How many joint states the interface has."""
        self.initial = first.tables
        self.transition = later.tables[: len(self.variables)]

    def with_values(self, first: Floats, later: Floats) -> "Slices":
        """Slices that compute with other numbers, on the same plans. Their tables are stale."""
        changed = Slices.__new__(Slices)
        changed.__dict__.update(self.__dict__)
        changed.first = Slice(self.first.network, (), self.first.after, first)
        changed.later = Slice(self.later.network, self.later.before, self.later.after, later)
        return changed

    def unrolled(self, steps: int) -> list[Table]:
        """A table for each variable at each step, named like `Wear[0]`."""
        size = _BYTES_A_TABLE * len(self.variables) + 16 * len(self.later.values)
        require_memory(steps * size, f"A network of {steps:,} slices", "Use filter or smooth.")
        tables: list[Table] = []
        previous: list[Variable] = []
        for step in range(steps):
            now = [Variable(f"{v.name}[{step}]", v.states) for v in self.variables]
            network, known = (self.later if step else self.first).network, now + previous
            for table, scope in zip(network.tables[: len(now)], network.scopes, strict=False):
                *parents, own = map(known.__getitem__, scope)
                tables.append(_renamed(table, own, parents))
            previous = [now[v] for v in self.later.after]
        return tables

    def __reduce__(self) -> tuple[Any, ...]:
        return Slices, (self.first.network, self.later.network)


def _renamed(table: Table, own: Variable, parents: Sequence[Variable]) -> Table:
    if not isinstance(table, NoisyTable):
        return Table(own.name, own.states, parents, as_given(table))
    leak, links = table.exact_parts() if table.has_fractions else (table.leak, table.links)
    return NoisyTable(own.name, own.states, parents, links, leak, own.states[table.absent_index])
