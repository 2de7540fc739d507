"""Layers and curves by Graphviz. It is given only sizes, so no name ever reaches its parser."""

import os
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import numpy as np

from priory.pictures.scene import Scene
from priory.pictures.shapes import text_width
from priory.runtime.arrays import Floats
from priory.runtime.extras import optional

OUTLINES = {"utility": "diamond", "state": "ellipse"}

_GRAPHVIZ = threading.Lock()  # It keeps its state in globals.
if hasattr(os, "register_at_fork"):  # A child must not inherit a layout that is half done.
    os.register_at_fork(
        before=_GRAPHVIZ.acquire,
        after_in_parent=_GRAPHVIZ.release,
        after_in_child=_GRAPHVIZ.release,
    )


class Route(NamedTuple):
    """An arc's cubic curves end to end, the tip of its arrow and the centre of its label."""

    curve: Floats
    tip: Floats | None
    label: Floats | None


def layered(scene: Scene, sizes: Floats) -> tuple[Floats, list[Route]]:
    """The nodes' centres, and arcs that bend around the nodes."""
    direction = "LR" if scene.is_state_diagram else "TB"
    with _graph(scene, sizes, rankdir=direction, nodesep=0.36, ranksep=0.6, nslimit=10) as graph:
        graph.layout("dot")
        return _centres(graph), _routes(scene, graph)


def routed(scene: Scene, sizes: Floats, centres: Floats) -> list[Route]:
    """Arcs between nodes that stay where they are. Each is straight unless a node is in its way."""
    with _graph(scene, sizes, splines="true", esep="+5") as graph:
        for v, (x, y) in enumerate(centres.tolist()):
            graph.get_node(v).attr["pos"] = f"{x},{-y}"
        graph.graph_attr["notranslate"] = "true"
        graph.layout("nop")
        return _routes(scene, graph)


@contextmanager
def _graph(scene: Scene, sizes: Floats, **settings: object) -> Iterator[Any]:
    graphviz = optional("pygraphviz", "draw")
    with _GRAPHVIZ, closing(graphviz.AGraph(strict=False, directed=True, **settings)) as graph:
        for v, (node, (width, height)) in enumerate(zip(scene.nodes, sizes / 72, strict=True)):
            shape = OUTLINES.get(node.kind, "box")
            graph.add_node(v, shape=shape, width=width, height=height, fixedsize=True, label="")
        ending = "forward" if scene.is_directed else "none"
        for key, arc in enumerate(scene.arcs):
            graph.add_edge(arc.tail, arc.head, key=key, label=_blank(arc.label), dir=ending)
        yield graph


def _centres(graph: Any) -> Floats:
    return np.vstack([_points(graph.get_node(v).attr["pos"]) for v in range(len(graph))])


def _routes(scene: Scene, graph: Any) -> list[Route]:
    routes = []
    for key, arc in enumerate(scene.arcs):
        found = graph.get_edge(arc.tail, arc.head, key=key).attr
        points = _points(found["pos"])
        tip, curve = (points[0], points[1:]) if scene.is_directed else (None, points)
        routes.append(Route(curve, tip, _points(found["lp"])[0] if arc.label else None))
    return routes


def _blank(label: str) -> str:
    """An empty box of the label's size, which Graphviz can place without loading any font."""
    size = f'WIDTH="{text_width(label) + 10:.0f}" HEIGHT="18"'
    return label and f'<<TABLE BORDER="0" CELLSPACING="0"><TR><TD {size}></TD></TR></TABLE>>'


def _points(text: str) -> Floats:
    pairs = [word.split(",")[-2:] for word in text.replace("\\\n", "").split()]
    return np.array([(float(x), -float(y)) for x, y in pairs])
