"""The pictures of models that move through time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from priory.display.numbers import format_float
from priory.pictures.scene import (
    MOST_ARCS,
    Arc,
    Readout,
    Scene,
    SceneNode,
    amount,
    percentages,
    require_size,
    written,
)
from priory.runtime.arrays import Floats
from priory.temporal.hmm.sensors.categorical import Categorical
from priory.temporal.hmm.sensors.sensor import Sensor
from priory.temporal.kalman.system import System
from priory.temporal.moves import Matrix, count_moves


def state_diagram(states: Sequence[object], moves: Matrix, start: Floats | None) -> Scene:
    """A node for each state, and a labelled arc for each move."""
    nodes = [SceneNode(label, label, "state") for label in written(states)]
    starts = [] if start is None else start.tolist()
    notes = {v: f"start {_chance(p)}" for v, p in enumerate(starts) if p}
    arcs = [Arc(i, j, _chance(moves[i, j])) for i, j in _entries(moves)]
    return Scene(nodes, arcs, Readout(notes=notes))


def with_sensors(scene: Scene, sensors: Sequence[Sensor]) -> Scene:
    """Each state as a card of what the sensors read in it."""
    rows = [
        [row for own in readings for row in own]
        for readings in zip(*map(_readings, sensors), strict=True)
    ]
    nodes = [
        node._replace(kind="hidden", labels=[label for label, _, _ in own])
        for node, own in zip(scene.nodes, rows, strict=True)
    ]
    shares = [share for own in rows for _, share, _ in own]
    texts = [text for own in rows for _, _, text in own]
    return Scene(nodes, scene.arcs, scene.readout._replace(shares=shares, texts=texts))


def _readings(sensor: Sensor) -> list[list[tuple[str, float | None, str]]]:
    """For each state: a label, a bar and a figure for each symbol, or for each parameter."""
    if isinstance(sensor, Categorical):
        labels = [f"{sensor.name}={symbol}" for symbol in sensor.table.states]
        return [
            list(zip(labels, row.tolist(), percentages(row), strict=True))
            for row in sensor.table.probabilities
        ]
    numbers = {label: own for label, own in sensor._shown().items() if own.dtype.kind == "f"}
    return [
        [(label, None, amount(own[v])) for label, own in numbers.items()]
        for v in range(len(sensor.state))
    ]


def kalman_scene(system: System, states: Sequence[str], readings: Sequence[str]) -> Scene:
    """An arc for each coefficient that is not 0, labelled unless it changes with the step."""
    nodes = [SceneNode(name, name, "state") for name in states]
    nodes += [SceneNode(f"{name} (reading)", name, "sensor") for name in readings]
    parts: list[tuple[Any, int]] = [
        (system.parts["transition"], 0),
        (system.parts["observation"], len(states)),
    ]
    arcs = [
        Arc(j, first + i, amount(matrix[i, j]) if matrix.ndim == 2 else "", first > 0)
        for matrix, first in parts
        for i, j in _entries(matrix if matrix.ndim == 2 else matrix.any(axis=0))
    ]
    return Scene(nodes, arcs)


def _entries(matrix: Matrix) -> list[list[int]]:
    require_size(count_moves(matrix), MOST_ARCS, "arcs")
    entries: list[list[int]] = np.transpose(matrix.nonzero()).tolist()
    return entries


def _chance(probability: float) -> str:
    text = format_float(float(probability))
    return f"{probability:.3g}" if "e" in text else text.rstrip("0").rstrip(".")
