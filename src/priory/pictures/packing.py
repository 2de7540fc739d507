"""Making room between nodes that already have a place."""

from collections.abc import Sequence

import numpy as np

from priory.core.arrays import Floats
from priory.pictures.scene import Point

GAP = np.array([26.0, 30.0])
_STRETCHES = np.geomspace(1, 4, 13)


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
    needed = (sizes[known][:, None] + sizes[known][near]) / 2 + GAP

    def cost(stretch: Point) -> float:
        crowded = (apart * stretch < needed).all(axis=2).any(axis=1).mean()
        return float(np.prod(stretch) * (1 + 12 * crowded) * (max(stretch) / min(stretch)) ** 0.2)

    centres = np.empty_like(sizes)
    centres[known] = points * unit * min(((x, y) for x in _STRETCHES for y in _STRETCHES), key=cost)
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
