"""Draws that go back through the buckets, with the messages as their view of what lies ahead.

Where a bucket was split, its messages promised too much, and each draw is weighted by what it
finds there. Resampling then drops the draws that met a zero or a poor region, so the weights
never spread far, however long the order is.
"""

import numpy as np
from numpy import uint64 as at

from priory.data.distinct import code_type
from priory.inference.anytime.minibuckets import MiniBuckets
from priory.inference.anytime.population import Population, log_mean, resampled
from priory.inference.anytime.regions import Regions
from priory.inference.sampling.inversion import exponentiate, pick_state
from priory.inference.sampling.log_factors import Codes
from priory.runtime.arrays import Floats, Ints
from priory.runtime.kernel import lean_kernel
from priory.runtime.threads import stop_if_interrupted

_BUCKETS_AT_ONCE = 16
_LEAST_EFFECTIVE = 0.4


def guided_draws(
    buckets: MiniBuckets, count: int, generator: "np.random.Generator", temperature: float = 1.0
) -> Population:
    """So many draws from the product, raised to one over the temperature of its last pass."""
    regions, left = buckets.regions, len(buckets.order)
    most_states = int(regions.sizes.max(initial=1))
    codes = np.zeros((left, count), code_type(most_states))
    log_weights, rows = np.full(count, buckets.log_bound), np.empty(count, np.int64)
    scores = np.empty((count, most_states))
    run = _descend.sized(10 * count * len(regions.scopes))
    while left:
        stop_if_interrupted()
        uniforms = generator.random((min(left, _BUCKETS_AT_ONCE), count))
        left, is_spread = run(
            regions, left, 1 / temperature, uniforms, codes, log_weights, rows, scores
        )
        if is_spread:
            if (log_total := log_mean(log_weights)) == -np.inf:
                break
            codes[left:] = codes[left:].take(resampled(log_weights, count, generator), axis=1)
            log_weights[:] = log_total
    return Population(buckets.order, codes, log_weights)


@lean_kernel
def _descend(
    regions: Regions,
    left: int,
    power: float,
    uniforms: Floats,
    codes: Codes,
    log_weights: Floats,
    rows: Ints,
    scores: Floats,
) -> tuple[int, bool]:
    """Draw a variable for each row of numbers. Give how many are left, and whether to resample."""
    for numbers in uniforms:
        left -= 1
        size = regions.sizes[left]
        first, last = regions.region_starts[left], regions.region_starts[left + 1]
        for lane in range(len(rows)):
            for state in range(size):
                scores[lane, state] = 0.0
        # The shifts cancel, so the tables alone give the chances.
        for table in regions.members[regions.member_starts[first] : regions.member_starts[last]]:
            _find_rows(regions, table, 1, codes, rows)
            logs = regions.logs[regions.table_starts[table] :]
            for lane in range(len(rows)):
                for state in range(size):
                    scores[lane, state] += power * logs[at(rows[lane] * size + state)]
        is_split = last - first > 1
        for region in range(first, last if is_split else first):
            _find_rows(regions, regions.first_message + region, 0, codes, rows)
            logs = regions.logs[regions.table_starts[regions.first_message + region] :]
            for lane in range(len(rows)):
                if log_weights[lane] > -np.inf:
                    log_weights[lane] -= power * logs[at(rows[lane])]
        for lane in range(len(rows)):
            if log_weights[lane] > -np.inf:
                largest, total = exponentiate(scores[lane], size)
                codes[left, lane] = pick_state(scores[lane], size, numbers[lane] * total)
                if is_split:
                    log_weights[lane] += largest + np.log(total)
        if is_split and _is_spread(log_weights):
            return left, True
    return left, False


def _find_rows(regions: Regions, table: int, open_axes: int, codes: Codes, rows: Ints) -> None:
    """Find each draw's place along all but the table's last `open_axes`."""
    for lane in range(len(rows)):
        rows[lane] = 0
    for axis in range(regions.scope_starts[table], regions.scope_starts[table + 1] - open_axes):
        size, states = regions.sizes[regions.scopes[axis]], codes[regions.scopes[axis]]
        for lane in range(len(rows)):
            rows[lane] = rows[lane] * size + np.int64(states[lane])


def _is_spread(log_weights: Floats) -> bool:
    largest, total, squares = -1e300, 0.0, 0.0
    for log_weight in log_weights:
        largest = max(largest, log_weight)
    for log_weight in log_weights:
        weight = np.exp(log_weight - largest)
        total, squares = total + weight, squares + weight * weight
    return total * total <= _LEAST_EFFECTIVE * len(log_weights) * squares
