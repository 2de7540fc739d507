"""Places for nodes that keep neighbours near each other and let none overlap."""

from collections.abc import Sequence

import numpy as np

from priory.core.arrays import Floats, Ints
from priory.pictures.scene import Point

_GAP = np.array([26.0, 30.0])
_ASPECT = 1.4
_STRETCHES = np.geomspace(1, 4, 13)
_PIVOTS = 200


def spread(positions: Sequence[Point | None], sizes: Floats) -> Floats:
    """The given positions, stretched to make room for the bars. Nodes with none go below."""
    from scipy.spatial import KDTree

    known = np.array([position is not None for position in positions])
    points = np.array([position for position in positions if position is not None])
    points = (points - points.min(axis=0)) / np.ptp(points, axis=0).max()
    distances, near = KDTree(points).query(points, range(2, min(len(points), 9) + 1))
    # Files use any unit, so start from where a typical pair of neighbours is close.
    unit = 80 / max(np.median(distances[distances > 0]) / 2, 1e-4) if distances.any() else 1e3
    apart = np.abs(points[:, None] - points[near]) * unit
    needed = (sizes[known][:, None] + sizes[known][near]) / 2 + _GAP

    def cost(stretch: Point) -> float:
        crowded = (apart * stretch < needed).all(axis=2).any(axis=1).mean()
        return float(np.prod(stretch) * (1 + 12 * crowded) * (max(stretch) / min(stretch)) ** 0.2)

    centres = np.empty_like(sizes)
    centres[known] = points * unit * min(((x, y) for x in _STRETCHES for y in _STRETCHES), key=cost)
    right, bottom = centres[known].max(axis=0) + 1
    centres[~known, 0] = np.arange((~known).sum()) * (sizes[:, 0].max() + _GAP[0]) % right
    centres[~known, 1] = bottom
    return _pushed_down(centres, sizes)


def compact(ends: Ints, sizes: Floats, is_directed: bool) -> Floats:
    """Columns that fill a screen-shaped area, in the arrangement of a stress layout."""
    points = _embedded(ends, len(sizes), is_directed)
    heights = sizes[:, 1] + _GAP[1]
    count = max(1, round((_ASPECT * heights.sum() / (sizes[:, 0].mean() + 70)) ** 0.5))
    order = np.argsort(points[:, 0], kind="stable")
    depth = heights.sum() / count
    columns = (np.cumsum(heights[order]) - heights[order] / 2) // depth
    wanted = np.argsort(np.argsort(points[:, 1])) / len(sizes) * depth * 1.2
    centres, left = np.empty_like(sizes), 0.0
    for column in np.split(order, np.flatnonzero(np.diff(columns)) + 1):
        column = column[np.argsort(wanted[column])]
        stacked = np.cumsum(heights[column]) - heights[column] / 2
        slack = np.clip(wanted[column] - stacked, 0, 0.2 * depth)
        slack = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
        width = sizes[column, 0].max()
        centres[column, 0], centres[column, 1] = left + width / 2, stacked + slack
        left += width + 50
    return centres


def _embedded(ends: Ints, count: int, is_directed: bool) -> Floats:
    """Points whose distances follow those in the graph: sparse stress, from a pivot MDS start."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import dijkstra

    random = np.random.default_rng(0)
    pivots = random.permutation(count)[: min(_PIVOTS, 400_000 // count)]
    links = coo_array((np.ones(len(ends)), ends.T.astype(np.int32)), (count, count))
    hops = dijkstra(links, directed=False, indices=pivots, unweighted=True).T
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() + 1
    squares = hops**2 - (hops**2).mean(axis=0)
    axes, lengths, _ = np.linalg.svd(squares - squares.mean(axis=1)[:, None], full_matrices=False)
    places = (axes[:, :2] * np.sqrt(lengths[:2]) + 1e-3) @ np.array([1, 1j])[: len(lengths)]
    places = places * hops.mean() / (2 * np.abs(places).mean() + 1e-9)
    places += random.normal(0, 0.1, (count, 2)) @ (1, 1j)
    weights = np.where(hops > 0, count / len(pivots) / np.maximum(hops, 1) ** 2, 0)
    one, other = np.vstack([ends, ends[:, ::-1]]).T
    pull = 8.0
    total = weights.sum(axis=1) + pull * np.bincount(one, minlength=count) + 1e-9
    # Each arc also asks that its head lie below its tail.
    drop = np.repeat([-0.8j, 0.8j], len(ends)) * is_directed
    for _ in range(40):
        away = places[:, None] - places[pivots]
        asked = (weights * (places[pivots] + away * (hops / (np.abs(away) + 1e-9)))).sum(axis=1)
        away = places[one] - places[other]
        np.add.at(asked, one, pull * (places[other] + away / (np.abs(away) + 1e-9) / 2 + drop))
        places = asked / total
    return np.column_stack([places.real, places.imag])


def _pushed_down(centres: Floats, sizes: Floats) -> Floats:
    order = np.argsort(centres[:, 1] - sizes[:, 1] / 2, kind="stable")
    (xs, ys), (across, down) = centres[order].T.copy(), (sizes[order] / 2 + _GAP / 4).T
    for v in range(1, len(order)):
        above = np.abs(xs[:v] - xs[v]) < across[:v] + across[v]
        ys[v] = max(ys[v], (ys[:v] + down[:v])[above].max(initial=-np.inf) + down[v])
    centres[order, 1] = ys
    return centres
