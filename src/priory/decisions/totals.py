"""The distribution of the total utility.

Tables become lists of rows (states, total so far, log weight), contracted in the planner's order.
Totals are whole numbers of a common unit, so that 0.1 + 0.2 and 0.3 are one outcome.
"""

import math
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from priory.core.numbers import exact, floats
from priory.decisions.crowding import has_more_totals
from priory.decisions.nodes import Utility
from priory.decisions.pairing import pairings
from priory.decisions.problem import DecisionProblem
from priory.decisions.structure import Scope, Structure
from priory.runtime.arrays import Floats, Ints, Numbers, starts
from priory.runtime.errors import TooLarge
from priory.runtime.settings import require_memory

MOST_ROWS = 2_000_000
"""How many combinations of states and a total one table may hold."""

MOST_PRODUCTS = 100_000_000

_BLOCK = 1_000_000
_LARGE, _WORTH_TESTING = 1_000, 20_000
_ROWS, _PRODUCTS = "distinct totals and situations", "products in one step"
_ADVICE = (
    "Round the utilities so that more totals coincide, or do without the distribution of the "
    "total: expected values and Exponential utility do not need it."
)


class Totals(NamedTuple):
    """The totals that can occur, ascending, and a row for each of them in each situation."""

    outcomes: Floats
    situations: Ints
    """Each row's position in a table over the variables kept, ascending."""
    ranks: Ints
    """Each row's position in `outcomes`."""
    probabilities: Floats
    """Each row's probability, given its situation."""


class _Rows(NamedTuple):
    scope: Scope
    codes: Ints
    totals: Numbers
    logs: Floats


def total_distribution(
    problem: DecisionProblem, utilities: Sequence[Utility], keep: Scope
) -> Totals:
    """The distribution of the sum of the utilities, for each possible state of `keep`."""
    structure, findings = problem.structure, problem.findings
    require_memory(48 * structure.size(keep), "A table of all that bears on the total", _ADVICE)
    amounts, unit = _whole_numbers(utilities)
    kind = amounts[0].dtype
    weights = [
        (structure.families[v], problem.table(v)) for v in problem.outline.whole(keep).tables
    ]
    weights += [((v,), floats(f)) for v, f in findings.items() if not isinstance(f, int)]
    weights += [((v,), np.ones(structure.sizes[v])) for v in keep]
    tables = []
    for scope, array in weights:
        codes = np.flatnonzero(array)
        tables.append(_Rows(scope, codes, np.zeros(len(codes), kind), np.log(array[codes])))
    for scope, own in zip(problem.terms.scopes, amounts, strict=True):
        tables.append(_Rows(scope, np.arange(len(own)), own, np.zeros(len(own))))
    tables = [_sliced(problem, table) for table in tables]
    is_tested = False
    for rows in _contracted(structure, tables, keep):
        if not is_tested and len(rows.codes) > _WORTH_TESTING:
            is_tested = True
            if has_more_totals(problem, amounts, MOST_ROWS):
                _require(MOST_ROWS + 1, MOST_ROWS, _ROWS)
    _, codes, totals, logs = rows
    distinct, ranks = np.unique(totals, return_inverse=True)
    _, firsts, group = np.unique(codes, return_index=True, return_inverse=True)
    shares = np.exp(logs - np.maximum.reduceat(logs, firsts)[group])
    outcomes = np.array([total / unit for total in distinct.tolist()])
    return Totals(outcomes, codes, ranks, shares / np.add.reduceat(shares, firsts)[group])


def _contracted(structure: Structure, leaves: list[_Rows], keep: Scope) -> Iterator[_Rows]:
    """The result of each join. The cheapest goes first, so that a hopeless one shows early."""
    joins = dict(enumerate(pairings(structure.sizes, [t.scope for t in leaves], keep), len(leaves)))
    readers = {part: number for number, join in joins.items() for part in join[:2]}
    nothing = _Rows((), np.zeros(1, np.int64), np.zeros(1, leaves[0].totals.dtype), np.zeros(1))
    tables = {-1: nothing, **dict(enumerate(leaves))}
    ready: list[tuple[int, int]] = []
    fewest: dict[int, int] = {}  # For each large table, the fewest totals in any situation.

    def offer(number: int) -> None:
        left, right, _ = joins[number]
        if left in tables and right in tables:
            heappush(ready, (len(tables[left].codes) * len(tables[right].codes), number))

    for number in joins:
        offer(number)
    while ready:
        _, number = heappop(ready)
        left, right, scope = joins[number]
        other = nothing if right < 0 else tables.pop(right)
        tables[number] = rows = _joined(structure, tables.pop(left), other, scope)
        fewest = {part: count for part, count in fewest.items() if part in tables}
        if len(rows.codes) > _LARGE:
            own = int(np.unique(rows.codes, return_counts=True)[1].min())
            # No join lessens that count, and any two tables meet in the end.
            _require(own * max(fewest.values(), default=1), MOST_PRODUCTS, _PRODUCTS)
            fewest[number] = own
        yield rows
        if number in readers:
            offer(readers[number])


def _whole_numbers(utilities: Sequence[Utility]) -> tuple[list[Numbers], int]:
    """Each utility's values as multiples of 1/unit, and the unit."""
    distinct = [
        np.unique(u.exact().ravel() if u.has_fractions else u.values.ravel(), return_inverse=True)
        for u in utilities
    ]
    fractions = [[exact(value) for value in values.tolist()] for values, _ in distinct]
    unit = math.lcm(*{value.denominator for own in fractions for value in own})
    whole = [[value.numerator * (unit // value.denominator) for value in own] for own in fractions]
    kind = np.int64 if sum(max(map(abs, own)) for own in whole) < 2**63 else object
    return [np.array(own, kind)[at] for own, (_, at) in zip(whole, distinct, strict=True)], unit


def _sliced(problem: DecisionProblem, rows: _Rows) -> _Rows:
    """The rows that agree with the findings, without the variables that those fix."""
    structure = problem.structure
    fixed = [v for v in rows.scope if isinstance(problem.findings.get(v), int)]
    if not fixed:
        return rows
    strides = structure.strides(tuple(fixed))
    agrees = _recoded(structure, rows, strides) == sum(
        problem.findings[v] * strides[v] for v in fixed
    )
    scope = tuple(v for v in rows.scope if v not in fixed)
    codes = _recoded(structure, rows, structure.strides(scope))
    return _Rows(scope, codes[agrees], rows.totals[agrees], rows.logs[agrees])


def _recoded(structure: Structure, rows: _Rows, strides: dict[int, int]) -> Ints:
    """What each row adds to a position in a table with these strides."""
    codes = np.zeros_like(rows.codes)
    for variable, own in structure.strides(rows.scope).items():
        if variable in strides:
            codes += rows.codes // own % structure.sizes[variable] * strides[variable]
    return codes


def _joined(structure: Structure, left: _Rows, right: _Rows, scope: Scope) -> _Rows:
    """Pair the rows that agree, add their totals, and sum out all but `scope`."""
    _require(structure.size(scope), 2**62, "combinations of states")
    shared = structure.strides(tuple(v for v in left.scope if v in right.scope))
    left_keys, right_keys = _recoded(structure, left, shared), _recoded(structure, right, shared)
    order = np.argsort(right_keys)
    firsts = np.searchsorted(right_keys[order], left_keys)
    counts = np.searchsorted(right_keys[order], left_keys, side="right") - firsts
    offsets = starts(counts)
    _require(int(offsets[-1]), MOST_PRODUCTS, _PRODUCTS)
    strides = structure.strides(scope)
    left_codes = _recoded(structure, left, strides)
    right_codes = _recoded(structure, right, {v: s for v, s in strides.items() if v not in shared})
    joined = _Rows(scope, left.codes[:0], left.totals[:0], left.logs[:0])
    cuts = np.searchsorted(offsets, range(0, offsets[-1], _BLOCK)).tolist()
    for start, stop in pairwise([*cuts, len(counts)]):
        a = np.repeat(np.arange(start, stop), counts[start:stop])
        b = order[firsts[a] + np.arange(offsets[start], offsets[stop]) - offsets[a]]
        joined = _merged(
            scope,
            np.concatenate((joined.codes, left_codes[a] + right_codes[b])),
            np.concatenate((joined.totals, left.totals[a] + right.totals[b])),
            np.concatenate((joined.logs, left.logs[a] + right.logs[b])),
        )
        _require(len(joined.codes), MOST_ROWS, _ROWS)
    return joined


def _merged(scope: Scope, codes: Ints, totals: Numbers, logs: Floats) -> _Rows:
    """One row for each code and total, in ascending order."""
    keys = totals
    if totals.dtype == object:  # Floats sort far faster. At worst, equal rows stay apart for now.
        keys = floats(totals / (abs(totals).max(initial=1)))
    elif len(totals):
        least = int(totals.min())
        span = int(totals.max()) - least + 1
        if (cells := span * (int(codes.max()) + 1)) <= 8 * len(totals):  # No need to sort.
            places = codes * span + (totals - least)
            tops = np.full(cells, -np.inf)
            np.maximum.at(tops, places, logs)
            sums = np.bincount(places, np.exp(logs - tops[places]))
            used = np.flatnonzero(sums > 0)
            return _Rows(scope, used // span, used % span + least, tops[used] + np.log(sums[used]))
    order = np.lexsort((keys, codes))
    codes, totals = codes[order], totals[order]
    is_new = np.ones(len(codes), bool)
    is_new[1:] = (codes[1:] != codes[:-1]) | (totals[1:] != totals[:-1])
    firsts = np.flatnonzero(is_new)
    return _Rows(scope, codes[firsts], totals[firsts], np.logaddexp.reduceat(logs[order], firsts))


def _require(needed: int, limit: int, what: str) -> None:
    if needed > limit:
        raise TooLarge(
            f"The distribution of the total utility needs at least {needed:,} {what}, "
            f"and the limit is {limit:,}. {_ADVICE}",
            needed,
            limit,
        )
