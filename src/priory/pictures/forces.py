"""A layout by forces, for networks too large for layers, and making room between placed nodes.

Points are complex numbers. The work grows in proportion to the nodes and arcs.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from priory.pictures.scene import Point
from priory.runtime.arrays import Floats, Ints

Points = NDArray[np.complex128]

_ASPECT = 1.35
_ROOM = 1.7
"""The area of the picture, over that of its nodes with their gaps."""
_PIVOTS = 50
GAP = np.array([26.0, 30.0])
_STRETCHES = np.geomspace(1, 4, 13)


def by_forces(ends: Ints, sizes: Floats, is_directed: bool) -> Floats:
    """Centres that keep linked nodes together, and fill an area in the shape of a screen."""
    random = np.random.default_rng(0)
    ends = ends[ends[:, 0] != ends[:, 1]]
    # A hub's arcs pull weakly, or it would draw every part of the network into one knot.
    degrees = np.bincount(ends.ravel(), minlength=len(sizes))
    pulls = 1 / np.sqrt(degrees[ends].prod(axis=1))
    places = _clustered(_sketched(ends, len(sizes), random), ends, pulls, is_directed, random)
    places = _relaxed(_evened(places, sizes), ends, pulls, sizes, is_directed)
    return pushed_down(np.column_stack([places.real, places.imag]), sizes)


def _sketched(ends: Ints, count: int, random: np.random.Generator) -> Points:
    """The overall shape, from the distances to a few nodes (Brandes and Pich's pivot MDS)."""
    links = coo_array((np.ones(len(ends)), ends.T.astype(np.int32)), (count, count))
    pivots = random.permutation(count)[:_PIVOTS]
    hops = dijkstra(links, directed=False, indices=pivots, unweighted=True).T
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() + 1
    squares = hops**2 - (hops**2).mean(axis=0)
    axes = np.linalg.svd(squares - squares.mean(axis=1)[:, None], full_matrices=False).U[:, :2]
    places: Points = (axes * count / 2 + random.normal(0, 0.1, (count, 2))) @ (1, 1j)
    return places


def _clustered(
    places: Points, ends: Ints, pulls: Floats, is_directed: bool, random: np.random.Generator
) -> Points:
    """Arcs pull and a sample of other nodes pushes, so that the network's parts come apart."""
    count = len(places)
    for heat in np.geomspace(count**0.5 / 4, 0.05, 300):
        along = places[ends[:, 1]] - places[ends[:, 0]] - 0.5j * is_directed
        force = _on_ends(ends, 3 * pulls * along, count)
        away = places[:, None] - places[random.integers(count, size=(count, 16))]
        force += (away / (away.real**2 + away.imag**2 + 0.3)).mean(axis=1) * count**0.5 / 2
        force -= 0.3 * (places - places.mean()) / count**0.5
        places = places + 0.2 * force / np.maximum(1, 0.2 * np.abs(force) / heat)
    return places


def _evened(places: Points, sizes: Floats) -> Points:
    """The same arrangement at an even density: halve the nodes and their rectangle, repeatedly."""
    areas = (sizes + GAP).prod(axis=1) * _ROOM
    height = (areas.sum() / _ASPECT) ** 0.5
    evened = np.empty_like(places)
    parts = [(np.arange(len(places)), 0j, height * _ASPECT + height * 1j)]
    while parts:
        own, corner, size = parts.pop()
        if len(own) == 1:
            evened[own] = corner + size / 2
            continue
        side = size.real if size.real > 1.5 * size.imag else 1j * size.imag
        one, other = np.array_split(own[np.argsort((places[own] / side).real)], 2)
        cut = side * areas[one].sum() / areas[own].sum()
        parts += [(one, corner, size - side + cut), (other, corner + cut, size - cut)]
    return evened


def _relaxed(places: Points, ends: Ints, pulls: Floats, sizes: Floats, is_directed: bool) -> Points:
    """Arcs shorten while neighbours push each other off, which also breaks up straight rows."""
    typical = np.median(sizes, axis=0) + GAP
    for turn, slack in enumerate(np.linspace(1, 0, 120)):
        along = places[ends[:, 1]] - places[ends[:, 0]] - 1.5j * typical[1] * is_directed
        force = _on_ends(ends, slack * pulls * along * 40 / (np.abs(along) + 200), len(places))
        if turn % 4 == 0:
            points = np.column_stack([places.real, places.imag]) / typical
            near = np.asarray(KDTree(points).query(points, min(len(places), 14))[1])[:, 1:]
            pairs = np.column_stack([np.arange(near.size) // near.shape[1], near.ravel()])
            across, down = (sizes[pairs].mean(axis=1) + 1.6 * GAP).T
        apart = places[pairs[:, 1]] - places[pairs[:, 0]] + 1e-6
        distance = ((apart.real / across) ** 4 + (apart.imag / down) ** 4) ** 0.25
        push = 0.2 * apart / distance * np.maximum(1.1 - distance, 0)
        places = places + force - _on_ends(pairs, push, len(places))
    return places


def _on_ends(ends: Ints, forces: Points, count: int) -> Points:
    """Each force added to its first end, and taken from its second."""
    total = np.zeros(count, np.complex128)
    np.add.at(total, ends[:, 0], forces)
    np.subtract.at(total, ends[:, 1], forces)
    return total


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
