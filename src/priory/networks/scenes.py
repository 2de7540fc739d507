"""What the picture of a network shows."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, combinations
from typing import Any

import numpy as np

from priory.core.distribution import Distribution
from priory.core.findings import Findings, observed_states
from priory.inference.factorisation import Factorisation, Network
from priory.inference.sampling.estimate import estimate_note
from priory.pictures.drawing import Appearance
from priory.pictures.scene import (
    Arc,
    Kind,
    Readout,
    Scene,
    SceneNode,
    arcs_of,
    density_of,
    percentages,
    written,
)

_CURVE_POINTS = 65


def network_scene(model: Factorisation, looks: Appearance | None) -> Scene:
    """A network's nodes, with their states, and its arcs or, with no direction, its links."""
    nodes = [scene_node(looks, each.name, "chance", each.states) for each in model.variables]
    for v in model.continuous:
        nodes[v] = nodes[v]._replace(has_density=True)
    if isinstance(model, Network):
        unoriented, names = set(looks.unoriented_arcs() if looks else ()), model.names.labels
        arcs = [
            arc._replace(has_head=(names[arc.tail], names[arc.head]) not in unoriented)
            for arc in arcs_of(model.graph)
        ]
        return Scene(nodes, arcs)
    pairs = {pair for scope in model.scopes for pair in combinations(sorted(scope), 2)}
    return Scene(nodes, [Arc(*pair) for pair in sorted(pairs)], is_directed=False)


def scene_node(
    looks: Appearance | None, name: str, kind: Kind, states: Sequence[object]
) -> SceneNode:
    """A node, with any title and position that the model has for it."""
    title, position = looks.appearance_of(name) if looks else ("", None)
    return SceneNode(name, title.strip() or name, kind, written(states), position)


def without_bars(scene: Scene, findings: Findings) -> Scene:
    """The structure alone, with the observed nodes marked."""
    nodes = [node._replace(labels=(), has_density=False) for node in scene.nodes]
    return scene._replace(nodes=nodes, readout=Readout(observed=sorted(findings)))


def marginal_readout(marginals: Iterable[Distribution], findings: Findings) -> Readout:
    """A bar for each state and a curve for each continuous variable, with the findings marked."""
    answers: list[Any] = list(marginals)
    densities = {
        v: density_of(each.mean, each.sd, *each.outline(_CURVE_POINTS))
        for v, each in enumerate(answers)
        if each.axes[0].is_continuous
    }
    posteriors = [() if v in densities else each.probabilities for v, each in enumerate(answers)]
    firsts = [0, *accumulate(map(len, posteriors))]
    probabilities = np.concatenate([*posteriors, []])
    marked = [firsts[v] + state for v, state in observed_states(findings).items()]
    shares = probabilities.round(3).tolist()
    texts = percentages(probabilities)
    for v, each in enumerate(answers):
        if v not in findings and estimate_note(each):
            texts[firsts[v] : firsts[v + 1]] = [f"≈{t}" for t in texts[firsts[v] : firsts[v + 1]]]
    return Readout(shares, texts, marked, observed=list(findings), densities=densities)
