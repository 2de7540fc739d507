"""Counting how often each variable's states come with each combination of its parents'."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64 as at  # An unsigned index needs no test for wrapping, so loops vectorise.
from numpy.typing import NDArray

from priory.core.variable import Variable
from priory.data.distinct import Codes
from priory.data.examples import Examples, sizes_of
from priory.runtime.arrays import Floats, Ints, starts
from priory.runtime.errors import TooLarge
from priory.runtime.kernel import inlined, lean_kernel
from priory.runtime.settings import require_memory
from priory.runtime.threads import map_threads, spans
from priory.runtime.wording import format_count

_BYTES_AN_ENTRY = 96  # Counts, priors, estimates and the finished table are held together.
_MOST_ENTRIES = 2**31
_MOST_PARENTS = 60
_RUN = 2048
_SMALL_TABLE = 1024
_JOB_CELLS = 1 << 21
_ROWS_AT_ONCE = 1 << 24
_NO_WEIGHTS = np.empty(0)


def check_table_sizes(variables: Sequence[Variable], scopes: Sequence[Sequence[int]]) -> None:
    """Refuse tables that could not be held. Each scope is a variable's parents and then itself."""
    sizes = sizes_of(variables)
    entries = [math.prod([sizes[v] for v in scope]) for scope in scopes]
    for table, scope in enumerate(scopes):  # A regression's moments are a matrix in each cell.
        entries[table] *= (1 + sum(variables[v].is_continuous for v in scope)) ** 2
    size, widest = max(zip(entries, scopes, strict=True), default=(0, (0,)))
    name = variables[widest[-1]].name
    what = f"the table of {name}, which has {format_count(size)} entries"
    advice = f"Give {name} fewer parents, or make it a NoisyOr or NoisyMax."
    if variables[widest[-1]].is_continuous:
        advice = f"Give {name} fewer discrete parents."
    require_memory(_BYTES_AN_ENTRY * sum(entries), f"Fitting {what},", advice)
    if size >= _MOST_ENTRIES:
        message = f"At most {_MOST_ENTRIES:,} entries can be counted, so not {what}. {advice}"
        raise TooLarge(message, size, _MOST_ENTRIES)
    for scope in scopes:
        if sum(not variables[v].is_continuous for v in scope[:-1]) > _MOST_PARENTS:
            message = f"{variables[scope[-1]].name} has more than {_MOST_PARENTS} parents."
            raise TooLarge(f"{message} Give it fewer.", len(scope) - 1, _MOST_PARENTS)


class Families(NamedTuple):
    """Tables to count, laid end to end, each in C order over its scope."""

    sizes: Ints
    """How many states each variable has."""
    scope_starts: Ints
    scopes: Ints
    starts: Ints

    @classmethod
    def of(cls, sizes: Sequence[int], scopes: Sequence[Sequence[int]]) -> "Families":
        """The tables over these scopes."""
        return cls(
            np.array(sizes, np.int64),
            starts([len(scope) for scope in scopes]),
            np.fromiter(chain.from_iterable(scopes), np.int64),
            starts([math.prod(sizes[v] for v in scope) for scope in scopes]),
        )

    def tabulate(self, examples: Examples) -> Floats:
        """The weight in each entry. A case adds to the tables whose variables it all shows."""
        codes, tables = np.ascontiguousarray(examples.codes), len(self.starts) - 1
        weights = _NO_WEIGHTS if examples.weights is None else np.array(examples.weights)
        counts = np.zeros(self.starts[-1])
        count = _count.sized(codes.shape[1] * (len(self.scopes) + 3 * tables))

        def run(job: tuple[slice, slice]) -> None:
            some, rows = job
            scratch = (
                np.empty(_RUN, np.uint32),
                np.empty(_RUN, np.int8),
                np.empty((4, _SMALL_TABLE + 8), np.uint32),
            )
            count(
                self,
                (some.start, some.stop),
                codes,
                weights,
                (rows.start, rows.stop),
                scratch,
                counts,
            )

        for rows in spans(codes.shape[1], _ROWS_AT_ONCE):  # Threads share out the tables.
            size = max(1, _JOB_CELLS // (rows.stop - rows.start))
            map_threads(run, [(some, rows) for some in spans(tables, size)])
        return counts


@lean_kernel
def _count(
    families: Families,
    tables: tuple[int, int],
    codes: Codes,
    weights: Floats,
    rows: tuple[int, int],
    scratch: tuple[NDArray[np.uint32], NDArray[np.int8], NDArray[np.uint32]],
    counts: Floats,
) -> None:
    sizes, scope_starts, scopes, table_starts = families
    (first_row, last_row), (cells, signs, tallies) = rows, scratch
    for table in range(tables[0], tables[1]):
        own = counts[table_starts[table] : table_starts[table + 1]]
        scope = scopes[scope_starts[table] : scope_starts[table + 1]]
        is_tallied = len(own) <= _SMALL_TABLE and not len(weights)
        for cell in range(len(own) + 1 if is_tallied else 0):
            tallies[0, cell] = tallies[1, cell] = tallies[2, cell] = tallies[3, cell] = 0
        for start in range(first_row, last_row, _RUN):
            run = min(_RUN, last_row - start)
            _find_cells(codes, start, run, sizes, scope, len(own), cells, signs)
            if is_tallied:
                _tally(cells, run, tallies)
                continue
            for row in range(run):
                if cells[row] < len(own):
                    own[cells[row]] += weights[at(start + row)] if len(weights) else 1.0
        for cell in range(len(own) if is_tallied else 0):
            own[cell] += tallies[0, cell] + tallies[1, cell] + tallies[2, cell] + tallies[3, cell]


@inlined
def _find_cells(
    codes: Codes,
    start: int,
    run: int,
    sizes: Ints,
    scope: Ints,
    beyond: int,
    cells: Any,
    signs: Any,
) -> None:
    """Each row's entry in the table, or `beyond` if it has a blank."""
    for row in range(run):
        cells[at(row)], signs[at(row)] = 0, 0
    for variable in scope:
        column, size = codes[variable, start : start + run], np.uint32(sizes[variable])
        for row in range(run):
            code = column[at(row)]
            cells[at(row)] = cells[at(row)] * size + np.uint32(max(code, 0))
            signs[at(row)] |= code < 0
    for row in range(run):
        cells[at(row)] = np.uint32(beyond) if signs[at(row)] else cells[at(row)]


@inlined
def _tally(cells: Any, run: int, tallies: Any) -> None:
    """Four tallies take turns, so that rows in one cell do not wait for each other."""
    first, second, third, fourth = tallies[0], tallies[1], tallies[2], tallies[3]
    for group in range(run // 4):
        first[cells[at(4 * group)]] += 1
        second[cells[at(4 * group + 1)]] += 1
        third[cells[at(4 * group + 2)]] += 1
        fourth[cells[at(4 * group + 3)]] += 1
    for row in range(run - run % 4, run):
        first[cells[at(row)]] += 1
