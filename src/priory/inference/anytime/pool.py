"""Independent runs of a sampler, kept in bounded memory, and the answers that they give."""

import math
import weakref
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from priory.core.findings import Findings
from priory.inference.anytime.barren import Barren
from priory.inference.anytime.budget import Allowance
from priory.inference.anytime.population import Population, log_mean, resampled
from priory.inference.estimated import EstimatedNumber
from priory.inference.factorisation import Factorisation, Network
from priory.inference.sampling.estimate import Estimate
from priory.inference.sampling.estimating import event_chances
from priory.inference.sampling.forward import Forward
from priory.inference.sampling.log_factors import Codes, empty_codes
from priory.inference.sampling.tallies import JointCells
from priory.inference.sampling.uniforms import Uniforms, split_uniforms
from priory.runtime.arrays import Floats

GROUPS = 32
_MOST_KEPT = 4096
_LEAST_KEPT = 16
_RISK = 1e-6  # Of a lower bound that is above the truth.
_ROUNDING = 1e-10
_MERGES = (1, 2, 4, 8, 16)
_DRAWS_AT_ONCE = 4096


class Pool:
    """Runs are dealt to groups in turn. A group keeps its total weight and a few fair draws.

    Draws within a run share ancestors, so every error comes from the spread between groups.
    """

    def __init__(
        self,
        network: Factorisation,
        findings: Findings,
        fixed: dict[int, int],
        barren: Sequence[Barren],
        budget: Allowance,
    ) -> None:
        self._network = weakref.proxy(network)  # A pool is kept only as long as its model is.
        self._findings, self._fixed, self._last = findings, fixed, barren
        self._sizes = network.flat.sizes[: len(network.variables)]
        each = empty_codes(self._sizes, GROUPS).nbytes
        self._kept = int(min(max(0.4 * budget.bytes // each, _LEAST_KEPT), _MOST_KEPT))
        self._codes = self._blank(GROUPS * self._kept)
        self._log_sums, self._runs = np.full(GROUPS, -np.inf), np.zeros(GROUPS, np.int64)
        self.seconds, self.runs, self.draws = budget.seconds, 0, 0
        self.log_upper_bound = math.inf
        self._barren = None
        if isinstance(network, Network):
            rest = set(range(len(self._sizes))) - network.graph.with_ancestors(findings)
            self._barren = Forward(network, {}, rest) if rest else None

    @staticmethod
    def cells(network: Factorisation, questions: Sequence[tuple[int, ...]]) -> JointCells:
        """The cells of these questions, if there is room for each group's count of them."""
        return JointCells(network, questions, bytes_per_cell=24 * GROUPS)

    @property
    def is_empty(self) -> bool:
        """Whether no draw has any weight."""
        return bool(self._log_sums.max() == -np.inf)

    def add(self, run: Population, generator: "np.random.Generator") -> None:
        """Take in a run, whose draws replace a group's own in proportion to its weight."""
        group, log_total = self.runs % GROUPS, run.log_total
        self.runs, self.draws = self.runs + 1, self.draws + len(run.log_weights)
        self._runs[group] += 1
        if log_total == -math.inf:
            return
        self._log_sums[group] = np.logaddexp(self._log_sums[group], log_total)
        share = math.exp(log_total - self._log_sums[group])
        slots = group * self._kept + np.flatnonzero(generator.random(self._kept) < share)
        is_declared = run.variables < len(self._sizes)
        codes = self._blank(len(slots))
        picked = resampled(run.log_weights, len(slots), generator)
        codes[run.variables[is_declared]] = run.codes.take(picked, axis=1)[is_declared]
        self._codes[:, slots] = self._completed(codes, generator)

    def log_total(self) -> EstimatedNumber:
        """The logarithm of the product's sum, with its bounds."""
        sums, runs = self._log_sums[self._runs > 0], self._runs[self._runs > 0]
        value = log_mean(sums) - math.log(runs.mean())
        ratios = np.exp(sums - np.log(runs) - value)
        error = float(ratios.std(ddof=1)) / math.sqrt(len(runs)) * self._caution
        # By Markov's inequality, k independent estimates are all c times too large at most once
        # in c^k tries (Gogate, Bidyuk and Dechter, 2007).
        low, high = -math.inf, self.log_upper_bound
        for k in (k for k in _MERGES if k <= len(runs)):
            least = min(log_mean(sums[i::k]) - math.log(runs[i::k].mean()) for i in range(k))
            low = max(low, least + math.log(_RISK / len(_MERGES)) / k)
        if ratios.max() > 0.5 * len(runs):  # One group outweighs the rest, so more may be unseen.
            error = max(error, float(np.log(ratios[ratios > 0]).std()))
        if error < _ROUNDING and abs(high - value) < _ROUNDING:  # No bucket was split.
            return EstimatedNumber.of(high)
        return EstimatedNumber(min(value, high), error, (min(low, high), high))

    def posteriors(self, questions: Sequence[tuple[int, ...]]) -> list[Estimate]:
        """For each question, the joint distribution of the variables at those positions."""
        cells, shares, variances = self._tally(questions)
        ideal, actual = cells.totals(shares * (1 - shares)), cells.totals(variances)
        own = np.divide(ideal, actual, out=np.full(len(ideal), np.inf), where=actual > 1e-20)
        effective = np.clip(own, 1, self.effective_samples)
        return cells.estimates(self._findings, self.draws, shares, variances, effective)

    def event_probability(self, events: Sequence[Findings]) -> EstimatedNumber:
        """The probability that at least one of the events holds."""
        chances = event_chances(self._network.variables, self._findings, events, self._codes)
        by_group = np.broadcast_to(chances, self._codes.shape[1]).reshape(GROUPS, -1)
        (share,), (variance,) = self._combined(by_group.mean(axis=1, keepdims=True))
        error = math.sqrt(min(variance + 1 / (self.effective_samples + 1) ** 2, 0.25))
        return EstimatedNumber(min(share, 1.0), error, (0.0, 1.0))

    def commonest(self, targets: list[int]) -> Codes:
        """The joint state of these variables that has the most weight."""
        states, places = np.unique(self._codes[targets].T, axis=0, return_inverse=True)
        best: Codes = states[np.bincount(places.ravel(), self._weights.repeat(self._kept)).argmax()]
        return best

    def sample(self, n: int, uniforms: Uniforms) -> Codes:
        """So many of the draws, by their weights, with all below the findings drawn afresh."""
        generator = uniforms.generator()
        groups = generator.choice(GROUPS, n, p=self._weights)
        columns = groups * self._kept + generator.integers(self._kept, size=n)
        return self._completed(self._codes.take(columns, axis=1), generator)

    @cached_property
    def effective_samples(self) -> float:
        """What the draws are worth, over all the variables together."""
        _, shares, variances = self._tally(list(zip(range(len(self._sizes)))))
        groups = 1 / (self._weights**2).sum()
        ideal, actual = (shares * (1 - shares)).sum(), variances.sum()
        most = min(self.draws, groups * self._kept, groups**4)
        return float(max(1, min(most, ideal / actual if actual > 1e-20 else most)))

    @property
    def _weights(self) -> Floats:
        weights: Floats = np.exp(self._log_sums - self._log_sums.max())
        return weights / float(weights.sum())

    @property
    def _caution(self) -> float:
        """About the ratio of Student's quantile to the normal one, for the groups that count."""
        return 1 + 1.5 / max(1 / float((self._weights**2).sum()) - 1, 0.5)

    def _tally(self, questions: Sequence[tuple[int, ...]]) -> tuple[JointCells, Floats, Floats]:
        cells = self.cells(self._network, questions)
        by_group = np.empty((GROUPS, cells.cells))
        weights = np.full(self._kept, 1 / self._kept)
        for group, codes in enumerate(np.split(self._codes, GROUPS, axis=1)):
            by_group[group] = cells.tally(np.ascontiguousarray(codes), weights)[0, :, 0]
        shares, variances = self._combined(by_group)
        return cells, shares / cells.spread(cells.totals(shares)), variances

    def _combined(self, by_group: Floats) -> tuple[Floats, Floats]:
        """The weighted mean of each column, and its variance by leaving out a group at a time."""
        weights = self._weights
        means = weights @ by_group
        pulls = weights / np.maximum(1 - weights, 1e-12)
        return means, pulls**2 @ (by_group - means) ** 2 * self._caution**2

    def _blank(self, count: int) -> Codes:
        codes = empty_codes(self._sizes, count)
        codes[:] = np.array([self._fixed.get(v, 0) for v in range(len(codes))])[:, None]
        return codes

    def _completed(self, codes: Codes, generator: "np.random.Generator") -> Codes:
        """Draw what leads to no finding from its own table."""
        for variable in self._last:
            variable.draw(codes, generator)
        if self._barren:
            for first in range(0, codes.shape[1], _DRAWS_AT_ONCE):
                count = min(_DRAWS_AT_ONCE, codes.shape[1] - first)
                self._barren.fill(split_uniforms(generator, self._barren.rows, count), codes, first)
        return codes
