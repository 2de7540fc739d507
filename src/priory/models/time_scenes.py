"""The pictures of models that move through time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from priory.core.arrays import Floats
from priory.display.blocks import Grid
from priory.display.numbers import format_cell, format_float
from priory.models.hmm import HMM
from priory.models.kalman import Kalman
from priory.models.markov_chain import MarkovChain
from priory.pictures.scene import (
    MOST_ARCS,
    Arc,
    Node,
    Readout,
    Scene,
    amount,
    percentages,
    require_size,
)
from priory.temporal.sensors import Categorical, Sensor


def time_scene(model: object) -> Scene | None:
    """The state diagram of a chain, an HMM or a Kalman model."""
    if isinstance(model, MarkovChain):
        start = None if model.initial is None else model.initial.probabilities
        return _state_diagram(model.states, model.matrix, start)
    if isinstance(model, HMM):
        moves = model.transition.probabilities
        scene = _state_diagram(model.states, moves, model.initial.probabilities)
        return _with_sensors(scene, list(model.sensors.values()))
    return _kalman(model) if isinstance(model, Kalman) else None


def _state_diagram(states: Sequence[object], moves: Floats, start: Floats | None) -> Scene:
    nodes = [Node(str(state), str(state), "state") for state in states]
    starts = [] if start is None else start.tolist()
    notes = {v: f"start {_chance(p)}" for v, p in enumerate(starts) if p}
    arcs = [Arc(i, j, _chance(moves[i, j])) for i, j in _entries(moves)]
    return Scene(nodes, arcs, Readout(notes=notes))


def _with_sensors(scene: Scene, sensors: Sequence[Sensor]) -> Scene:
    """A card for what each sensor reads in each state."""
    nodes, arcs = list(scene.nodes), list(scene.arcs)
    shares: list[float | None] = []
    texts: list[str] = []
    for sensor in sensors:
        grid = next(block for block in sensor.blocks() if isinstance(block, Grid))
        for v, state in enumerate(scene.nodes):
            if isinstance(sensor, Categorical):
                labels = list(map(str, sensor.table.states))
                shares += sensor.table.probabilities[v].tolist()
                texts += percentages(sensor.table.probabilities[v])
            else:
                cells = grid.rows[v][1:] if v < len(grid.rows) else ()
                labels = [text.removesuffix(f" of {sensor.name}") for text in grid.header[1:]]
                labels = labels[: len(cells)]
                shares += [None] * len(cells)
                texts += [amount(c) if isinstance(c, float) else format_cell(c) for c in cells]
            arcs.append(Arc(v, len(nodes), is_dashed=True))
            nodes.append(Node(f"{sensor.name} | {state.name}", sensor.name, "sensor", labels))
    return Scene(nodes, arcs, scene.readout._replace(shares=shares, texts=texts))


def _kalman(model: Kalman) -> Scene:
    """An arc for each coefficient that is not 0, labelled unless it changes with the step."""
    nodes = [Node(name, name, "state") for name in model.states]
    nodes += [Node(f"{name} (reading)", name, "sensor") for name in model.readings]
    parts: list[tuple[Any, int]] = [(model.transition, 0), (model.observation, len(model.states))]
    arcs = [
        Arc(j, first + i, amount(matrix[i, j]) if matrix.ndim == 2 else "", first > 0)
        for matrix, first in parts
        for i, j in _entries(matrix if matrix.ndim == 2 else matrix.any(axis=0))
    ]
    return Scene(nodes, arcs)


def _entries(matrix: Floats) -> list[list[int]]:
    require_size(int(np.count_nonzero(matrix)), MOST_ARCS, "arcs")
    entries: list[list[int]] = np.argwhere(matrix).tolist()
    return entries


def _chance(probability: float) -> str:
    text = format_float(float(probability))
    return f"{probability:.3g}" if "e" in text else text.rstrip("0").rstrip(".")
