"""Fitting a network's tables: by counting, and by EM for what counting leaves open."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from priory.core.gaussian import GaussianTable
from priory.core.numbers import floats, read_amount, read_count
from priory.core.table import Support, Table, require_discrete_parents
from priory.core.variable import Variable
from priory.data.counting import Families, check_table_sizes
from priory.data.examples import Examples
from priory.data.parts import Parts
from priory.graphs.graph import Graph
from priory.inference.factorisation import Network
from priory.learning import expectation
from priory.learning.em import MAX_ITERATIONS, TOLERANCE, FitReport, Improvement, run_em
from priory.learning.expectation import Tally, expect
from priory.learning.fewer_parents import from_fewer_parents
from priory.learning.regression import NEGLIGIBLE
from priory.runtime.arrays import Flags, Floats, Ints, frozen
from priory.runtime.errors import DataError
from priory.runtime.wording import listing

RESTARTS = 10
SMOOTHING = 0.5
"""The usual pseudo-count of `learn`."""
MOST_LISTED = 10_000
CLEARLY_BETTER = 1e-4

_NEAR_ZERO, _NUDGE = 1e-6, 1e-3
_FEW_CASES, _NEVER_ZERO = 10, 0.1
_SMALL_MODEL, _LOOSEST = 25, 1e-2


class Firmness(NamedTuple):
    """What the pseudo-count is multiplied by, for measurements."""

    regressions: float = 1.0
    bins: float = 1.0
    """Only below a class. Elsewhere it would blur what one measurement says of the next."""

    def each(self, variables: Sequence[Variable], parents: Sequence[Sequence[int]]) -> list[float]:
        """The multiple for each variable."""
        is_class = [bool(own.states and not own.labels.intervals) for own in variables]

        def multiple(v: int) -> float:
            if variables[v].is_continuous:
                return self.regressions
            return self.bins if not is_class[v] and any(is_class[u] for u in parents[v]) else 1.0

        return list(map(multiple, range(len(variables))))


class FitOptions(NamedTuple):
    """How to fit, as `pr.fit` describes."""

    pseudo_count: float = 0.0
    prior_weight: float = 0.0
    max_iterations: int = MAX_ITERATIONS
    tolerance: float | None = None
    restarts: int = RESTARTS
    seed: int | None = 0
    firmness: Firmness = Firmness()

    def checked(self) -> "FitOptions":
        """The options, or a refusal."""
        return FitOptions(
            read_amount(self.pseudo_count, "pseudo_count"),
            read_amount(self.prior_weight, "prior_weight"),
            read_count(self.max_iterations, "max_iterations"),
            None if self.tolerance is None else read_amount(self.tolerance, "tolerance"),
            read_count(self.restarts, "restarts"),
            0 if self.seed is None else read_count(self.seed, "The seed"),
        )


class Fit(NamedTuple):
    """Fitted tables, and for each the counts behind it, without any prior."""

    tables: list[Table]
    counts: list[Floats]
    report: FitReport
    blanks: list[int]
    """For each variable, how many rows do not show it."""
    priors: list[Floats] | None = None
    """What was added to each table's counts, if counting alone gave the answer."""
    has_numbers: bool = False
    """Whether the fit began from a network, whose rows then stand where there is no data."""
    fixed: Sequence[int] = ()


def uniform_network(variables: Sequence[Variable], graph: Graph) -> Network:
    """A structure with uniform tables, if they can be held."""
    scopes = [(*parents, own) for own, parents in enumerate(graph.parent_indexes)]
    check_table_sizes(variables, scopes)
    families = ([variables[v] for v in scope] for scope in scopes)
    return Network(_uniform_table(own, parents) for *parents, own in families)


def _uniform_table(own: Variable, parents: list[Variable]) -> Table:
    if own.is_continuous:
        return GaussianTable(own.name, parents, 0, [0] * sum(p.is_continuous for p in parents), 1)
    require_discrete_parents(own.name, parents)
    shape = [*map(len, parents), len(own)]
    return Table(own.name, own.states, parents, np.full(shape, 1 / len(own)))


def fit_tables(
    network: Network,
    parts: Parts[Examples],
    options: FitOptions,
    *,
    has_numbers: bool,
    unsmoothed: Sequence[int] = (),
    fixed: Sequence[int] = (),
) -> Fit:
    """The tables that make the examples, and any prior counts, most likely.

    If the network `has_numbers`, EM starts from them, a row with no data keeps them, and so does
    all of a `fixed` table. The `unsmoothed` get no pseudo-count.
    """
    scopes = [
        s for s, table in zip(network.scopes, network.tables, strict=True) if table.is_counted
    ]
    check_table_sizes(network.variables, scopes)
    families = Families.of(list(map(len, network.variables)), scopes)
    tally = parts.map(partial(expectation.tally, network.graph, families)).total(Tally.plus)
    require_observations(tally, options)
    return Estimation(network, tally, options, has_numbers, unsmoothed, fixed).solve(parts)


def require_observations(tally: Tally, options: FitOptions) -> None:
    """Refuse to fit with neither data nor a prior."""
    if not (tally.shown.any() or options.pseudo_count or options.prior_weight):
        raise DataError("The data has no rows with anything observed, so there is nothing to fit.")


def usual_tolerance(free_parameters: int, one_case: float) -> float:
    """Tight for a small model. A large one always has rows that the data barely constrains."""
    return one_case * min(TOLERANCE * max(1, free_parameters / _SMALL_MODEL) ** 5, _LOOSEST)


class Estimation:
    """The counts that never change, and the steps that work from them."""

    def __init__(
        self,
        network: Network,
        tally: Tally,
        options: FitOptions,
        has_numbers: bool,
        unsmoothed: Sequence[int],
        fixed: Sequence[int],
    ) -> None:
        self._network, self._tally, self._options = network, tally, options
        fixed = sorted({*fixed, *(v for v, table in enumerate(network.tables) if table.is_fixed)})
        self._has_numbers, self._fixed = has_numbers, fixed
        self._parameters = parameters = network.parameters
        self._is_free = parameters.is_free & ~parameters.of_nodes(fixed)
        multiples = options.firmness.each(network.variables, network.graph.parent_indexes)
        each = options.pseudo_count * np.array(multiples)
        each[list(unsmoothed)] = 0
        prior: Floats = np.repeat(each, np.diff(parameters.starts))
        self._prior = (prior + options.prior_weight * parameters.given) * self._is_free
        self._plain = self._placed(tally.plain)
        self._unit = tally.unit
        self._is_counted = not (tally.other_rows or tally.shown[parameters.chained].any())
        self._negligible = 0.0 if self._is_counted else NEGLIGIBLE * self._unit

    def solve(self, parts: Parts[Examples]) -> Fit:
        """The fit, by counting if that is enough."""
        return self.finished(*(self._count() if self._is_counted else self._iterate(parts)))

    def finished(self, vector: Floats, counts: Floats, report: FitReport) -> Fit:
        """The fit with these parameters."""
        network, parameters, tally = self._network, self._parameters, self._tally
        counts, nodes = frozen(counts), range(len(network.variables))
        rebuilt = parameters.rebuilt(self._filled(vector, counts))
        tables = list(map(Table.with_support, rebuilt, self._supports()))
        for v in self._fixed:
            tables[v] = network.tables[v]  # As it was typed, fractions and all.
        report.warn_unless_converged()
        return Fit(
            tables,
            [parameters.rows(counts, v) for v in nodes],
            self._annotated(report, counts),
            (tally.rows - tally.shown).tolist(),
            [parameters.rows(self._prior, v) for v in nodes] if self._is_counted else None,
            self._has_numbers,
            self._fixed,
        )

    def _count(self) -> tuple[Floats, Floats, FitReport]:
        vector = self.estimate(self._plain)
        is_ruled_out = (self._plain > 0) & (vector == 0)  # By a table that is held.
        report = FitReport(-np.inf if is_ruled_out.any() else _log_likelihood(self._plain, vector))
        if (self._tally.shown < self._tally.rows).any():
            reason = "No blank has anything observed below it, so one step gives the answer."
            report = replace(report, iterations=1, reason=reason)
        return vector, self._plain, report

    def _iterate(self, parts: Parts[Examples]) -> tuple[Floats, Floats, FitReport]:
        network, has_numbers, options = self._network, self._has_numbers, self._options
        observed = np.flatnonzero(self._tally.shown).tolist()
        hidden = sorted(network.graph.with_ancestors(observed).difference(observed))
        families = expectation.chained_families(network)
        work = parts.map(partial(expectation.batches, network, families, observed))
        self._work = work.kept(lambda some: sum(batch.examples.bytes for batch in some))
        usual = usual_tolerance(len(self._prior) - len(self._parameters.row_starts), self._unit)
        tolerance = usual if options.tolerance is None else options.tolerance

        def climb(starts: Iterable[Floats]) -> tuple[Floats, FitReport]:
            limit = options.max_iterations
            return run_em(starts, self._improve, max_iterations=limit, tolerance=tolerance)

        start, best, order = self.start(), None, np.arange(len(self._prior))
        if has_numbers or not hidden:
            best = climb([start])
        restarts = max(options.restarts, best is None)
        if hidden and restarts:
            other = climb(self.random_starts(start, hidden, restarts))
            margin = max(CLEARLY_BETTER * self._unit, 10 * tolerance)
            if best is None or other[1].history[-1] > best[1].history[-1] + margin:
                best = other
                if has_numbers and not options.prior_weight:
                    order = _matching_order(network, other[0], hidden, self._is_free)
        assert best is not None
        vector, report = best
        counts = self._counts if self._reached is vector else self._expect(vector)[0]
        vector, counts = vector[order], counts[order]
        if has_numbers and (restored := self._with_zeros(vector, counts)) is not None:
            counts_then, log_likelihood = self._expect(restored)
            if log_likelihood > report.log_likelihood - self._unit:
                vector, counts = restored, counts_then
                report = replace(report, log_likelihood=log_likelihood)
        return vector, counts, report

    def _supports(self) -> Iterator[Support]:
        """Expected counts would overstate what is known, so only whole families count."""
        rows, whole = self._parameters.rows, self._plain + self._placed(self._tally.others)
        for v, table in enumerate(self._network.tables):
            cases = rows(whole, v).sum(axis=-1) if table.is_counted else 0.0
            prior = float(rows(self._prior, v).sum(axis=-1).max(initial=0))
            yield Support(frozen(np.array(cases)), prior)

    def _annotated(self, report: FitReport, counts: Floats) -> FitReport:
        parameters, notes = self._parameters, []
        is_free = self._is_free[parameters.row_starts]
        empty = np.flatnonzero((parameters.row_sums(counts) <= self._negligible) & is_free)
        if len(empty) > MOST_LISTED:
            notes.append(f"{len(empty):,} rows had no data; the first {MOST_LISTED:,} are listed.")
        names = self._network.names.labels
        if unseen := [names[v] for v in np.flatnonzero(self._tally.shown == 0)]:
            notes.append(f"Hidden, because no row shows them: {listing(unseen)}.")
        listed = tuple(map(parameters.describe, empty[:MOST_LISTED]))
        return replace(report, empty_rows=listed, notes=tuple(notes))

    def _expect(self, vector: Floats) -> tuple[Floats, float]:
        values = self._parameters.values(vector)
        return self.with_plain(vector, self._work.map(partial(expect, values)).total(np.add))

    def with_plain(self, vector: Floats, totals: Floats) -> tuple[Floats, float]:
        """All the counts and the log-likelihood, given what `expect` makes of the other cases."""
        values = self._parameters.values(vector)
        counts = self._plain + self._parameters.counts(vector, values, totals[:-1])
        return counts, _log_likelihood(self._plain, vector) + totals[-1]

    def _improve(self, vector: Floats) -> Improvement[Floats]:
        self._counts, log_likelihood = self._expect(vector)
        if log_likelihood == -np.inf and (self._fixed or not self._is_free.all()):
            raise DataError(expectation.IMPOSSIBLE_UNDER_FIXED)
        self._reached = vector
        better = self.estimate(self._counts)
        return Improvement(log_likelihood, better, log_prior=self.log_prior(vector))

    def log_prior(self, vector: Floats) -> float:
        """Up to a constant."""
        return _log_likelihood(self._prior, vector)

    def estimate(self, counts: Floats) -> Floats:
        """The M-step."""
        parameters = self._parameters
        free = (counts + self._prior) * self._is_free
        return parameters.estimate(free, parameters.given, self._negligible)

    def _filled(self, vector: Floats, counts: Floats) -> Floats:
        """Where a graph's row has neither data nor a prior, the estimate from fewer parents."""
        parameters = self._parameters
        is_empty = parameters.row_sums(counts + self._prior) <= self._negligible
        if self._has_numbers or not is_empty.any():
            return vector
        is_empty = parameters.spread(is_empty)
        return np.where(is_empty, self._from_fewer_parents(counts, is_empty), vector)

    def _from_fewer_parents(self, counts: Floats, is_wanted: Flags) -> Floats:
        parameters, vector = self._parameters, self._parameters.given.copy()
        is_needed = np.logical_or.reduceat(is_wanted, parameters.starts[:-1])
        for v in np.flatnonzero(is_needed).tolist():
            rows = from_fewer_parents(parameters.rows(counts, v), self._unit)
            parameters.rows(vector, v)[...] = rows
        return vector

    def start(self) -> Floats:
        """Where EM begins."""
        parameters = self._parameters
        if not self._has_numbers:
            # EM hardly moves a row that the data says little about, so its start matters.
            counts = self._plain + self._placed(self._tally.others)
            is_thin = parameters.spread(parameters.row_sums(counts) < _FEW_CASES * self._unit)
            guess = self._from_fewer_parents(counts, is_thin) + _NEVER_ZERO * parameters.uniform
            return self.estimate(counts + self._unit * guess)
        # EM never leaves a zero, and a case that the start rules out would be lost.
        has_zeros = parameters.spread(parameters.row_sums(floats(parameters.given < _NEAR_ZERO)))
        nudge = _NUDGE * ((has_zeros > 0) & self._is_free)
        start: Floats = parameters.given + nudge * (parameters.uniform - parameters.given)
        return start

    def _with_zeros(self, vector: Floats, counts: Floats) -> Floats | None:
        """The fit with the given network's zeros back, where not even one case speaks for more."""
        parameters = self._parameters
        is_unsupported = counts + self._prior < self._unit / 2
        is_moved = (parameters.given == 0) & (vector > 0) & is_unsupported & (self._prior == 0)
        if not is_moved.any():
            return None
        is_thin = parameters.spread(parameters.row_sums(counts + self._prior) < self._unit / 2)
        is_restored = is_thin & parameters.spread(parameters.row_sums(floats(is_moved)) > 0)
        kept = np.where(is_restored, parameters.given, np.where(is_moved, 0, vector))
        return parameters.estimate(kept, parameters.given)

    def random_starts(self, start: Floats, hidden: Sequence[int], count: int) -> Iterator[Floats]:
        """Copies of a start, with random rows in the free tables that involve a hidden variable."""
        parameters, children = self._parameters, self._network.graph.child_indexes
        is_drawn = parameters.of_nodes(v for own in hidden for v in (own, *children[own]))
        for attempt in range(count):
            generator = np.random.default_rng([self._options.seed or 0, attempt])
            draws = generator.standard_exponential(len(start))
            drawn = parameters.estimate(draws + 0.01, parameters.given)
            yield np.where(is_drawn & self._is_free, drawn, start)

    def _placed(self, counts: Floats) -> Floats:
        vector = np.zeros(len(self._prior))
        vector[~self._parameters.is_chained] = counts
        return vector


def _log_likelihood(counts: Floats, vector: Floats) -> float:
    counted = (counts > 0) & (vector > 0)  # Only a negligible count can have an estimate of 0.
    return float((counts[counted] * np.log(vector[counted])).sum())


def _matching_order(
    network: Network, fitted: Floats, hidden: Sequence[int], is_free: Flags
) -> Ints:
    """The entries in the order that makes hidden states most like the given network's.

    The data cannot tell which hidden state has which name, so a random start may swap them.
    """
    from scipy.optimize import linear_sum_assignment

    parameters, order = network.parameters, np.arange(len(fitted))
    for own in hidden:
        tables = (own, *network.graph.child_indexes[own])
        is_held = not is_free[parameters.of_nodes(tables)].all()
        if is_held or not set(parameters.chained).isdisjoint(tables):
            continue  # Its states are not interchangeable.
        axes = {v: network.scopes[v].index(own) for v in tables}
        given, found = (
            np.hstack([_by_state(parameters.rows(vector, v), axis) for v, axis in axes.items()])
            for vector in (parameters.given, fitted[order])
        )
        _, states = linear_sum_assignment(given @ found.T, maximize=True)
        for v, axis in axes.items():
            entries = parameters.rows(order, v)
            entries[...] = entries.take(states, axis)
    return order


def _by_state(table: Floats, axis: int) -> Floats:
    return np.moveaxis(table, axis, 0).reshape(table.shape[axis], -1)
