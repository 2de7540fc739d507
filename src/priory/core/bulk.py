"""Many tables at once. Checking each alone costs far more than its few numbers do."""

from collections.abc import Iterator, Sequence

import numpy as np

from priory.core.arrays import Floats
from priory.core.rows import Rows
from priory.core.table import Table
from priory.core.variable import Variable

_BATCH = 1 << 16


def make_tables(families: Sequence[tuple[Variable, ...]], arrays: Sequence[Floats]) -> list[Table]:
    """A table for each family (parents, then the variable), from an array of the right shape.

    A `RowError` from here does not say which table is at fault: build them singly to find out.
    """
    tables = {}
    for batch in _batches(arrays):
        size, start = arrays[batch[0]].shape[-1], 0
        numbers = np.concatenate([arrays[index] for index in batch], axis=None)
        rows = Rows(numbers.reshape(-1, size), "A table", lambda _: "a table")
        for index in batch:
            tables[index] = Table.from_rows(families[index], rows.part(start, arrays[index].shape))
            start += arrays[index].size // size
    return [tables[index] for index in range(len(arrays))]


def _batches(arrays: Sequence[Floats]) -> Iterator[list[int]]:
    """Indexes of arrays whose rows have one length, few enough to stay in the cache."""
    batches: dict[int, list[int]] = {}
    totals: dict[int, int] = {}
    for index, array in enumerate(arrays):
        size = array.shape[-1]
        batches.setdefault(size, []).append(index)
        totals[size] = totals.get(size, 0) + array.size
        if totals[size] > _BATCH:
            del totals[size]
            yield batches.pop(size)
    yield from batches.values()
