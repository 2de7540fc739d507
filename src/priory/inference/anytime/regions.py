"""Bucket elimination in which a bucket that would be too large is split into regions."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from priory.inference.anytime.product import Product
from priory.inference.exact.problem import Problem
from priory.inference.exact.search import best_tree, try_order
from priory.inference.exact.tree import TreeShape, build_tree, shaped_tree
from priory.runtime.arrays import Floats, Ints, starts

_PRECISION = 1.6  # Of the search for the largest size of region that fits.


class Regions(NamedTuple):
    """Buckets in the order of elimination, their regions, and the tables that those hold.

    A variable is known by its bucket. Each table is in C order over its scope, which descends, so
    the last axis is that of the bucket it lies in. The factors come first, then each region's
    message, and then each region's shift, which is over the variables that its bucket's share.
    """

    sizes: Ints
    region_starts: Ints
    member_starts: Ints
    members: Ints
    scope_starts: Ints
    scopes: Ints
    table_starts: Ints
    first_message: int
    first_shift: int
    logs: Floats


class _Region(NamedTuple):
    scope: set[int]
    members: list[int]


def elimination_order(product: Product, *, anneals: bool = True) -> list[int]:
    """The free variables, in an order that finishes each part of the model before the next."""
    if not product.factors:
        return product.free
    variables, none = np.array(product.free), np.empty(0, np.int64)
    listed = [*(factor.scope for factor in product.factors), *zip(product.free)]
    scopes = np.searchsorted(variables, np.fromiter(chain.from_iterable(listed), np.int64))
    problem = Problem(
        variables=variables,
        sizes=product.sizes[variables],
        groups=np.zeros(len(variables), np.int64),
        scope_starts=starts([len(scope) for scope in listed]),
        scopes=scopes,
        strides=scopes,
        bases=np.arange(len(listed)),
        inputs=none,
        kept=none,
    )
    tree = best_tree(problem) if anneals else None
    if tree is None:
        order = try_order(problem, 0, 1e100)
        if len(order.variables) < len(variables):  # Past any use; the rest go as they come.
            rest = np.setdiff1d(np.arange(len(variables)), order.variables)
            return list(variables[np.append(order.variables, rest)].tolist())
        tree = build_tree(problem, order)
    tree = shaped_tree(problem, TreeShape.of(tree), tree.nodes.axes.shape[1])
    return list(variables[tree.order].tolist())


def regions_of(product: Product, order: Sequence[int], work: float, room: float) -> Regions:
    """The largest regions that have at most `work` entries in all, and take `room` numbers."""
    places = {variable: place for place, variable in enumerate(order)}
    sizes, first = product.sizes[list(order)].tolist(), product.state_starts.tolist()
    scopes = [[place] for place in range(len(order))]
    arrays = [product.alone[first[variable] : first[variable + 1]] for variable in order]
    for factor in product.factors:
        own = [places[variable] for variable in factor.scope]
        scopes.append(sorted(own, reverse=True))
        arrays.append(factor.logs.transpose([own.index(place) for place in scopes[-1]]))

    def entries(scope: set[int] | list[int]) -> int:
        return math.prod([sizes[place] for place in scope])

    def excess(buckets: list[list[_Region]]) -> float:
        counts = [(entries(r.scope), sizes[v]) for v, own in enumerate(buckets) for r in own]
        held = 2 * sum(count // size for count, size in counts) + 2 * max(counts, default=[0])[0]
        return max(sum(count for count, _ in counts) / work, held / room)

    fitting, too_large = 1.0, min(work, room / 4)
    buckets = _split(sizes, scopes, too_large)
    if excess(buckets) > 1:
        buckets = []
        while too_large > _PRECISION * fitting:
            most = math.sqrt(fitting * too_large)
            if excess(tried := _split(sizes, scopes, most)) > 1:
                too_large = most
            else:
                fitting, buckets = most, tried
        buckets = buckets or _split(sizes, scopes, fitting)
    regions = [region for bucket in buckets for region in bucket]
    first_message = len(scopes)
    scopes += [sorted(region.scope, reverse=True)[:-1] for region in regions]
    for bucket in buckets:
        shared = sorted(set.intersection(*(region.scope for region in bucket)), reverse=True)
        scopes += [shared if len(bucket) > 1 else []] * len(bucket)
    table_starts = starts([entries(scope) for scope in scopes])
    logs = np.zeros(table_starts[-1])
    logs[: table_starts[first_message]] = np.concatenate([[], *arrays], axis=None)
    return Regions(
        sizes=np.array(sizes, np.int64),
        region_starts=starts([len(bucket) for bucket in buckets]),
        member_starts=starts([len(region.members) for region in regions]),
        members=np.array([table for region in regions for table in region.members], np.int64),
        scope_starts=starts([len(scope) for scope in scopes]),
        scopes=np.fromiter(chain.from_iterable(scopes), np.int64),
        table_starts=table_starts,
        first_message=first_message,
        first_shift=first_message + len(regions),
        logs=logs,
    )


def _split(sizes: list[int], scopes: list[list[int]], most: float) -> list[list[_Region]]:
    """Put each table, widest first, in the region that it enlarges least, or else in its own."""
    waiting: list[list[tuple[int, set[int]]]] = [[] for _ in sizes]
    for table, scope in enumerate(scopes):
        waiting[scope[-1]].append((table, set(scope)))
    buckets, message = [], len(scopes)
    for variable, tables in enumerate(waiting):
        regions: list[_Region] = []
        entries: list[int] = []
        for table, own in sorted(tables, key=lambda pair: -len(pair[1])):
            growths = [math.prod([sizes[v] for v in own - region.scope]) for region in regions]
            fitting = [r for r, g in enumerate(growths) if g == 1 or g * entries[r] <= most]
            if fitting:
                chosen = min(fitting, key=growths.__getitem__)
                regions[chosen].scope.update(own)
                regions[chosen].members.append(table)
                entries[chosen] *= growths[chosen]
            else:
                regions.append(_Region(own, [table]))
                entries.append(math.prod([sizes[v] for v in own]))
        for region in regions:
            if rest := region.scope - {variable}:
                waiting[min(rest)].append((message, rest))
            message += 1
        buckets.append(regions)
    return buckets
