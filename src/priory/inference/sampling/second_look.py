"""Looking for the weight that likelihood weighting missed, with draws from near the posterior."""

import math

import numpy as np

from priory.core.findings import Findings, finding_weights, weighted
from priory.inference.anytime.guided import guided_draws
from priory.inference.anytime.minibuckets import MiniBuckets
from priory.inference.anytime.product import product_of
from priory.inference.anytime.regions import elimination_order
from priory.inference.factorisation import Network
from priory.inference.sampling.forward import Forward
from priory.inference.sampling.log_factors import Codes, empty_codes
from priory.inference.sampling.uniforms import Uniforms
from priory.runtime.arrays import Floats

_ENTRIES = (2e4, 2e5)
_ENTRIES_A_DRAW = 100
_PASSES = 3


def posterior_weights(
    network: Network, findings: Findings, wanted: set[int], count: int, uniforms: Uniforms
) -> tuple[Codes, Floats, Floats]:
    """Draws of the `wanted` variables, and two logarithms for each.

    They are the weight that likelihood weighting gives it, and its share of that method's mean
    weight.
    """
    product = product_of(network, findings, chained=True)
    order = elimination_order(product, anneals=False)
    entries = float(np.clip(_ENTRIES_A_DRAW * count, *_ENTRIES))
    buckets = MiniBuckets(product, order, entries, 4 * entries)
    for _ in range(1 if buckets.is_exact else _PASSES):
        buckets.tighten(np.ones(len(order)))
    run = guided_draws(buckets, count, uniforms.generator((0, 3)))
    sizes = network.flat.sizes[: len(network.variables)]
    codes = empty_codes(sizes, count)
    codes[:] = np.array([product.fixed.get(v, 0) for v in range(len(sizes))])[:, None]
    codes[run.variables[run.variables < len(sizes)]] = run.codes[run.variables < len(sizes)]
    barren = Forward(network, {}, wanted - network.graph.with_ancestors(findings))
    barren.fill(uniforms.split_block((1, 3), barren.rows, count), codes)
    weighing = Forward(network, findings, findings)
    logs = weighing.fill(uniforms.split_block((2, 3), weighing.rows, count), codes.copy())[0]
    return codes, logs, run.log_weights - math.log(count) - log_scale(network, findings)


def log_scale(network: Network, findings: Findings) -> float:
    """What likelihood weighting divides out of the findings' weights."""
    sizes = network.flat.sizes
    return sum(math.log(finding_weights(findings[v], sizes[v]).max()) for v in weighted(findings))
