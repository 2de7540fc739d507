"""A network's parameters as one vector of rows, and its relation to the engine's values."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from priory.core.node import Node
from priory.core.numbers import floats
from priory.core.rows import rows_from_counts
from priory.inference.flat import FlatModel
from priory.runtime.arrays import Flags, Floats, Ints, starts

N = TypeVar("N", bound=Node)


class ParameterVector(Generic[N]):
    """Where each node's rows lie in a vector. Sensitivity and every fit of tables work on one."""

    def __init__(self, nodes: Sequence[N], flat: FlatModel) -> None:
        self.nodes, self._flat = nodes, flat
        arrays = [np.concatenate(node.parameters, axis=None) for node in nodes]
        self.given: Floats = np.concatenate(arrays)
        self.starts = starts([len(array) for array in arrays])
        self.sizes = flat.sizes[: len(nodes)]
        """The length of each node's rows."""
        self.chained = list(flat.inner)
        """The nodes whose factors are not their parameters."""

    @cached_property
    def row_starts(self) -> Ints:
        """Where each row starts."""
        return starts(self._row_sizes)[:-1]

    @cached_property
    def is_chained(self) -> Flags:
        """Which entries belong to the `chained` nodes."""
        return self.of_nodes(self.chained)

    @cached_property
    def is_free(self) -> Flags:
        """Which entries a fit may change."""
        is_free = ~self.of_nodes(v for v, node in enumerate(self.nodes) if node.is_fixed)
        for v in self.chained:
            if (is_held := self.nodes[v].held_rows()) is not None:
                self.rows(is_free, v)[is_held] = False
        return is_free

    @cached_property
    def uniform(self) -> Floats:
        """The vector whose rows are all uniform."""
        return self.spread(1 / self._row_sizes)

    def rows(self, vector: NDArray[Any], variable: int) -> NDArray[Any]:
        """A view of one node's part of a vector: shaped as its table, or else row under row."""
        own, node = vector[self.starts[variable] : self.starts[variable + 1]], self.nodes[variable]
        return own.reshape(node.parameters[0].shape if node.is_counted else (-1, len(node.states)))

    def of_nodes(self, variables: Iterable[int]) -> Flags:
        """Which entries belong to these variables."""
        flags = np.zeros(len(self.nodes), bool)
        flags[list(variables)] = True
        return np.repeat(flags, np.diff(self.starts))

    def locate(self, entry: int) -> tuple[N, int, int]:
        """An entry's node, the number of its row there, and its state."""
        variable = int(self.starts.searchsorted(entry, side="right")) - 1
        node = self.nodes[variable]
        return node, *divmod(entry - int(self.starts[variable]), len(node.states))

    def describe(self, row: int) -> str:
        """A row's name, for a report."""
        node, number, _ = self.locate(int(self.row_starts[row]))
        return node.describe_row(number)

    def row_sums(self, vector: Floats) -> Floats:
        """The sum of each row."""
        return np.add.reduceat(vector, self.row_starts)

    def spread(self, by_row: NDArray[Any]) -> NDArray[Any]:
        """Each row's value, for each of its entries."""
        return np.repeat(by_row, self._row_sizes)

    def estimate(self, counts: Floats, unseen: Floats, negligible: float = 0.0) -> Floats:
        """Each free row in proportion to its counts. Any other, or one with none, is `unseen`'s."""
        totals = self.spread(self.row_sums(counts)) * self.is_free
        return rows_from_counts(counts, unseen, totals, negligible)

    def rebuilt(self, vector: Floats) -> Iterator[N]:
        """The nodes with these parameters."""
        for node, start in zip(self.nodes, self.starts.tolist(), strict=False):
            arrays = []
            for old in node.parameters:
                arrays.append(vector[start : (start := start + old.size)].reshape(old.shape))
            yield node.with_parameters(arrays)

    def values(self, vector: Floats) -> Floats:
        """The network's `flat.values` under these parameters."""
        if not self.chained:
            return vector
        entries, first, second = self._terms
        padded = np.append(vector, 1.0)
        return floats(np.bincount(entries, padded[first] * padded[second], len(self._flat.values)))

    def counts(self, vector: Floats, values: Floats, value_counts: Floats) -> Floats:
        """The parameters' expected counts: each value's count is shared among its terms."""
        if not self.chained:
            return value_counts
        entries, first, second = self._terms
        padded = np.append(vector, 1.0)
        terms = padded[first] * padded[second]
        shares = np.divide(terms, values[entries], out=terms, where=terms > 0)
        shares *= value_counts[entries]
        return self._gathered(shares, shares)

    def derivatives(self, by_value: Floats) -> Floats:
        """Derivatives by the given parameters, from those by the values."""
        if not self.chained:
            return by_value
        entries, first, second = self._terms
        padded, slopes = np.append(self.given, 1.0), by_value[entries]
        return self._gathered(slopes * padded[second], slopes * padded[first])

    def factor_entries(self, variable: int) -> list[Ints]:
        """Where each of a node's factors lies among the values."""
        bounds, factors = self._flat.value_starts, (*self._flat.inner.get(variable, ()), variable)
        return [np.arange(bounds[f], bounds[f + 1]) for f in factors]

    def _gathered(self, for_first: Floats, for_second: Floats) -> Floats:
        (_, first, second), size = self._terms, len(self.given) + 1
        return floats(np.bincount(first, for_first, size) + np.bincount(second, for_second, size))[
            :-1
        ]

    @cached_property
    def _row_sizes(self) -> Ints:
        return np.repeat(self.sizes, np.diff(self.starts) // self.sizes)

    @cached_property
    def _terms(self) -> Ints:
        """Every node's `factor_terms`. The parameter just past the end stands for a 1."""
        terms = []
        for v, node in enumerate(self.nodes):
            own = node.factor_terms()
            own[0] = np.concatenate(self.factor_entries(v))[own[0]]
            own[1:] = np.where(own[1:] < 0, len(self.given), own[1:] + self.starts[v])
            terms.append(own)
        return np.hstack(terms)
