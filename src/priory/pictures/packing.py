"""Making room between nodes that already have a place."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from priory.core.arrays import Floats
from priory.pictures.scene import Point

GAP = np.array([26.0, 30.0])
_STRETCHES = np.geomspace(1, 4, 13)


def spread(positions: Sequence[Point | None], sizes: Floats) -> Floats | None:
    """The given positions, stretched to make room for the bars. Nodes with none go below.

    None if many lie on each other however far they are stretched, as those of submodels do.
    """
    from scipy.spatial import KDTree

    known = np.array([position is not None for position in positions])
    points = np.array([position for position in positions if position is not None])
    points = (points - points.min(axis=0)) / np.ptp(points, axis=0).max()
    found = KDTree(points).query(points, range(2, min(len(points), 9) + 1))
    distances, near = map(np.asarray, found)
    # Files use any unit, so start from where a typical pair of neighbours is close.
    unit = 80 / max(np.median(distances[distances > 0]) / 2, 1e-4) if distances.any() else 1e3
    apart = np.abs(points[:, None] - points[near]) * unit
    needed = (sizes[known][:, None] + sizes[known][near]) / 2 + GAP

    def crowding(stretch: Point) -> float:
        return float((apart * stretch < needed).all(axis=2).any(axis=1).mean())

    def cost(stretch: Point) -> float:
        x, y = stretch
        return float(x * y * (1 + 12 * crowding(stretch)) * max(x / y, y / x) ** 0.5)

    best = min(product(_STRETCHES, _STRETCHES), key=cost)
    if crowding((6, 6)) > 0.3:
        return None
    centres = np.empty_like(sizes)
    centres[known] = points * unit * best
    right, bottom = centres[known].max(axis=0) + 1
    centres[~known, 0] = np.arange((~known).sum()) * (sizes[:, 0].max() + GAP[0]) % right
    centres[~known, 1] = bottom
    return pushed_down(centres, sizes)


def pushed_down(centres: Floats, sizes: Floats) -> Floats:
    """The centres, with each node moved below any that it would overlap."""
    order = np.argsort(centres[:, 1] - sizes[:, 1] / 2, kind="stable")
    (xs, ys), (across, down) = centres[order].T.copy(), (sizes[order] / 2 + GAP / 4).T
    for v in range(1, len(order)):
        above = np.abs(xs[:v] - xs[v]) < across[:v] + across[v]
        ys[v] = max(ys[v], (ys[:v] + down[:v])[above].max(initial=-np.inf) + down[v])
    centres[order, 1] = ys
    return centres
