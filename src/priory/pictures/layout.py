"""Where each node and arc goes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from priory.pictures.forces import spread
from priory.pictures.layered import Route, layered, routed
from priory.pictures.scene import MOST_ARCS, MOST_NODES, Arc, Scene, require_size
from priory.pictures.shapes import Shape, measure, text_width
from priory.runtime.arrays import Floats

MARGIN = 16
ARROW = 10

# Graphviz slows down past these, and its rows grow too long to read.
_LAYERED_NODES, _LAYERED_ARCS, _LONGEST_ROW = 120, 240, 2800
_ROUTED_NODES, _ROUTED_ARCS, _LAYERED_MOVES = 80, 160, 120

_BOWS = (60, -60, 120, -120, 190, -190, 270, -270)
_CUBIC = np.array(
    [[(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3] for t in np.linspace(0, 1, 33)]
)
"""Turns a curve's four points into points along it."""


class Placement(NamedTuple):
    """A shape and a centre for each node, and a route for each arc, with y running down."""

    shapes: Sequence[Shape]
    centres: Floats
    routes: Sequence[Route]
    box: tuple[int, int, int, int]
    """Left, top, width and height."""


def lay_out(scene: Scene, pinned: Floats | None = None) -> Placement:
    """Keep the nodes' own positions if most have one, and otherwise put causes above effects.

    `pinned` centres are kept exactly, with arcs that are straight unless a node is in the way.
    """
    require_size(len(scene.nodes), MOST_NODES, "nodes")
    require_size(len(scene.arcs), MOST_ARCS, "arcs")
    shapes = [measure(node) for node in scene.nodes]
    sizes = np.array([shape[:2] for shape in shapes], float).reshape(-1, 2)
    centres, routes = _place(scene, sizes) if pinned is None else (pinned, None)
    is_small = len(sizes) <= _ROUTED_NODES and len(scene.arcs) <= _ROUTED_ARCS
    if routes is None and pinned is None and is_small:
        routes = routed(scene, sizes, centres)
    if routes is None and is_small:
        routes = [_clear(scene, arc, centres, sizes) for arc in scene.arcs]
    if routes is None:
        routes = [_straight(scene, arc, centres, sizes) for arc in scene.arcs]
    corners = [centres - sizes / 2, centres + sizes / 2, *(route.curve for route in routes)]
    for arc, route in zip(scene.arcs, routes, strict=True):
        if route.label is not None:
            corners.append(route.label + np.outer((-1, 1), (text_width(arc.label) / 2, 8)))
    points = np.vstack(corners) if shapes else np.zeros((1, 2))
    left, top = (np.floor(points.min(axis=0)) - MARGIN).astype(int).tolist()
    right, bottom = (np.ceil(points.max(axis=0)) + MARGIN).astype(int).tolist()
    return Placement(shapes, centres, routes, (left, top, right - left, bottom - top))


def _place(scene: Scene, sizes: Floats) -> tuple[Floats, list[Route] | None]:
    count = len(scene.nodes)
    if count < 2 and not scene.arcs:
        return sizes, []
    positions = [node.position for node in scene.nodes]
    are_placed = len(set(positions) - {None}) > max(1, count / 2)
    if are_placed and (kept := spread(positions, sizes)) is not None:
        return kept, None
    most_arcs = _LAYERED_MOVES if scene.is_state_diagram else _LAYERED_ARCS
    if count <= _LAYERED_NODES and len(scene.arcs) <= most_arcs and scene.is_directed:
        centres, routes = layered(scene, sizes)
        across, down = np.ptp(centres, axis=0)
        if scene.is_state_diagram or across <= max(_LONGEST_ROW, 2 * down):
            return centres, routes
    from priory.pictures.forces import by_forces

    ends = np.array([arc[:2] for arc in scene.arcs], np.intp).reshape(-1, 2)
    if scene.is_state_diagram:  # With room for the labels.
        return by_forces(ends, 2 * sizes, False), None
    return by_forces(ends, sizes, scene.is_directed), None


def _clear(scene: Scene, arc: Arc, centres: Floats, sizes: Floats) -> Route:
    """An arc that passed behind a node would seem to start there, so it bows round if it can."""
    straight = _straight(scene, arc, centres, sizes)
    if arc.tail == arc.head or not _is_hidden(straight, arc, centres, sizes):
        return straight
    start, end = centres[arc.tail], centres[arc.head]
    aside = (end - start)[::-1] * (1, -1) / (math.dist(start, end) or 1)
    for bow in _BOWS:
        pull = (start + end) / 2 + bow * aside
        out, back = ((pull - centre) / (math.dist(pull, centre) or 1) for centre in (start, end))
        if not (out.any() and back.any()):
            break
        first = start + out * _reach(scene.nodes[arc.tail].kind, sizes[arc.tail], out)
        tip = end + back * _reach(scene.nodes[arc.head].kind, sizes[arc.head], back)
        last = tip + back * ARROW * scene.is_directed
        curve = np.array([first, (first + 2 * pull) / 3, (last + 2 * pull) / 3, last])
        label = _CUBIC[len(_CUBIC) // 2] @ curve if arc.label else None
        bowed = Route(curve, tip if scene.is_directed else None, label)
        if not _is_hidden(bowed, arc, centres, sizes):
            return bowed
    return straight


def _is_hidden(route: Route, arc: Arc, centres: Floats, sizes: Floats) -> bool:
    points = _CUBIC @ route.curve
    covers = (abs(points[:, None] - centres) < sizes / 2 + 4).all(axis=2).any(axis=0)
    covers[[arc.tail, arc.head]] = False
    return bool(covers.any())


def _straight(scene: Scene, arc: Arc, centres: Floats, sizes: Floats) -> Route:
    """From outline to outline, as one cubic curve like those that Graphviz gives."""
    start, end = centres[arc.tail], centres[arc.head]
    if arc.tail == arc.head:
        top = start - (0, sizes[arc.tail, 1] / 2 - 2)
        loop = top + np.array([(-12, 0), (-30, -30), (30, -30), (17, -9)])
        return Route(loop, top + np.array((12, 0)), top - (0, 32))
    distance = math.dist(start, end)
    along = (end - start) / distance if distance else np.array((0.0, 1.0))
    start = start + along * _reach(scene.nodes[arc.tail].kind, sizes[arc.tail], along)
    tip = end - along * _reach(scene.nodes[arc.head].kind, sizes[arc.head], along)
    end = tip - along * ARROW * scene.is_directed
    label = start + 0.3 * (end - start) if arc.label else None
    return Route(np.array([start, start, end, end]), tip if scene.is_directed else None, label)


def _reach(kind: str, size: Floats, along: Floats) -> float:
    """How far the outline is from the centre, in one direction."""
    x, y = (2 * abs(along) / size).tolist()
    return 1 / float({"utility": x + y, "state": math.hypot(x, y)}.get(kind, max(x, y)))
