"""Many cases at once, each with its own blanks.

A case is tried with every combination of states for its blank discrete parents. The discrete
engine and the Gaussian kernel each score those, and the case is their weighted sum.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from priory.core.findings import Findings
from priory.inference.continuous.posterior import MixedPosterior
from priory.inference.continuous.system import NO_PAIRS, NO_VARIABLES, CaseMoments, regressions_of
from priory.inference.exact.batch import RowScorer
from priory.inference.factorisation import Network
from priory.runtime.arrays import Flags, Floats, Ints, starts
from priory.runtime.threads import map_threads

Codes = NDArray[Any]
Columns = Floats | Sequence[Floats]

_MOST_TRIALS = 2048  # For a case with more, the engine's own plan is quicker than trying them.
_CELLS_A_JOB = 1 << 18
_WORTH_SHARING = 6


class Trials(NamedTuple):
    """Some cases, each repeated for every combination of its blank discrete parents."""

    rows: Ints | slice
    """Which of the cases they are."""
    counts: Ints | None
    """How many trials each has, unless each has one."""
    codes: Codes
    solved: CaseMoments
    posteriors: Floats
    """The discrete targets' states by trials."""
    weights: Floats
    """Each trial's probability given its case, which is 0 if that is impossible."""
    log_likelihoods: Floats

    def by_case(self, by_trial: Floats) -> Floats:
        """Each case's mean of something, along the last axis."""
        if self.counts is None:
            return by_trial
        terms = np.where(self.weights > 0, by_trial, 0) * self.weights
        return np.add.reduceat(terms, starts(self.counts)[:-1], axis=-1)

    def by_trial(self, by_case: NDArray[Any]) -> NDArray[Any]:
        """Each case's value for each of its trials, along the last axis."""
        return by_case if self.counts is None else np.repeat(by_case, self.counts, axis=-1)


class CaseSolver:
    """Conditions a network on cases. `codes` and `numbers` have a row for each of the `observed`
    variables of their kind, in that order."""

    def __init__(self, network: Network, observed: Sequence[int], targets: Sequence[int]) -> None:
        self._network = network
        regressions = regressions_of(network)
        places = regressions.discrete_place
        self._discrete = [v for v in observed if v in places]
        self._continuous = [v for v in observed if v not in places]
        members = regressions.with_ancestors([*observed, *targets])
        self.system = regressions.system(members) if members else None
        switches = self.system.switches if self.system else []
        self.coded = list(dict.fromkeys([*self._discrete, *switches]))
        """The variables of a trial's codes."""
        row_of = {v: row for row, v in enumerate(self.coded)}
        self._switch_rows = [row_of[v] for v in switches]
        self._sizes = [regressions.sizes[v] for v in switches]
        self.scored = [v for v in targets if v in places and v not in switches]
        """The discrete targets that no trial fixes."""
        self._scorer = None
        if (part := network.discrete_part) and (self.coded or self.scored):
            coded, scored = ([places[v] for v in own] for own in (self.coded, self.scored))
            self._scorer = RowScorer(part, coded, scored)
        self._rows = self.system.places(self._continuous) if self.system else NO_VARIABLES
        self._width = len(self.system.variables) if self.system else 0
        self._hidden = np.setdiff1d(np.arange(self._width), self._rows, True)

    def split(self, codes: Codes, count: int, extra: int = 0) -> tuple[list[Ints | slice], Ints]:
        """The cases in jobs of bounded size, and those that have too many trials for any."""
        size = _CELLS_A_JOB // (self._width + len(self.coded) + extra + 4) + 16
        trials = self._trial_counts(self._all_codes(codes))
        if trials is None:
            return [slice(at, min(at + size, count)) for at in range(0, count, size)], NO_VARIABLES
        rows = np.flatnonzero(trials <= _MOST_TRIALS)
        jobs = np.split(rows, np.flatnonzero(np.diff(np.cumsum(trials[rows]) // size)) + 1)
        return [job for job in jobs if len(job)], np.flatnonzero(trials > _MOST_TRIALS)

    def try_cases(
        self,
        codes: Codes,
        numbers: Columns,
        rows: Ints | slice,
        wanted: Ints = NO_VARIABLES,
        pairs: Ints = NO_PAIRS,
    ) -> Trials:
        """The trials of one job, with the moments at these places of the system."""
        own = self._all_codes(codes[:, rows])
        filled = np.empty((self._width, own.shape[1]))
        filled[self._hidden] = np.nan
        for row, column in zip(self._rows.tolist(), numbers, strict=True):
            filled[row] = column[rows]
        counts = None if (trials := self._trial_counts(own)) is None else trials.astype(np.int64)
        if counts is not None:
            own, filled = np.repeat(own, counts, axis=1), np.repeat(filled, counts, axis=1)
            left = np.arange(own.shape[1]) - np.repeat(starts(counts)[:-1], counts)
            for row, size in zip(self._switch_rows, self._sizes, strict=True):
                blank = np.flatnonzero(own[row] < 0)
                left[blank], own[row, blank] = np.divmod(left[blank], size)
        solved = self._solve(own[self._switch_rows], filled, wanted, pairs)
        posteriors, logs = np.empty((0, own.shape[1])), solved.log_likelihoods
        if self._scorer:
            posteriors, discrete_logs = self._scorer.score(own)
            logs = logs + discrete_logs
        return Trials(rows, counts, own, solved, posteriors, *_weigh(logs, solved, counts))

    def findings(self, codes: Codes, numbers: Columns, row: int) -> Findings:
        """One case."""
        states = zip(self._discrete, codes[:, row].tolist(), strict=True)
        values = zip(self._continuous, [column[row] for column in numbers], strict=True)
        return {v: state for v, state in states if state >= 0} | {
            v: np.array([value]) for v, value in values if value == value
        }

    def _all_codes(self, codes: Codes) -> Ints:
        own = np.full((len(self.coded), codes.shape[1]), -1)
        own[: len(codes)] = codes
        return own

    def _trial_counts(self, codes: Ints) -> Floats | None:
        is_blank: Flags = codes[self._switch_rows] < 0
        if not is_blank.any():
            return None
        with np.errstate(over="ignore"):
            counts: Floats = np.where(is_blank, np.c_[self._sizes], 1.0).prod(axis=0)
        return counts

    def _solve(self, codes: Ints, numbers: Floats, wanted: Ints, pairs: Ints) -> CaseMoments:
        count = codes.shape[1]
        if self.system is None:
            return CaseMoments(np.zeros(count), np.zeros(count), *np.empty((2, 0, count)))
        if not count or np.isnan(numbers[:, :64]).all(axis=1).sum() < _WORTH_SHARING:
            return self.system.solve(codes, numbers, wanted, pairs)
        # Neighbours with the same blanks and codes share a factorisation, so bring them together.
        pattern = np.vstack([np.isnan(numbers), codes])
        order = np.argsort(np.sqrt(np.arange(len(pattern)) + np.pi) @ pattern)
        solved = self.system.solve(codes.take(order, 1), numbers.take(order, 1), wanted, pairs)
        return CaseMoments._make(each.take(np.argsort(order), -1) for each in solved)


def _weigh(logs: Floats, solved: CaseMoments, counts: Ints | None) -> tuple[Floats, Floats]:
    """Each trial's share of its case, and each case's log-likelihood."""
    logs = np.where(np.isnan(logs), -np.inf, logs)  # A number so wild that sums overflowed.
    if counts is None:
        return (logs > -np.inf).astype(np.float64), logs
    firsts = starts(counts)[:-1]
    if solved.certainties.any():  # A probability outweighs any density.
        certainties = np.where(logs > -np.inf, solved.certainties, -1)
        most = np.repeat(np.maximum.reduceat(certainties, firsts), counts)
        logs = np.where(certainties == most, logs, -np.inf)
    tops = np.maximum.reduceat(logs, firsts)
    weights = np.exp(logs - np.repeat(np.where(tops > -np.inf, tops, 0), counts))
    totals = np.maximum(np.add.reduceat(weights, firsts), 1)
    weights /= np.repeat(totals, counts)
    # What is possible is never given a probability of 0.
    weights[(weights < 1e-300) & (logs > -np.inf)] = 1e-300
    return weights, tops + np.log(totals)


class MixedScorer:
    """For each case: a discrete target's probabilities, a continuous one's mean and deviation."""

    def __init__(self, network: Network, observed: Sequence[int], targets: Sequence[int]) -> None:
        self._network, self._targets = network, targets
        self._solver = solver = CaseSolver(network, observed, targets)
        variables = network.variables
        self._continuous = [v for v in targets if variables[v].is_continuous]
        self._wanted = solver.system.places(self._continuous) if solver.system else NO_VARIABLES
        self._pairs = np.column_stack([self._wanted, self._wanted])
        self._sizes = [2 if variables[v].is_continuous else len(variables[v]) for v in targets]

    def score(self, codes: Codes, numbers: Columns) -> tuple[Floats, Floats]:
        """Those by cases, and the log-likelihoods. An impossible case gets NaN and -inf."""
        count = codes.shape[1]
        answers, log_likelihoods = np.empty((sum(self._sizes), count)), np.empty(count)

        def score_job(rows: Ints | slice) -> None:
            trials = self._solver.try_cases(codes, numbers, rows, self._wanted, self._pairs)
            log_likelihoods[rows] = trials.log_likelihoods
            for row, answer in enumerate(self._answers(trials)):
                answers[row, rows] = answer

        jobs, singles = self._solver.split(codes, count, len(answers))
        map_threads(score_job, jobs)
        for row in singles.tolist():
            findings = self._solver.findings(codes, numbers, row)
            posterior = MixedPosterior(self._network, findings, self._continuous)
            log_likelihoods[row] = posterior.log_total
            if posterior.log_total > -np.inf and self._targets:
                answers[:, row] = np.hstack(
                    [posterior.marginal(v)._summary() for v in self._targets]
                )
        answers[:, log_likelihoods == -np.inf] = np.nan
        return answers, log_likelihoods

    def _answers(self, trials: Trials) -> Iterator[Floats]:
        means = trials.by_case(trials.solved.means)
        spreads = trials.solved.covariances
        if trials.counts is not None:
            spreads = spreads + (trials.solved.means - trials.by_trial(means)) ** 2
        moments = zip(means, np.sqrt(trials.by_case(spreads)), strict=True)
        scored = iter(trials.by_case(trials.posteriors))
        for v, size in zip(self._targets, self._sizes, strict=True):
            if self._network.variables[v].is_continuous:
                yield from next(moments)
                continue
            if v in self._solver.scored:
                shares = np.array([next(scored) for _ in range(size)])
            else:
                states = trials.codes[self._solver.coded.index(v)]
                shares = trials.by_case((states == np.arange(size)[:, None]).astype(np.float64))
            is_open = np.count_nonzero(shares, axis=0) > 1
            yield from np.minimum(shares, np.where(is_open, np.nextafter(1, 0), 1))
