"""Fitting a network with continuous variables: by regression, and by EM where a parent is blank."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from priory.core.table import Support
from priory.data.cell_moments import CellMoments
from priory.data.counting import Families, check_table_sizes
from priory.data.examples import Examples, sizes_of
from priory.data.parts import Parts
from priory.inference.factorisation import Network
from priory.learning import expectation
from priory.learning.em import FitReport, Improvement, run_em
from priory.learning.expectation import Tally
from priory.learning.gaussian_family import GaussianFamily
from priory.learning.regression import CellRegressions
from priory.learning.tables import (
    CLEARLY_BETTER,
    MOST_LISTED,
    Estimation,
    Fit,
    FitOptions,
    fit_tables,
    require_observations,
    usual_tolerance,
)
from priory.runtime.arrays import Floats, frozen
from priory.runtime.errors import DataError
from priory.runtime.wording import listing

T = TypeVar("T")


class _Seen(NamedTuple):
    """What counting and summing alone tell."""

    tally: Tally
    plain: list[CellMoments]
    """For each continuous variable, the moments of its family in the plain cases."""
    others: list[CellMoments]
    needs_em: bool
    """Whether some continuous variable is shown without a parent."""

    def plus(self, other: "_Seen") -> "_Seen":
        plain, others = _add(self.plain, other.plain), _add(self.others, other.others)
        return _Seen(self.tally.plus(other.tally), plain, others, self.needs_em or other.needs_em)


class _MixedModel(NamedTuple):
    vector: Floats
    """The parameters of the discrete part."""
    regressions: list[CellRegressions]


def fit_network(
    network: Network,
    parts: Parts[Examples],
    options: FitOptions,
    *,
    has_numbers: bool,
    unsmoothed: Sequence[int] = (),
    fixed: Sequence[int] = (),
) -> Fit:
    """`fit_tables`, for a network with or without continuous variables."""
    if not network.continuous:
        return fit_tables(
            network, parts, options, has_numbers=has_numbers, unsmoothed=unsmoothed, fixed=fixed
        )
    counted = [network.scopes[v] for v in network.discrete if network.tables[v].is_counted]
    check_table_sizes(network.variables, counted + [network.scopes[v] for v in network.continuous])
    families = Families.of(sizes_of(network.variables), counted)
    seen = parts.map(partial(_see, network, families)).total(_Seen.plus)
    require_observations(seen.tally, options)
    problem = _MixedEstimation(network, seen, options, has_numbers, unsmoothed, fixed)
    return problem.iterate(parts) if seen.needs_em else problem.regress(parts)


def _see(network: Network, families: Families, examples: Examples) -> _Seen:
    tally, codes = expectation.tally(network.graph, families, examples), examples.codes
    if not tally.other_rows:
        return _Seen(tally, _moments(network, examples), [], False)
    is_open = expectation.needs_inference(network.graph, codes)
    plain, others = (_moments(network, examples.only(rows)) for rows in (~is_open, is_open))
    scopes = (list(network.scopes[v]) for v in network.continuous)
    needs_em = any(((codes[own].min(axis=0) < 0) & (codes[own[-1]] >= 0)).any() for own in scopes)
    return _Seen(tally, plain, others, needs_em)


def _moments(network: Network, examples: Examples) -> list[CellMoments]:
    sizes = sizes_of(network.variables)
    return [CellMoments.of_family(examples, sizes, network.scopes[v]) for v in network.continuous]


def _add(some: list[CellMoments], others: list[CellMoments]) -> list[CellMoments]:
    return list(map(CellMoments.plus, some, others)) if some and others else some or others


class _MixedEstimation:
    """The discrete part's `Estimation`, and a family for each continuous variable."""

    def __init__(
        self,
        network: Network,
        seen: _Seen,
        options: FitOptions,
        has_numbers: bool,
        unsmoothed: Sequence[int],
        fixed: Sequence[int],
    ) -> None:
        self._network, self._options, self._tally = network, options, seen.tally
        self._has_numbers, self._fixed = has_numbers, fixed
        self._plain, self._whole = seen.plain, _add(seen.plain, seen.others)
        self._families = [
            GaussianFamily(network.tables[v], options, seen.tally.unit, has_numbers, v in fixed)
            for v in network.continuous
        ]
        self._tables, part, tally = None, network.discrete_part, seen.tally
        self._infers_all = bool(seen.needs_em and part and part.parameters.chained)
        if self._infers_all:  # Counting cannot fit a noisy table, even to a plain case.
            tally = tally._replace(plain=0 * tally.plain, others=tally.plain + tally.others)
            self._plain = []
        if part:
            place = {v: i for i, v in enumerate(network.discrete)}
            bare, held = ([place[v] for v in some if v in place] for some in (unsmoothed, fixed))
            tally = tally._replace(shown=tally.shown[list(place)])
            self._tables = Estimation(part, tally, options, has_numbers, bare, held)

    def regress(self, parts: Parts[Examples]) -> Fit:
        """Where every continuous variable that is shown has its parents shown."""
        discrete = parts.map(partial(Examples.of, variables=self._network.discrete))
        fit = self._tables.solve(discrete) if self._tables else None
        pairs = list(zip(self._families, self._whole, strict=True))
        for family, moments in pairs:
            family.set_prior(moments)
        regressions = [family.estimate(moments) for family, moments in pairs]
        gain = math.fsum(map(CellRegressions.log_likelihood, regressions, self._whole))
        report = fit.report if fit else FitReport(0.0)
        if not report.history:
            report = replace(report, reason="No parent is hidden, so regression gives the answer.")
        history = tuple(value + gain for value in report.history)
        report = replace(report, log_likelihood=report.log_likelihood + gain, history=history)
        return self._finished(fit, regressions, self._whole, report)

    def iterate(self, parts: Parts[Examples]) -> Fit:
        """EM, from several starts if a variable is hidden."""
        network, options, unit = self._network, self._options, self._tally.unit
        columns = parts.map(_columns).total(_add)
        self._centres = np.array([column.means.item() for column in columns])
        by_name = dict(
            zip((network.variables[v].name for v in network.continuous), columns, strict=True)
        )
        work = parts.map(partial(_open_cases, network, self._infers_all))
        self._work = work.kept(lambda examples: examples.bytes)
        pairs = zip(self._families, self._whole, strict=True)
        regressions = [family.start(moments, by_name) for family, moments in pairs]
        start = _MixedModel(self._tables.start() if self._tables else np.empty(0), regressions)
        free = sum(table.free_parameters for table in network.tables)
        tolerance = usual_tolerance(free, unit) if options.tolerance is None else options.tolerance
        climb = partial(
            run_em,
            improve=self._improve,
            max_iterations=options.max_iterations,
            tolerance=tolerance,
        )
        observed = np.flatnonzero(self._tally.shown).tolist()
        hidden = sorted(network.graph.with_ancestors(observed).difference(observed))
        best = climb([start]) if self._has_numbers or not hidden else None
        if hidden and (restarts := max(options.restarts, best is None)):
            other = climb(self._random_starts(start, hidden, restarts))
            margin = max(CLEARLY_BETTER * unit, 10 * tolerance)
            if best is None or other[1].history[-1] > best[1].history[-1] + margin:
                best = other
                if self._has_numbers and not options.prior_weight:
                    self._match_states(other[0], start, hidden)
        assert best is not None
        model, report = best
        counts, moments, _ = self._expect(model)
        fit = self._tables.finished(model.vector, counts, report) if self._tables else None
        if not fit:
            report.warn_unless_converged()
        regressions = list(map(GaussianFamily.filled, self._families, model.regressions, moments))
        return self._finished(fit, regressions, moments, fit.report if fit else report)

    def _expect(self, model: _MixedModel) -> tuple[Floats, list[CellMoments], float]:
        part = self._network.discrete_part
        tables = self._in_order(
            list(part.parameters.rebuilt(model.vector)) if part else [],
            list(map(GaussianFamily.rebuilt, self._families, model.regressions)),
        )
        each = self._work.map(partial(_expected, Network(tables), self._centres))
        totals, *sums = each.total(lambda some, others: list(map(np.add, some, others)))
        moments = _add(self._plain, list(map(GaussianFamily.from_sums, self._families, sums)))
        log_likelihood = math.fsum(
            map(CellRegressions.log_likelihood, model.regressions, self._plain)
        )
        if not self._tables:
            return totals[:-1], moments, log_likelihood + totals[-1]
        counts, discrete = self._tables.with_plain(model.vector, totals)
        return counts, moments, log_likelihood + discrete

    def _improve(self, model: _MixedModel) -> Improvement[_MixedModel]:
        counts, moments, log_likelihood = self._expect(model)
        if log_likelihood == -np.inf and self._fixed:
            raise DataError(expectation.IMPOSSIBLE_UNDER_FIXED)
        regressions = list(map(GaussianFamily.estimate, self._families, moments, model.regressions))
        log_prior = math.fsum(map(GaussianFamily.log_prior, self._families, model.regressions))
        if self._tables:
            counts = self._tables.estimate(counts)
            log_prior += self._tables.log_prior(model.vector)
        return Improvement(log_likelihood, _MixedModel(counts, regressions), log_prior=log_prior)

    def _random_starts(
        self, start: _MixedModel, hidden: list[int], count: int
    ) -> Iterator[_MixedModel]:
        network, seed = self._network, self._options.seed or 0
        names = {network.variables[v].name for v in hidden}
        discrete = [i for i, v in enumerate(network.discrete) if v in hidden]
        vectors = (
            self._tables.random_starts(start.vector, discrete, count) if self._tables else None
        )
        for attempt in range(count):
            generator = np.random.default_rng([seed, attempt, 1])
            pairs = zip(self._families, start.regressions, strict=True)
            drawn = [family.drawn(own, names, generator) for family, own in pairs]
            yield _MixedModel(next(vectors) if vectors else start.vector, drawn)

    def _match_states(self, model: _MixedModel, given: _MixedModel, hidden: list[int]) -> None:
        """A random start may swap a hidden variable's states, so rename them as they were given."""
        from scipy.optimize import linear_sum_assignment

        network = self._network
        for own in set(hidden).intersection(network.discrete):
            nodes = (own, *network.graph.child_indexes[own])
            is_noisy = any(not network.tables[v].is_counted for v in nodes if v in network.discrete)
            if is_noisy or not set(self._fixed).isdisjoint(nodes):
                continue  # Its states are not interchangeable.
            distances = 0
            for v in nodes:
                was, found = (self._by_state(each, v, own)[0] for each in (given, model))
                gaps = (was[:, None] - found).reshape(len(was), len(was), -1)
                scale = 1 if v in network.discrete else (gaps**2).max() or 1
                distances += (gaps**2).sum(axis=2) / scale
            _, states = linear_sum_assignment(distances)
            for v in nodes:
                for array in self._by_state(model, v, own):
                    array[...] = array[states]

    def _by_state(self, model: _MixedModel, v: int, own: int) -> list[Floats]:
        """Views of a node's parameters, with the states of one variable of its family first."""
        network, part = self._network, self._network.discrete_part
        axis = [u for u in network.scopes[v] if u in network.discrete].index(own)
        if part and v in network.discrete:
            arrays = [part.parameters.rows(model.vector, network.discrete.index(v))]
        else:
            place = network.continuous.index(v)
            arrays = self._families[place].shaped(model.regressions[place])
        return [np.moveaxis(array, axis, 0) for array in arrays]

    def _finished(
        self,
        fit: Fit | None,
        regressions: list[CellRegressions],
        moments: list[CellMoments],
        report: FitReport,
    ) -> Fit:
        network, tally, pairs = (
            self._network,
            self._tally,
            list(zip(self._families, moments, strict=True)),
        )
        gaussians = list(map(GaussianFamily.rebuilt, self._families, regressions))
        for place, (v, whole) in enumerate(zip(network.continuous, self._whole, strict=True)):
            support = Support(frozen(whole.weights.reshape(gaussians[place].shape)))
            kept = network.tables[v].support if v in self._fixed else support
            gaussians[place] = gaussians[place].with_support(kept) if kept else gaussians[place]
        cases = [frozen(own.weights.reshape(family.table.shape)) for family, own in pairs]
        empty = [row for family, own in pairs for row in family.empty_rows(own, MOST_LISTED)]
        notes = report.notes
        if unseen := [network.variables[v].name for v in network.continuous if not tally.shown[v]]:
            notes = (
                *notes,
                f"Hidden and continuous, because no row shows them: {listing(unseen)}.",
            )
        return Fit(
            self._in_order(fit.tables if fit else [], gaussians),
            self._in_order(fit.counts if fit else [], cases),
            replace(report, empty_rows=(*report.empty_rows, *empty)[:MOST_LISTED], notes=notes),
            (tally.rows - tally.shown).tolist(),
            has_numbers=self._has_numbers,
            fixed=self._fixed,
        )

    def _in_order(self, discrete: Sequence[T], continuous: Sequence[T]) -> list[T]:
        kinds = iter(discrete), iter(continuous)
        return [next(kinds[variable.is_continuous]) for variable in self._network.variables]


def _columns(examples: Examples) -> list[CellMoments]:
    return [CellMoments.of(examples, (), (), [v]) for v in examples.continuous]


def _open_cases(network: Network, are_all_open: bool, examples: Examples) -> Examples:
    is_open = expectation.needs_inference(network.graph, examples.codes)
    return examples if are_all_open else examples.only(is_open)


def _expected(network: Network, centres: Floats, examples: Examples) -> list[Floats]:
    """The discrete part's counts with the log-likelihood last, and then each family's sums."""
    from priory.inference.continuous.expectation import expected_statistics

    codes, repeats = examples.codes[list(network.discrete)], examples.repeats
    found = expected_statistics(network, codes, examples.numbers, repeats, centres)
    return [np.append(found.counts, (found.log_likelihoods * repeats).sum()), *found.moments]
