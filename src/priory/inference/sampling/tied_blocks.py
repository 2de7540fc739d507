"""Which variables a Gibbs sweep resamples together, and the steps that do it.

Changing one variable at a time cannot cross a zero in a table, and seldom crosses a number near
zero, so variables that share such a table form a block. A block is drawn exactly, given the rest:
its variables are summed out one by one, and then drawn in the opposite order. A block of one is
the textbook's update.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from priory.core.variable import Variable
from priory.inference.exact.order import Heuristic, greedy_order
from priory.inference.sampling.gibbs_sweep import SweepSteps
from priory.inference.sampling.log_factors import DENSE, LogFactor, LogFactors, lay_out
from priory.runtime.arrays import Ints, starts
from priory.runtime.errors import TooLarge
from priory.runtime.wording import listing

# Entries of the products that a block needs. The first two are in each sweep, with an allowance
# for each variable; the last is in all, as products that depend on nothing outside are made once.
_CHEAP = 1_000
MOST_EACH_SWEEP = 100_000
_ALLOWANCE = 30
MOST_ENTRIES = 30_000_000

# Between two binary variables, a coupling is half the logarithm of the odds ratio.
_COUPLINGS = tuple(math.log(odds_ratio) / 2 for odds_ratio in (1e2, 1e3, 1e5, 1e8, math.inf))
# A variable whose couplings add up to less than this moves freely enough by itself.
_LOOSE = 5.0


class SweepSchedule(NamedTuple):
    """A sweep, and the sums that are the same in every sweep."""

    factors: LogFactors
    once: SweepSteps
    each: SweepSteps
    blocks: list[list[int]]
    """The variables of each block, in the order that they are drawn."""
    work: int
    """About how many inner-loop steps a sweep takes."""


class _Bucket(NamedTuple):
    variable: int
    factors: list[int]
    children: list[int]
    """The variables whose sums come to this bucket."""
    rest: tuple[int, ...]
    entries: int
    is_constant: bool


def schedule(
    variables: Sequence[Variable], sizes: Ints, free: Sequence[int], factors: list[LogFactor]
) -> SweepSchedule:
    """Plan a sweep over the `free` variables, for the product of these factors."""
    planner = _Planner(variables, sizes, free, factors)
    blocks = list(planner.blocks())
    factors = list(factors)
    once: list[tuple[int, list[int], int]] = []
    each: list[tuple[int, list[int], int]] = []
    for block in blocks:
        outputs: dict[int, int] = {}
        draws = []
        for bucket in block:
            inputs = bucket.factors + [outputs[child] for child in bucket.children]
            draws.append((bucket.variable, inputs, -1))
            if bucket.rest:
                outputs[bucket.variable] = len(factors)
                (once if bucket.is_constant else each).append(
                    (bucket.variable, inputs, len(factors))
                )
                factors.append(
                    LogFactor(bucket.rest, np.zeros(bucket.entries // sizes[bucket.variable]))
                )
        each += reversed(draws)
    work = sum(
        (1 if output < 0 else factors[output].logs.size)
        * (4 * sizes[variable] + sum(4 * len(factors[f].scope) + sizes[variable] for f in inputs))
        for variable, inputs, output in each
    )
    members = [[bucket.variable for bucket in reversed(block)] for block in blocks]
    return SweepSchedule(lay_out(sizes, factors), _steps(once), _steps(each), members, int(work))


class _Planner:
    def __init__(
        self,
        variables: Sequence[Variable],
        sizes: Ints,
        free: Sequence[int],
        factors: list[LogFactor],
    ) -> None:
        self._variables, self._sizes, self._free = variables, sizes.tolist(), free
        is_free = set(free)
        self._scopes = [[v for v in factor.scope if v in is_free] for factor in factors]
        self._coupling = list(map(_coupling, factors))
        self._touching: dict[int, list[int]] = defaultdict(list)
        for factor, scope in enumerate(self._scopes):
            for variable in scope:
                self._touching[variable].append(factor)

    def blocks(self) -> Iterator[list[_Bucket]]:
        """Blocks that hold every tie, and every strong coupling that is cheap to hold."""
        for island in self._groups(self._free, -math.inf):
            pulls = (sum(self._coupling[f] for f in self._touching[v]) for v in island)
            if max(pulls) < _LOOSE:
                yield from (self._alone(variable) for variable in island)
            else:
                yield from self._divided(island, self._buckets(island), _COUPLINGS)

    def _divided(
        self, group: list[int], block: list[_Bucket] | None, couplings: tuple[float, ...]
    ) -> Iterator[list[_Bucket]]:
        """The group as one block if that is affordable, and otherwise cut at its weakest joints."""
        limit = (_CHEAP if couplings else MOST_EACH_SWEEP) + _ALLOWANCE * len(group)
        if block and _each_sweep(block) <= limit:
            yield block
        elif not couplings:
            raise self._too_large(group, block)
        else:
            for part in self._groups(group, couplings[0]):
                own = block if len(part) == len(group) else self._buckets(part)
                yield from self._divided(part, own, couplings[1:])

    def _alone(self, variable: int) -> list[_Bucket]:
        return [_Bucket(variable, self._touching[variable], [], (), 0, True)]

    def _groups(self, variables: Iterable[int], coupling: float) -> list[list[int]]:
        """The sets that are connected by factors with at least this coupling."""
        groups = []
        placed: set[int] = set()
        crossed: set[int] = set()
        for first in variables:
            if first in placed:
                continue
            placed.add(first)
            group = [first]
            for variable in group:
                for factor in self._touching[variable]:
                    if self._coupling[factor] >= coupling and factor not in crossed:
                        crossed.add(factor)
                        group += [v for v in self._scopes[factor] if v not in placed]
                        placed.update(self._scopes[factor])
            groups.append(sorted(group))
        return groups

    def _buckets(self, group: list[int]) -> list[_Bucket] | None:
        """How to sum out a block, or None if that takes too many entries."""
        if len(group) == 1:
            return self._alone(group[0])
        local = {variable: i for i, variable in enumerate(group)}
        factors = sorted({factor for variable in group for factor in self._touching[variable]})
        inside = {f: [v for v in self._scopes[f] if v in local] for f in factors}
        order = greedy_order(
            np.array([self._sizes[variable] for variable in group], np.int64),
            starts([len(scope) for scope in inside.values()]),
            np.array([local[v] for scope in inside.values() for v in scope], np.int64),
            np.zeros(len(group), np.int64),
            Heuristic(is_weighted=True, size_share=0.0, noise=np.zeros(len(group))),
            MOST_ENTRIES,
        ).variables
        if len(order) < len(group):
            return None
        rank = {group[i]: place for place, i in enumerate(order.tolist())}
        own: dict[int, list[int]] = defaultdict(list)
        for factor, scope in inside.items():
            own[min(scope, key=rank.__getitem__)].append(factor)
        below: dict[int, list[_Bucket]] = defaultdict(list)
        buckets = []
        for variable in rank:
            children = below[variable]
            joined = {variable}.union(
                *map(inside.__getitem__, own[variable]), *(c.rest for c in children)
            )
            rest = tuple(sorted(joined - {variable}, key=rank.__getitem__))
            is_constant = all(child.is_constant for child in children) and all(
                len(inside[f]) == len(self._scopes[f]) for f in own[variable]
            )
            entries = math.prod(self._sizes[v] for v in joined)
            sources = [child.variable for child in children]
            buckets.append(_Bucket(variable, own[variable], sources, rest, entries, is_constant))
            if rest:
                below[rest[0]].append(buckets[-1])
        return buckets if sum(bucket.entries for bucket in buckets) <= MOST_ENTRIES else None

    def _too_large(self, group: list[int], block: list[_Bucket] | None) -> TooLarge:
        names = [self._variables[v].name for v in group if v < len(self._variables)]
        limit = MOST_ENTRIES if block is None else MOST_EACH_SWEEP
        return TooLarge(
            f"Zeros in the tables tie {len(names):,} variables together ({listing(names, 6)}), so "
            f"Gibbs sampling must resample them as one block. That block is too large: it needs "
            f"over {limit:,} table entries{'' if block is None else ' in each sweep'}. "
            "Use Anytime(), which draws around zeros.",
            None if block is None else _each_sweep(block),
            limit,
        )


def _coupling(factor: LogFactor) -> float:
    """How far a factor is from a product of one for each variable: infinitely, if it has zeros."""
    if factor.absent != DENSE or len(factor.scope) < 2:
        return 0.0
    logs = factor.logs
    spread = float(logs.max() - logs.min()) if logs.min() > -np.inf else math.inf
    if not _COUPLINGS[0] <= spread < math.inf:
        return spread
    for axis in range(logs.ndim):
        logs = logs - logs.mean(tuple(set(range(logs.ndim)) - {axis}), keepdims=True)
    return float(np.ptp(logs))


def _each_sweep(block: list[_Bucket]) -> int:
    return sum(bucket.entries for bucket in block if not bucket.is_constant)


def _steps(steps: list[tuple[int, list[int], int]]) -> SweepSteps:
    return SweepSteps(
        np.array([variable for variable, _, _ in steps], np.int64),
        starts([len(inputs) for _, inputs, _ in steps]),
        np.fromiter(chain.from_iterable(inputs for _, inputs, _ in steps), np.int64),
        np.array([output for _, _, output in steps], np.int64),
    )
