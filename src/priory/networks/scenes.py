"""What the picture of each kind of model shows."""

from itertools import accumulate, combinations
from typing import Any

import numpy as np

import priory as pr
from priory.core.findings import Findings, observed_states
from priory.decisions.belief import DecisionQuestions
from priory.graphs.graph import Graph
from priory.inference.factorisation import Factorisation, Network
from priory.networks.belief import Questions
from priory.pictures.scene import Arc, Kind, Readout, Scene, SceneNode, amount, percentages, written
from priory.runtime.errors import ModelError

_NOTEBOOK_NODES, _NOTEBOOK_STATES, _NOTEBOOK_OPERATIONS = 80, 12, 1e7


def scene_of(subject: Any, bars: bool = True) -> Scene:
    """A model's or a belief's nodes, arcs and numbers."""
    if isinstance(subject, Graph):
        return Scene(
            [SceneNode(name, name, "chance") for name in subject.variables], _arcs(subject)
        )
    if not isinstance(subject, Questions | DecisionQuestions):
        if isinstance(subject, pr.DynamicNet):
            return scene_of(subject.unroll(2), bars)
        from priory.temporal.scenes import time_scene

        if (scene := time_scene(subject)) is None:
            raise ModelError(
                f"This {type(subject).__name__} has no picture. Draw a model, a belief or a Graph."
            )
        return scene
    scene = structure_of(subject)
    if bars:
        return scene._replace(readout=readout_of(subject))
    evidence = subject.evidence
    observed = [v for v, node in enumerate(scene.nodes) if node.name in evidence]
    nodes = [node._replace(labels=()) for node in scene.nodes]
    return scene._replace(nodes=nodes, readout=Readout(observed=observed))


def structure_of(subject: Questions | DecisionQuestions) -> Scene:
    """A network's nodes, with their states, and its arcs."""
    if isinstance(subject, Questions):
        model, net = subject._model, getattr(subject, "_source", subject)
        nodes = [_node(net, each.name, "chance", each.states) for each in model.variables]
        if isinstance(model, Network):
            return Scene(nodes, _arcs(model.graph))
        return Scene(nodes, _links(model), is_directed=False)
    net = subject.model
    nodes = [
        *(_node(net, table.name, "chance", table.states) for table in net.tables),
        *(_node(net, choice.name, "decision", choice.states) for choice in net.decisions),
        *(_node(net, utility.name, "utility", ()) for utility in net.utilities),
    ]
    arcs = [arc._replace(is_dashed=nodes[arc.head].kind == "decision") for arc in _arcs(net.graph)]
    return Scene(nodes, arcs)


def suits_a_notebook(subject: Any) -> bool:
    """Whether the picture is small enough to read in a cell, and quick to compute."""
    if isinstance(subject, DecisionQuestions):
        if len(subject.variables) > _NOTEBOOK_NODES:
            return False
        subject = subject._undecided
    if isinstance(subject, Questions):
        return (
            len(subject.variables) <= _NOTEBOOK_NODES
            and subject.plan().operations <= _NOTEBOOK_OPERATIONS
        )
    if isinstance(subject, pr.MarkovChain | pr.HMM):
        moves = subject.transition.probabilities
        return len(moves) <= _NOTEBOOK_STATES and bool(np.count_nonzero(moves) <= 50)
    return isinstance(subject, pr.DynamicNet) and suits_a_notebook(subject.unroll(2))


def _node(model: Any, name: str, kind: Kind, states: tuple[object, ...]) -> SceneNode:
    title = getattr(model, "_titles", {}).get(name, "").strip() or name
    position = getattr(model, "_positions", {}).get(name)
    return SceneNode(name, title, kind, written(states), position)


def _arcs(graph: Graph) -> list[Arc]:
    return [Arc(p, child) for child, parents in enumerate(graph.parent_indexes) for p in parents]


def _links(model: Factorisation) -> list[Arc]:
    pairs = {pair for scope in model.scopes for pair in combinations(sorted(scope), 2)}
    return [Arc(*pair) for pair in sorted(pairs)]


def readout_of(belief: Questions | DecisionQuestions) -> Readout:
    """Every marginal, with the findings marked, and what decisions and utilities are worth."""
    if isinstance(belief, Questions):
        return _marginals(belief, belief._findings)[0]
    played = belief._played_best
    readout, starts = _marginals(played, belief.findings)
    diagram = belief.diagram
    notes = {d: "decided" if d in belief.findings else "best policy takes" for d in diagram.choices}
    for v, utility in enumerate(diagram.utilities, len(diagram.variables)):
        joint = played.query(*utility.parents).probabilities if utility.parents else 1
        notes[v] = amount(float((joint * utility.values).sum()))
    readout = readout._replace(notes=notes)
    try:
        options = belief.expected_utilities()
    except ModelError:  # No decision is open, or the next one waits for an observation.
        return readout
    decision = diagram.names.index(options.decision)
    notes[decision] = "expected utility"
    return _with_options(readout, starts[decision], options)


def _marginals(belief: Questions, findings: Findings) -> tuple[Readout, list[int]]:
    posteriors = [each.probabilities for each in belief.marginals().values()]
    starts = [0, *accumulate(map(len, posteriors))]
    probabilities = np.concatenate([*posteriors, []])
    marked = [starts[v] + state for v, state in observed_states(findings).items()]
    shares = probabilities.round(3).tolist()
    return Readout(shares, percentages(probabilities), marked, observed=list(findings)), starts


def _with_options(readout: Readout, first: int, options: Any) -> Readout:
    """Utilities in place of probabilities. Bars start from 0, or from the worst loss."""
    values = np.asarray(options)
    above = values - min(values.min(), 0)
    rows = slice(first, first + len(values))
    shares, texts = list(readout.shares), list(readout.texts)
    shares[rows] = (above / (above.max() or 1)).round(3).tolist()
    texts[rows] = map(amount, values.tolist())
    best = [row for row, option in enumerate(options, first) if option in options.best]
    return readout._replace(shares=shares, texts=texts, best=best)
