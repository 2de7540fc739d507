"""The samplers, as values to pass as `method=`."""

import math
from collections.abc import Sequence
from typing import Any

from priory.core.findings import Findings
from priory.core.numbers import read_count
from priory.inference.estimated import EstimatedNumber
from priory.inference.factorisation import Factorisation, Network
from priory.inference.method import CaseScorer
from priory.inference.rows import RowByRow
from priory.inference.sampling.estimate import Estimate
from priory.inference.sampling.estimating import Estimating
from priory.inference.sampling.gibbs import chain_lengths, gibbs
from priory.inference.sampling.uniforms import Uniforms, read_seed
from priory.inference.sampling.weighting import log_evidence, reject, weigh
from priory.runtime.errors import ModelError
from priory.runtime.immutable import Immutable

MOST_DRAWS = 10**12
MOST_CHAINS = 10_000
_SHORTEST_CHAIN = 4


class Sampler(Immutable, Estimating):
    """A method that makes `n` draws. With no seed, each question gets fresh ones."""

    def __init__(self, n: int = 100_000, seed: int | None = None) -> None:
        self.n = _read_size(n, "The number of draws", 1, MOST_DRAWS)
        self.seed = read_seed(seed)

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value}" for name, value in vars(self).items())
        return f"{type(self).__name__}({settings})"

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(repr(self))

    def case_scorer(
        self, network: Factorisation, observed: Sequence[int], targets: Sequence[int]
    ) -> CaseScorer:
        """`n` draws for each different row."""

        def answer(findings: Findings, rows: int) -> tuple[list[Estimate], float]:
            posteriors = self.posteriors(network, findings, list(zip(targets))) if targets else []
            return posteriors, self._row_log_likelihood(network, findings)

        return RowByRow(network, observed, targets, answer, has_errors=True)

    def _row_log_likelihood(self, network: Factorisation, findings: Findings) -> float:
        return EstimatedNumber(math.nan, math.nan)

    def _directed(self, network: Factorisation) -> Network:
        if not isinstance(network, Network):
            raise ModelError(
                f"{type(self).__name__} draws each variable from its parents, and a Markov "
                "network has none. Use Gibbs or Anytime."
            )
        return network


class Rejection(Sampler):
    """Draw `n` cases from the prior, and keep those that agree with the evidence.

    A `seed` makes the estimate repeatable.
    """

    def posteriors(
        self, network: Factorisation, findings: Findings, questions: Sequence[tuple[int, ...]]
    ) -> list[Estimate]:
        """An `Estimate` for each question, all from the same draws."""
        return reject(self._directed(network), findings, questions, self.n, Uniforms(self.seed))


class LikelihoodWeighting(Sampler):
    """Draw `n` cases with the evidence held fixed, each weighted by how well it explains that.

    A `seed` makes the estimate repeatable.
    """

    def posteriors(
        self, network: Factorisation, findings: Findings, questions: Sequence[tuple[int, ...]]
    ) -> list[Estimate]:
        """An `Estimate` for each question, all from the same draws."""
        return weigh(self._directed(network), findings, questions, self.n, Uniforms(self.seed))

    def log_total(self, network: Factorisation, findings: Findings) -> float:
        """The logarithm of the mean weight."""
        return log_evidence(self._directed(network), findings, self.n, Uniforms(self.seed))

    _row_log_likelihood = log_total


class Gibbs(Sampler):
    """Resample each variable in turn, given its Markov blanket; tied variables go together.

    Args:
        n: How many draws in all, one after each sweep.
        burn_in: The sweeps at the start of each chain that do not count: by default a tenth of its
            share, and at least 100.
        chains: How many chains share the draws. They begin far apart, and must come to agree.
        seed: Makes the estimate repeatable.
    """

    def __init__(
        self, n: int = 100_000, burn_in: int | None = None, chains: int = 4, seed: int | None = None
    ) -> None:
        super().__init__(n, seed)
        self.chains = _read_size(chains, "The number of chains", 1, MOST_CHAINS)
        if burn_in is None:
            burn_in = max(100, self.n // self.chains // 10)
        self.burn_in = _read_size(burn_in, "The burn-in", 0, MOST_DRAWS)

    def posteriors(
        self, network: Factorisation, findings: Findings, questions: Sequence[tuple[int, ...]]
    ) -> list[Estimate]:
        """An `Estimate` for each question, all from the same chains."""
        if self.n < _SHORTEST_CHAIN * self.chains:
            raise ModelError(
                f"Each chain needs at least {_SHORTEST_CHAIN} draws to be checked. "
                f"Raise n to {_SHORTEST_CHAIN * self.chains:,} or more, or run fewer chains."
            )
        lengths = chain_lengths(self.n, self.chains)
        return gibbs(network, findings, questions, lengths, self.burn_in, Uniforms(self.seed))


def _read_size(value: object, what: str, least: int, most: int) -> int:
    count = read_count(value, what, least)
    if count > most:
        raise ModelError(f"{what} can be at most {most:,}.")
    return count
