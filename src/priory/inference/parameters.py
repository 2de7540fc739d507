"""A network's parameters as one vector of rows, and its relation to the engine's values."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from priory.core.noisy import NoisyTable
from priory.core.numbers import floats
from priory.core.rows import describe_row
from priory.core.table import Table
from priory.inference.factorisation import Network
from priory.runtime.arrays import Flags, Floats, Ints, starts


class Parameters:
    """Where each table's rows lie in a vector. A noisy table's are its leak and then its links."""

    def __init__(self, network: Network) -> None:
        self.network = network
        tables = network.tables
        arrays = [
            np.vstack((t.leak, *t.links)) if isinstance(t, NoisyTable) else t.probabilities
            for t in tables
        ]
        self.given: Floats = np.concatenate(arrays, axis=None)
        self.shapes = [array.shape for array in arrays]
        self.starts = starts([array.size for array in arrays])
        self.noisy = {v: t for v, t in enumerate(tables) if isinstance(t, NoisyTable) and t.parents}
        sizes = np.array([shape[-1] for shape in self.shapes])
        self._row_sizes = np.repeat(sizes, np.diff(self.starts) // sizes)
        self.row_starts = starts(self._row_sizes)[:-1]
        self.is_noisy = self.of_tables(self.noisy)
        self.is_free = np.ones(len(self.given), bool)
        """False in the links that cannot cause anything, which are part of the structure."""
        for v, table in self.noisy.items():
            self.table(self.is_free, v)[1:] = arrays[v][1:, [table.absent_index]] < 1
        self.uniform: Floats = self.spread(1 / self._row_sizes)

    def table(self, vector: np.ndarray, variable: int) -> np.ndarray:
        """A view of one table's part of a vector."""
        own = vector[self.starts[variable] : self.starts[variable + 1]]
        return own.reshape(self.shapes[variable])

    def of_tables(self, variables: Iterable[int]) -> Flags:
        """Which entries belong to these variables."""
        flags = np.zeros(len(self.shapes), bool)
        flags[list(variables)] = True
        return np.repeat(flags, np.diff(self.starts))

    def row_sums(self, vector: Floats) -> Floats:
        """The sum of each row."""
        return np.add.reduceat(vector, self.row_starts)

    def spread(self, by_row: np.ndarray) -> np.ndarray:
        """Each row's value, for each of its entries."""
        return np.repeat(by_row, self._row_sizes)

    def estimate(self, counts: Floats, negligible: float = 0.0) -> Floats:
        """Each row in proportion to its counts. With none it is uniform or, if noisy, as given."""
        sums = self.spread(self.row_sums(counts))
        estimates = np.where(self.is_noisy, self.given, self.uniform)
        np.divide(counts, sums, out=estimates, where=(sums > negligible) & self.is_free)
        return estimates

    def tables(self, vector: Floats) -> Iterator[Table]:
        """The network's tables with these parameters."""
        for v, old in enumerate(self.network.tables):
            rows, head = self.table(vector, v), (old.name, old.states, old.parent_variables)
            if isinstance(old, NoisyTable):
                links = np.split(rows[1:], starts(old.shape[:-1])[1:])[:-1]
                yield NoisyTable(*head, links, rows[0], old.states[old.absent_index])
            else:
                yield Table(*head, rows)

    def describe(self, row: int) -> str:
        """A row's name, for a report."""
        start = self.row_starts[row]
        v = int(self.starts.searchsorted(start, side="right")) - 1
        table, own = self.network.tables[v], (start - self.starts[v]) // self._row_sizes[row]
        if v not in self.noisy:
            states = np.unravel_index(own, table.shape[:-1])
            return describe_row(table.name, table.parent_variables, list(map(int, states)))
        causes = (f"effect of {p.name}={s} on" for p in table.parent_variables for s in p.states)
        return f"the {['leak of', *causes][own]} {table.name}"

    def values(self, vector: Floats) -> Floats:
        """The network's `flat.values` under these parameters."""
        if not self.noisy:
            return vector
        entries, first, second = self._terms
        padded = np.append(vector, 1.0)
        return floats(
            np.bincount(entries, padded[first] * padded[second], len(self.network.flat.values))
        )

    def counts(self, vector: Floats, values: Floats, value_counts: Floats) -> Floats:
        """The parameters' expected counts: each value's count is shared among its terms."""
        if not self.noisy:
            return value_counts
        entries, first, second = self._terms
        padded = np.append(vector, 1.0)
        terms = padded[first] * padded[second]
        shares = np.divide(terms, values[entries], out=terms, where=terms > 0)
        shares *= value_counts[entries]
        size = len(padded)
        return floats(np.bincount(first, shares, size) + np.bincount(second, shares, size))[:-1]

    def chain(self, variable: int) -> list[Ints]:
        """Where each table of a noisy variable's chain lies among the values."""
        flat = self.network.flat
        factors = (*flat.inner[variable], variable)
        return [np.arange(flat.value_starts[f], flat.value_starts[f + 1]) for f in factors]

    @cached_property
    def _terms(self) -> Ints:
        """Each value is a sum of products of two parameters; the one past the end stands for 1."""
        one, value_starts = len(self.given), self.network.flat.value_starts
        terms = []
        for v in range(len(self.shapes)):
            own = np.arange(self.starts[v], self.starts[v + 1])
            if v not in self.noisy:
                terms.append((own - own[0] + value_starts[v], own, np.full(len(own), one)))
                continue
            table, size = self.noisy[v], self.shapes[v][-1]
            stronger = np.minimum if table.absent_index else np.maximum
            link_starts = own[0] + size * (1 + starts(table.shape[:-1]))
            for place, entries in enumerate(self.chain(v)):
                causes = table.shape[place]
                before, cause, effect = np.indices((size, causes, size)).reshape(3, -1)
                # The first table sums over the leak, which the others have as an axis.
                row = before * causes + cause if place else cause
                leak = np.full(len(row), one) if place else own[before]
                link = link_starts[place] + cause * size + effect
                terms.append((entries[row * size + stronger(before, effect)], link, leak))
        return np.hstack(terms)
