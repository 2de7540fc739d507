"""Gibbs sampling: chains that resample each variable, or tied block, given all the others."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from priory.core.findings import Findings, impossible, minimal_conflict
from priory.inference.exact.posterior_draws import refuse_impossible
from priory.inference.factorisation import Factorisation, Network
from priory.inference.sampling.estimate import Estimate
from priory.inference.sampling.forward import Forward, block_size
from priory.inference.sampling.gibbs_sweep import sweep
from priory.inference.sampling.gibbs_target import target
from priory.inference.sampling.log_factors import Codes, empty_codes
from priory.inference.sampling.tallies import JointCells
from priory.inference.sampling.tied_blocks import schedule
from priory.inference.sampling.uniforms import Uniforms
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import NotConverged, TooLarge
from priory.runtime.progress import progress
from priory.runtime.settings import require_memory
from priory.runtime.threads import map_threads

_STEPS_AT_ONCE = 50_000_000
BATCHES = 32
MOST_R_HAT = 1.1


class _NoStateFitsError(Exception):
    """The findings are impossible."""


class Chains:
    """What the chains of one run share. Downstream variables are drawn only if `wanted`."""

    def __init__(
        self, network: Factorisation, findings: Findings, uniforms: Uniforms, wanted: Iterable[int]
    ) -> None:
        self._findings, self._uniforms = findings, uniforms
        aim = target(network, findings, chained=True)
        if any(factor.logs.max() == -np.inf for factor in aim.factors if len(factor.scope) < 2):
            raise _NoStateFitsError
        try:
            plan = schedule(network.variables, aim.sizes, aim.free, aim.factors)
        except TooLarge:
            if not network.flat.inner:
                raise
            # Causes that cannot be drawn together may still be free to move one at a time.
            aim = target(network, findings, chained=False)
            plan = schedule(network.variables, aim.sizes, aim.free, aim.factors)
        self.schedule = plan
        self._declared = aim.sizes[: len(network.variables)]
        self._forward = None
        if isinstance(network, Network):
            below = network.graph.with_ancestors(wanted) & aim.downstream
            self._forward = Forward(network, {}, below) if below else None
        self.stretch = min(block_size(network), max(1, _STEPS_AT_ONCE // (plan.work + 1)))
        """How many sweeps share a block of uniform numbers."""
        self._writes = bool((plan.each.outputs >= 0).any())
        self.bytes_each = aim.sizes.nbytes + self._writes * plan.factors.logs.nbytes
        if len(plan.once.variables):
            run = sweep.sized(20 * len(plan.factors.logs))
            nowhere = empty_codes(self._declared, 1)
            run(plan.factors, plan.once, np.empty((1, 0)), self.start(0), nowhere, self._scratch())

    def start(self, chain: int) -> Ints:
        """Where a chain's first sweep begins. That sweep moves to a state that fits the evidence.

        Chains begin far apart, so that they disagree if they cannot move freely: with every
        variable in its first state, with every one in its last, and then at random.
        """
        sizes = self.schedule.factors.sizes
        state = (
            (sizes - 1) * chain if chain < 2 else self._uniforms.generator((chain,)).integers(sizes)
        )
        for variable, finding in self._findings.items():
            if isinstance(finding, int):
                state[variable] = finding
        return state

    def numbers(self, chain: int, block: int, sweeps: int) -> Floats:
        """A row for each sweep of a block, with a number for each variable in the order drawn."""
        return self._uniforms.block(
            (chain, block, 0), (sweeps, sum(map(len, self.schedule.blocks)))
        )

    def run(self, chain: int, sweeps: int) -> Iterator[Codes]:
        """The state after each sweep, a stretch at a time."""
        plan, state = self.schedule, self.start(chain)
        factors = plan.factors
        if self._writes:
            factors = factors._replace(logs=factors.logs.copy())
        for block, done in enumerate(range(0, sweeps, self.stretch)):
            length = min(self.stretch, sweeps - done)
            codes = empty_codes(self._declared, length)
            run = sweep.sized((plan.work + len(codes)) * length)
            if not run(
                factors,
                plan.each,
                self.numbers(chain, block, length),
                state,
                codes,
                self._scratch(),
            ):
                raise _NoStateFitsError  # Each zero lies within one block, so none would do.
            if self._forward:
                numbers = self._uniforms.split_block((chain, block, 1), self._forward.rows, length)
                self._forward.fill(numbers, codes)
            yield codes

    def _scratch(self) -> Floats:
        return np.empty((2, self.schedule.factors.sizes.max()))


def chain_lengths(n: int, chains: int) -> list[int]:
    """How many of the `n` draws each chain makes."""
    return [n // chains + (chain < n % chains) for chain in range(chains)]


def gibbs(
    network: Factorisation,
    findings: Findings,
    asked: Sequence[tuple[int, ...]],
    lengths: Sequence[int],
    burn_in: int,
    uniforms: Uniforms,
) -> list[Estimate]:
    """Count the states that chains of these lengths visit, each after its burn-in."""
    with suppress(_NoStateFitsError):
        return _count_visits(network, findings, asked, lengths, burn_in, uniforms)
    refuse_impossible(network, findings)
    conflict = minimal_conflict(findings, partial(_is_impossible, network, uniforms))
    raise impossible(network.variables, conflict)


def _is_impossible(network: Factorisation, uniforms: Uniforms, findings: Findings) -> bool:
    """Whether one sweep proves it, which it can where exact inference is out of reach."""
    try:
        next(Chains(network, findings, uniforms, ()).run(0, 1))
    except (_NoStateFitsError, TooLarge) as fault:
        return isinstance(fault, _NoStateFitsError)
    return False


def _count_visits(
    network: Factorisation,
    findings: Findings,
    asked: Sequence[tuple[int, ...]],
    lengths: Sequence[int],
    burn_in: int,
    uniforms: Uniforms,
) -> list[Estimate]:
    count, n = len(lengths), sum(lengths)
    batches = min(BATCHES, min(lengths) // 2 * 2)
    questions = JointCells(network, asked, bytes_per_cell=32 * count * batches)
    chains = Chains(network, findings, uniforms, questions.variables)
    require_memory(count * chains.bytes_each, f"Running {count:,} chains", "Run fewer.")
    edges = burn_in + np.outer(lengths, np.arange(batches + 1)) // batches
    runs = [chains.run(chain, burn_in + length) for chain, length in enumerate(lengths)]
    visits = np.zeros((count, batches, questions.cells))

    def advance(done: int, chain: int) -> None:
        codes = next(runs[chain], None)
        if codes is not None and done + codes.shape[1] > burn_in:
            own = (edges[chain] - done).clip(0, codes.shape[1])
            visits[chain] += questions.tally(codes, np.ones(codes.shape[1]), own)[..., 0]

    with progress("Sampling", burn_in + lengths[0]) as report:
        for done in range(0, burn_in + lengths[0], chains.stretch):
            report(done)
            map_threads(partial(advance, done), range(count))

    sweeps = np.diff(edges)[..., None]
    r_hats = np.maximum.reduceat(split_r_hats(visits, sweeps), questions.starts[:-1])
    if r_hats.max() > MOST_R_HAT:
        names = ", ".join(axis.name for axis in questions.axes[r_hats.argmax()])
        raise NotConverged(
            f"The Gibbs chains disagree about {names}: R-hat is {r_hats.max():.3g}, and over "
            f"{MOST_R_HAT} is not to be trusted. Use Anytime(), which needs no chain to mix."
        )
    shares = visits.sum(axis=(0, 1)) / n
    independent = shares * (1 - shares) / n
    variances = np.maximum(chain_variances(visits / sweeps), independent)
    ideal, actual = questions.totals(independent), questions.totals(variances)
    effective = n * np.divide(ideal, actual, out=np.ones_like(ideal), where=actual > 0)
    return questions.estimates(findings, n, shares, variances, effective, r_hats)


def split_r_hats(visits: Floats, sweeps: Ints) -> Floats:
    """Gelman and Rubin's ratio for being in each cell, with each chain taken as two halves."""
    chains, batches, _ = visits.shape
    counts, lengths = (
        a.reshape(2 * chains, batches // 2, -1).sum(axis=1) for a in (visits, sweeps)
    )
    shares = counts / lengths
    within = (shares * (1 - shares)).mean(axis=0)
    between = shares.var(axis=0, ddof=1)
    length = lengths.mean()
    with np.errstate(all="ignore"):
        squared = (within + between) / (within * length / (length - 1))
    return np.where(between > 0, np.sqrt(np.maximum(squared, 1)), 1.0)


def chain_variances(means: Floats) -> Floats:
    """The variance of each cell's overall mean, by Geyer's initial positive sequence.

    Deviations are from the mean of all chains, so a difference between chains counts as
    correlation that never dies out.
    """
    chains, batches, _ = means.shape
    deviations = means - means.mean(axis=(0, 1))

    def covariance(lag: int) -> Floats:
        products: Floats = np.einsum(
            "cbi,cbi->i", deviations[:, lag:], deviations[:, : batches - lag]
        )
        return products

    alone = covariance(0)
    total = alone + 2 * covariance(1)
    is_positive = np.ones(len(total), bool)
    for lag in range(2, batches, 2):
        pair = covariance(lag) + covariance(lag + 1)
        is_positive &= pair > 0
        if not is_positive.any():
            break
        total += 2 * pair * is_positive
    count = chains * batches
    variances: Floats = np.maximum(total, alone) / (count * (count - 1))
    return variances
