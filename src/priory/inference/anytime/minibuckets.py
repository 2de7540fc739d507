"""Weighted mini-buckets (Liu and Ihler, 2011): an upper bound on a sum or a maximum.

By Hölder's inequality, a sum of products is at most the product of each region's power sum, if
the weights add up to 1. Shifts that cancel leave the product alone, and tighten the bound by
making the regions agree.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import uint64 as at

from priory.inference.anytime.product import Product
from priory.inference.anytime.regions import Regions, regions_of
from priory.runtime.arrays import Floats, Ints
from priory.runtime.kernel import kernel

_FIRST_STEP = 0.5
_DAMPING = 0.1  # Added to each belief, as a share of their mean, so that no shift is sudden.
_LEAST_BELIEF = 1e-3
_LEAST_SHARE = 0.02
_FROZEN = 1e-12  # A temperature at which a power sum is a maximum.


class _Work(NamedTuple):
    """What the passes keep, and room for one region's entries."""

    shares: Floats
    """Each region's share of its bucket's weight."""
    beliefs: Floats
    """Laid out as `Regions.logs`: how probable each entry of a message or a shift is."""
    entropies: Floats
    product: Floats
    offsets: Ints


class MiniBuckets:
    """The regions of a product that has no `SeenEffect`, and the bound that they give."""

    def __init__(self, product: Product, order: Sequence[int], work: float, room: float) -> None:
        self.product, self.order = product, np.array(order, np.int64)
        self.regions = regions = regions_of(product, order, work, room)
        counts = np.diff(regions.region_starts)
        self.is_exact = counts.max(initial=1) == 1
        messages = slice(regions.first_message, regions.first_shift + 1)
        entries = np.diff(regions.table_starts[messages]) * np.repeat(regions.sizes, counts)
        is_root = np.diff(regions.scope_starts[messages]) == 0
        self._roots = regions.table_starts[messages][:-1][is_root]
        self._steps, largest = 30 * int(entries.sum()), int(entries.max(initial=1))
        self._work = _Work(
            1 / np.repeat(counts, counts),
            np.ones(len(regions.logs)),
            np.zeros(len(entries)),
            np.empty(largest),
            np.empty(largest, np.int64),
        )
        self._has_beliefs, self._step, self._temperatures = False, _FIRST_STEP, np.empty(0)
        self.log_bound = np.inf
        """That of the last pass."""

    def tighten(self, temperatures: Floats) -> float:
        """Move the shifts, pass the messages again, and give the new bound.

        A variable's temperature, in the order of elimination, is 1 for a sum and 0 for a maximum.
        """
        before = self.log_bound
        if not np.array_equal(temperatures, self._temperatures):
            before, self._step = np.inf, _FIRST_STEP
        if self._pass(temperatures, self._step) > before:
            self._step *= 0.7
        return self.log_bound

    def bound(self, temperatures: Floats) -> float:
        """As `tighten`, with the shifts left as they are."""
        return self._pass(temperatures, 0.0)

    def _pass(self, temperatures: Floats, step: float) -> float:
        self._temperatures = temperatures
        regions, work, temperatures = self.regions, self._work, np.maximum(temperatures, _FROZEN)
        _forward.sized(2 * self._steps)(regions, work, temperatures, step, self._has_beliefs)
        self.log_bound = self.product.constant + float(regions.logs[self._roots].sum())
        if step and not self.is_exact and self.log_bound > -np.inf:
            work.beliefs[self._roots] = 1
            _backward.sized(self._steps)(regions, work, temperatures)
            self._has_beliefs = True
        return self.log_bound


@kernel
def _forward(
    regions: Regions, work: _Work, temperatures: Floats, step: float, has_beliefs: bool
) -> None:
    for bucket in range(len(regions.sizes)):
        first, last = regions.region_starts[bucket], regions.region_starts[bucket + 1]
        if last - first > 1 and step > 0:
            if has_beliefs:
                _share_out(work, first, last, step)
            for region in range(first, last):
                weight = temperatures[bucket] * work.shares[region]
                _believe_shared(regions, work, bucket, region, weight, has_beliefs)
            _match(regions, work, first, last, step * temperatures[bucket])
        for region in range(first, last):
            _multiply(regions, work, bucket, region)
            _eliminate(regions, work, bucket, region, temperatures[bucket] * work.shares[region])


@kernel
def _backward(regions: Regions, work: _Work, temperatures: Floats) -> None:
    for bucket in range(len(regions.sizes) - 1, -1, -1):
        for region in range(regions.region_starts[bucket], regions.region_starts[bucket + 1]):
            count = _multiply(regions, work, bucket, region)
            weight = temperatures[bucket] * work.shares[region]
            work.entropies[region] = _believe(regions, work, bucket, region, weight)
            for place in range(regions.member_starts[region], regions.member_starts[region + 1]):
                table = regions.members[place]
                if table >= regions.first_message:
                    beliefs = _cleared(regions, work, table, 0.0)
                    _list_offsets(regions, bucket, region, table, work.offsets)
                    for entry in range(count):
                        beliefs[at(work.offsets[entry])] += work.product[entry]


def _part(regions: Regions, values: Floats, table: int) -> Floats:
    return values[regions.table_starts[table] : regions.table_starts[table + 1]]


def _cleared(regions: Regions, work: _Work, table: int, value: float) -> Floats:
    beliefs = _part(regions, work.beliefs, table)
    for entry in range(len(beliefs)):
        beliefs[entry] = value
    return beliefs


def _list_offsets(regions: Regions, bucket: int, region: int, table: int, offsets: Ints) -> None:
    """Where each of a region's entries lies in one of its tables."""
    count = stride = regions.sizes[bucket]
    for state in range(count):
        offsets[state] = state
    message, place = regions.first_message + region, regions.scope_starts[table + 1] - 2
    for axis in range(regions.scope_starts[message + 1] - 1, regions.scope_starts[message] - 1, -1):
        variable, gap = regions.scopes[axis], 0
        if place >= regions.scope_starts[table] and regions.scopes[place] == variable:
            gap, stride, place = stride, stride * regions.sizes[variable], place - 1
        for state in range(1, regions.sizes[variable]):
            for entry in range(count):
                offsets[at(state * count + entry)] = offsets[at(entry)] + state * gap
        count *= regions.sizes[variable]


def _multiply(regions: Regions, work: _Work, bucket: int, region: int) -> int:
    """Put the product of a region's tables and shift in `work`, whose offsets are the shift's."""
    count = regions.sizes[bucket] * len(
        _part(regions, regions.logs, regions.first_message + region)
    )
    for entry in range(count):
        work.product[entry] = 0.0
    last = regions.member_starts[region + 1]
    is_split = regions.region_starts[bucket + 1] - regions.region_starts[bucket] > 1
    for place in range(regions.member_starts[region], last + is_split):
        table = regions.members[place] if place < last else regions.first_shift + region
        _list_offsets(regions, bucket, region, table, work.offsets)
        logs = _part(regions, regions.logs, table)
        for entry in range(count):
            work.product[entry] += logs[at(work.offsets[entry])]
    return int(count)


def _eliminate(regions: Regions, work: _Work, bucket: int, region: int, weight: float) -> None:
    size, message = (
        regions.sizes[bucket],
        _part(regions, regions.logs, regions.first_message + region),
    )
    for row in range(len(message)):
        largest, total = -np.inf, 0.0
        for entry in range(row * size, (row + 1) * size):
            largest = max(largest, work.product[at(entry)])
        for entry in range(row * size, (row + 1) * size):
            gap = work.product[at(entry)] - largest
            total += 1.0 if gap == 0 else np.exp(gap / weight) if gap > -40 * weight else 0.0
        message[row] = largest + weight * np.log(total) if total > 1 else largest


def _believe(regions: Regions, work: _Work, bucket: int, region: int, weight: float) -> float:
    """Turn the product into probabilities, none 0 by rounding. Give the conditional entropy."""
    size, table, entropy = regions.sizes[bucket], regions.first_message + region, 0.0
    message, beliefs = _part(regions, regions.logs, table), _part(regions, work.beliefs, table)
    for row in range(len(message)):
        for entry in range(row * size, (row + 1) * size):
            if work.product[at(entry)] == -np.inf:
                work.product[at(entry)] = 0.0
                continue
            log_chance = min((work.product[at(entry)] - message[row]) / weight, 0.0)
            belief = beliefs[row] * np.exp(log_chance) if log_chance > -100 else 0.0
            work.product[at(entry)] = belief + 1e-200
            entropy -= belief * log_chance
    return entropy


def _believe_shared(
    regions: Regions, work: _Work, bucket: int, region: int, weight: float, has_beliefs: bool
) -> None:
    """Find the region's belief in the shared variables. It is 0 only where they are impossible."""
    count, table = _multiply(regions, work, bucket, region), regions.first_message + region
    _eliminate(regions, work, bucket, region, weight)
    if not has_beliefs:  # As if nothing else bore on the message.
        message, beliefs = _part(regions, regions.logs, table), _part(regions, work.beliefs, table)
        largest = -1e300
        for row in range(len(message)):
            largest = max(largest, message[row])
        for row in range(len(message)):
            beliefs[row] = np.exp((message[row] - largest) / weight)
    _believe(regions, work, bucket, region, weight)
    shared, total = _cleared(regions, work, regions.first_shift + region, 0.0), 0.0
    for entry in range(count):
        shared[at(work.offsets[entry])] += work.product[entry]
        total += work.product[entry]
    for entry in range(len(shared)):
        if shared[entry] > 0:
            shared[entry] = shared[entry] / total + _LEAST_BELIEF / len(shared)


def _match(regions: Regions, work: _Work, first: int, last: int, step: float) -> None:
    """Shift each region towards the weighted geometric mean of their beliefs."""
    for entry in range(len(_part(regions, regions.logs, regions.first_shift + first))):
        mean = floor = 0.0
        for region in range(first, last):
            place = regions.table_starts[regions.first_shift + region] + entry
            floor += _DAMPING * work.shares[region] * work.beliefs[place]
        for region in range(first, last):
            place = regions.table_starts[regions.first_shift + region] + entry
            work.beliefs[place] = np.log(work.beliefs[place] + floor * (work.beliefs[place] > 0))
            mean += work.shares[region] * work.beliefs[place]
        for region in range(first, last):
            place = regions.table_starts[regions.first_shift + region] + entry
            change = step * work.shares[region] * (mean - work.beliefs[place])
            regions.logs[place] += change if mean > -np.inf else mean


def _share_out(work: _Work, first: int, last: int, step: float) -> None:
    """Move weight to the regions that are surest of the variable, where it costs least."""
    mean = total = 0.0
    for region in range(first, last):
        mean += work.shares[region] * work.entropies[region]
    for region in range(first, last):
        moved = work.shares[region] * np.exp(step * (mean - work.entropies[region]))
        work.shares[region] = max(moved, _LEAST_SHARE / (last - first))
        total += work.shares[region]
    for region in range(first, last):
        work.shares[region] /= total
