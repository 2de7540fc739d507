"""A layout by forces, for networks that are too large or too wide for layers.

Points are complex numbers. The work grows in proportion to the nodes and arcs.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from priory.core.arrays import Floats, Ints
from priory.pictures.packing import GAP, pushed_down

Points = NDArray[np.complex128]

_ASPECT = 1.35
_ROOM = 1.7
"""The area of the picture, over that of its nodes with their gaps."""
_PIVOTS = 50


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
