"""Observed continuous variables cut the rest into groups, each conditioned on its own."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from priory.inference.continuous.mixture import Normals
from priory.inference.continuous.normal import Cut, unexplained
from priory.inference.continuous.system import (
    TOO_LARGE_ADVICE,
    CaseMoments,
    Regressions,
    Subnetwork,
)
from priory.runtime.arrays import Floats, Ints
from priory.runtime.settings import require_memory
from priory.runtime.threads import map_threads, spans
from priory.runtime.wording import format_count

_CELLS_A_JOB = 1 << 18
_PAST_COUNTING = 10**200


class Sorted(NamedTuple):
    """Findings by their kind."""

    states: Mapping[int, int]
    numbers: Mapping[int, float]
    ranges: Mapping[int, tuple[float, float]]


class Group:
    """Regressions that share unobserved variables, and the discrete variables that choose them."""

    def __init__(
        self,
        system: Subnetwork,
        scope: Sequence[int],
        shape: Sequence[int],
        wanted: Sequence[int],
        ranged: Sequence[int],
        is_joint: bool,
    ) -> None:
        self.system, self.scope, self.shape = system, tuple(scope), tuple(shape)
        self.wanted, self.ranged, self.is_joint = wanted, ranged, is_joint
        self.combinations = min(math.prod(shape), _PAST_COUNTING)
        self.has_findings = True
        self.positions = np.array(wanted, np.intp)
        self._places = system.places([*wanted, *ranged])
        own, cut = self._places[: len(wanted)], self._places[len(wanted) :]
        if is_joint:
            require_memory(64 * len(own) ** 2, "The covariance of these variables")
        firsts = [np.repeat(own, len(own)) if is_joint else own]
        seconds = [np.tile(own, len(own)) if is_joint else own]
        for place in cut:
            firsts.append(self._places)
            seconds.append(np.full(len(self._places), place))
        self._pairs = np.column_stack([np.concatenate(firsts), np.concatenate(seconds)])

    @property
    def memory(self) -> int:
        """About how many bytes its mixture takes."""
        numbers = 4 + len(self.scope) + len(self._places) + len(self._pairs)
        return 24 * numbers * self.combinations

    def require_memory(self) -> None:
        """Refuse a mixture that is too large, before anything is allocated for it."""
        over = "over " * (self.combinations == _PAST_COUNTING)
        what = f"A mixture of {over}{format_count(self.combinations)} normal distributions"
        require_memory(self.memory, what, TOO_LARGE_ADVICE)

    def cases(self, findings: Sorted, combinations: Ints) -> tuple[Ints, Floats]:
        """The system's codes and numbers for some combinations of the scope's states."""
        system, count = self.system, len(combinations)
        numbers = np.empty((len(system.variables), count))
        numbers.fill(np.nan)
        shorter = findings.numbers if len(findings.numbers) < len(numbers) else system.variables
        for v in shorter:
            if v in system.place and v in findings.numbers:
                numbers[system.place[v]] = findings.numbers[v]
        codes = np.empty((len(system.switches), count), np.int64)
        if len(codes):
            states = dict(zip(self.scope, self.codes(combinations).T, strict=True))
            for row, switch in enumerate(system.switches):
                codes[row] = states[switch] if switch in states else findings.states[switch]
        return codes, numbers

    def codes(self, combinations: Ints) -> Ints:
        """The scope's states, as combinations by variables."""
        codes = np.empty((len(combinations), len(self.shape)), np.int64)
        for axis in reversed(range(len(self.shape))):
            combinations, codes[:, axis] = np.divmod(combinations, self.shape[axis])
        return codes

    def condition(self, findings: Sorted) -> CaseMoments:
        """The likelihood of its findings, and the wanted moments, for every combination."""

        def solve(span: slice) -> CaseMoments:
            cases = self.cases(findings, np.arange(span.start, span.stop))
            return self.system.solve(*cases, self._places, self._pairs)

        size = _CELLS_A_JOB // len(self.system.variables) + 1
        if self.combinations <= size:
            solved = solve(slice(0, self.combinations))
        else:
            self.require_memory()
            parts = map_threads(solve, spans(self.combinations, size))
            solved = CaseMoments._make(
                np.concatenate(each, -1) for each in zip(*parts, strict=True)
            )
        if self.ranged:
            solved.log_likelihoods[:] += self._log_mass(findings, solved)
        return solved

    def cut(self, findings: Sorted, solved: CaseMoments) -> tuple[Cut, Floats, Floats]:
        """The first range, in deviations; the means of the wanted and then the ranged variables;
        and their covariances with the standard normal that the range cuts."""
        first, count = len(self.wanted), len(self._places)
        shared = solved.covariances[-count * len(self.ranged) :][:count]
        deviations = np.sqrt(shared[first])
        cut = Cut.of(*findings.ranges[self.ranged[0]], solved.means[first], deviations)
        return cut, solved.means, shared / np.where(deviations > 0, deviations, np.inf)

    def normals(
        self, findings: Sorted, solved: CaseMoments, weights: Floats, place: int
    ) -> Normals:
        """The mixture of all the wanted variables, if they are joint, or of the one at a place."""
        count = len(self.wanted) if self.is_joint else 1
        own = slice(place, place + count)
        covariances = solved.covariances[place : place + count**2].T.reshape(-1, count, count)
        codes = self.codes(np.arange(self.combinations))
        normals = Normals(weights, solved.means[own].T, covariances, codes)
        if not self.ranged:
            return normals
        cut, _, loadings = self.cut(findings, solved)
        return normals._replace(loadings=loadings[own].T, low=cut.low, high=cut.high)

    def _log_mass(self, findings: Sorted, solved: CaseMoments) -> Floats:
        cut, means, loadings = self.cut(findings, solved)
        if len(self.ranged) == 1:
            return cut.log_mass()
        rest = unexplained(solved.covariances[-1], loadings[-1])
        return cut.log_mass_with(*findings.ranges[self.ranged[1]], means[-1], loadings[-1], rest)


def find_groups(
    regressions: Regressions, findings: Sorted, wanted: Sequence[int], is_joint: bool
) -> list[Group]:
    """The groups that bear on the findings or on the wanted variables, which have no number.

    Joint variables are put in one group. So are groups with one scope, to save calls.
    """
    seen, ranges = findings.numbers, findings.ranges
    needed = sorted(regressions.with_ancestors([*seen, *ranges, *wanted]))
    leaders = {v: v for v in needed}

    def leader(v: int) -> int:
        while leaders[v] != v:
            leaders[v] = leaders[leaders[v]]
            v = leaders[v]
        return v

    for v in needed:
        for parent in regressions.parents[v]:
            if parent not in seen:
                leaders[leader(parent)] = leader(v)
    for v in wanted if is_joint else ():
        leaders[leader(v)] = leader(wanted[0])
    linked: dict[int, list[int]] = {}
    for v in needed:
        linked.setdefault(leader(v), []).append(v)
    alike: dict[tuple[tuple[int, ...], int], list[int]] = {}
    for own, members in linked.items():
        switches = {s for v in members for s in regressions.switches[v] if s not in findings.states}
        is_apart = any(v in ranges for v in members)
        alike.setdefault((tuple(sorted(switches)), own if is_apart else -1), []).extend(members)
    rank = {v: place for place, v in enumerate(wanted)}
    return [
        _group(regressions, findings, members, scope, rank, is_joint)
        for (scope, _), members in alike.items()
    ]


def _group(
    regressions: Regressions,
    findings: Sorted,
    members: Collection[int],
    scope: Sequence[int],
    rank: Mapping[int, int],
    is_joint: bool,
) -> Group:
    wanted = sorted((v for v in members if v in rank), key=rank.__getitem__)
    ranged = [v for v in members if v in findings.ranges]
    shape = [regressions.sizes[v] for v in scope]
    group = Group(regressions.system(members), scope, shape, wanted, ranged, is_joint)
    group.has_findings = bool(ranged) or any(v in findings.numbers for v in members)
    return group
