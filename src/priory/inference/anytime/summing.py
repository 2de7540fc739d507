"""Choosing the sampler that suits a posterior, and running it for the time that there is."""

import math
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from priory.core.findings import Findings, impossible, minimal_conflict
from priory.inference.anytime.barren import without_barren
from priory.inference.anytime.budget import Allowance
from priory.inference.anytime.guided import guided_draws
from priory.inference.anytime.minibuckets import MiniBuckets
from priory.inference.anytime.pool import Pool
from priory.inference.anytime.population import Population
from priory.inference.anytime.product import Product, product_of
from priory.inference.anytime.regions import elimination_order
from priory.inference.anytime.tangents import relaxed
from priory.inference.anytime.tempering import Tempering
from priory.inference.factorisation import Factorisation, Network
from priory.inference.sampling.forward import Forward
from priory.inference.sampling.uniforms import Uniforms, split_uniforms
from priory.runtime.errors import ImpossibleEvidence, NotConverged
from priory.runtime.progress import progress
from priory.runtime.settings import hurried, thread_count
from priory.runtime.threads import map_threads

_PASSES = (4, 40)
_PILOT_DRAWS, _PILOT_RUNS = 128, 4
_GOOD_SPREAD = 1.0  # Of the logarithms of the pilot runs' totals.
_NO_SPREAD = 1e-9
_LIKELY = 0.02
_DRAWS = (64, 16_384)
_RUNS = (8, 48, 1024)  # The fewest, those aimed at, and enough.


class _Candidate(NamedTuple):
    """A sampler, and how it did in a few small runs."""

    draw: Callable[[int, "np.random.Generator"], Population]
    draw_bytes: int
    share_a_draw: float
    """Of the time."""
    log_totals: list[float]

    @property
    def spread(self) -> float:
        return float(np.std(self.log_totals)) if min(self.log_totals) > -math.inf else math.inf

    @property
    def merit(self) -> float:
        """The totals are unbiased, so the lower their logarithms, the more they vary."""
        return float(np.mean(np.maximum(self.log_totals, -1e300))) - min(self.spread, 1e300)

    @property
    def effort(self) -> float:
        """The share of the time that one effective draw takes."""
        return self.share_a_draw * (1 + _PILOT_DRAWS * self.spread**2)


def fill_pool(
    network: Factorisation, findings: Findings, budget: Allowance, uniforms: Uniforms
) -> Pool:
    """Draws from the posterior, with bounds on its total."""
    product = product_of(network, findings, chained=False)
    product, barren = (product, []) if isinstance(network, Network) else without_barren(product)
    pool = Pool(network, findings, product.fixed, barren, budget)
    weights = [np.max(f) for f in findings.values() if not isinstance(f, int)]
    log_ceiling = sum(math.log(weight or 1) for weight in weights)
    if isinstance(network, Network):
        pool.log_upper_bound = log_ceiling

    def bounded(own: Product, until: float, order: list[int] | None = None) -> MiniBuckets:
        if order is None:
            with hurried(budget.seconds / 4):
                order = elimination_order(own)
        buckets, log_bound = _tightened(own, order, budget, until)
        pool.log_upper_bound = min(pool.log_upper_bound, log_bound)
        if log_bound == -math.inf:
            raise contradiction(network, findings, budget)
        return buckets

    def guided(is_downward: bool = False) -> _Candidate | None:
        if is_downward and not isinstance(network, Network):
            return None
        chained = product_of(network, findings, chained=True) if product.shown else product
        # Drawn parents first, a draw meets no zero but those of the findings.
        upward = network.flat.order[::-1]
        order = upward[np.isin(upward, chained.free)].tolist() if is_downward else None
        buckets = bounded(chained, budget.left - (0.1 if is_downward else 0.3), order)
        draw_bytes = 2 * len(chained.free) + 8 * (24 + int(chained.sizes.max()))
        return _pilot(partial(guided_draws, buckets), draw_bytes, budget, uniforms)

    def tempered() -> _Candidate | None:
        tempering = Tempering(product)
        tempering.log_products(np.zeros((len(product.free), _PILOT_DRAWS), np.int8))  # It compiles.
        until = budget.left - max(0.1, 0.3 * bool(product.shown))
        if not tempering.schedule(_PILOT_DRAWS, uniforms.generator(), lambda: budget.left < until):
            return None
        return _pilot(tempering.draws, 3 * len(product.free) + 64, budget, uniforms)

    with progress("Estimating", 1.0) as report:
        if product.shown:
            bounded(relaxed(product, maximises=False), budget.left - 0.1)
            budget.reserve(0.7)
        candidates: list[_Candidate] = []
        downward = partial(guided, is_downward=True)
        for make in (tempered, guided) if product.shown else (guided, downward, tempered):
            report(1 - budget.left)
            if not any(each.spread < _GOOD_SPREAD for each in candidates) and (made := make()):
                candidates.append(made)
        best = max(candidates, key=lambda each: each.merit)
        if isinstance(network, Network) and best.spread > _NO_SPREAD:
            draw = _from_the_prior(network, findings, log_ceiling)
            plain = _pilot(draw, 4 * len(network.variables), budget, uniforms)
            # No weight is above the ceiling, so a high mean leaves little that draws could miss.
            is_likely = min(plain.log_totals) > log_ceiling + math.log(_LIKELY)
            best = plain if is_likely and plain.effort < best.effort else best
        _run(best, pool, budget, uniforms, report)
    if pool.is_empty:
        raise nothing_fits(budget)
    return pool


def nothing_fits(budget: Allowance) -> NotConverged:
    """The error for findings that were neither explained nor proved impossible."""
    return NotConverged(
        f"In {budget.seconds:g} seconds, no state of the model was found that allows the evidence, "
        "which may be impossible. Give Anytime more seconds, or withdraw some findings."
    )


def contradiction(
    network: Factorisation, findings: Findings, budget: Allowance
) -> ImpossibleEvidence:
    """The error for findings that a bound has ruled out, with as few as a quick bound rules out."""

    def is_impossible(some: Findings) -> bool:
        product = product_of(network, some, chained=True)
        order = elimination_order(product, anneals=False)
        buckets = MiniBuckets(product, order, budget.region_entries / 30, budget.region_room)
        return buckets.tighten(np.ones(len(order))) == -math.inf

    if is_impossible(findings):
        findings = minimal_conflict(findings, is_impossible)
    return impossible(network.variables, findings)


def _tightened(
    product: Product, order: list[int], budget: Allowance, until: float
) -> tuple[MiniBuckets, float]:
    buckets = MiniBuckets(product, order, budget.region_entries, budget.region_room)
    best, sums = math.inf, np.ones(len(order))
    for done in range(1, _PASSES[1]):
        best = min(best, buckets.tighten(sums))
        if buckets.is_exact or best == -math.inf or (done >= _PASSES[0] and budget.left < until):
            break
    return buckets, best


def _from_the_prior(
    network: Network, findings: Findings, log_ceiling: float
) -> Callable[[int, "np.random.Generator"], Population]:
    """Likelihood weighting, whose draws are by far the cheapest."""
    behind = np.array(sorted(network.graph.with_ancestors(findings)), np.int64)
    forward = Forward(network, findings, behind)

    def draw(count: int, generator: "np.random.Generator") -> Population:
        codes, logs = forward.draw(split_uniforms(generator, forward.rows, count))
        return Population(behind, codes[behind], logs[0] + log_ceiling)

    return draw


def _pilot(
    draw: Callable[[int, "np.random.Generator"], Population],
    draw_bytes: int,
    budget: Allowance,
    uniforms: Uniforms,
) -> _Candidate:
    log_totals, shares = [], []
    for run in range(_PILOT_RUNS):
        before = budget.left
        log_totals.append(draw(_PILOT_DRAWS, uniforms.generator((1, run))).log_total)
        shares.append(before - budget.left)
    return _Candidate(draw, draw_bytes, max(min(shares) / _PILOT_DRAWS, 1e-12), log_totals)


def _run(
    sampler: _Candidate,
    pool: Pool,
    budget: Allowance,
    uniforms: Uniforms,
    report: Callable[[float], None],
) -> None:
    budget.reserve(0.3)
    least, aimed, enough = _RUNS
    workers = min(thread_count(), least)
    by_time = budget.left * workers / aimed / sampler.share_a_draw
    by_memory = 0.2 * budget.bytes / workers / sampler.draw_bytes
    size = int(np.clip(min(by_time, by_memory), *_DRAWS))
    for first in count(0, workers):
        before = budget.left
        generators = [uniforms.generator((2, run)) for run in range(first, first + workers)]
        runs = map_threads(partial(sampler.draw, size), generators)
        for run, generator in zip(runs, generators, strict=True):
            pool.add(run, generator)
        report(1 - budget.left)
        if pool.runs >= enough or (pool.runs >= least and budget.left < before - budget.left):
            return
