"""The picture on the page: laid out once, and drawn with any nodes collapsed to their titles."""

import hashlib
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from priory.decisions.decision_net import DecisionNet
from priory.decisions.scenes import diagram_scene
from priory.networks.bayes_net import BayesNet
from priory.networks.scenes import network_scene
from priory.pictures.layout import Placement, lay_out
from priory.pictures.picture import Picture
from priory.pictures.scene import Point, Readout, Scene
from priory.pictures.svg import arc_groups, framed, node_groups
from priory.viewer.questions import Reply


def blank_scene(net: Any) -> Scene:
    """A network's cards with empty bars, which takes no inference. None has no cards."""
    if net is None:
        return Scene([], [])
    if isinstance(net, DecisionNet):
        return diagram_scene(net.diagram, net)
    return network_scene(net.network, net if isinstance(net, BayesNet) else None)


class Board:
    """A scene, with each node exactly at its place if `places` are given."""

    def __init__(self, scene: Scene, places: Mapping[str, Point] | None) -> None:
        self.scene, self._places = scene, places

    def key(self, collapsed: Collection[str]) -> str:
        """Text that is the same only for the same drawing."""
        parts = (self.scene.nodes, self.scene.arcs, self._places, sorted(collapsed))
        return hashlib.sha256(ascii(parts).encode()).hexdigest()

    def drawing(self, collapsed: Collection[str]) -> Reply:
        """The picture, and what each part of it stands for."""
        picture = self.picture(collapsed, Readout())
        layout, scene = picture.layout, self.scene
        centres = layout.centres.round().tolist()
        placed = zip(scene.nodes, scene.first_rows, centres, layout.shapes, strict=False)
        return {
            "key": self.key(collapsed),
            "frame": framed(layout, (), ()),
            "arcGroups": list(arc_groups(picture.scene, layout)),
            "nodeGroups": list(node_groups(picture.scene, layout)),
            "box": layout.box,
            "nodes": [
                {"name": node.name, "title": node.title, "kind": node.kind, "states": node.labels}
                | {"isContinuous": node.has_density, "first": first}
                | {"x": x, "y": y, "width": shape.width, "height": shape.height}
                for node, first, (x, y), shape in placed
            ],
            "arcs": [arc[:2] for arc in scene.arcs],
        }

    def picture(self, collapsed: Collection[str], readout: Readout) -> Picture:
        """Nodes stay where they are, unless all are collapsed and are free to move closer."""
        scene = _folded(self.scene._replace(readout=readout), collapsed)
        folded = sum(node.name in collapsed for node in scene.nodes)
        if not folded:
            return Picture(scene, self._layout)
        is_free = self._places is None and folded == len(scene.nodes)
        return Picture(scene, lay_out(scene, None if is_free else self._layout.centres))

    @cached_property
    def _layout(self) -> Placement:
        if self._places is None:
            return lay_out(self.scene)
        centres = [self._places[node.name] for node in self.scene.nodes]
        return lay_out(self.scene, np.array(centres, float).reshape(-1, 2))


def _folded(scene: Scene, collapsed: Collection[str]) -> Scene:
    nodes, readout = [], scene.readout
    kept: dict[int, int] = {}
    for node, first in zip(scene.nodes, scene.first_rows, strict=False):
        nodes.append(
            node._replace(labels=(), has_density=False) if node.name in collapsed else node
        )
        if readout.texts:
            kept |= {first + s: len(kept) + s for s in range(len(nodes[-1].labels))}
    readout = readout._replace(
        shares=[readout.shares[row] for row in kept],
        texts=[readout.texts[row] for row in kept],
        marked=[kept[row] for row in readout.marked if row in kept],
        best=[kept[row] for row in readout.best if row in kept],
    )
    return scene._replace(nodes=nodes, readout=readout)
