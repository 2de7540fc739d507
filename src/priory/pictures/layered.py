"""Graphviz's layered layout. It is given only sizes, so no name ever reaches its parser."""

import threading
from typing import NamedTuple

import numpy as np

from priory.core.arrays import Floats
from priory.core.extras import optional
from priory.pictures.scene import Scene
from priory.pictures.shapes import text_width

OUTLINES = {"utility": "diamond", "state": "ellipse"}

_GRAPHVIZ = threading.Lock()  # It keeps its state in globals.


class Route(NamedTuple):
    """An arc's cubic curves end to end, the tip of its arrow and the centre of its label."""

    curve: Floats
    tip: Floats | None
    label: Floats | None


def layered(scene: Scene, sizes: Floats) -> tuple[Floats, list[Route]]:
    """The nodes' centres, and arcs that bend around the nodes."""
    graphviz = optional("pygraphviz", "draw")
    with _GRAPHVIZ:
        graph = graphviz.AGraph(strict=False, directed=True, nodesep=0.36, ranksep=0.6)
        if scene.is_state_diagram:
            graph.graph_attr.update(rankdir="LR", ranksep=0.45, nodesep=0.45)
        for v, (node, (width, height)) in enumerate(zip(scene.nodes, sizes / 72, strict=True)):
            shape = OUTLINES.get(node.kind, "box")
            graph.add_node(v, shape=shape, width=width, height=height, fixedsize=True, label="")
        if sensors := [v for v, node in enumerate(scene.nodes) if node.kind == "sensor"]:
            graph.graph_attr.update(rankdir="TB")
            states = [v for v, node in enumerate(scene.nodes) if node.kind == "state"]
            graph.add_subgraph(sensors, rank="sink")
            graph.add_subgraph(states if len(states) <= 3 else [], rank="same")
        for key, arc in enumerate(scene.arcs):
            graph.add_edge(arc.tail, arc.head, key=key, label=_blank(arc.label))
        graph.layout("dot")
        centres = np.vstack([_points(graph.get_node(v).attr["pos"]) for v in range(len(sizes))])
        routes = []
        for key, arc in enumerate(scene.arcs):
            found = graph.get_edge(arc.tail, arc.head, key=key).attr
            points = _points(found["pos"])
            label = _points(found["lp"])[0] if arc.label else None
            routes.append(Route(points[1:], points[0], label))
        graph.close()
    return centres, routes


def _blank(label: str) -> str:
    """An empty box of the label's size, which Graphviz can place without loading any font."""
    size = f'WIDTH="{text_width(label) + 10:.0f}" HEIGHT="18"'
    return label and f'<<TABLE BORDER="0" CELLSPACING="0"><TR><TD {size}></TD></TR></TABLE>>'


def _points(text: str) -> Floats:
    pairs = [word.split(",")[-2:] for word in text.replace("\\\n", "").split()]
    return np.array(pairs, float) * (1, -1)
