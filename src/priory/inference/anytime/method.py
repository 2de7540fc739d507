"""The anytime method, as a value to pass to `using` or as `method=`."""

import math
import warnings
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from priory.core.distribution import Distribution
from priory.core.findings import Findings
from priory.core.numbers import floats, read_number
from priory.inference.anytime.budget import Allowance
from priory.inference.estimated import EstimatedNumber, log_ratio
from priory.inference.exact.automatic import EXACT
from priory.inference.factorisation import Factorisation, Network
from priory.inference.method import CaseScorer
from priory.inference.rows import RowByRow
from priory.inference.sampling.draws import read_sample_size
from priory.inference.sampling.estimate import Estimate
from priory.inference.sampling.estimating import Estimating, mutual_information, withdrawn
from priory.inference.sampling.uniforms import Uniforms, read_seed
from priory.runtime.arrays import Floats, Ints, Numbers
from priory.runtime.errors import ImpossibleEvidence, ModelError, TooLarge
from priory.runtime.settings import hurried
from priory.runtime.threads import spans
from priory.runtime.wording import format_count

if TYPE_CHECKING:
    from priory.inference.anytime.pool import Pool
    from priory.inference.exact.cost import Cost

R = TypeVar("R")

_EXACT_SHARE = 0.6  # Of the time, since the planner's estimate of it is rough.
_PARTITION_SHARE = 0.25
_LEAST_SECONDS_A_PART = 0.5
_LONGEST = 1e7

_POOLS: "WeakKeyDictionary[Factorisation, dict[bool, tuple[Hashable, Pool]]]" = WeakKeyDictionary()
"""For each model, the latest draws with findings and the latest without."""


@dataclass(frozen=True)
class Anytime(Estimating):
    """Exact where that is quick enough; otherwise an estimate with errors and bounds.

    The draws behind one estimate serve the next questions on the same findings.

    Args:
        seconds: About how long one question may take.
        seed: Repeats an estimate only to within its error, as the clock sets the number of draws.
    """

    seconds: float = 10
    seed: int | None = None

    def __post_init__(self) -> None:
        seconds = float(read_number(self.seconds, "The number of seconds"))
        if not 0 < seconds <= _LONGEST:
            raise ModelError(
                f"Anytime takes over 0 and up to {_LONGEST:,.0f} seconds, not {seconds:g}."
            )
        object.__setattr__(self, "seconds", seconds)
        object.__setattr__(self, "seed", read_seed(self.seed))

    def posteriors(
        self, network: Factorisation, findings: Findings, questions: Sequence[tuple[int, ...]]
    ) -> list[Estimate]:
        """An `Estimate` for each question. An exact one has errors of 0."""
        return self._answer(
            lambda: [*map(Estimate.exact, EXACT.posteriors(network, findings, questions))],
            lambda budget: self._pool(network, findings, budget, questions).posteriors(questions),
        )

    def marginals(self, network: Factorisation, findings: Findings) -> Sequence[Estimate]:
        """Every variable's posterior."""
        each = list(zip(range(len(network.variables))))
        return self._answer(
            lambda: [*map(Estimate.exact, EXACT.marginals(network, findings))],
            lambda budget: self._pool(network, findings, budget).posteriors(each),
        )

    def conditional(self, network: Factorisation, findings: Findings, family: list[int]) -> Numbers:
        """Only if it is exact."""
        return self._answer(
            lambda: EXACT.conditional(network, findings, family),
            lambda _: Estimating.conditional(self, network, findings, family),
        )

    def event_probability(
        self, network: Factorisation, findings: Findings, events: Sequence[Findings]
    ) -> EstimatedNumber:
        """The share of the draws in which an event holds, unless it is exact."""
        return self._answer(
            lambda: EstimatedNumber.of(EXACT.event_probability(network, findings, events)),
            lambda budget: self._pool(network, findings, budget).event_probability(events),
        )

    def log_total(self, network: Factorisation, findings: Findings) -> EstimatedNumber:
        """With an upper bound that is certain, and a lower one that fails once in a million."""
        with suppress(ImpossibleEvidence):
            return self._answer(
                lambda: EstimatedNumber.of(EXACT.log_total(network, findings)),
                lambda budget: self._pool(network, findings, budget).log_total(),
            )
        return EstimatedNumber.of(-math.inf)

    def log_partition(self, network: Factorisation) -> float:
        """In a part of the time, since it is only ever a part of a question."""
        if isinstance(network, Network):
            return 0.0
        part = replace(self, seconds=self.seconds * _PARTITION_SHARE)
        return part._answer(
            lambda: EXACT.log_partition(network),
            lambda budget: part._pool(network, {}, budget).log_total(),
        )

    def likeliest(
        self, network: Factorisation, findings: Findings, targets: list[int] | None
    ) -> tuple[Ints, float]:
        """The best found. The upper bound on its total holds for every other state too."""

        def search(budget: Allowance) -> tuple[Ints, float]:
            from priory.inference.anytime.maximising import likeliest

            if targets is None:
                return likeliest(network, findings, budget, Uniforms(self.seed))
            pool, states = self._pool(network, findings, budget), np.zeros_like(network.flat.sizes)
            states[targets] = pool.commonest(targets)
            share = pool.event_probability([{v: int(states[v]) for v in targets}])
            total = pool.log_total()
            error = math.hypot(total.standard_error, share.standard_error / share)
            bounds = (-math.inf, total.bounds[1])
            return states, EstimatedNumber(total + math.log(share), error, bounds)

        return self._answer(lambda: EXACT.likeliest(network, findings, targets), search)

    def draws(
        self, network: Factorisation, findings: Findings, n: int, seed: int | None
    ) -> NDArray[Any]:
        """Exact draws or, with a warning, draws from the pool."""
        n, seed = read_sample_size(network, n), self.seed if seed is None else read_seed(seed)

        def resample(budget: Allowance) -> NDArray[Any]:
            pool = self._pool(network, findings, budget)
            warnings.warn(
                "These draws are approximate, and not independent: together they are worth at most "
                f"about {format_count(pool.effective_samples)} exact ones.",
                stacklevel=5,
            )
            return pool.sample(n, Uniforms(seed))

        return self._answer(lambda: EXACT.draws(network, findings, n, seed), resample)

    def case_scorer(
        self, network: Factorisation, observed: Sequence[int], targets: Sequence[int]
    ) -> CaseScorer:
        """One exact plan if it is quick. Otherwise the different rows share the time."""
        from priory.inference.exact.batch import RowScorer

        with suppress(TooLarge), hurried(_EXACT_SHARE * self.seconds):
            scorer = RowScorer(network, observed, targets)
            if scorer.seconds_a_row < self.seconds / 100:
                return scorer.score

        def answer(findings: Findings, rows: int) -> tuple[list[Estimate], float]:
            part = self._shared_by(rows)
            posteriors = part.posteriors(network, findings, list(zip(targets))) if targets else []
            if not findings:
                return posteriors, 0.0
            log_total = part.log_total(network, findings)
            return posteriors, log_ratio(log_total, self.log_partition(network), 0.0)

        return RowByRow(network, observed, targets, answer, has_errors=True)

    def information(
        self, network: Factorisation, findings: Findings, target: int, now: Sequence[Distribution]
    ) -> Floats:
        """Exact if the marginals were."""
        if Estimate.exact(now[target]).is_exact:
            return EXACT.information(network, findings, target, now)
        pool = self._pool(network, findings, Allowance(self.seconds))
        pairs = [(target, v) for v in range(len(network.variables)) if v != target]
        bits = [mutual_information(pool.posteriors(pairs[some])) for some in spans(len(pairs), 64)]
        return np.insert(np.concatenate([[], *bits]), target, 0)

    def withdrawals(
        self, network: Factorisation, findings: Findings, target: int, state: int
    ) -> tuple[float, Floats]:
        """Exact in one run, or else by a question for each finding, which share the time."""
        from priory.inference.exact.derivatives import withdrawals
        from priory.inference.exact.engine import engine_of

        return self._answer(
            lambda: withdrawals(engine_of(network), findings, target, state),
            lambda _: withdrawn(
                self._shared_by(len(findings) + 1), network, findings, target, state
            ),
        )

    def slopes(
        self, network: Network, findings: Findings, target: int, state: int
    ) -> tuple[float, Floats]:
        """These are only ever exact."""
        return EXACT.slopes(network, findings, target, state)

    def cost(self, network: Factorisation, findings: Findings, targets: list[int] | None) -> "Cost":
        """That of the exact answer."""
        return EXACT.cost(network, findings, targets)

    def _answer(self, exactly: Callable[[], R], roughly: Callable[[Allowance], R]) -> R:
        budget = Allowance(self.seconds)
        with suppress(TooLarge), hurried(_EXACT_SHARE * self.seconds):
            return exactly()
        budget.reserve(0.5)
        return roughly(budget)

    def _shared_by(self, parts: int) -> "Anytime":
        least = min(self.seconds, _LEAST_SECONDS_A_PART)
        return replace(self, seconds=max(self.seconds / parts, least))

    def _pool(
        self,
        network: Factorisation,
        findings: Findings,
        budget: Allowance,
        questions: Sequence[tuple[int, ...]] = (),
    ) -> "Pool":
        from priory.inference.anytime.pool import Pool
        from priory.inference.anytime.summing import fill_pool

        if questions:
            Pool.cells(network, questions)  # Refuse too large an answer before drawing for it.
        weights = {v: f if isinstance(f, int) else floats(f).tobytes() for v, f in findings.items()}
        key, pools = (self.seed, frozenset(weights.items())), _POOLS.setdefault(network, {})
        known = pools.get(bool(findings))
        if known is None or known[0] != key or known[1].seconds < budget.seconds:
            pools.pop(bool(findings), None)
            known = key, fill_pool(network, findings, budget, Uniforms(self.seed))
            pools[bool(findings)] = known
        return known[1]
