"""What the editor works on: a network, where its nodes are, and what its file holds beside it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from priory.formats.contents import Annotations
from priory.pictures.layout import lay_out
from priory.pictures.scene import Point
from priory.pictures.shapes import measure
from priory.viewer.boards import blank_scene

_MOST_COMPARED = 2000


class Document(NamedTuple):
    """One version. An edit makes another, so undoing is going back to this."""

    net: Any
    """A `BayesNet` or a `DecisionNet`, or None before the first node."""
    annotations: Annotations
    places: Mapping[str, Point]
    is_arranged: bool = False
    """Whether the user chose some of the places, so that they belong in the file."""

    @classmethod
    def opened(cls, net: Any, annotations: Annotations) -> "Document":
        """Nodes keep their own positions if the cards fit there, and are otherwise laid out."""
        scene = blank_scene(net)
        own = [node.position for node in scene.nodes]
        centres = own
        if None in own or not _have_room(own, [measure(node)[:2] for node in scene.nodes]):
            centres = list(map(tuple, lay_out(scene).centres.round().tolist()))
        places: Any = zip((node.name for node in scene.nodes), centres, strict=True)
        return cls(net, annotations, dict(places))

    def laid_out(self) -> "Document":
        """The version with causes above effects, wherever the nodes were."""
        scene = blank_scene(self.net)
        nodes = [node._replace(position=None) for node in scene.nodes]
        centres = lay_out(scene._replace(nodes=nodes)).centres.round().tolist()
        places = {node.name: (x, y) for node, (x, y) in zip(nodes, centres, strict=True)}
        return self._replace(places=places, is_arranged=True)

    def arranged_net(self) -> Any:
        """The network as it is saved."""
        return self.net.annotate(positions=self.places) if self.is_arranged else self.net


def _have_room(centres: list[Any], sizes: list[tuple[int, int]]) -> bool:
    if not 0 < len(centres) <= _MOST_COMPARED:
        return not centres
    at, size = np.array(centres), np.array(sizes)
    # A little overlap is the user's own choice; a file in other units has far more.
    touch = (np.abs(at[:, None] - at) < 0.45 * (size[:, None] + size)).all(axis=2)
    return bool((touch.sum(axis=1) > 1).mean() <= 0.1)
