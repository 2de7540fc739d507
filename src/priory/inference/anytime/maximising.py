"""The likeliest joint state that can be found in the time, and a bound on any other."""

import math
from collections import deque
from collections.abc import Callable
from itertools import chain, count, takewhile

import numpy as np

from priory.core.findings import Findings, finding_weights, weighted
from priory.inference.anytime.budget import Allowance
from priory.inference.anytime.guided import guided_draws
from priory.inference.anytime.minibuckets import MiniBuckets
from priory.inference.anytime.neighbourhoods import Neighbourhoods
from priory.inference.anytime.product import Product, product_of
from priory.inference.anytime.regions import elimination_order
from priory.inference.anytime.summing import contradiction, nothing_fits
from priory.inference.anytime.tangents import relaxed
from priory.inference.anytime.tempering import Tempering
from priory.inference.estimated import EstimatedNumber
from priory.inference.exact.automatic import EXACT
from priory.inference.factorisation import Factorisation
from priory.inference.sampling.log_factors import Codes
from priory.inference.sampling.uniforms import Uniforms
from priory.runtime.arrays import Ints
from priory.runtime.progress import progress
from priory.runtime.settings import hurried

_TEMPERATURES = (1.0, 0.3, 0.1, 0.03, 0.01, 0.003)
_STAGES = ((0.1, 0.8), (1.0, 0.65))
"""The share of the regions' entries that each takes, and of the time that it leaves."""
_MOST_PASSES = 12
_DRAWS = 256
_CLIMBERS = 8
_PATIENCE = 100
_KICKS = 12
_WALKS_A_START = 6
_ROUNDING = 1e-9


class _Best:
    """The best state so far, and the lowest bound."""

    def __init__(self, network: Factorisation, findings: Findings, product: Product) -> None:
        self._network, self._findings, self._product = network, findings, product
        self.tempering = Tempering(product)
        self.states = np.zeros(len(product.sizes), np.int64)
        self.log_total = -math.inf
        self.log_bound = math.inf

    @property
    def is_settled(self) -> bool:
        return self.log_bound <= self.log_total + _ROUNDING * (1 + abs(self.log_bound))

    def offer(self, codes: Codes) -> Ints:
        """Improve a few draws of the free variables, and give the best, even if it cannot occur."""
        tempering, product = self.tempering, self._product
        codes = tempering.climbed(codes[:, np.argsort(-tempering.log_products(codes))[:_CLIMBERS]])
        logs = tempering.log_products(codes)
        states = np.zeros_like(self.states)
        states[list(product.fixed)] = list(product.fixed.values())
        states[product.free] = codes[:, logs.argmax()]
        log_total = float(logs.max())
        if (
            log_total > -math.inf
            and product.free
            and product.free[-1] >= len(self._network.variables)
        ):
            log_total = self._with_chains_summed(states)
        if log_total > self.log_total:
            self.states, self.log_total = states, log_total
        return states

    def _with_chains_summed(self, states: Ints) -> float:
        network, findings = self._network, self._findings
        observed = dict(enumerate(states[: len(network.variables)].tolist()))
        sizes = network.flat.sizes
        weights = (finding_weights(findings[v], sizes[v])[states[v]] for v in weighted(findings))
        return EXACT.log_total(network, observed) + sum(map(math.log, weights))


def likeliest(
    network: Factorisation, findings: Findings, budget: Allowance, uniforms: Uniforms
) -> tuple[Ints, EstimatedNumber]:
    """A state of every variable, and its log total, whose upper bound holds for any state.

    Mini-buckets cool towards a maximum, and draws that they guide give candidates. Local
    search takes whatever time is left.
    """
    product = product_of(network, findings, chained=False, whole=True)
    best, generator = _Best(network, findings, product), uniforms.generator()
    with progress("Searching", 1.0) as report:
        loose = relaxed(product, maximises=True)
        with hurried(budget.seconds / 4):
            order = elimination_order(loose)
        for share, until in _STAGES:
            buckets = MiniBuckets(loose, order, share * budget.region_entries, budget.region_room)
            is_summed = buckets.order >= len(network.variables)
            _cool(best, buckets, is_summed, budget, until, generator)
            report(1 - budget.left)
            if best.log_bound == -math.inf:
                raise contradiction(network, findings, budget)
            if best.is_settled or buckets.is_exact:
                break
        budget.reserve(0.4)
        _search(best, Neighbourhoods(network, findings), budget, generator, report)
    if best.log_total == -math.inf:
        raise nothing_fits(budget)
    log_bound = best.log_total if best.is_settled else best.log_bound
    return best.states, EstimatedNumber(best.log_total, 0.0, (best.log_total, log_bound))


def _cool(
    best: _Best,
    buckets: MiniBuckets,
    is_summed: np.ndarray,
    budget: Allowance,
    until: float,
    generator: "np.random.Generator",
) -> None:
    rows, before = np.argsort(buckets.order), budget.left
    for done, temperature in enumerate(_TEMPERATURES, 1):
        for _ in range(_MOST_PASSES):
            buckets.tighten(np.where(is_summed, 1.0, temperature))
            is_late = budget.left < before + (until - before) * done / len(_TEMPERATURES)
            if buckets.is_exact or is_late:
                break
        best.offer(guided_draws(buckets, _DRAWS, generator, temperature).codes[rows])
        best.log_bound = min(best.log_bound, buckets.bound(is_summed.astype(np.float64)))
        if best.log_bound == -math.inf:
            return
        best.offer(guided_draws(buckets, _DRAWS, generator, _TEMPERATURES[-1]).codes[rows])
        if best.is_settled:
            return


def _search(
    best: _Best,
    neighbourhoods: Neighbourhoods,
    budget: Allowance,
    generator: "np.random.Generator",
    report: Callable[[float], None],
) -> None:
    """Walk through neighbourhoods until that stalls. Then kick, or anneal for a new start."""
    tempering, states = best.tempering, best.states if best.log_total > -math.inf else None
    most = max(_DRAWS, int(0.1 * budget.bytes / (len(tempering.variables) + 64)))
    kicks = 0
    for attempt in count():
        stalled, log_product = 0, -math.inf
        while states is not None and stalled < _PATIENCE and budget.left > 0:
            if best.is_settled:
                return
            report(1 - budget.left)
            stalled += 1
            if (found := neighbourhoods.improved(states, generator, kicks)) is not None:
                codes, states, kicks = found[tempering.variables, None], found, 0
                if (own := tempering.log_products(codes).item()) > log_product + _ROUNDING:
                    stalled, log_product = 0, own
                    best.offer(codes)
        if best.is_settled or budget.left < 0:
            return
        if log_product > -math.inf and (attempt + 1) % _WALKS_A_START:
            kicks = _KICKS
            continue
        draws = tempering.likely(
            min(_CLIMBERS << min(attempt // _WALKS_A_START, 9), most), generator
        )
        first = next(draws)
        (codes,) = deque(chain([first], takewhile(lambda _: budget.left > 0, draws)), maxlen=1)
        states, kicks = best.offer(codes), 0
