"""The G² test of conditional independence, for many sets of discrete variables at once."""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as at  # An unsigned index needs no test for wrapping, so loops vectorise.

from priory.data.distinct import Codes
from priory.data.examples import Examples
from priory.learning.structure.bits import (
    CaseBits,
    Words,
    case_bits,
    fill_bits,
    intersect,
    weigh_common,
)
from priory.runtime.arrays import Floats, Ints, starts
from priory.runtime.kernel import inlined, kernel
from priory.runtime.threads import map_threads, spans

_FEW_CELLS = 400  # Up to here, counting bits for each cell beats a pass over the rows.
_JOB_CELLS, _JOB_TESTS = 1 << 24, 512


class _Cases(NamedTuple):
    codes: Codes
    weights: Floats
    sizes: Ints
    firsts: Ints
    """Where each variable's states start among the `bits`."""
    bits: CaseBits


class GTests:
    """Tests on some cases. Each takes those that show all of its variables."""

    def __init__(self, examples: Examples, sizes: Ints) -> None:
        codes, weights = np.ascontiguousarray(examples.codes), np.array(examples.repeats)
        self._cases = _Cases(codes, weights, sizes, starts(sizes), case_bits(codes, weights, sizes))

    def run(self, scopes: Ints) -> Floats:
        """G² and its degrees of freedom, for each row of `scopes`: x, y, and then those given."""
        found, rows = np.empty((2, len(scopes))), len(self._cases.weights)
        test = _test.sized(len(scopes) * (rows + 300))
        jobs = spans(len(scopes), min(_JOB_TESTS, _JOB_CELLS // (rows + 1) + 1))
        map_threads(lambda some: test(self._cases, scopes[some], *found[:, some]), jobs)
        return found


@kernel
def _test(cases: _Cases, scopes: Ints, statistics: Floats, degrees: Floats) -> None:
    masks = np.empty((2, len(cases.bits.shifts)), np.uint64)
    cells = np.empty(len(cases.weights), np.int64)
    for test in range(len(scopes)):
        scope, strata = scopes[test], 1
        for v in scope[2:]:
            strata *= cases.sizes[v]
        table = np.zeros((strata, cases.sizes[scope[0]], cases.sizes[scope[1]]))
        if masks.size and table.size <= _FEW_CELLS:
            _count_bits(cases, scope, masks[0], masks[1], table)
        else:
            _count_rows(cases, scope, cells, table.reshape(-1))
        statistics[test], degrees[test] = _g_squared(table)


@inlined
def _count_bits(cases: _Cases, scope: Ints, given: Words, both: Words, table: Floats) -> None:
    sizes, firsts, (words, shifts) = cases.sizes, cases.firsts, cases.bits
    for stratum in range(len(table)):
        rest, is_seen = stratum, True
        fill_bits(given)
        for v in scope[2:]:
            is_seen = intersect(given, words[firsts[v] + rest % sizes[v]])
            rest //= sizes[v]
        for x in range(table.shape[1] if is_seen else 0):
            for word in range(len(both)):
                both[at(word)] = given[at(word)]
            for y in range(table.shape[2] if intersect(both, words[firsts[scope[0]] + x]) else 0):
                table[stratum, x, y] = weigh_common(both, words[firsts[scope[1]] + y], shifts)


def _count_rows(cases: _Cases, scope: Ints, cells: Ints, table: Floats) -> None:
    for row in range(len(cells)):
        cells[at(row)] = 0
    for place in range(len(scope)):
        v = scope[(place + 2) % len(scope)]
        column, size = cases.codes[v], cases.sizes[v]
        for row in range(len(cells)):
            cell, code = cells[at(row)], int(column[at(row)])
            cells[at(row)] = -1 if min(cell, code) < 0 else cell * size + code
    for row in range(len(cells)):
        if cells[at(row)] >= 0:
            table[at(cells[at(row)])] += cases.weights[at(row)]


def _g_squared(table: Floats) -> tuple[float, int]:
    """In each stratum, only the states that occur add degrees of freedom."""
    strata, height, width = table.shape
    statistic, degrees, across, down = 0.0, 0, np.empty(height), np.empty(width)
    for stratum in range(strata):
        across[:], down[:] = 0.0, 0.0
        for x in range(height):
            for y in range(width):
                across[x] += table[stratum, x, y]
                down[y] += table[stratum, x, y]
        total = across.sum()
        if total > 0:
            degrees += int((np.count_nonzero(across) - 1) * (np.count_nonzero(down) - 1))
            for x in range(height):
                for y in range(width):
                    count = table[stratum, x, y]
                    if count > 0:
                        statistic += 2 * count * np.log(count / across[x] * (total / down[y]))
    return max(statistic, 0.0), degrees
