"""The posterior of a network with continuous variables, for one set of findings."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from priory.core.distribution import Distribution
from priory.core.findings import Findings, impossible, minimal_conflict
from priory.inference.continuous.groups import Group, Sorted, find_groups
from priory.inference.continuous.mixture import Mixture, Normals
from priory.inference.continuous.system import regressions_of
from priory.inference.continuous.weighed import Weighed, Weighing, with_children
from priory.inference.factorisation import Network
from priory.runtime.arrays import Floats, frozen
from priory.runtime.errors import ModelError, TooLarge
from priory.runtime.wording import listing

_CERTAIN = frozen(np.ones(1))
_NO_CODES = frozen(np.empty((1, 0), np.int64))
_FEW_VARIABLES = 128
_MANY_COMBINATIONS, _MANY_BYTES = 20_000, 5e8


class Grouping(NamedTuple):
    """All that depends on which variables have findings, but not on what those are."""

    groups: list[Group]
    homes: dict[int, tuple[int, int]]
    """Each wanted variable's group, and its place there."""
    weighing: list[int]
    """The groups whose likelihood depends on discrete variables."""
    joined: Network | None


def sort_findings(network: Network, findings: Findings) -> Sorted:
    """States, numbers and ranges. A finding that weights states is none of those."""
    states, numbers, ranges = {}, {}, {}
    for v, finding in findings.items():
        if isinstance(finding, int):
            states[v] = finding
        elif network.variables[v].is_continuous:
            if len(finding) == 1:
                numbers[v] = finding.item()
            else:
                ranges[v] = (finding.item(0), finding.item(1))
    return Sorted(states, numbers, ranges)


def grouping(
    network: Network, findings: Sorted, wanted: Sequence[int] | None, is_joint: bool = False
) -> Grouping:
    """How to find the wanted continuous variables or, for None, as many as can be found at once."""
    regressions = regressions_of(network)

    def make() -> Grouping:
        if is_plain:
            system = regressions.whole
            groups = [Group(system, (), (), system.variables, (), is_joint=False)]
        else:
            asked = regressions.order if wanted is None else wanted
            asked = [v for v in asked if v not in findings.numbers]
            groups = find_groups(regressions, findings, asked, is_joint)
            if wanted is None and any(map(_is_large, groups)):
                asked = [v for group in groups if not _is_large(group) for v in group.wanted]
                groups = find_groups(regressions, findings, asked, is_joint)
        _require_few_ranges(network, groups)
        for group in groups:
            group.require_memory()
        homes = {v: (g, i) for g, group in enumerate(groups) for i, v in enumerate(group.wanted)}
        weighing = [g for g, group in enumerate(groups) if group.scope and group.has_findings]
        places, part = regressions.discrete_place, network.discrete_part
        scopes = tuple(tuple(places[v] for v in groups[g].scope) for g in weighing)
        joined = part and regressions.cached(scopes, lambda: with_children(part, scopes))
        return Grouping(groups, homes, weighing, joined)

    # With nothing discrete, one system serves any findings, and no groups need be found.
    is_small = wanted is None or (not is_joint and len(regressions.order) <= _FEW_VARIABLES)
    is_plain = is_small and not network.discrete and not findings.ranges
    if is_plain:
        return regressions.cached("plain", make)
    kinds = tuple(map(frozenset, findings))
    return regressions.cached((kinds, None if wanted is None else tuple(wanted), is_joint), make)


def _is_large(group: Group) -> bool:
    """Whether each of its variables is better found alone, over its own ancestors."""
    return group.combinations > _MANY_COMBINATIONS or (
        group.memory > _MANY_BYTES and group.combinations > 100
    )


def _require_few_ranges(network: Network, groups: Sequence[Group]) -> None:
    for group in groups:
        if len(group.ranged) > (1 if group.wanted else 2):
            raise too_many_ranges(network, group)


def too_many_ranges(network: Network, group: Group) -> TooLarge:
    """The error for more ranges on linked variables than have an exact answer."""
    names = listing(network.names.labels[v] for v in group.ranged)
    return TooLarge(
        f"The ranges on {names} depend on each other, and this question then has no exact "
        "answer. Estimate it with method=LikelihoodWeighting(n), or give numbers for some.",
        len(group.ranged),
        len(group.ranged) - 1,
    )


class MixedPosterior:
    """Each group conditioned on its findings, and the discrete variables weighed by the groups."""

    def __init__(
        self,
        network: Network,
        findings: Findings,
        wanted: Sequence[int] | None = (),
        is_joint: bool = False,
    ) -> None:
        self.network, self.findings = network, findings
        self.sorted = sort_findings(network, findings)
        self.groups, self.homes, weighing, joined = grouping(network, self.sorted, wanted, is_joint)
        self.solved = [group.condition(self.sorted) for group in self.groups]
        self.log_scale, self.certainties = 0.0, 0
        """Of the groups that no discrete variable chooses."""
        for group, solved in zip(self.groups, self.solved, strict=True):
            if not math.isfinite(solved.covariances.sum() + solved.means.sum()):
                raise ModelError("A mean or a variance passes 1.8e308. Use larger units.")
            if not group.scope:
                self.log_scale += solved.log_likelihoods.item()
                self.certainties += int(solved.certainties.item())
        self._weights: dict[int, Floats] = {}
        self.discrete: Weighed | None = None
        if joined and (part := network.discrete_part):
            places = self._places = regressions_of(network).discrete_place
            weighings = [
                Weighing(self.in_part(self.groups[g].scope), *self.solved[g][:2]) for g in weighing
            ]
            own = {places[v]: finding for v, finding in findings.items() if v in places}
            self.discrete = Weighed(part, joined, own, weighings)
            self.certainties += self.discrete.certainties

    @cached_property
    def log_total(self) -> float:
        """The logarithm of the findings' probability or, with a number among them, density."""
        return self.log_scale + (self.discrete.log_total if self.discrete else 0.0)

    def possible(self) -> "MixedPosterior":
        """Itself, unless the findings cannot occur."""
        if self.log_total > -math.inf:
            return self
        findings = self.findings
        with suppress(TooLarge):
            findings = minimal_conflict(
                findings, lambda some: MixedPosterior(self.network, some).log_total == -math.inf
            )
        raise impossible(self.network.variables, findings)

    def in_part(self, variables: Sequence[int]) -> tuple[int, ...]:
        """Discrete variables' positions in the network's `discrete_part`."""
        return tuple([self._places[v] for v in variables])

    def joint(self, variables: Sequence[int]) -> Floats:
        """The posterior of some discrete variables, with an axis for each."""
        if not variables or self.discrete is None:
            return _CERTAIN
        return self.discrete.joint(self.in_part(variables), len(self.homes) > 1)

    def weights(self, g: int) -> Floats:
        """The posterior of each of a group's combinations."""
        if g not in self._weights:
            self._weights[g] = self.joint(self.groups[g].scope).ravel()
        return self._weights[g]

    def marginal(self, v: int) -> Distribution:
        """One variable's posterior."""
        variable = self.network.variables[v]
        if not variable.is_continuous:
            assert self.discrete
            return Distribution.from_array(
                (variable,), self.discrete.joint(self.in_part([v]), True)
            )
        if (number := self.sorted.numbers.get(v)) is not None:
            return Mixture.from_moments(variable, number, 0.0)
        if v not in self.homes:
            return MixedPosterior(self.network, self.findings, [v]).marginal(v)
        g, place = self.homes[v]
        group, (_, _, means, variances) = self.groups[g], self.solved[g]
        if not (group.scope or group.ranged):
            return Mixture.from_moments(variable, means.item(place), variances.item(place))
        normals = group.normals(self.sorted, self.solved[g], self.weights(g), place)
        scope = tuple([self.network.variables[s] for s in group.scope])
        return Mixture.from_normals((variable,), normals, scope)

    def mixture(self, targets: Sequence[int]) -> Mixture:
        """The joint posterior of the variables that were wanted jointly, and any others."""
        variables, numbers = self.network.variables, self.sorted.numbers
        continuous = [v for v in targets if variables[v].is_continuous]
        unknown = [place for place, v in enumerate(continuous) if v not in numbers]
        normals = Normals(_CERTAIN, np.empty((1, 0)), np.empty((1, 0, 0)), _NO_CODES)
        scope: list[int] = []
        if unknown:
            g, _ = self.homes[continuous[unknown[0]]]
            scope = list(self.groups[g].scope)
            normals = self.groups[g].normals(self.sorted, self.solved[g], _CERTAIN, 0)
        known = len(normals.means)
        scope += [v for v in targets if v not in continuous and v not in scope]
        weights = self.joint(scope)
        kept = np.flatnonzero(weights)
        normals = normals._replace(weights=np.empty(known)).only(kept // (weights.size // known))
        count, size = len(kept), len(continuous)
        means = np.tile([numbers.get(v, 0.0) for v in continuous], (count, 1))
        covariances, loadings = np.zeros((count, size, size)), np.zeros((count, size))
        means[:, unknown] = normals.means
        covariances[:, np.array(unknown, int)[:, None], unknown] = normals.covariances
        if normals.loadings is not None:
            loadings[:, unknown] = normals.loadings
            normals = normals._replace(loadings=loadings)
        codes = np.column_stack(np.unravel_index(kept, weights.shape))[:, : len(scope)]
        normals = Normals(weights.ravel()[kept], means, covariances, codes, *normals[4:])
        axes, choosers = (tuple([variables[v] for v in own]) for own in (targets, scope))
        return Mixture.from_normals(axes, normals, choosers)


class MixedMarginals(Sequence[Distribution]):
    """Every variable's posterior, labelled only when it is looked at."""

    def __init__(self, posterior: MixedPosterior) -> None:
        self._posterior = posterior
        self._known: dict[int, Distribution] = {}

    def __len__(self) -> int:
        return len(self._posterior.network.variables)

    def __getitem__(self, variable: Any) -> Any:
        if variable not in self._known:
            self._known[variable] = self._posterior.marginal(variable)
        return self._known[variable]

    def at_once(self) -> Floats | None:
        """Each variable's mean and deviation, if every one is a plain normal."""
        posterior = self._posterior
        if posterior.network.discrete or posterior.sorted.ranges:
            return None
        (group,), (solved,) = posterior.groups, posterior.solved
        array = np.empty((2, len(self)))
        array[0, group.positions] = solved.means[:, 0]
        array[1, group.positions] = np.sqrt(solved.covariances[:, 0])
        return array.T
