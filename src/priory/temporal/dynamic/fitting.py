"""One iteration of EM. A table that serves both slices learns from every step."""

import math
from collections.abc import Collection, Iterator

import numpy as np

from priory.core.arrays import Floats
from priory.core.network import Network
from priory.core.noisy import NoisyTable
from priory.core.rows import describe_row
from priory.core.table import Table
from priory.learning.em import Improvement
from priory.temporal.dynamic.inference import both_ways
from priory.temporal.dynamic.intake import Steps
from priory.temporal.dynamic.posteriors import expected_counts
from priory.temporal.dynamic.slices import Slice, Slices

_NAMED_ROWS = 1000


def is_countable(model: Slices, steps: Steps) -> bool:
    """Whether nothing is hidden. Which cause of a noisy variable acted always is."""
    is_noisy = any(isinstance(table, NoisyTable) for table in (*model.initial, *model.transition))
    return len(steps.read) == len(model.variables) and steps.codes.min() >= 0 and not is_noisy


def improve(
    model: Slices, steps: Steps, fixed: Collection[int], pseudo_count: float
) -> Improvement[Slices]:
    """The model's score, and a model whose tables are the counts that it expects."""
    count = _counted if is_countable(model, steps) else _expected
    counts, log_likelihood = count(model, steps)
    firsts, laters = list(model.initial), list(model.later.network.tables)
    empty: list[str] = []
    log_prior = 0.0
    for v in range(len(firsts)):
        if v in fixed:
            continue
        first, later = (_by_parameter(part, v, own) for part, own in counts.items())
        if firsts[v] is laters[v]:
            jobs = [([firsts, laters], "", list(map(np.add, first, later)))]
        else:
            jobs = [([firsts], " in initial", first), ([laters], " in transition", later)]
        for homes, where, own in jobs:
            table = homes[0][v]
            added = [pseudo_count * cells for cells in _free_cells(table)]
            with np.errstate(divide="ignore"):
                for numbers, weights in zip(table.parameters, added, strict=True):
                    log_prior += np.log(numbers[weights > 0]).sum() * pseudo_count
            empty += (row + where for row in _empty_rows(table, own))
            fitted = _refitted(table, list(map(np.add, own, added)))
            for home in homes:
                home[v] = fitted
    improved = Slices(Network(firsts), Network(laters), model)
    return Improvement(log_likelihood, improved, tuple(empty), log_prior)


def _expected(model: Slices, steps: Steps) -> tuple[dict[Slice, Floats], float]:
    counts = {part: np.zeros(len(part.values)) for part in (model.first, model.later)}
    logs = []
    for stretch in both_ways(model, steps):
        logs.append(stretch.log_likelihoods.sum())
        for part, own, messages in stretch.by_slice(model):
            codes = steps.codes[:, stretch.span][:, own]
            counts[part] += expected_counts(part, steps.read, codes, messages)
    return counts, math.fsum(logs)


def _counted(model: Slices, steps: Steps) -> tuple[dict[Slice, Floats], float]:
    is_first = steps.marks(slice(0, steps.codes.shape[1]))
    counts, log_likelihood = {}, 0.0
    for part, where in ((model.first, is_first), (model.later, ~is_first)):
        own, network = np.flatnonzero(where), part.network
        columns = [*steps.codes[:, own], *(steps.codes[v, own - 1] for v in part.after)]
        total = counts[part] = np.zeros(len(part.values))
        for v, table in enumerate(network.tables[: len(model.variables)]):
            cells = np.ravel_multi_index([columns[u] for u in network.scopes[v]], table.shape)
            found = np.bincount(cells)
            total[network.flat.value_starts[v] :][: len(found)] = found
        log_likelihood += float(total[total > 0] @ part.log_values[total > 0])
    return counts, log_likelihood


def _by_parameter(part: Slice, variable: int, counts: Floats) -> list[Floats]:
    """The counts of a table's `parameters`, from those of the slice's values."""
    table, flat = part.network.tables[variable], part.network.flat
    factors = [*flat.inner.get(variable, ()), variable]
    places = [slice(*flat.value_starts[factor : factor + 2]) for factor in factors]
    if not isinstance(table, NoisyTable) or not table.parents:
        return [counts[places[0]].reshape(table.shape)]
    slopes = [counts[at] / np.where(part.values[at] > 0, part.values[at], 1) for at in places]
    return list(map(np.multiply, table.parameters, table.chain_derivatives(slopes)))


def _free_cells(table: Table) -> Iterator[Floats]:
    """1 for each number that is learned. A state that causes nothing stays that way."""
    for numbers in table.parameters:
        cells = np.ones(numbers.shape)
        if isinstance(table, NoisyTable):
            cells *= numbers[..., table.absent_index, None] < 1
        yield cells


def _empty_rows(table: Table, counts: list[Floats]) -> list[str]:
    if isinstance(table, NoisyTable):
        return [] if counts[0].any() else [f"the table of {table.name}"]
    rows = np.argwhere(counts[0].sum(axis=-1) == 0)[:_NAMED_ROWS].tolist()
    return [describe_row(table.name, table.parent_variables, tuple(row)) for row in rows]


def _refitted(table: Table, counts: list[Floats]) -> Table:
    """Rows in proportion to their counts. A row with none stays as it was."""
    rows = []
    for numbers, own in zip(table.parameters, counts, strict=True):
        totals = own.sum(axis=-1, keepdims=True)
        rows.append(np.divide(own, totals, out=numbers.copy(), where=totals > 0))
    name, states, parents = table.name, table.states, table.parent_variables
    if isinstance(table, NoisyTable):
        return NoisyTable(name, states, parents, rows[1:], rows[0], states[table.absent_index])
    return Table(name, states, parents, rows[0])
